"""ReasoningBank (Ouyang et al., 2025): a few strategies from every win and loss, only appended."""

from dataclasses import dataclass

from mulligan.memory.entries import Entry
from mulligan.memory.methods.base import ModelMemory, Text
from mulligan.records import Episode

MOST_ITEMS = 3


@dataclass
class Item:
    content: Text
    title: str = ""
    when: str = ""


@dataclass
class Items:
    items: list[Item]


class ReasoningBank(ModelMemory):
    lessons_recalled = 1

    def recall(self, episode: Episode) -> list[Entry]:
        """The items of the one nearest task."""
        nearest = {(e.origin, e.key) for e in self.entries.nearest(episode.opening, 1)}
        return self.entries.fitting(e for e in self.entries if (e.origin, e.key) in nearest)

    def remember(self, episode: Episode) -> None:
        why = episode.judged_why
        reply = self.prompts.ask(self.model, "reasoningbank", episode, Items, judged_why=why)
        for item in reply.items[:MOST_ITEMS]:
            lines = item.title, item.when and f"When: {item.when}", item.content
            self.entries.add("\n".join(filter(None, lines)), key=episode.opening)
