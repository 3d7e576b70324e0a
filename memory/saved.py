"""A memory's entries as a TOML file, to read, edit and give frozen to another run."""

from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mulligan.inputs import InputError, read_toml, unknown
from mulligan.memory.entries import Entry

FORMAT = 1
LIMIT_MB = 64
_FIRST_LINE = "# A memory's entries. Give them to a run with --frozen-memory.\n"


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    text: str
    kind: str = ""
    key: str = ""
    origin: str = ""
    counters: dict[str, int | float] = {}


class SavedMemory(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    format: int = FORMAT
    memory: str | None = None  # The one that wrote it.
    worlds: list[int | str] = []  # Where it was learnt, if its envs had secrets.
    entry: list[_Record] = Field(default_factory=list)

    @property
    def entries(self) -> list[Entry]:
        return [Entry(id, **dict(record)) for id, record in enumerate(self.entry, 1)]


def read_memory(path: str | Path) -> SavedMemory:
    document = read_toml(path, limit_mb=LIMIT_MB)
    if str(document.get("format", FORMAT)) != str(FORMAT):
        raise InputError(f"{path} is not of format {FORMAT}. Upgrade Mulligan to open it.")
    if "lesson" in document:
        raise InputError(f"{path} is a library. Give it with --library, or write [[entry]].")
    if isinstance(document.get("entry"), dict):
        raise InputError(f"{path}: start each entry with [[entry]], in double brackets.")
    try:
        saved = SavedMemory.model_validate(document)
    except ValidationError as error:
        problems = error.errors()
        problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
        *within, name = problem["loc"]
        where = f"{path}, entry {int(within[1]) + 1}" if within[1:] else str(path)
        if problem["type"] == "extra_forbidden":
            known = (_Record if within else SavedMemory).model_fields
            raise unknown(f"key in {where},", str(name), known) from None
        raise InputError(f"{where}, {(within[2:] or [name])[0]}: {problem['msg']}.") from None
    if not saved.entry:
        raise InputError(f"{path} has no entries. Save some with `mulligan lessons RUN --out`.")
    return saved


def memory_as_toml(entries: list[Entry], **about: Any) -> str:
    records = [{k: v for k, v in entry.to_dict().items() if k != "id"} for entry in entries]
    for record in records:
        text = record.get("text", "")
        is_plain = "\n" in text[1:] and text.replace("\n", "").isprintable() and text[0] != "\n"
        record["text"] = tomlkit.string(text, multiline=is_plain)
    stated = {name: value for name, value in about.items() if value}
    return _FIRST_LINE + tomlkit.dumps({"format": FORMAT, **stated, "entry": records})
