"""A memory's entries as they were at any point of a run."""

from mulligan.experiments.store.reader import RunReader
from mulligan.memory.entries import Entries


def entries_at(
    run: RunReader, arm: str, repeat: int, position: int | None = None, env: str | None = None
) -> Entries:
    """After that position of a stream, or else as they are now. `env` has the memory to itself."""
    entries = first_entries(run, arm)
    turns = run.changes(arm, repeat, env)
    # The retries of a batch come after its later positions, and may rest on what those added.
    while turns and position is not None and turns[-1][0].position > position:
        turns.pop()
    for _, changes in turns:
        for change in changes:
            entries.apply(change)
    return entries


def first_entries(run: RunReader, arm: str) -> Entries:
    """Those that it began with, from a saved memory."""
    saved = run.manifest.memories.get(run.manifest.arms[arm].saved_memory)
    return Entries(saved.entries if saved else ())
