"""ACE (Zhang et al., 2025): a playbook of bullets, changed a little at a time and never whole."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from mulligan.inputs import InputError
from mulligan.memory.entries import Entry
from mulligan.memory.methods.base import ModelMemory, Number, Text
from mulligan.records import Episode

MOST_CHANGES = 4
HEADING = (
    "Your playbook follows. Each bullet has its number, and how often it has helped or misled. "
    "When you go by one, cite it in your thought as [NUMBER]."
)


@dataclass
class Review:
    insight: str
    helpful: list[Number] = field(default_factory=list)
    harmful: list[Number] = field(default_factory=list)


@dataclass
class Bullet:
    text: Text
    section: Text = "General"
    replaces: Number | None = None


@dataclass
class Delta:
    bullets: list[Bullet]


@dataclass(eq=False, repr=False)
class ACE(ModelMemory):
    """With `merge`, a new bullet whose cosine with an old one is that high is dropped."""

    embed: Callable[[list[str]], list[list[float]]] | None = None
    merge: Annotated[float, Field(gt=0, le=1)] | None = None

    ranks, recall_tokens, calls_an_episode = False, 80_000, 2

    def __post_init__(self) -> None:
        if self.merge and not self.embed:
            raise InputError("memory.merge compares embeddings. Give --embedding-model.")

    def recall(self, episode: Episode) -> list[str | Entry]:
        return [HEADING, *bullets] if (bullets := self._playbook()) else []

    def _playbook(self) -> list[Entry]:
        """What a limit leaves no room for is the bullets with the worst record."""
        best_first = sorted(self.entries.latest(), key=lambda b: _count(b, "harmful") - _count(b))
        heading = Entry(0, HEADING)  # It takes room too.
        _, *bullets = self.entries.fitting([heading, *map(_with_record, best_first)])
        return bullets

    def remember(self, episode: Episode) -> None:
        self._curate(episode, self._review(episode))

    def _review(self, episode: Episode) -> str:
        thoughts = " ".join(step.thought for step in episode.steps)
        cited = re.findall(r"\d+", " ".join(re.findall(r"\[[\d, ]+\]|[Bb]ullet \d+", thoughts)))
        shown = self.entries.shown(episode)
        used = [bullet for bullet in shown if str(bullet.id) in cited] or shown
        review = self.prompts.ask(self.model, "ace_reflector", episode, Review, bullets=used)
        for name, numbers in (("helpful", review.helpful), ("harmful", review.harmful)):
            for bullet in (bullet for bullet in used if bullet.id in numbers):
                count: dict[str, Any] = {name: _count(bullet, name) + 1}
                self.entries.update(bullet, **count)
        return review.insight

    def _curate(self, episode: Episode, insight: str) -> None:
        known = {bullet.id: bullet for bullet in self._playbook()}
        shown: dict[str, Any] = {"bullets": list(known.values()), "insight": insight}
        delta = self.prompts.ask(self.model, "ace_curator", episode, Delta, **shown)
        for bullet in delta.bullets[:MOST_CHANGES]:
            text = f"{bullet.section}: {bullet.text.removeprefix(f'{bullet.section}: ')}"
            if old := known.pop(bullet.replaces or 0, None):
                self.entries.update(old, text, harmful=0)
            elif not (self.entries.find(text) or self._has_the_like_of(text)):
                self.entries.add(text, helpful=0, harmful=0)

    def _has_the_like_of(self, text: str) -> bool:
        if not self.merge:
            return False
        return any(cosine >= self.merge for _, cosine in self.entries.scored(text, 1))


def _count(bullet: Entry, name: str = "helpful") -> float:
    return bullet.counters.get(name, 0)


def _with_record(bullet: Entry) -> Entry:
    record = f"helped {_count(bullet)}, misled {_count(bullet, 'harmful')}"
    return bullet.shown_as(f"[{bullet.id}] ({record}) {bullet.text}")
