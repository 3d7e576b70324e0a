"""What an episode's page and its graph show."""

from collections import Counter
from functools import cached_property

from mulligan.experiments.store.history import turns_before
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.viewer.diagnosis import diagnosis, marked_steps
from mulligan.experiments.viewer.forks import rounds_of
from mulligan.experiments.viewer.graphs.tracks import tracks_of
from mulligan.experiments.viewer.loss import SortedLoss, sorted_loss
from mulligan.experiments.viewer.web.picture import picture
from mulligan.experiments.viewer.web.prompts import faults
from mulligan.records import Episode


class Examined:
    """An episode, with what the run knows of it besides."""

    def __init__(self, run: RunReader, episode: Episode) -> None:
        self._run, self.episode = run, episode
        self.parent = run.episode(episode.key.parent) if episode.fork else None
        self.causes = [cause for cause in run.manifest.causes if cause.parent == episode.key]
        self.causes.sort(key=lambda cause: (not cause.sure, not cause.decisive_step))
        self.no_return: int | None = self.causes[0].decisive_step if self.causes else None
        self.doubt = "perhaps the " if self.no_return and not self.causes[0].sure else ""
        self.rounds = [] if episode.fork else rounds_of(run, episode)
        self.diagnosis, self.marked = diagnosis(episode), marked_steps(episode)

    @property
    def changes(self) -> list[str]:
        """How a fork differs from its parent."""
        key = self.episode.key
        rounds = rounds_of(self._run, self.parent) if self.parent else []
        return next((r.changes for r in rounds if any(f.key == key for f in r.forks.values())), [])

    @cached_property
    def asked(self) -> Counter[int]:
        """The steps that have prompts, with the count of their broken replies. 0 is the lesson."""
        exchanges, broken = self._run.exchanges(self.episode), Counter[int]()
        for exchange, fault in zip(exchanges, faults(self.episode, exchanges), strict=True):
            broken[exchange.step] += bool(fault)
        return broken

    @cached_property
    def turn(self) -> int:
        """How many episodes had changed its memory when that recalled for it."""
        return len(turns_before(self._run, self.episode.key))

    @cached_property
    def loss(self) -> SortedLoss | None:
        return sorted_loss(self._run, self.episode.key)

    def graph(self, room: str) -> str:
        """A fork is drawn over its parent."""
        if self.parent:
            return picture(tracks_of([self.parent, self.episode]), room)
        tracks = tracks_of([self.episode])
        if self.no_return:
            tracks[0].notes.setdefault(self.no_return, []).append(f"{self.doubt}point of no return")
        return picture(tracks, room, [r for r in self.rounds if r.after <= len(self.episode.steps)])
