"""The reflector's lessons, carried from task to task."""

from typing import Annotated

from pydantic import Field

from mulligan.memory.contract import MOST_TOKENS
from mulligan.memory.entries import Entries, Entry
from mulligan.records import Episode


class Recent:
    reads_wins, recall_tokens, lessons_recalled = True, MOST_TOKENS, 10

    def __init__(self, entries: Entries, count: Annotated[int, Field(ge=1)] = 10) -> None:
        self.entries, self.count = entries, count

    def recall(self, episode: Episode) -> list[Entry]:
        return self.entries.fitting(self.entries.latest(self.count))

    def remember(self, episode: Episode) -> None:
        if lesson := episode.lesson:
            if same := self.entries.find(lesson):  # Copies would crowd the others out.
                self.entries.remove(same)
            self.entries.add(lesson, key=f"{episode.objective}\n{lesson}\n{episode.intro}")


class Relevant(Recent):
    def recall(self, episode: Episode) -> list[Entry]:
        return self.entries.fitting(self.entries.nearest(episode.opening, self.count))
