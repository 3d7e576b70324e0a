"""A memory's entries as they were at any point of a run."""

from collections.abc import Iterator

from mulligan.experiments.store.reader import RunReader
from mulligan.memory.entries import Change, Entries


def entries_at(run: RunReader, arm: str, repeat: int, position: int | None = None) -> Entries:
    """After that position of a stream, or else as they are now."""
    entries = first_entries(run, arm)
    for change in _changes(run, arm, repeat, position):
        entries.apply(change)
    return entries


def first_entries(run: RunReader, arm: str) -> Entries:
    """Those that it began with, from a saved memory."""
    saved = run.manifest.memories.get(run.manifest.arms[arm].saved_memory)
    return Entries(saved.entries if saved else ())


def _changes(run: RunReader, arm: str, repeat: int, position: int | None) -> Iterator[Change]:
    turns = run.changes(arm, repeat)
    # The retries of a batch come after its later positions, and may rest on what those added.
    ends = [
        n for n, (key, _) in enumerate(turns, 1) if position is None or key.position <= position
    ]
    return (change for _, changes in turns[: max(ends, default=0)] for change in changes)
