"""Prompts that quote a whole episode, and shrink it when the context is full."""

from collections.abc import Callable, Sequence
from typing import Any

from mulligan.agents.models.faults import ContextFull
from mulligan.agents.protocols import Turn, View
from mulligan.records import Episode, Step

RUNS_ON = ("\n<observation>",)  # A model that starts to write the world's part only costs tokens.


def about_task(source: Episode | View) -> dict[str, Any]:
    """The template variables that do not change as an episode goes on."""
    return {
        "instructions": source.instructions,
        "objective": source.objective,
        "objective_in_intro": _states(source.intro, source.objective),
        "lessons": source.lessons,
        "latest_is_last": source.latest_is_last,
        "max_steps": source.max_steps,
    }


def _states(intro: str, objective: str) -> bool:
    """Whether a line of the intro is the objective, alone or after a label such as "Task:"."""
    asked, text = objective.strip().removeprefix("Answer the question: "), f"\n{intro}\n"
    return bool(asked) and (f"\n{asked}\n" in text or f": {asked}\n" in text)


def quote(source: Episode | View, last: int | None = None) -> dict[str, Any]:
    """The template variables for an episode, or its last steps: only what an agent may see."""
    steps: Sequence[Step | Turn] = source.steps if isinstance(source, Episode) else source.history
    left_out = 0 if last is None else max(len(steps) - last, 0)
    return {
        **about_task(source),
        "intro": source.intro,
        "steps": [Turn(step.thought, step.action, step.observation) for step in steps[left_out:]],
        "left_out": left_out,
    }


def shrinking(ask: Callable[[int], str], steps: int) -> str:
    """Call `ask` with how many steps to quote, halving that until the prompt fits."""
    while True:
        try:
            return ask(steps)
        except ContextFull:
            if steps <= 1:
                raise
            steps //= 2
