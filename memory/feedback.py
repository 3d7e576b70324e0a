"""What reflectors and memories may know of an episode, and who tells them its result."""

from dataclasses import dataclass, replace
from typing import Any

from mulligan.agents.models.faults import BadReply
from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Ask
from mulligan.records import Episode, Outcome, without_secrets


@dataclass
class _Opinion:
    won: bool


def as_seen(episode: Episode, feedback: str = "env") -> Episode:
    """A copy without what no agent may know, and with the result as `feedback` gives it."""
    steps = [replace(step, state=None) for step in episode.steps]
    hidden: dict[str, Any] = {"start_state": None, "correct": None, "unmet": [], "judged": None}
    if feedback != "env" and episode.outcome:
        steps = [replace(step, reward=0, score=None) for step in steps]
        judged = episode.judged if feedback == "model" else None
        outcome = None if judged is None else str(Outcome.WON if judged else Outcome.LOST)
        hidden |= {"won": bool(judged), "outcome": outcome, "opinion": judged is not None}
        hidden |= {"reason": "", "evidence": [], "by_evaluator": False, "stuck_at": None}
    lessons, recalled = list(episode.lessons), list(episode.recalled)
    return without_secrets(
        replace(episode, steps=steps, lessons=lessons, recalled=recalled, **hidden)
    )


def opinion(model: Ask, prompts: Prompts, episode: Episode) -> bool | None:
    """Whether the model takes the episode for a win. None if it answers in the wrong form."""
    try:
        return prompts.ask(model, "judge", as_seen(episode, "none"), _Opinion).won
    except BadReply:
        return None
