"""What an episode's page and its graph show."""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import Any

from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.viewer.captions import telling_steps
from mulligan.experiments.viewer.forks import causes_found, rounds_of
from mulligan.experiments.viewer.graphs.tracks import Branch, tracks_of
from mulligan.experiments.viewer.trial_history import diagnosis
from mulligan.experiments.viewer.web.picture import picture
from mulligan.experiments.viewer.web.prompts import faults
from mulligan.memory.records import Episode


class Examined:
    """An episode, with what the run knows of it besides."""

    def __init__(self, run: RunReader, episode: Episode) -> None:
        self._run, self.episode = run, episode
        self.diagnosis = diagnosis(episode)
        self.rounds = [] if episode.fork else rounds_of(run.forks_of(episode.key))
        self.causes: list[dict[str, Any]] = causes_found(episode, self.rounds)
        self.no_return: int | None = next((c["decisive_step"] for c in self.causes), None)
        self.doubt = "perhaps the " * bool(self.no_return and not self.causes[0]["sure"])

    @property
    def telling(self) -> list[int]:
        return list(self.diagnosis.steps) if self.diagnosis else telling_steps(self.episode)

    @cached_property
    def asked(self) -> Counter[int]:
        """The steps that have prompts, with the count of their broken replies. 0 is the lesson."""
        exchanges, broken = self._run.exchanges(self.episode), Counter[int]()
        for exchange, fault in zip(exchanges, faults(self.episode, exchanges), strict=True):
            broken[exchange.step] += bool(fault)
        return broken

    def graph(self, room: str) -> str:
        """A fork is drawn over its parent."""
        episode = self.episode
        if episode.fork and (parent := self._run.episode(episode.key._replace(fork=""))):
            return picture(tracks_of([parent, episode]), room)
        tracks = tracks_of([replace(episode, evidence=self.telling) if self.diagnosis else episode])
        if self.no_return:
            tracks[0].notes.setdefault(self.no_return, []).append(f"{self.doubt}point of no return")
        rounds = (each for each in self.rounds if each.asked.after <= len(episode.steps))
        branches = [Branch(r.asked.after, r.words(episode), r.wins > 0) for r in rounds]
        return picture(tracks, room, branches)
