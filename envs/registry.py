"""From whatever a user calls an env to an instance that follows the contract."""

import inspect
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gymnasium

from mulligan.arguments import Parameters, as_paths, check_options, convert, is_path, parameters
from mulligan.envs.base import Repair, TextEnv, class_patience, short_hash
from mulligan.envs.catalog import (
    ABILITIES,
    BUILT_IN,
    COLLECTIONS,
    Factory,
    missing_engine,
    plug_ins,
    registered,
)
from mulligan.envs.gymnasium_adapter import GymnasiumAdapter
from mulligan.envs.process.isolated import IsolatedEnv
from mulligan.envs.tasks import Seeds
from mulligan.errors import explain
from mulligan.inputs import InputError, load_object, unknown

EnvName = str | os.PathLike[str] | Factory

_STORY_FILES = "mulligan.envs.textworld:StoryFiles"
_PDDL_FILES = "mulligan.envs.pddl:PddlFiles"
_READERS = {".tw-pddl": _PDDL_FILES} | {f".z{version}": _STORY_FILES for version in range(1, 9)}

# Classes of the running script, by their portable name: importing it would run it again.
_from_main: dict[str, Factory] = {}


@dataclass
class _Found:
    """What a name stands for. Finding it imports no engine."""

    label: str
    target: str | Factory  # A `source:Name` reference, or the thing itself.
    fixed: dict[str, Any] = field(default_factory=dict)  # Arguments that the name implies.
    gymnasium_id: str | None = None

    def load(self) -> Factory:
        factory: Factory = load_object(self.target) if isinstance(self.target, str) else self.target
        if not callable(factory):
            raise InputError(f"{self.label} is not an env class, or a function that makes an env.")
        if inspect.isclass(factory) and not issubclass(factory, gymnasium.Env):
            fault = f"{self.label} must be a subclass of TextEnv or of gymnasium.Env."
            hint = " For an actor, use `mulligan run ENV --actor`."
            raise InputError(fault + hint if hasattr(factory, "act") else fault)
        return factory


def make_env(
    name: EnvName,
    options: Mapping[str, Any] | None = None,
    strict: bool = False,
    isolate: bool = False,
    deadline: float | None = None,
) -> gymnasium.Env[str, str]:
    """An env whose `.unwrapped` is a `TextEnv`. Unless `strict`, near misses are repaired.

    With `isolate`, here or as an option, it lives in a child process, and a step has `deadline`.
    """
    found, options = _find(name), dict(options or {})
    if lacking := _lacking(found):
        raise InputError(f"{found.label} needs {lacking}")
    factory = found.load()
    named, takes_others = _options(found)
    if "isolate" in options and "isolate" not in named:
        isolate |= convert("option", "isolate", options.pop("isolate"), bool)
    renumbers = "first" in options and "first" not in named and _has_default_tasks(factory)
    own = {key: value for key, value in options.items() if key != "first" or not renumbers}
    given = check_options(found.label, own, named, takes_others)
    if isolate:
        apart = IsolatedEnv(_importable(name), options, deadline)
        return apart if strict else Repair(apart)
    adapting = {key: given.pop(key) for key in _adapter_options(factory) if key in given}
    try:
        env = _build(found, factory, given, adapting)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Making {found.label} failed: {explain(error)}") from error
    if renumbers:
        _start_from(options["first"], env.unwrapped, found.label)
    return env if strict else Repair(env)


def describe_options(name: EnvName) -> tuple[Parameters, bool]:
    """The options that the env names, and whether it takes any others too."""
    return _options(_find(name))


def accepted_options(name: EnvName) -> set[str] | None:
    """The names of the env's options, or None if it takes any."""
    named, takes_others = describe_options(name)
    return None if takes_others else set(named)


def definition(name: EnvName) -> Factory:
    """The class or function that makes the env."""
    return _find(name).load()


def built_in_patience(name: str) -> int | None:
    """What the built-in env of this name or Gymnasium id states. No other env is imported."""
    is_built_in = any(name in (short, env.id) for short, env in BUILT_IN.items())
    return class_patience(definition(name)) if is_built_in and is_available(name) else None


def is_available(name: EnvName) -> bool:
    """Whether the env's engine is installed."""
    return not _lacking(_find(name))


def portable(name: EnvName) -> str:
    """The same env, named so that another process in another folder can make it, if possible."""
    found = _find(name)
    if "path" in found.fixed:
        return str(found.fixed["path"])
    source, _, attribute = found.label.rpartition(":")
    if source.endswith(".py"):
        return f"{Path(source).expanduser().resolve()}:{attribute}"
    if isinstance(found.target, str) or found.gymnasium_id:
        return found.label
    return _reference(found.target) or found.label


def portable_options(name: EnvName, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with those that the constructor annotates as paths made absolute."""
    named, _ = describe_options(name)
    paths = (key for key in options if key in named and is_path(named[key].annotation))
    return {**options} | {k: _absolute(as_paths(options[k], named[k].annotation)) for k in paths}


def _absolute(value: Any) -> Any:
    if isinstance(value, list):
        return [_absolute(item) for item in value]
    is_named = isinstance(value, str | int | os.PathLike)
    return str(Path(str(value)).expanduser().absolute()) if is_named else value


def _importable(name: EnvName) -> str:
    reference = portable(name)
    has_no_file = callable(name) and ":" not in reference
    if reference in _from_main or reference in registered or has_no_file:
        raise InputError(
            f"To be isolated, the env {_find(name).label} must be defined at the top of a file of "
            "its own, which a child process can import. Move it there, and give it options with -o."
        )
    return reference


def _find(name: EnvName) -> _Found:
    if isinstance(name, gymnasium.Env):
        raise InputError("Pass the env's class, or a function that makes it: a run needs several.")
    if callable(name):
        return _Found(getattr(name, "__name__", type(name).__name__), name)
    if not isinstance(name, str):
        return _find_games(Path(name))
    for short, env in BUILT_IN.items():
        if name in (short, env.id):
            return _Found(short, env.entry_point)
    if target := registered.get(name) or _from_main.get(name):
        return _Found(name, target)
    collection, _, game = name.partition(":")
    if collection in COLLECTIONS and game:
        return _Found(name, COLLECTIONS[collection][0], {"game": game})
    if collection == "exam":
        if game not in ABILITIES:
            raise unknown("ability", game, ABILITIES)
        return _Found(name, ABILITIES[game])
    if name in gymnasium.registry:
        return _find_id(name, name)
    installed = {} if ":" in name else plug_ins()  # Listing them reads every installed package.
    if name in installed:
        return _Found(name, installed[name])
    return _find_on_disk(name, [*BUILT_IN, *registered, *installed])


def _find_on_disk(name: str, names: list[str]) -> _Found:
    path = os.path.expanduser(name)  # noqa: PTH111 - unlike Path, these take any string.
    if os.path.exists(path):  # noqa: PTH110
        return _find_games(Path(path))
    if (bare := name.rstrip(":")) in COLLECTIONS:
        raise InputError(f"Name one game, as in {bare}:ID. `mulligan envs {bare}` lists them.")
    source, _, attribute = name.rpartition(":")
    if source and attribute:
        load_object(f"{source}:__name__")  # Importing it may register names.
        if attribute in gymnasium.registry:
            return _find_id(name, attribute)
        return _Found(name, registered.get(attribute, name) if "-" in attribute else name)
    if not name.startswith("mulligan/") and (os.sep in name or Path(name).suffix):
        raise InputError(f"Cannot read {name}: no such file or folder, nor a Gymnasium id.")
    ids = list(gymnasium.registry) if name.rpartition("-v")[2].isdecimal() else []
    raise unknown("env", name, names + ids)


def _find_id(label: str, id: str) -> _Found:
    if ours := next((env for env in BUILT_IN.values() if env.id == id), None):
        return _Found(label, ours.entry_point)
    return _Found(label, gymnasium.spec(id).entry_point or label, gymnasium_id=id)


def _find_games(path: Path) -> _Found:
    path = path.expanduser()
    if path.suffix == ".py":
        raise InputError(f"Name the env's class too, as in {path}:MyEnv.")
    files = path.rglob("*") if path.is_dir() else [path]
    readers = {_READERS[suffix] for f in files if (suffix := f.suffix.lower()) in _READERS}
    if len(readers) > 1:
        raise InputError(f"{path} mixes .tw-pddl and Z-machine games. Give each kind its folder.")
    if not readers and path.suffix.lower() not in (".ulx", ".dat", ".zblorb"):
        raise InputError(
            f"Found no game in {path}. Games end in .z1 to .z8 or .tw-pddl; a file of questions "
            "or problems goes to its env, as in: hotpotqa -o data=FILE"
        )
    return _Found(str(path), readers.pop() if readers else _STORY_FILES, {"path": path.resolve()})


def _lacking(found: _Found) -> str | None:
    if "game" in found.fixed:
        return missing_engine(found.label.partition(":")[0])
    return missing_engine(found.target.partition(":")[0]) if isinstance(found.target, str) else None


def _options(found: _Found) -> tuple[Parameters, bool]:
    factory = found.load()
    named, takes_others = parameters(factory)
    if found.gymnasium_id:
        for key, value in gymnasium.spec(found.gymnasium_id).kwargs.items():
            if key in named:
                named[key] = named[key].replace(default=value)
    named = {key: parameter for key, parameter in named.items() if key not in found.fixed}
    return named | _adapter_options(factory), takes_others


def _has_default_tasks(factory: Factory) -> bool:
    """Such an env takes the option `first` without naming it, unless it takes any option."""
    return getattr(factory, "tasks", None) is TextEnv.tasks and not parameters(factory)[1]


def _start_from(first: object, env: Any, label: str) -> None:
    if env.tasks is not TextEnv.tasks:
        raise InputError(f"{label} lists its own tasks, so it does not take the option 'first'.")
    env.tasks = Seeds(first=convert("option", "first", first, int))


def _adapter_options(factory: Factory) -> Parameters:
    if inspect.isclass(factory) and issubclass(factory, TextEnv):
        return {}
    own, _ = parameters(factory)
    return {key: p for key, p in parameters(GymnasiumAdapter)[0].items() if key not in own}


def _build(
    found: _Found, factory: Factory, given: dict[str, Any], adapting: dict[str, Any]
) -> gymnasium.Env[str, str]:
    if found.gymnasium_id:
        env = gymnasium.make(found.gymnasium_id, disable_env_checker=True, **given)
    else:
        env = factory(**found.fixed, **given)
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"{found.label} must be a subclass of TextEnv or of gymnasium.Env.")
    kind = type(env.unwrapped)
    env.set_wrapper_attr("for_training", False, force=False)
    if not isinstance(env.unwrapped, TextEnv):
        env = GymnasiumAdapter(env, **adapting)
    elif adapting:
        raise InputError(f"{found.label} does not take the option {min(adapting)!r}.")
    core = env.unwrapped
    if isinstance(core, TextEnv) and core.fingerprint is None:
        core.fingerprint = _source_hash(factory, kind)
    return env


def _source_hash(*definitions: Any) -> str | None:
    """Of the user's files. Mulligan's own envs are told apart by the package's version."""
    names = {getattr(definition, "__module__", None) or "" for definition in definitions}
    files = (_file_of(name) for name in names if not name.startswith("mulligan."))
    sources = sorted(file.read_bytes().replace(b"\r\n", b"\n") for file in files if file)
    return short_hash(b"".join(sources)) if sources else None


def _file_of(module: str) -> Path | None:
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file).resolve() if file and Path(file).is_file() else None


def _reference(factory: Factory) -> str | None:
    name, where = getattr(factory, "__qualname__", ""), getattr(factory, "__module__", "")
    module, file = sys.modules.get(where), _file_of(where)
    if not file or getattr(module, name, None) is not factory:
        return None
    if where == "__main__":
        _from_main[f"{file}:{name}"] = factory
    elif module and module.__package__:
        return f"{where}:{name}"
    return f"{file}:{name}"
