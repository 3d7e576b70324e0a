"""The reflector's lessons, carried from task to task."""

from typing import Annotated

from pydantic import Field

from mulligan.memory.entries import Entries, Entry
from mulligan.records import Episode


class Recent:
    reads_wins = True

    def __init__(self, entries: Entries, count: Annotated[int, Field(ge=1)] = 10) -> None:
        self._entries, self._count = entries, count

    def recall(self, episode: Episode) -> list[Entry]:
        return self._entries.fitting(self._entries.latest(self._count))

    def remember(self, episode: Episode) -> None:
        if lesson := episode.lesson:
            if same := self._entries.find(lesson):  # Copies would crowd the others out.
                self._entries.remove(same)
            self._entries.add(lesson, key=f"{episode.objective}\n{lesson}")


class Relevant(Recent):
    def recall(self, episode: Episode) -> list[Entry]:
        return self._entries.fitting(self._entries.nearest(episode.objective, self._count))
