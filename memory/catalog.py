"""The built-in memories, and their prompts. Most are also arms of their names."""

from collections import Counter
from pathlib import Path

from mulligan.agents.prompts import Prompts
from mulligan.inputs import InputError
from mulligan.memory.entries import Entry

BUILT_IN = {
    "window": "window:Window",
    "rewind": "rewind:Rewind",
    "last-episode": "controls.last_episode:LastEpisode",
    "placebo": "controls.placebo:Placebo",
    "swapped": "controls.swapped:Swapped",
    "told": "controls.told:Told",
    "ideal": "controls.ideal:Ideal",
    "recent": "methods.lessons:Recent",
    "relevant": "methods.lessons:Relevant",
    "history": "methods.history:History",
    "notes": "methods.notes:Notes",
    "exprag": "methods.exprag:ExpRAG",
    "expel": "methods.expel:ExpeL",
    "awm": "methods.awm:AWM",
    "cheatsheet": "methods.cheatsheet:Cheatsheet",
    "ace": "methods.ace:ACE",
    "reasoningbank": "methods.reasoningbank:ReasoningBank",
    "memrl": "methods.memrl:MemRL",
    "mem0": "methods.mem0:Mem0",
    "folder": "folder:Folder",
    "task-folders": "folder:TaskFolders",
}
PUBLISHED = ("exprag", "expel", "awm", "cheatsheet", "ace", "reasoningbank", "memrl")
FOLDERS = {"stream": "folder", "trials": "task-folders"}  # An outside agent's, by protocol.
NO_ARMS = ("window", *FOLDERS.values())


def load_prompts(folder: str | None = None) -> Prompts:
    """Every template, with those in a user's folder in place of ours."""
    homes = [Path(__file__).with_name(name) for name in ("controls", "methods")]
    prompts = Prompts.load(folder, homes, Entry(1, "text", counters=Counter()))
    if folder and not prompts.render("placebo"):
        raise InputError(f"The prompt placebo.jinja in {folder} gives no advice.")
    return prompts
