"""Every earlier episode, won or lost, as far as there is room. It calls no model."""

from mulligan.agents.prompts import Prompts
from mulligan.memory.contract import MOST_TOKENS
from mulligan.memory.entries import Entries, Entry
from mulligan.records import Episode

KEPT = 0.75  # Of its room, once that has filled.


class History:
    reads_lessons, ranks, drops_oldest = False, False, True
    recalls_from, recall_tokens = "transcript", MOST_TOKENS

    def __init__(self, entries: Entries, prompts: Prompts, thoughts: bool = False) -> None:
        self.entries, self.prompts, self.thoughts = entries, prompts, thoughts

    def recall(self, episode: Episode) -> list[Entry]:
        """The oldest go many at a time, so that between those cuts a prefix cache hits."""
        episodes, first, size = list(self.entries), 0, 0
        for last, entry in enumerate(episodes):
            size += entry.tokens
            if size > self.entries.tokens:
                while size > KEPT * self.entries.tokens and first < last:
                    size, first = size - episodes[first].tokens, first + 1
        self.entries.leave_out(episodes[:first])
        return episodes[first:]

    def remember(self, episode: Episode) -> None:
        self.entries.add(self.prompts.example(episode, thoughts=self.thoughts))
