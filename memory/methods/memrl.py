"""MemRL (Zhang et al., 2026): experiences, chosen by their likeness and by how they have fared."""

from dataclasses import dataclass

import numpy

from mulligan.memory.entries import Entry
from mulligan.memory.methods.base import ModelMemory, Text
from mulligan.records import Episode

QUERIES, SHOWN, STEP = 5, 3, 0.3
SAME_QUERY = 0.9  # From this likeness, an experience is filed under an earlier task's opening.
LIKENESS_MEAN, LIKENESS_DEVIATION = 0.5187, 0.1203  # The source's, for ALFWorld.


@dataclass
class Procedure:
    procedure: Text


class MemRL(ModelMemory):
    recalls_from, lessons_recalled = "transcript", 4

    def recall(self, episode: Episode) -> list[Entry]:
        """The candidates are all the experiences that are filed under the nearest queries."""
        likeness: dict[str, float] = {}
        ranked = self.entries.scored(episode.opening, len(self.entries))
        for entry, score in ranked:
            if len(likeness) < QUERIES:
                likeness.setdefault(_query(entry), (score - LIKENESS_MEAN) / LIKENESS_DEVIATION)
        if not (candidates := [entry for entry, _ in ranked if _query(entry) in likeness]):
            return []
        # Taking away the mean utility would change no order.
        deviation = float(numpy.std([_utility(entry) for entry in candidates])) or 1
        candidates.sort(key=lambda entry: -likeness[_query(entry)] - _utility(entry) / deviation)
        return self.entries.fitting(candidates[:SHOWN])

    def remember(self, episode: Episode) -> None:
        for entry in self.entries.shown(episode) if episode.won or episode.failed else []:
            utility, reward = _utility(entry), 1 if episode.won else -1
            self.entries.update(entry, utility=utility + STEP * (reward - utility))
        said = self.prompts.ask(self.model, "memrl", episode, Procedure).procedure
        label = "A reflection on that failure" if episode.failed else "Its procedure"
        nearest = self.entries.scored(episode.opening, 1)
        query = next((_query(e) for e, score in nearest if score >= SAME_QUERY), episode.opening)
        text = f"{self.prompts.example(episode, thoughts=True)}\n\n{label}:\n{said}"
        self.entries.add(text, key=query, utility=0)


def _query(entry: Entry) -> str:
    return entry.key or entry.text


def _utility(entry: Entry) -> float:
    return entry.counters.get("utility", 0)
