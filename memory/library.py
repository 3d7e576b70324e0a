"""General lessons that outlive a task, and finding those that bear on an objective."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from mulligan.memory.rankers import FullText, words

FROM_LIBRARY = "From other tasks: "
RECALLED = 5
MAX_LEARNT = 500  # Entries that a person wrote do not count, and are never dropped.
MIN_USES, MIN_WIN_SHARE = 10, 0.1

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
        # Among equally relevant entries, the one learnt most often comes first.
        live = sorted((e for e in entries if not e.retired), key=lambda e: -len(e.sources))
        self._texts, self._ranker = [entry.text for entry in reversed(live)], FullText()
        for number, text in enumerate(self._texts):
            self._ranker.add(number, text)
        self._told = {FROM_LIBRARY + entry.text for entry in live}

    def recall(self, objective: str) -> list[str]:
        """What an episode is told, ahead of its own memory's lessons."""
        return [FROM_LIBRARY + text for text in self.relevant(objective)] if self._told else []

    def split(self, lessons: Sequence[str]) -> tuple[list[str], list[str]]:
        """Of what an episode was told: the texts of entries, and its own memory's lessons."""
        told = list(takewhile(self._told.__contains__, lessons))
        return [text.removeprefix(FROM_LIBRARY) for text in told], list(lessons[len(told) :])

    def relevant(self, objective: str, count: int = RECALLED) -> list[str]:
        return [self._texts[number] for number, _ in self._ranker.top(objective, count)]


def source_name(env: str, task: str) -> str:
    return f"{env} {task}"


def add_lessons(entries: list[Entry], learnt: Sequence[tuple[str, str]]) -> list[Entry]:
    """Add each (text, source), merging it into an entry that says the same. Gives those entries."""
    known, homes = [(words(entry.text), entry) for entry in entries], []
    for text, source in learnt:
        said = words(text)
        entry = next((entry for other, entry in known if _alike(said, other)), None)
        if entry is None:
            entries.append(entry := Entry(text))
            known.append((said, entry))
        elif not entry.sources:
            continue  # A person's own entry stays theirs.
        if source not in entry.sources:
            entry.sources.append(source)
        homes.append(entry)
    return homes


def prune(entries: list[Entry], spared: Sequence[Entry] = ()) -> list[Entry]:
    """Retire entries that keep failing. Drop, and give, the weakest learnt ones over the bound."""
    for entry in entries:
        uses = entry.wins + entry.losses
        entry.retired |= uses >= MIN_USES and entry.wins < MIN_WIN_SHARE * uses
    safe = {id(entry) for entry in spared}
    others = [entry for entry in entries if entry.sources and id(entry) not in safe]
    others.sort(key=lambda e: (e.retired, e.losses - e.wins - len(e.sources)))
    dropped = {id(entry): entry for entry in others[max(MAX_LEARNT - len(safe), 0) :]}
    entries[:] = [entry for entry in entries if id(entry) not in dropped]
    return list(dropped.values())


def _alike(a: frozenset[str], b: frozenset[str]) -> bool:
    """One adds little to the other. Swapping even one word can make it a different fact."""
    smaller, larger = sorted((a, b), key=len)
    return smaller <= larger and len(smaller) >= 0.75 * len(larger) and not (a ^ b) & _NEGATIONS
