"""Finds the part that a setting names, and builds it with what its constructor asks for."""

import functools
import hashlib
import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mulligan.agents.evaluators import EVALUATORS
from mulligan.inputs import InputError, load_object, unknown

METHODS = {
    "actor": ("act",),
    "evaluator": ("evaluate",),
    "reflector": ("reflect",),
    "memory": ("recall", "remember"),
    "model": ("complete",),
}
BUILT_IN: dict[str, dict[str, Any]] = {
    "actor": {
        "react": "mulligan.agents.actors.react:ReAct",
        "act": "mulligan.agents.actors.react:Act",
        "cot": "mulligan.agents.actors.react:ChainOfThought",
        "plan": "mulligan.agents.actors.plan:Planner",
        "rules": "mulligan.agents.baseline:RuleActor",
    },
    "evaluator": {**EVALUATORS, "model": "mulligan.agents.evaluators.model:ModelEvaluator"},
    "reflector": {
        "model": "mulligan.agents.reflectors.model:ModelReflector",
        "rules": "mulligan.agents.baseline:RuleReflector",
        "facts": "mulligan.agents.reflectors.facts:FactsReflector",
        "none": None,
    },
    "memory": {
        "window": "mulligan.memory.window:Window",
        "last-episode": "mulligan.experiments.controls:LastEpisode",
        "placebo": "mulligan.experiments.controls:Placebo",
        "swapped": "mulligan.experiments.controls:Swapped",
    },
    "model": {},
}


def find(kind: str, part: Any) -> Any:
    """The class, factory or object behind a setting's value."""
    if isinstance(part, str):
        if part.startswith("<python"):
            raise InputError(
                f"The {kind} {part} was passed from Python. Pass it again, as in "
                f"mulligan.resume(folder, {kind}=...)."
            )
        if part.endswith(".py"):
            raise InputError(f"Name the {kind}'s class too, as in {part}:My{kind.title()}.")
        if ":" not in part and part not in BUILT_IN[kind]:
            raise unknown(kind, part, BUILT_IN[kind])
        target = BUILT_IN[kind].get(part, part)
        if target is None:
            return None
        part = load_object(target) if isinstance(target, str) else target
    if not (inspect.isroutine(part) or isinstance(part, functools.partial)):
        _require_methods(kind, part)
    return part


def is_shared(kind: str, found: Any) -> bool:
    """Whether it is one object that all episodes use, rather than a way to build one."""
    return not inspect.isclass(found) and hasattr(found, METHODS[kind][0])


def needs(kind: str, found: Any) -> dict[str, bool]:
    """The constructor's arguments, and whether each is required."""
    if found is None or is_shared(kind, found):
        return {}
    return dict(_arguments(found))


def build(kind: str, found: Any, offered: Mapping[str, Any]) -> Any:
    if is_shared(kind, found):
        return found
    given = {
        name: offered.get(name)
        for name, required in needs(kind, found).items()
        if required or offered.get(name) is not None
    }
    part = found(**given)
    _require_methods(kind, part)
    return part


def name_of(found: Any) -> str:
    found = getattr(found, "func", found)
    return str(getattr(found, "__name__", type(found).__name__))


def source_hash(part: Any) -> str | None:
    """Changes when a user's part is edited. None for built-in ones."""
    if isinstance(part, str) and ".py:" in part:
        source = Path(part.rpartition(":")[0]).read_bytes().replace(b"\r\n", b"\n")
    elif part is None or (isinstance(part, str) and ":" not in part):
        return None
    else:
        found = load_object(part) if isinstance(part, str) else getattr(part, "func", part)
        try:
            source = inspect.getsource(
                found if hasattr(found, "__name__") else type(found)
            ).encode()
        except (OSError, TypeError):  # Typed at a prompt.
            return None
    return hashlib.sha256(source).hexdigest()[:16]


@functools.lru_cache(maxsize=256)
def _arguments(factory: Any) -> tuple[tuple[str, bool], ...]:
    fixed = getattr(factory, "keywords", {})
    return tuple(
        (p.name, p.default is p.empty)
        for p in inspect.signature(factory).parameters.values()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in fixed
    )


def _require_methods(kind: str, part: Any) -> None:
    for method in METHODS[kind]:
        if not callable(getattr(part, method, None)):
            raise InputError(f"{name_of(part)} cannot be the {kind}: it has no {method}() method.")
