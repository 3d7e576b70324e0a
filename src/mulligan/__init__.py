"""Train-free agent experiments in text worlds. Names load on first use, so the command is quick."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mulligan.agents.protocols import Move, Reply, Request, Usage, View
    from mulligan.experiments.api import resume, run
    from mulligan.experiments.runs import Run, load
    from mulligan.experiments.viewer.graphs.action_graph import action_graph
    from mulligan.inputs import InputError
    from mulligan.memory.records import Episode, Lesson, Step, Verdict

_HOMES = {
    "agents.protocols": ("Move", "Reply", "Request", "Usage", "View"),
    "experiments.api": ("resume", "run"),
    "experiments.runs": ("Run", "load"),
    "experiments.viewer.graphs.action_graph": ("action_graph",),
    "inputs": ("InputError",),
    "memory.records": ("Episode", "Lesson", "Step", "Verdict"),
}

__all__ = [
    "Episode",
    "InputError",
    "Lesson",
    "Move",
    "Reply",
    "Request",
    "Run",
    "Step",
    "Usage",
    "Verdict",
    "View",
    "action_graph",
    "load",
    "resume",
    "run",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"mulligan.{home}"), name)
    raise AttributeError(f"module 'mulligan' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
