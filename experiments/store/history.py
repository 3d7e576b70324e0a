"""A memory's entries as they were at any point of a run."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import takewhile

from mulligan.experiments.store.reader import RunReader
from mulligan.memory.entries import Change, Entries, Entry
from mulligan.records import Key

Turns = list[tuple[Key, list[Change]]]  # What each episode did to a memory, in order.


def entries_at(
    run: RunReader, arm: str, repeat: int, position: int | None = None, env: str | None = None
) -> Entries:
    """After that position of a stream, or else as they are now. `env` has the memory to itself."""
    turns = run.changes(arm, repeat, env)
    # The retries of a batch come after its later positions, and may rest on what those added.
    while turns and position is not None and turns[-1][0].position > position:
        turns.pop()
    return entries_after(run, arm, turns)


def entries_after(run: RunReader, arm: str, turns: Turns) -> Entries:
    return held_and_removed(run, arm, turns)[0]


def held_and_removed(run: RunReader, arm: str, turns: Turns) -> tuple[Entries, list[Entry]]:
    """It begins with those of its saved memory, if any. A removed entry is as it was last held."""
    saved = run.manifest.memories.get(run.manifest.arms[arm].saved_memory)
    entries = Entries(saved.entries if saved else ())
    removed = [entries.apply(change) for _, changes in turns for change in changes]
    return entries, [entry for entry in removed if entry is not None]


def turns_before(run: RunReader, key: Key) -> Turns:
    """Those that a memory had taken when it recalled for the episode."""
    turns = run.changes(key.arm, key.repeat, run.manifest.stream_of(key.env))
    places = run.places(key.arm, key.repeat)
    return list(takewhile(lambda turn: places[turn[0]].batch < places[key.parent].batch, turns))


def sources_of(turns: Turns, words: Mapping[Key, set[str]]) -> dict[int, set[Key]]:
    """The episodes that each entry came from. One that replaces others comes from theirs too.

    But if it has only `words` that its own episode showed, it merely pushed the others out.
    """
    sources: dict[int, set[Key]] = defaultdict(set)
    for key, changes in turns:
        replaced = [sources[change["id"]] for change in changes if change["op"] == "remove"]
        for change in (change for change in changes if "text" in change):
            is_record = words_of(change["text"]) <= words.get(key, set())
            sources[change["id"]].update([key], *([] if is_record else replaced))
    return sources


def words_of(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
