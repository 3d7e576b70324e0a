"""Evaluators that end a hopeless episode early. Each is built anew for every episode."""

from collections.abc import Callable

from mulligan.agents.evaluators.progress import Progress
from mulligan.agents.evaluators.simple import FirstOf, Never, Paper, Repeat
from mulligan.agents.protocols import Evaluator

EVALUATORS: dict[str, Callable[..., Evaluator]] = {
    "progress": Progress,
    "paper": Paper,
    "repeat": Repeat,
    "none": Never,
}

__all__ = ["EVALUATORS", "FirstOf", "Never", "Paper", "Progress", "Repeat"]
