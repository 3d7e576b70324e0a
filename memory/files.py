"""Entries as TOML files that people edit: a saved memory, and a library."""

import contextlib
import math
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

import filelock
import tomlkit
from pydantic import BaseModel, Field, StringConstraints, ValidationError

from mulligan.inputs import InputError, read_text, read_toml, unknown
from mulligan.memory.entries import Entries, Entry
from mulligan.memory.learnt import without_digest
from mulligan.memory.library import sources

FORMAT = 1  # Of both.
MEMORY_MB, LIBRARY_MB = 64, 32
_NEW_MEMORY = "# A memory's entries. Give them to a run with --frozen-memory.\n"
_NEW_LIBRARY = f"""\
# General lessons. Add your own as [[lesson]] with a text; edit, retire or delete any.
format = {FORMAT}
"""


class _Table(BaseModel, extra="forbid", defer_build=True):
    pass


class _SavedEntry(_Table):
    text: str
    kind: str = ""
    key: str = ""
    origin: str = ""
    counters: dict[str, int | float] = Field({})


class SavedMemory(_Table):
    format: int = FORMAT
    memory: str | None = None  # The one that wrote it.
    worlds: list[int | str] = Field([])  # Where it was learnt, if its envs had secrets.
    tasks: list[str] | None = None  # All that it learnt on, as `learnt.py` names them.
    entry: list[_SavedEntry] = Field([])

    @property
    def entries(self) -> list[Entry]:
        return [Entry(id, **dict(record)) for id, record in enumerate(self.entry, 1)]

    def was_learnt_in(self, world: object) -> bool:
        """In doubt, it was."""
        return world is None or not self.worlds or str(world) in map(str, self.worlds)

    @property
    def met(self) -> list[str]:
        """Without `tasks`, only those that added an entry are known."""
        origins = (re.sub(r"(, (position|trial) \d+)+$", "", entry.origin) for entry in self.entry)
        return sorted(set(filter(None, origins))) if self.tasks is None else self.tasks


class LibraryLesson(_Table):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    sources: list[str] = Field([])
    uses: dict[str, Annotated[list[int], Field(min_length=2, max_length=2)]] = Field({})
    retired: bool = False

    def entry(self, id: int) -> Entry:
        counters = {"retired": 1} if self.retired else {}
        for run, (wins, losses) in self.uses.items():
            counters |= {f"wins {run}": wins, f"losses {run}": losses}
        return Entry(id, self.text, origin="\n".join(self.sources), counters=counters)


class _LibraryFile(_Table):
    format: int = FORMAT
    tasks: list[str] = Field([])  # All that it learnt on, whether or not they taught anything.
    lesson: list[LibraryLesson] = Field([])


T = TypeVar("T", bound=_Table)


def read_memory(path: str | Path) -> SavedMemory:
    document = read_toml(path, limit_mb=MEMORY_MB)
    if "lesson" in document:
        raise InputError(f"{path} is a library. Give it with --library, or write [[entry]].")
    if not (saved := _checked(path, document, SavedMemory, "entry", _SavedEntry)).entry:
        raise InputError(f"{path} has no entries. Save some with `mulligan lessons RUN --out`.")
    for number, entry in enumerate(saved.entry, 1):
        if name := next((n for n in entry.counters if not math.isfinite(entry.counters[n])), None):
            raise InputError(f"{path}, entry {number}: the counter {name} must be a finite number.")
    return saved


def read_library(path: str | Path) -> list[Entry]:
    return library_and_tasks(path)[0]


def library_and_tasks(path: str | Path) -> tuple[list[Entry], list[str]]:
    """Its entries, and the tasks that it was learnt on."""
    document = read_toml(path, limit_mb=LIBRARY_MB)
    file = _checked(path, document, _LibraryFile, "lesson", LibraryLesson)
    taught = {source for lesson in file.lesson for source in lesson.sources}
    met = taught.difference(map(without_digest, file.tasks)).union(file.tasks)
    return [lesson.entry(id) for id, lesson in enumerate(file.lesson, 1)], sorted(met)


def _checked(
    path: str | Path, document: dict[str, Any], form: type[T], listed: str, item: type[_Table]
) -> T:
    if str(document.get("format", FORMAT)) != str(FORMAT):
        raise InputError(f"{path} is not of format {FORMAT}. Upgrade Mulligan to open it.")
    tables = document.get(listed, [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError(f"{path}: start each entry with [[{listed}]], in double brackets.")
    try:
        return form.model_validate(document)
    except ValidationError as error:
        problems = error.errors()
        problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
        name, where, known = problem["loc"][0], str(path), form.model_fields
        if name == listed:
            number, name = problem["loc"][1:3]
            where, known = f"{path}, {listed} {int(number) + 1}", item.model_fields
        if problem["type"] == "extra_forbidden":
            raise unknown(f"key in {where},", str(name), known) from None
        raise InputError(f"{where}, {name}: {problem['msg']}.") from None


def memory_as_toml(entries: list[Entry], **about: Any) -> str:
    records = [{k: v for k, v in entry.to_dict().items() if k != "id"} for entry in entries]
    for record in records:
        text = record.get("text", "")
        is_plain = "\n" in text[1:] and text.replace("\n", "").isprintable() and text[0] != "\n"
        record["text"] = tomlkit.string(text, multiline=is_plain)
    stated = {name: value for name, value in about.items() if value}
    stated["tasks"] = about.get("tasks", [])
    return _NEW_MEMORY + tomlkit.dumps({"format": FORMAT, **stated, "entry": records})


@contextlib.contextmanager
def editing_library(path: Path, met: Collection[str] = ()) -> Iterator[Entries]:
    """One run edits at a time. The file is replaced whole, with its comments and layout kept."""
    try:
        path = path.resolve()  # A link stays a link, and all who share its file share its lock.
        path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path.with_name(f".{path.name}.lock")):
            before = read_library(path) if path.exists() else []
            text = read_text(path, limit_mb=LIBRARY_MB) if path.exists() else _NEW_LIBRARY
            document = tomlkit.parse(text)
            yield (entries := Entries(before))
            if not {*met} <= {*(known := document.get("tasks", []))}:
                document["tasks"] = sorted({*map(str, known), *met})
            _update(document.setdefault("lesson", tomlkit.aot()), before, entries)
            draft = path.with_name(f".{path.name}.new")
            draft.write_text(tomlkit.dumps(document), encoding="utf-8")
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _update(tables: Any, before: list[Entry], entries: Entries) -> None:
    after = {entry.id: entry for entry in entries}
    for place, old in reversed(list(enumerate(before))):
        if (entry := after.pop(old.id, None)) is None:
            del tables[place]
            continue
        for name, value in _as_lesson(entry).items():
            if name != "text" and tables[place].get(name) != value:
                tables[place][name] = value
    for entry in after.values():
        tables.append(_as_lesson(entry))


def _as_lesson(entry: Entry) -> dict[str, Any]:
    counters, uses = entry.counters, tomlkit.inline_table()
    for run in (name.removeprefix("wins ") for name in counters if name.startswith("wins ")):
        uses[run] = [counters[f"wins {run}"], counters[f"losses {run}"]]
    taught = tomlkit.item(sources(entry)).multiline(len(sources(entry)) > 1)
    lesson = {"text": entry.text, "sources": taught, "uses": uses, "retired": "retired" in counters}
    return {name: value for name, value in lesson.items() if value}
