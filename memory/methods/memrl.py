"""MemRL (Zhang et al., 2026): procedures, chosen by their likeness and by how they have fared."""

import statistics
from dataclasses import dataclass
from typing import Annotated

from pydantic import StringConstraints

from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Ask
from mulligan.memory.entries import Entries, Entry
from mulligan.records import Episode

CANDIDATES, SHOWN, STEP = 5, 3, 0.3


@dataclass
class Procedure:
    procedure: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class MemRL:
    reads_lessons = False

    def __init__(self, entries: Entries, model: Ask, prompts: Prompts) -> None:
        self._entries, self._model, self._prompts = entries, model, prompts

    def recall(self, episode: Episode) -> list[Entry]:
        near = self._entries.scored(episode.objective, CANDIDATES)
        likeness = _standardised([score for _, score in near])
        utility = _standardised([entry.counters.get("utility", 0) for entry, _ in near])
        best = sorted(range(len(near)), key=lambda n: -(likeness[n] + utility[n]))
        return self._entries.fitting(near[n][0] for n in best[:SHOWN])

    def remember(self, episode: Episode) -> None:
        for entry in self._entries.shown(episode) if episode.won or episode.failed else []:
            utility, reward = entry.counters["utility"], 1 if episode.won else -1
            self._entries.update(entry, utility=utility + STEP * (reward - utility))
        text = self._prompts.ask(self._model, "memrl", episode, Procedure).procedure
        self._entries.add(text, key=episode.objective, utility=0)


def _standardised(values: list[float]) -> list[float]:
    spread = statistics.pstdev(values) if values else 0
    return [(value - statistics.fmean(values)) / spread if spread else 0 for value in values]
