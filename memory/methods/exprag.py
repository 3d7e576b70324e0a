"""ExpRAG (Evo-Memory): the nearest won episodes, raw. It calls no model."""

from typing import Annotated

from pydantic import Field

from mulligan.agents.prompts import Prompts
from mulligan.memory.contract import MOST_TOKENS
from mulligan.memory.entries import Entries, Entry
from mulligan.records import Episode


class ExpRAG:
    reads_lessons, recall_tokens = False, MOST_TOKENS
    recalls_from, lessons_recalled = "transcript", 4

    def __init__(
        self, entries: Entries, prompts: Prompts, count: Annotated[int, Field(ge=1)] = 4
    ) -> None:
        self.entries, self.prompts, self.count = entries, prompts, count

    def recall(self, episode: Episode) -> list[Entry]:
        return self.entries.fitting(self.entries.nearest(episode.opening, self.count))

    def remember(self, episode: Episode) -> None:
        if not (episode.failed or self.entries.find(text := self.prompts.example(episode))):
            self.entries.add(text, key=episode.opening)
