"""General lessons that outlive a run. It is a memory that a run reads, and adds to at its end.

An entry's `origin` has a line for each task that taught it, and is empty if a person wrote it.
Its counters are `retired`, and `wins RUN` and `losses RUN` of the episodes that were given it.
"""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from mulligan.memory.entries import Entries, Entry
from mulligan.memory.rankers import words
from mulligan.records import Episode

FROM_LIBRARY = "From other tasks: "
RECALLED = 5
MAX_LEARNT = 500  # Entries that a person wrote do not count, and are never dropped.
MIN_USES, MIN_WIN_SHARE = 10, 0.1
_NEGATIONS = frozenset("not no never don cannot without before after".split())


class Library:
    def __init__(self, entries: Iterable[Entry]) -> None:
        # Of equally relevant entries the ranker takes the last, so that is the one most learnt.
        live = [entry for entry in entries if not entry.counters.get("retired")]
        self._entries = Entries(sorted(live, key=lambda entry: (len(sources(entry)), -entry.id)))
        self._entries.nearest("", 0)  # Builds the ranker, which workers then only read.

    def recall(self, episode: Episode) -> list[str]:
        """What an episode is told, ahead of its own memory's lessons."""
        return [FROM_LIBRARY + e.text for e in self._entries.nearest(episode.opening, RECALLED)]

    def split(self, lessons: Sequence[str]) -> tuple[list[str], list[str]]:
        """Of what an episode was told: the texts of entries, and its own memory's lessons."""
        marked = takewhile(lambda text: text.startswith(FROM_LIBRARY), lessons)
        used = list(takewhile(self._entries.find, (t.removeprefix(FROM_LIBRARY) for t in marked)))
        return used, list(lessons[len(used) :])


def sources(entry: Entry) -> list[str]:
    return entry.origin.split("\n") if entry.origin else []


def uses(entry: Entry, result: str) -> int:
    """The `wins` or the `losses` of all runs."""
    return int(sum(n for name, n in entry.counters.items() if name.startswith(f"{result} ")))


def add_lessons(entries: Entries, learnt: Sequence[tuple[str, str]]) -> set[int]:
    """Add each (text, source), merging it into an entry that says the same. Gives their ids."""
    known, homes = {entry.id: words(entry.text) for entry in entries}, set()
    for text, source in learnt:
        said = words(text)
        alike = next((entry for entry in entries if _alike(said, known[entry.id])), None)
        if alike and not alike.origin:
            continue  # A person's own entry stays theirs.
        entry = alike or entries.add(text)
        origin = "\n".join(dict.fromkeys([*sources(entry), source]))
        entries.apply({"op": "update", "id": entry.id, "origin": origin})
        known.setdefault(entry.id, said)
        homes.add(entry.id)
    return homes


def prune(entries: Entries, spared: set[int]) -> list[Entry]:
    """Retire entries that keep failing. Drop, and give, the weakest learnt ones over the bound."""

    def weakness(entry: Entry) -> tuple[float, int]:
        lead = uses(entry, "wins") + len(sources(entry)) - uses(entry, "losses")
        return entry.counters.get("retired", 0), -lead

    for entry in entries:
        used = uses(entry, "wins") + uses(entry, "losses")
        if used >= MIN_USES and uses(entry, "wins") < MIN_WIN_SHARE * used:
            entries.update(entry, retired=1)
    others = sorted((e for e in entries if e.origin and e.id not in spared), key=weakness)
    dropped = others[max(MAX_LEARNT - len(spared), 0) :]
    for entry in dropped:
        entries.remove(entry)
    return dropped


def _alike(a: frozenset[str], b: frozenset[str]) -> bool:
    """One adds little to the other. Swapping even one word can make it a different fact."""
    smaller, larger = sorted((a, b), key=len)
    return smaller <= larger and len(smaller) >= 0.75 * len(larger) and not (a ^ b) & _NEGATIONS
