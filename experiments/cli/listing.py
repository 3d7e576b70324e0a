"""What a library, a run or a memory holds, as lines of text or as a file."""

from itertools import product
from pathlib import Path

from mulligan import outputs
from mulligan.experiments.reports.formatting import plural
from mulligan.experiments.store.history import entries_at
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.selection import arms_with_entries, pick_memory, streams_of
from mulligan.inputs import InputError, printable
from mulligan.memory.entries import Entry
from mulligan.memory.files import memory_as_toml, read_library
from mulligan.memory.folder import readable
from mulligan.memory.learnt import name_of
from mulligan.memory.library import sources, uses
from mulligan.records import Episode


def list_library(path: Path) -> None:
    entries = read_library(path)
    for entry in entries:
        _print(
            f"(retired) {entry.text}" if entry.counters.get("retired") else entry.text,
            f"from {', '.join(sources(entry)) or 'a person'}; "
            f"used in {uses(entry, 'wins')} wins and {uses(entry, 'losses')} losses",
        )
    print(plural(len(entries), "lesson"))


def list_run(
    run: RunReader, arm: str | None, env: str | None, repeat: int | None, at: int | None
) -> None:
    """The entries of each memory that has them, and the lessons that the other arms wrote."""
    memories = arms_with_entries(run, arm, repeat, at)
    streams = streams_of(run, env)
    episodes = (e for e in run.episodes(arm=arm, env=env, repeat=repeat) if e.arm not in memories)
    written = [each for e in episodes if _is_by(e, at) for each in _written_in(run, e)]
    for text, source in written:
        _print(text, source)
    if written or not memories:
        print(plural(len(written), "lesson"))
    for name, stream in product(memories, streams):
        entries, place = _held(run, name, stream, repeat or 1, at)
        for entry in entries:
            counters = "".join(f"; {key} {round(n, 3)}" for key, n in entry.counters.items())
            source = f"{entry.kind or 'entry'} {entry.id}, from {entry.origin or 'a file'}"
            _print(readable(entry.text), source + counters)
        print(printable(f"{_count(entries)} in {place}"))


def save_memory(
    run: RunReader, arm: str | None, env: str | None, repeat: int | None, at: int | None, out: Path
) -> None:
    outputs.require_new(out)
    name, repeat, _, stream = pick_memory(run, arm, repeat, at, env)
    entries, place = _held(run, name, stream, repeat, at)
    if not entries:
        raise InputError(f"There are no entries in {place}, so there is nothing to save.")
    played = run.episodes(arm=name, env=stream, repeat=repeat)
    taught = [(name_of(e), e.world) for e in played if not e.frozen and _is_by(e, at)]
    worlds, tasks = [w for _, w in taught if w is not None], sorted({task for task, _ in taught})
    if given := run.manifest.memories.get((record := run.manifest.arms[name]).saved_memory):
        if record.settings["frozen_memory"]:
            worlds, tasks = [], []  # It has learnt nothing here.
        worlds, tasks = [*given.worlds, *worlds], sorted({*given.met, *tasks})
    text = memory_as_toml(
        entries, memory=str(record.entries_of), worlds=[*dict.fromkeys(worlds)], tasks=tasks
    )
    outputs.write(out, text.encode(errors="replace"))
    print(printable(f"Wrote {out}: {_count(entries)} of {place}."))


def _written_in(run: RunReader, episode: Episode) -> list[tuple[str, str]]:
    """Its lesson, and the files that an outside agent wrote for the task's next trial."""
    texts = [(episode.lesson, episode.lesson_author or "?")]
    if run.manifest.arms[episode.arm].recalls == "at retries":
        texts += [(readable(edit["text"]), "the agent") for edit in episode.edits]
    return [(text, f"from {episode.key}, by {author}") for text, author in texts if text]


def _held(
    run: RunReader, arm: str, env: str | None, repeat: int, at: int | None
) -> tuple[list[Entry], str]:
    keys = (k for k in run.keys() if (k.arm, k.repeat) == (arm, repeat) and env in (None, k.env))  # noqa: SIM118
    last, place = max((key.position for key in keys), default=0), f"{arm} in {env}" if env else arm
    place += f", repeat {repeat}" if run.settings["repeats"] > 1 else ""
    if last:
        place += f", after position {last if at is None else min(at, last)}"
    return list(entries_at(run, arm, repeat, at, env)), place


def _is_by(episode: Episode, at: int | None) -> bool:
    return at is None or (episode.position or 0) <= at


def _count(entries: list[Entry]) -> str:
    return "1 entry" if len(entries) == 1 else f"{len(entries):,} entries"


def _print(text: str, source: str) -> None:
    print(printable(text).replace("\n", "\n  "), printable(f"    {source}"), sep="\n")
