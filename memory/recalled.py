"""What a memory has recalled for an episode, and what goes first when there is too little room."""

from collections.abc import Sequence
from typing import NamedTuple

from mulligan.memory.entries import Entries, Entry
from mulligan.records import Episode
from mulligan.tokens import fit_tokens, how_many_fit, tokens_in


class Item(NamedTuple):
    text: str
    id: int | None  # Of its entry.
    rank: tuple[float, int]  # The lowest is kept longest.


def ranked(said: Sequence[object], entries: Entries, drops_oldest: bool) -> list[Item]:
    """By what the memory asked `fitting` for, and else by their order. Other texts come first."""
    wanted, items = {id: place for place, id in enumerate(entries.preferred)}, []
    for place, each in enumerate(said):
        entry = each if isinstance(each, Entry) else entries.find(str(each))
        preference = wanted.get(entry.id, len(wanted)) if entry and wanted else 0
        rank = preference, -place if drops_oldest else place
        items.append(Item(str(each), entry.id if entry else None, rank))
    return items


def within(tokens: int, items: list[Item], episode: Episode) -> list[Item]:
    """Those that fit, in their order. The episode is told which, and how much was dropped."""
    best = sorted(range(len(items)), key=lambda place: items[place].rank)
    places = sorted(best[: how_many_fit((items[place].text for place in best), tokens)])
    kept = [items[n]._replace(text=fit_tokens(items[n].text, tokens)) for n in places]
    episode.recalled = [item.id for item in kept if item.id]
    episode.dropped += tokens_in(i.text for i in items) - tokens_in(i.text for i in kept)
    return kept
