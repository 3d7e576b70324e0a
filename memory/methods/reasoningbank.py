"""ReasoningBank (Ouyang et al., 2025): a few strategies from every win and loss, only appended."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import StringConstraints

from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Ask
from mulligan.memory.entries import Entries, Entry
from mulligan.records import Episode

MOST_ITEMS = 3


@dataclass
class Item:
    title: str
    when: str
    content: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


@dataclass
class Items:
    items: list[Item]


class ReasoningBank:
    reads_lessons = False

    def __init__(self, entries: Entries, model: Ask, prompts: Prompts) -> None:
        self._entries, self._model, self._prompts = entries, model, prompts

    def recall(self, episode: Episode) -> list[Entry]:
        """The items of the one nearest task."""
        nearest = {(e.origin, e.key) for e in self._entries.nearest(episode.objective, 1)}
        return self._entries.fitting(e for e in self._entries if (e.origin, e.key) in nearest)

    def remember(self, episode: Episode) -> None:
        items = self._prompts.ask(self._model, "reasoningbank", episode, Items).items
        for item in items[:MOST_ITEMS]:
            text = f"{item.title}\nWhen: {item.when}\n{item.content}"
            self._entries.add(text, key=episode.objective)
