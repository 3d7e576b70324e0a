"""Agent Workflow Memory (Wang et al., 2024): sub-routines that several won tasks share."""

from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import Any

from mulligan.memory.entries import Entry
from mulligan.memory.methods.base import ModelMemory, Text
from mulligan.records import Episode

WINS_READ = 12  # Beside the latest. The routines so far stand for those before them.


@dataclass
class Routine:
    steps: Text
    name: str = ""


@dataclass
class Routines:
    routines: list[Routine]


@dataclass(eq=False, repr=False)
class AWM(ModelMemory):
    ranks, lessons_recalled = False, 8

    def __post_init__(self) -> None:
        self._wins: dict[tuple[str, str | None], list[str]] = {}  # By type, the latest first.

    def recall(self, episode: Episode) -> list[Entry]:
        return self.entries.fitting(self.entries)

    def remember(self, episode: Episode) -> None:
        if episode.failed:
            return
        # Every type's latest win comes before any type's second.
        in_turn = chain.from_iterable(zip_longest(*reversed(self._wins.values())))
        others = list(islice(filter(None, in_turn), WINS_READ))
        earlier = self._wins.pop(kind := (episode.env, episode.task_type), [])
        self._wins[kind] = [self.prompts.example(episode, thoughts=True), *earlier[:WINS_READ]]
        shown: dict[str, Any] = {"others": others, "routines": list(self.entries)}
        if routines := self.prompts.ask(self.model, "awm", episode, Routines, **shown).routines:
            self._replace_with([f"{routine.name}\n{routine.steps}".strip() for routine in routines])

    def _replace_with(self, texts: list[str]) -> None:
        for old in self.entries:
            if old.text not in texts:
                self.entries.remove(old)
        for text in texts:
            if not self.entries.find(text):
                self.entries.add(text)
