"""A task's trials as a reader follows them: what each was told, and what each lesson changed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mulligan.experiments.analysis import audit
from mulligan.experiments.reports.formatting import percent, plural
from mulligan.experiments.viewer.captions import command, told_apart
from mulligan.experiments.viewer.graphs.situations import departure
from mulligan.memory.folder import readable
from mulligan.records import Episode, Step
from mulligan.tokens import shorten

_AUTHORS = {"model": "by the model", "rules": "by rules", "person": "by a person"}
_AFTER_SENTENCE = re.compile(r"(?<=[^\d\s][.!?;] )|(?<=\w \d[.!?;] )|(?<=\w \d\d[.!?;] )|(?<=\n)")


class Tag(NamedTuple):
    text: str
    tone: str = "plain"  # Or good, warn or bad.


@dataclass(frozen=True, slots=True)
class TrialStory:
    episode: Episode
    window: list[tuple[int | None, str]]  # What it was given, and which trial wrote each, if any.
    turn: str  # Where it left the path of the trial before.
    sentences: list[tuple[str, bool]]  # Its lesson, and whether each sentence is new.
    dropped: list[str]  # Sentences of the lesson before that this one lacks.
    follows_lesson: bool
    marks: list[Tag]

    @property
    def author(self) -> str:
        author = self.episode.lesson_author
        return _AUTHORS.get(author, f"by {author}") if author else ""


def tell(episodes: Sequence[Episode]) -> list[TrialStory]:
    """The trials of one task, arm and repeat, in order."""
    audits = {mark.trial: mark for mark in audit.audit_task(episodes)}
    trials = []
    written: list[Episode] = []
    last: list[str] = []
    for before, episode in zip([None, *episodes], episodes, strict=False):
        own = [part for part in _AFTER_SENTENCE.split(episode.lesson or "") if part]
        old, kept = {part.strip() for part in last} | {""}, {part.strip() for part in own} | {""}
        story = TrialStory(
            episode,
            window=_window(episode.lessons, written),
            turn=_turn(before, episode) if before and before.steps and episode.steps else "",
            sentences=[(part, bool(last) and part.strip() not in old) for part in own],
            dropped=[part.strip() for part in last if own and part.strip() not in kept],
            follows_lesson=bool(last),
            marks=list(_tags(episode, audits[episode.trial])) if episode.trial in audits else [],
        )
        trials.append(story)
        if episode.lesson:
            written, last = [*written, episode], own
    return trials


def remarks(step: Step) -> list[str]:
    """What the run did to a step on its way from the actor to the game."""
    said = [
        step.sent and f"sent as: {step.sent}",
        step.reasks and f"asked again {plural(step.reasks, 'time')}",
        step.forgotten and f"context full: {plural(step.forgotten, 'old step')} left out",
    ]
    return [remark for remark in said if remark]


def _window(given: list[str], written: list[Episode]) -> list[tuple[int | None, str]]:
    """Lessons may have the same text, so each is matched once, from the latest back."""
    left, window = list(written), list[tuple[int | None, str]]()
    for text in reversed(given):
        source = next((n for n in reversed(range(len(left))) if left[n].lesson == text), None)
        window.insert(0, (None if source is None else left.pop(source).trial, readable(text)))
    return window


def _turn(before: Episode, episode: Episode) -> str:
    copied = f"Copied the first {plural(episode.replayed, 'step')} of trial {before.trial}. "
    return (copied if episode.replayed else "") + _departure(before, episode)


def _departure(before: Episode, episode: Episode) -> str:
    turn, earlier = departure(before, episode), f"trial {before.trial}"
    if turn is None:
        for number, (now, then) in enumerate(zip(episode.steps, before.steps, strict=False), 1):
            if command(now) != command(then):
                how = _instead(now, then)
                return f"Went nowhere that {earlier} had not, but step {number} was {how}."
        return f"Kept to the path of {earlier}."
    if turn.instead_of is None:
        return f"Kept to the path of {earlier}, then went on at step {turn.step}."
    how = _instead(episode.steps[turn.step - 1], before.steps[turn.instead_of - 1])
    return f"Left the path of {earlier} at step {turn.step}: {how}."


def _instead(step: Step, earlier: Step) -> str:
    now, *then = (f"“{said}”" for said in told_apart(map(command, (step, earlier)), 80).values())
    return f"{now}, not {then[0]}" if then else f"{now} had another result"


def _tags(episode: Episode, mark: audit.Mark) -> Iterator[Tag]:
    if episode.blamed:
        yield Tag(f"blames step {episode.blamed}")
    if mark.ungrounded:
        yield Tag(f"ungrounded: {shorten(', '.join(mark.ungrounded), 80)}", "bad")
    elif mark.ungrounded is not None:
        yield Tag("grounded", "good")
    if mark.repeat:
        yield Tag("adds nothing new", "warn")
    if mark.followed is not None:
        yield Tag(f"{percent(mark.followed)} of plan followed")
