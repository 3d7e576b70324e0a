"""The built-in memories, to subclass or wrap. Each has its prompts beside it."""

from mulligan.memory.methods.ace import ACE
from mulligan.memory.methods.awm import AWM
from mulligan.memory.methods.cheatsheet import Cheatsheet
from mulligan.memory.methods.expel import ExpeL
from mulligan.memory.methods.exprag import ExpRAG
from mulligan.memory.methods.history import History
from mulligan.memory.methods.lessons import Recent, Relevant
from mulligan.memory.methods.memrl import MemRL
from mulligan.memory.methods.notes import Notes
from mulligan.memory.methods.reasoningbank import ReasoningBank
from mulligan.memory.window import Window

__all__ = [
    "ACE",
    "AWM",
    "Cheatsheet",
    "ExpRAG",
    "ExpeL",
    "History",
    "MemRL",
    "Notes",
    "ReasoningBank",
    "Recent",
    "Relevant",
    "Window",
]
