"""The store that memories across tasks share. Each change is noted, for the run to keep."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from mulligan.memory.rankers import FullText, Ranker
from mulligan.records import Episode
from mulligan.tokens import estimate_tokens, how_many_fit

Change = dict[str, Any]  # `op` is add, update, remove or bad_reply.
BAD_REPLY: Change = {"op": "bad_reply"}


@dataclass(frozen=True, slots=True)
class Entry:
    id: int  # From 1, in the order of adding.
    text: str
    kind: str = ""  # For a memory that keeps several kinds of thing.
    key: str = ""  # What it is ranked by, if not by its text.
    origin: str = ""  # The episode that added it.
    counters: Mapping[str, int | float] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.text

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.text)

    def shown_as(self, text: str) -> "Entry":
        """To be recalled in other words, such as with its number."""
        return Entry(self.id, text, self.kind, self.key, self.origin, self.counters)

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in dataclasses.asdict(self).items() if value}


class Entries:
    """Iterating gives every entry, the oldest first. While it is frozen, changes have no effect."""

    def __init__(
        self,
        entries: Iterable[Entry] = (),
        tokens: int = 2000,
        ranker: Callable[[], Ranker] = FullText,
    ) -> None:
        self.tokens = tokens  # The budget of one recall.
        self.dropped = 0  # The tokens that it has left out, in this turn.
        self.preferred: list[int] = []  # The ids that it last fitted, the most wanted first.
        self._new_ranker = ranker
        self._entries: dict[int, Entry] = {}
        self._by_text: dict[str, dict[int, None]] = defaultdict(dict)
        self._rankers: dict[str | None, Ranker] = {}  # By kind, once that has been ranked.
        self._changes: list[Change] = []
        self._last_id = 0
        self._origin, self._frozen = "", False
        for entry in entries:
            self._put(entry)

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(list(self._entries.values()))

    def add(self, text: str, *, kind: str = "", key: str = "", **counters: float) -> Entry:
        if not all(isinstance(part, str) for part in (text, kind, key)):
            raise TypeError("An entry's text, kind and key must be strings.")
        entry = Entry(self._last_id + 1, text, kind, key, self._origin, _numbers(counters))
        self._change({"op": "add", "text": text} | entry.to_dict())
        return entry

    def update(self, entry: Entry, text: str | None = None, **counters: float) -> None:
        """Replace its text, or set some of its counters."""
        now, change = self._entries[entry.id], dict[str, Any]()
        if text is not None and text != now.text:
            change["text"] = str(text)
        if changed := {k: v for k, v in _numbers(counters).items() if now.counters.get(k) != v}:
            change["counters"] = changed
        if change:
            self._change({"op": "update", "id": entry.id, **change})

    def remove(self, entry: Entry) -> None:
        if entry.id in self._entries:
            self._change({"op": "remove", "id": entry.id})

    def find(self, text: str) -> Entry | None:
        """The latest entry with exactly this text."""
        ids = self._by_text.get(text)
        return self._entries[max(ids)] if ids else None

    def latest(self, count: int | None = None, kind: str | None = None) -> list[Entry]:
        """All, or those of a kind, the latest first."""
        listed = (entry for entry in reversed(self._entries.values()) if kind in (None, entry.kind))
        return list(islice(listed, count))

    def nearest(self, query: str, count: int, kind: str | None = None) -> list[Entry]:
        """Those that the run's ranker puts first."""
        return [entry for entry, _ in self.scored(query, count, kind)]

    def scored(self, query: str, count: int, kind: str | None = None) -> list[tuple[Entry, float]]:
        """As `nearest`, each with the ranker's score."""
        if kind not in self._rankers:
            self._rankers[kind] = ranker = self._new_ranker()
            for entry in reversed(self.latest(kind=kind)):
                ranker.add(entry.id, entry.key or entry.text)
        return [(self._entries[id], score) for id, score in self._rankers[kind].top(query, count)]

    def fitting(self, wanted: Iterable[Entry]) -> list[Entry]:
        """As many from the start as the budget holds, in the order of their age."""
        wanted = list(wanted)
        count = how_many_fit((entry.text for entry in wanted), self.tokens)
        self.leave_out(wanted[count:])
        self.preferred = [entry.id for entry in wanted[:count]]
        return sorted(wanted[:count], key=lambda entry: entry.id)

    def leave_out(self, entries: Iterable[Entry]) -> None:
        """Count these as dropped from a recall, for want of room."""
        self.dropped += sum(entry.tokens for entry in entries)

    def shown(self, episode: Episode) -> list[Entry]:
        """Those that the episode was shown and that are still here, as they are now."""
        return [self._entries[id] for id in episode.recalled if id in self._entries]

    # What follows serves Mulligan's own modules and is not a promise to users.

    @property
    def size(self) -> int:
        """In tokens."""
        return sum(entry.tokens for entry in self)

    def begin_turn(self, origin: str, frozen: bool) -> None:
        self._origin, self._frozen, self.dropped, self.preferred = origin, frozen, 0, []

    def become(self, other: "Entries") -> None:
        """Hold just what the other does."""
        vars(self).update(vars(Entries(other, self.tokens, self._new_ranker)))
        self._last_id = other._last_id

    def note_bad_reply(self) -> None:
        self._changes.append(BAD_REPLY)

    def take_changes(self) -> list[Change]:
        changes, self._changes = self._changes, []
        return changes

    def apply(self, change: Change) -> Entry | None:
        """Gives the entry that it removed, if any."""
        op, fields = change["op"], {k: v for k, v in change.items() if k != "op"}
        if op == "add":
            self._put(Entry(**fields))
        elif op == "update":
            before = self._entries[fields["id"]]
            fields["counters"] = {**before.counters, **fields.get("counters", {})}
            self._put(replace(before, **fields))
        elif op == "remove":
            entry = self._entries.pop(fields["id"])
            self._unlist(entry, ranked=True)
            return entry
        return None

    def _change(self, change: Change) -> None:
        if not self._frozen:
            self.apply(change)
            self._changes.append(change)

    def _put(self, entry: Entry) -> None:
        before = self._entries.get(entry.id)
        moved = not before or (before.key or before.text) != (entry.key or entry.text)
        if before:
            self._unlist(before, ranked=moved)
        self._entries[entry.id], self._last_id = entry, max(self._last_id, entry.id)
        self._by_text[entry.text][entry.id] = None
        for ranker in self._rankers_of(entry) if moved else ():
            ranker.add(entry.id, entry.key or entry.text)

    def _unlist(self, entry: Entry, ranked: bool) -> None:
        del self._by_text[entry.text][entry.id]
        if not self._by_text[entry.text]:
            del self._by_text[entry.text]
        for ranker in self._rankers_of(entry) if ranked else ():
            ranker.remove(entry.id)

    def _rankers_of(self, entry: Entry) -> list[Ranker]:
        return [self._rankers[kind] for kind in (None, entry.kind) if kind in self._rankers]


def _numbers(counters: Mapping[str, Any]) -> dict[str, float]:
    return {name: n if type(n) is int else float(n) for name, n in counters.items()}
