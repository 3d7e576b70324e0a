"""The audit's marks for the lessons of one task, and their sums."""

from collections.abc import Sequence
from dataclasses import dataclass

from mulligan.agents.audit import followed, repeats, ungrounded
from mulligan.experiments.analysis.stats import mean
from mulligan.records import Episode

_ASSUMED_WINDOW = 3  # For imported episodes that do not say which lessons they were given.


@dataclass(frozen=True, slots=True)
class Mark:
    """What the audit found in the lesson written after `trial`. None means unknown."""

    trial: int
    ungrounded: list[str] | None  # The invented names.
    repeat: bool
    followed: float | None  # The share of its plan that the next episode carried out.
    next_won: bool | None


def audit_task(episodes: Sequence[Episode]) -> list[Mark]:
    """A mark for each lesson, given the trials of one task, arm and repeat."""
    ordered = sorted(episodes, key=lambda episode: episode.trial)
    played = {episode.trial: episode for episode in ordered if not episode.broken}
    marks: list[Mark] = []
    written: list[str] = []
    for index, episode in enumerate(ordered):
        if not (lesson := episode.lesson):
            continue
        after = played.get(episode.trial + 1)
        invented = ungrounded(lesson, ordered[: index + 1])
        is_repeat = repeats(lesson, episode.lessons or written[-_ASSUMED_WINDOW:])
        then = (followed(lesson, after), after.solved) if after else (None, None)
        marks.append(Mark(episode.trial, invented, is_repeat, *then))
        written.append(lesson)
    return marks


class Audit:
    def __init__(self, marks: Sequence[Mark]) -> None:
        self.lessons = len(marks)
        self.grounded = sum(mark.ungrounded == [] for mark in marks)
        self.ungrounded = sum(bool(mark.ungrounded) for mark in marks)
        self.unknown = sum(mark.ungrounded is None for mark in marks)
        self.repeats = sum(mark.repeat for mark in marks)
        self.next_won = sum(bool(mark.next_won) for mark in marks)
        self.followed = mean(mark.followed for mark in marks)
        self.followed_when_won = mean(mark.followed for mark in marks if mark.next_won)
        self.followed_when_lost = mean(mark.followed for mark in marks if not mark.next_won)
