"""Dynamic Cheatsheet (Suzgun et al., 2025): one sheet, rewritten whole after every episode."""

import re
from functools import partial
from typing import Any

from mulligan.agents.models.faults import BadReply
from mulligan.agents.protocols import Preferred
from mulligan.memory.entries import Entry
from mulligan.memory.methods.base import ModelMemory
from mulligan.records import Episode
from mulligan.tokens import fit_tokens

MOST_WORDS = 2500
TOKENS_A_WORD = 3  # Generous, so that a sheet a little over its length still fits a limit.
# A tag in mid-sentence is only being named.
_OPENS = r"(?:(?:^|(?<=[:.!]))[ \t*`]*<cheatsheet>|<cheatsheet>(?=[ \t\r]*$))"
_SHEET = re.compile(rf"{_OPENS}(.*?)(</cheatsheet>[ \t*`]*|(?={_OPENS})|\Z)", re.S | re.M | re.I)
_FILLER = re.compile(r"\W*(?:and|to|the (?:new |whole )?sheet)?\W*", re.I)


class Cheatsheet(ModelMemory):
    ranks, lessons_recalled = False, 15

    def recall(self, episode: Episode) -> list[Entry]:
        return list(self.entries)

    def remember(self, episode: Episode) -> None:
        old = list(self.entries)  # There are several only where a person wrote them.
        words = min(MOST_WORDS, self.entries.tokens // TOKENS_A_WORD)
        sheet = fit_tokens("\n".join(map(str, old)), self.entries.tokens)  # As the actor had it.
        shown: dict[str, Any] = {"sheet": sheet, "words": words}
        model = partial(self.model, temperature=Preferred(0))
        text = self.prompts.ask(model, "cheatsheet", episode, str, _sheet_in, **shown)
        for entry in old[1:]:
            self.entries.remove(entry)
        if old:
            self.entries.update(old[0], text)
        else:
            self.entries.add(text)


def _sheet_in(reply: str) -> str:
    """The last one that has lines of its own, or else the longest."""

    def stands_alone(sheet: re.Match[str]) -> bool:
        before, after = reply[: sheet.start()][-1:], reply[sheet.end() :][:1]
        is_whole = sheet[2] or sheet[1].lstrip(" \r").startswith("\n")
        return bool(is_whole) and not (before + after).strip()

    sheets = [sheet for sheet in _SHEET.finditer(reply) if not _FILLER.fullmatch(sheet[1])]
    if not sheets:
        raise BadReply("It held no sheet that began with its tag, on a line of its own.")
    best = next(filter(stands_alone, reversed(sheets)), None)
    return (best or max(sheets, key=lambda sheet: len(sheet[1])))[1].strip()
