"""What `why` found of one loss of a stream, as a page and the terminal tell it."""

from typing import NamedTuple

from mulligan.experiments.reports import losses
from mulligan.experiments.store.history import held_and_removed, turns_before
from mulligan.experiments.store.reader import RunReader
from mulligan.memory.entries import Entry
from mulligan.memory.folder import readable
from mulligan.records import Key

MOST_ENTRIES = 6
_PASSING = "A fork passes if it wins, or loses to a guess that nothing had ruled out."


class SortedLoss(NamedTuple):
    name: str
    meaning: str
    advice: str
    tests: list[str]
    entries: list[tuple[str, Entry]]  # As they then were, each after what became of it.
    others: int  # Entries that there is no room for.


def sorted_loss(run: RunReader, key: Key) -> SortedLoss | None:
    if not (loss := run.manifest.loss_of(key)):
        return None
    kept, removed = held_and_removed(run, key.arm, turns_before(run, key))
    held = {entry.id: entry for entry in (*kept, *removed)}
    labels = dict.fromkeys(loss.unrecalled, "Held, and not given")
    labels |= dict.fromkeys(loss.recalled, "Given") | dict.fromkeys(loss.removed, "Removed")
    entries = [(labels[id], held[id].shown_as(readable(held[id].text))) for id in labels]
    tests = [f"{t.passed} of {t.times} forks passed, {losses.GIVEN[t.given]}." for t in loss.tests]
    tests += [_PASSING] if tests else []
    cause, shown = loss.cause, entries[:MOST_ENTRIES]
    words = losses.NAMES[cause], losses.MEANINGS[cause], losses.advice(cause, bool(loss.removed))
    return SortedLoss(*words, tests, shown, len(entries) - len(shown))
