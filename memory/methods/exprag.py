"""ExpRAG (Evo-Memory): the nearest won episodes, raw. It calls no model."""

from typing import Annotated

from pydantic import Field

from mulligan.agents.prompts import Prompts
from mulligan.memory.entries import Entries, Entry
from mulligan.records import Episode


class ExpRag:
    reads_lessons = False

    def __init__(
        self, entries: Entries, prompts: Prompts, count: Annotated[int, Field(ge=1)] = 4
    ) -> None:
        self._entries, self._prompts, self._count = entries, prompts, count

    def recall(self, episode: Episode) -> list[Entry]:
        return self._entries.fitting(self._entries.nearest(episode.objective, self._count))

    def remember(self, episode: Episode) -> None:
        if episode.failed:
            return
        text = self._prompts.example(episode, self._entries.tokens)
        if not self._entries.find(text):
            self._entries.add(text, key=episode.objective)
