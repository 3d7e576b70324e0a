"""The envs that have a short name: built in, registered by decorator, or installed as plug-ins."""

import contextlib
import importlib.metadata
import importlib.util
import re
import shutil
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from mulligan.inputs import InputError, how_to_install

Factory = Callable[..., Any]
F = TypeVar("F", bound=Factory)


class BuiltIn(NamedTuple):
    id: str
    entry_point: str
    about: str


def _env(where: str, about: str) -> BuiltIn:
    module, _, name = where.partition(":")
    family = "TextWorld" if module == "textworld" else ""
    return BuiltIn(f"mulligan/{family}{name}-v0", f"mulligan.envs.{where}", about)


BUILT_IN = {
    "oddhouse": _env("oddhouse:Oddhouse", "Chores in a house with secret rules"),
    "exam": _env("exam:Exam", "Eight small worlds, one for each ability of a memory"),
    "textworld-cooking": _env("textworld:Cooking", "Find a recipe's ingredients and cook them"),
    "textworld-coins": _env("textworld:Coins", "Find a coin in a maze"),
    "textworld-treasure": _env("textworld:Treasure", "Fetch the right object past locked doors"),
    "textworld-quest": _env("textworld:Quest", "Follow a generated quest"),
    "household": _env("household:Household", "Generated chores in the manner of ALFWorld"),
    "alfworld": _env("alfworld:ALFWorld", "The ALFWorld benchmark's games"),
    "planning": _env("planning:Planning", "Any classical PDDL domain, in words"),
    "scienceworld": _env("scienceworld:ScienceWorld", "School science experiments"),
    "babyai": _env("babyai:BabyAI", "Follow an instruction on a grid of rooms"),
    "hotpotqa": _env("hotpotqa:HotpotQA", "Questions that span two articles"),
    "humaneval": _env("humaneval:HumanEval", "Write a Python function"),
    "mbpp": _env("mbpp:MBPP", "Write a Python function from one sentence"),
}

# The exam's worlds. Each is also an env of its own, named as in `exam:noise`.
ABILITIES = {
    name: f"mulligan.envs.exam.{name}:{name.title()}"
    for name in "capacity generalise compose procedure blame noise change advice".split()
}

# Each stands for many envs, named as in `gem:ID`. Its name is also its package's and its extra's.
COLLECTIONS = {
    "gem": ("mulligan.envs.collections:Gem", "GEM's games and reasoning tasks"),
    "textarena": ("mulligan.envs.collections:TextArena", "TextArena's one-player games"),
}

# Without the option `data`, these have only a few tasks of Mulligan's own.
HAVE_SAMPLES = ("hotpotqa", "humaneval", "mbpp")
registered: dict[str, Factory] = {}


def register(name: str) -> Callable[[F], F]:
    """Give an env class a short name in this process: `@register("maze")`."""
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]*", name):
        raise InputError('Give register a name of letters, digits and hyphens: @register("maze").')

    def add(factory: F) -> F:
        # The same class may come again, from a notebook cell or a file that was edited.
        if name in BUILT_IN or _title(registered.get(name, factory)) != _title(factory):
            raise InputError(f"The env name {name!r} is taken. Choose another.")
        registered[name] = factory
        return factory

    return add


def _title(factory: Factory) -> str | None:
    return getattr(factory, "__qualname__", None)


def plug_ins() -> dict[str, str]:
    """The `mulligan.envs` entry points of installed packages, by name. Imports none of them."""
    found: dict[str, str] = {}
    for package in importlib.metadata.distributions():
        with contextlib.suppress(TypeError, ValueError):  # One package's garbled metadata.
            for point in package.entry_points.select(group="mulligan.envs"):
                if point.name not in BUILT_IN:
                    found.setdefault(point.name, point.value.replace(" ", ""))
    return found


def is_ours(name: object) -> bool:
    """Such an env gives its engine a process and a deadline by itself."""
    return name in BUILT_IN or str(name).partition(":")[0] in ("exam", *COLLECTIONS)


def missing_engine(module: str) -> str | None:
    """What the envs of this module or collection need and this machine lacks, with the fix."""
    if module in COLLECTIONS and not importlib.util.find_spec(module):
        return f"its games. {how_to_install(module)}"
    if module == "mulligan.envs.textworld" and not importlib.util.find_spec("textworld"):
        return f"TextWorld, built for x86-64 Linux and macOS. {how_to_install('textworld')}"
    if module == "mulligan.envs.textworld" and not importlib.util.find_spec("jericho"):
        return "Jericho, which is built with make and a C compiler: pip install jericho"
    if module == "mulligan.envs.babyai" and not importlib.util.find_spec("minigrid"):
        return f"its engine. {how_to_install('babyai')}"
    if module == "mulligan.envs.scienceworld":
        if not importlib.util.find_spec("scienceworld"):
            return f"its engine. {how_to_install('scienceworld')}"
        if not shutil.which("java"):
            return "Java, and there is no java on the PATH. Install a Java runtime."
    return None
