"""Train-free agent experiments in text worlds. Names load on first use, so the command is quick."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mulligan.agents.actors.react import ReAct
    from mulligan.agents.models.faults import BadReply
    from mulligan.agents.protocols import Move, Reply, Request, Usage, View
    from mulligan.experiments.api import Run, dry_run, exam, load, resume, run
    from mulligan.experiments.viewer.graphs.action_graph import action_graph
    from mulligan.inputs import InputError
    from mulligan.memory.entries import Entries, Entry
    from mulligan.records import Episode, Lesson, Step, Verdict

    __version__: str

# In a clone made without symlinks, the links to the packages beside this file are text files.
if Path(__file__).with_name("envs").is_file():
    __path__.append(str(Path(__file__).parents[2]))

_HOMES = {
    "agents.actors.react": ("ReAct",),
    "agents.models.faults": ("BadReply",),
    "agents.protocols": ("Move", "Reply", "Request", "Usage", "View"),
    "experiments.api": ("Run", "dry_run", "exam", "load", "resume", "run"),
    "experiments.viewer.graphs.action_graph": ("action_graph",),
    "inputs": ("InputError",),
    "memory.entries": ("Entries", "Entry"),
    "records": ("Episode", "Lesson", "Step", "Verdict"),
}

__all__ = [
    "BadReply",
    "Entries",
    "Entry",
    "Episode",
    "InputError",
    "Lesson",
    "Move",
    "ReAct",
    "Reply",
    "Request",
    "Run",
    "Step",
    "Usage",
    "Verdict",
    "View",
    "action_graph",
    "dry_run",
    "exam",
    "load",
    "resume",
    "run",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("mulligan")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"mulligan.{home}"), name)
    raise AttributeError(f"module 'mulligan' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
