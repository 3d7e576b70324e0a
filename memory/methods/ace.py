"""ACE (Zhang et al., 2025): a playbook of bullets, changed a little at a time and never whole."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

import numpy
from pydantic import Field, StringConstraints

from mulligan.agents.models.faults import BadReply
from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Ask
from mulligan.inputs import InputError
from mulligan.memory.entries import Entries, Entry
from mulligan.records import Episode

MOST_CHANGES = 4
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


@dataclass
class Review:
    insight: str
    helpful: list[int] = field(default_factory=list)
    harmful: list[int] = field(default_factory=list)


@dataclass
class Bullet:
    section: Text
    text: Text
    replaces: int | None = None


@dataclass
class Delta:
    bullets: list[Bullet]


class Playbook:
    """With `merge`, a new bullet whose cosine with an old one is that high is dropped."""

    reads_lessons, ranks, calls_an_episode = False, False, 2

    def __init__(
        self,
        entries: Entries,
        model: Ask,
        prompts: Prompts,
        embed: Callable[[list[str]], list[list[float]]] | None = None,
        merge: Annotated[float, Field(gt=0, le=1)] | None = None,
    ) -> None:
        if merge and not embed:
            raise InputError("memory.merge compares embeddings. Give --embedding-model.")
        self._entries, self._model, self._prompts = entries, model, prompts
        self._embed, self._merge = embed, merge

    def recall(self, episode: Episode) -> list[Entry]:
        return self._entries.fitting(sorted(self._entries.latest(), key=lambda e: -_worth(e)))

    def remember(self, episode: Episode) -> None:
        self._curate(episode, self._review(episode))

    def _review(self, episode: Episode) -> str:
        used = self._entries.shown(episode)

        def accept(review: Review) -> Review:
            if {*review.helpful, *review.harmful} - {bullet.id for bullet in used}:
                raise BadReply("It tags a bullet that was not used.")
            return review

        ask = self._prompts.ask
        review = ask(self._model, "ace_reflector", episode, Review, accept, bullets=used)
        for bullet in used:
            self._entries.update(
                bullet,
                helpful=bullet.counters["helpful"] + (bullet.id in review.helpful),
                harmful=bullet.counters["harmful"] + (bullet.id in review.harmful),
            )
        return review.insight

    def _curate(self, episode: Episode, insight: str) -> None:
        known = {bullet.id: bullet for bullet in self.recall(episode)}

        def accept(delta: Delta) -> Delta:
            if {bullet.replaces for bullet in delta.bullets} - {None, *known}:
                raise BadReply("It replaces a bullet that is not there.")
            return delta

        shown = {"bullets": list(known.values()), "insight": insight}
        delta = self._prompts.ask(self._model, "ace_curator", episode, Delta, accept, **shown)
        for bullet in delta.bullets[:MOST_CHANGES]:
            text = f"{bullet.section}: {bullet.text.removeprefix(f'{bullet.section}: ')}"
            if bullet.replaces:
                self._entries.update(known[bullet.replaces], text, harmful=0)
            elif not (self._entries.find(text) or self._has_the_like_of(text)):
                self._entries.add(text, helpful=0, harmful=0)

    def _has_the_like_of(self, text: str) -> bool:
        if not (self._merge and self._embed and self._entries):
            return False
        vectors = numpy.array(self._embed([text, *map(str, self._entries)]))
        vectors /= numpy.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
        return bool((vectors[1:] * vectors[0]).sum(axis=1).max() >= self._merge)


def _worth(bullet: Entry) -> float:
    return bullet.counters.get("helpful", 0) - bullet.counters.get("harmful", 0)
