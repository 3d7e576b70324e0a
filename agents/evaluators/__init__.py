"""Evaluators that end a hopeless episode early. Each is built anew for every episode."""

from mulligan.agents.evaluators.progress import Progress
from mulligan.agents.evaluators.simple import FirstOf, Never, Paper, Repeat

__all__ = ["FirstOf", "Never", "Paper", "Progress", "Repeat"]
