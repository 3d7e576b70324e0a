"""The library as a TOML file that people edit. Writing keeps their comments and layout."""

import contextlib
import shutil
from collections.abc import Iterator
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import filelock
import tomlkit
from pydantic import TypeAdapter, ValidationError

from mulligan.inputs import InputError, read_text, read_toml, unknown
from mulligan.memory.library import Entry

FORMAT = 1
LIMIT_MB = 32
_NEW = f"""# General lessons. Add your own as [[lesson]] with a text; edit, retire or delete any.
format = {FORMAT}
"""


def read_library(path: str | Path) -> list[Entry]:
    document = read_toml(path, limit_mb=LIMIT_MB)
    if stray := set(document) - {"format", "lesson"}:
        raise unknown(f"key in {path},", min(stray), ["format", "lesson"])
    if str(document.get("format", FORMAT)) != str(FORMAT):
        raise InputError(f"{path} is not of format {FORMAT}. Upgrade Mulligan to open it.")
    records = document.get("lesson", [])
    if not isinstance(records, list) or not all(isinstance(r, dict) for r in records):
        raise InputError(f"{path}: start each entry with [[lesson]], in double brackets.")
    adapter = TypeAdapter(Entry)
    return [_entry(adapter, r, f"{path}, lesson {n}") for n, r in enumerate(records, 1)]


def _entry(adapter: TypeAdapter[Entry], record: dict[str, Any], where: str) -> Entry:
    names = [field.name for field in fields(Entry)]
    if stray := set(record) - set(names):
        raise unknown(f"key in {where},", min(stray), names)
    try:
        entry = adapter.validate_python(record)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{where}, {problem['loc'][0]}: {problem['msg']}.") from None
    entry.text = entry.text.strip()
    if not entry.text or any(len(counts) != 2 for counts in entry.uses.values()):
        raise InputError(f"{where} needs a text, and each of its uses is [wins, losses].")
    return entry


@contextlib.contextmanager
def editing(path: Path) -> Iterator[list[Entry]]:
    """The entries, to change in place. One run edits at a time, and the file is replaced whole."""
    try:
        path = path.resolve()  # A link stays a link, and all who share its file share its lock.
        path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path.with_name(f".{path.name}.lock")):
            entries = read_library(path) if path.exists() else []
            document = tomlkit.parse(read_text(path, limit_mb=LIMIT_MB) if path.exists() else _NEW)
            before = list(entries)
            yield entries
            _update(document.setdefault("lesson", tomlkit.aot()), before, entries)
            draft = path.with_name(f".{path.name}.new")
            draft.write_text(tomlkit.dumps(document), encoding="utf-8")
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _update(tables: Any, before: list[Entry], after: list[Entry]) -> None:
    old, kept = {id(entry) for entry in before}, {id(entry) for entry in after}
    for index, entry in reversed(list(enumerate(before))):
        if id(entry) not in kept:
            del tables[index]
            continue
        for name, value in _filled(entry).items():
            if name != "text" and tables[index].get(name) != value:
                tables[index][name] = value
    for entry in after:
        if id(entry) not in old:
            tables.append(_filled(entry))


def _filled(entry: Entry) -> dict[str, Any]:
    record = asdict(entry)
    record["uses"] = tomlkit.inline_table()
    record["uses"].update(entry.uses)
    record["sources"] = tomlkit.item(entry.sources).multiline(len(entry.sources) > 1)
    return {name: value for name, value in record.items() if value}
