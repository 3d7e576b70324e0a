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
    reason: str = ""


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
    hidden |= {name: list(getattr(episode, name)) for name in ("lessons", "recalled", "edits")}
    return without_secrets(replace(episode, steps=steps, **hidden))


def opinion(model: Ask, prompts: Prompts, episode: Episode) -> tuple[bool | None, str]:
    """Whether the model takes the episode for a win, and why. None if its reply is unusable."""
    try:
        said = prompts.ask(model, "judge", as_seen(episode, "none"), _Opinion)
    except BadReply:
        return None, ""
    return said.won, said.reason
