"""General lessons that outlive a task, and finding those that bear on an objective."""

import re
import sqlite3
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

FROM_LIBRARY = "From other tasks: "
RECALLED = 5
MAX_LEARNT = 500  # Entries that a person wrote do not count, and are never dropped.
MIN_USES, MIN_WIN_SHARE = 10, 0.1

_COMMON = frozenset(
    "a an and are as at be by for from in is it its of on or so some that the then this to was "
    "were with you your".split()
)
_NEGATIONS = frozenset("not no never don cannot without before after".split())


@dataclass
class Entry:
    text: str
    sources: list[str] = field(default_factory=list)  # The tasks that taught it, as "env task".
    uses: dict[str, list[int]] = field(default_factory=dict)  # Wins and losses, by run.
    retired: bool = False

    @property
    def wins(self) -> int:
        return sum(wins for wins, _ in self.uses.values())

    @property
    def losses(self) -> int:
        return sum(losses for _, losses in self.uses.values())


class Index:
    """Full-text search over a frozen list of entries."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute("CREATE VIRTUAL TABLE lessons USING fts5(text, tokenize = porter)")
        # Among equally relevant entries, the one learnt most often comes first.
        live = sorted((e for e in entries if not e.retired), key=lambda e: -len(e.sources))
        self._db.executemany("INSERT INTO lessons VALUES (?)", [[entry.text] for entry in live])
        self._told = {FROM_LIBRARY + entry.text for entry in live}

    def recall(self, objective: str) -> list[str]:
        """What an episode is told, ahead of its own memory's lessons."""
        return [FROM_LIBRARY + text for text in self.relevant(objective)] if self._told else []

    def split(self, lessons: Sequence[str]) -> tuple[list[str], list[str]]:
        """Of what an episode was told: the texts of entries, and its own memory's lessons."""
        told = list(takewhile(self._told.__contains__, lessons))
        return [text.removeprefix(FROM_LIBRARY) for text in told], list(lessons[len(told) :])

    def relevant(self, objective: str, count: int = RECALLED) -> list[str]:
        query = " OR ".join(f'"{word}"' for word in sorted(_words(objective))[:100])
        sql = "SELECT text FROM lessons WHERE lessons MATCH ? ORDER BY bm25(lessons), rowid LIMIT ?"
        with self._lock:
            return [text for [text] in self._db.execute(sql, [query, count])] if query else []


def source_name(env: str, task: str) -> str:
    return f"{env} {task}"


def add_lessons(entries: list[Entry], learnt: Sequence[tuple[str, str]]) -> None:
    """Add each (text, source), merging it into an entry that says the same."""
    known = [(_words(entry.text), entry) for entry in entries]
    for text, source in learnt:
        words = _words(text)
        entry = next((entry for other, entry in known if _alike(words, other)), None)
        if entry is None:
            entries.append(entry := Entry(text))
            known.append((words, entry))
        elif not entry.sources:
            continue  # A person's own entry stays theirs.
        if source not in entry.sources:
            entry.sources.append(source)


def prune(entries: list[Entry]) -> None:
    """Retire entries that keep failing, and drop the weakest learnt ones over the bound."""
    for entry in entries:
        uses = entry.wins + entry.losses
        entry.retired |= uses >= MIN_USES and entry.wins < MIN_WIN_SHARE * uses
    learnt = [entry for entry in entries if entry.sources]
    learnt.sort(key=lambda e: (e.retired, e.losses - e.wins - len(e.sources)))
    dropped = {id(entry) for entry in learnt[MAX_LEARNT:]}
    entries[:] = [entry for entry in entries if id(entry) not in dropped]


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", text.lower())) - _COMMON


def _alike(a: frozenset[str], b: frozenset[str]) -> bool:
    """One adds little to the other. Swapping even one word can make it a different fact."""
    smaller, larger = sorted((a, b), key=len)
    return smaller <= larger and len(smaller) >= 0.75 * len(larger) and not (a ^ b) & _NEGATIONS
