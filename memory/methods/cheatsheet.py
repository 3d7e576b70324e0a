"""Dynamic Cheatsheet (Suzgun et al., 2025): one sheet, rewritten whole after every episode."""

import re

from mulligan.agents.models.faults import BadReply
from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Ask
from mulligan.memory.entries import Entries, Entry
from mulligan.records import Episode

TOKENS_A_WORD = 3  # Generous, so that a sheet a little over its length still fits the budget.
_SHEET = re.compile(r"<cheatsheet>((?:(?!<cheatsheet>).)*?)</cheatsheet>", re.DOTALL | re.I)


class Cheatsheet:
    reads_lessons = ranks = False

    def __init__(self, entries: Entries, model: Ask, prompts: Prompts) -> None:
        self._entries, self._model, self._prompts = entries, model, prompts

    def recall(self, episode: Episode) -> list[Entry]:
        return list(self._entries)

    def remember(self, episode: Episode) -> None:
        old = next(iter(self._entries), None)
        shown = {"sheet": old.text if old else "", "words": self._entries.tokens // TOKENS_A_WORD}
        text = self._prompts.ask(self._model, "cheatsheet", episode, str, _sheet_in, **shown)
        if old:
            self._entries.update(old, text)
        else:
            self._entries.add(text)


def _sheet_in(reply: str) -> str:
    if text := ["", *_SHEET.findall(reply)][-1].strip():
        return text
    raise BadReply("It held no whole sheet between its two tags.")
