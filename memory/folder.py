"""An outside agent's working folder as a memory. Each file is a text that begins with its name."""

import base64
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from mulligan.agents.models.faults import Broken
from mulligan.inputs import InputError
from mulligan.memory.entries import Entries, Entry
from mulligan.records import Episode, Task

MOST_MB, MOST_FILES = 16, 2000
Files = dict[str, str]  # Each one's text, by its name.
_HEADING = re.compile(r'(executable )?(binary )?(file|folder) ("(?:[^"\\\n]|\\.)+"):\n?')


class Folder:
    """Carried along a stream."""

    reads_lessons, ranks, recalls_from = False, False, "folder"

    def __init__(self, entries: Entries) -> None:
        self.entries = entries
        if stranger := next((entry for entry in entries if not among([entry.text])), None):
            raise InputError(
                f"Entry {stranger.id} of the saved memory is no file of an agent's folder. Begin "
                'its text with a line such as: file "notes.md":'
            )

    def recall(self, episode: Episode) -> list[Entry]:
        return list(self.entries)

    def remember(self, episode: Episode) -> None:
        held = {name: entry for entry in self.entries for name in among([entry.text])}
        for edit in episode.edits:
            if edit["name"] not in held:
                self.entries.add(edit["text"], key=edit["name"])
            elif edit["text"]:
                self.entries.update(held[edit["name"]], edit["text"])
            else:
                self.entries.remove(held[edit["name"]])


class TaskFolders:
    """One for each task, carried through its trials."""

    reads_lessons, recalls_from, per_task, starts_empty = False, "folder", True, True

    def __init__(self) -> None:
        self._files: dict[Task, Files] = defaultdict(dict)

    def recall(self, episode: Episode) -> list[str]:
        return list(filter(None, self._files[episode.key.env_task].values()))

    def remember(self, episode: Episode) -> None:
        self._files[episode.key.env_task] |= {e["name"]: e["text"] for e in episode.edits}


def among(texts: Iterable[str]) -> Files:
    """Those that are files. A person may have written them, so no name may lead out."""
    named = ((json.loads(found[4]), found.string) for found in map(_HEADING.match, texts) if found)
    return {name: text for name, text in named if not {"/", ".."} & {*PurePosixPath(name).parts}}


def readable(text: str) -> str:
    """Any text as a person is shown it, which for a binary file is its size."""
    if (heading := _HEADING.match(text)) and heading[2]:
        size = len(re.sub(r"[\s=]", "", text[heading.end() :])) * 3 // 4
        return f"{heading[0].strip()} {size:,} bytes"
    return text


def edits(before: Files, after: Files) -> list[dict[str, str]]:
    """One that is gone has no text."""
    changed = (name for name in before | after if before.get(name) != after.get(name))
    return [{"name": name, "text": after.get(name, "")} for name in changed]


def write(folder: Path, files: Files) -> None:
    for name, text in files.items():
        heading, path = _HEADING.match(text), folder / name
        assert heading
        (path if heading[3] == "folder" else path.parent).mkdir(parents=True, exist_ok=True)
        if heading[3] == "file":
            content = text[heading.end() :]
            path.write_bytes(base64.b64decode(content) if heading[2] else content.encode())
            path.chmod(0o755 if heading[1] else 0o644)


def read(folder: Path) -> Files:
    files, size = Files(), 0
    for path in _kept(folder):
        size += 0 if path.is_dir() else path.stat().st_size
        if size > MOST_MB << 20 or len(files) == MOST_FILES:
            raise Broken(f"An agent's folder may hold {MOST_MB} MB, in {MOST_FILES:,} files.")
        name = path.relative_to(folder).as_posix()
        kind, content = ("folder", "") if path.is_dir() else _file(path)
        files[name] = f"{kind} {json.dumps(name, ensure_ascii=not name.isprintable())}:\n{content}"
    return files


def _kept(folder: Path) -> Iterator[Path]:
    """Files and empty folders. A link could lead out of the sandbox, so none is followed."""
    for path in [] if folder.is_symlink() else sorted(folder.iterdir()):
        if path.is_dir() and not path.is_symlink():
            yield from list(_kept(path)) or [path]
        elif path.is_file() and not path.is_symlink():
            yield path


def _file(path: Path) -> tuple[str, str]:
    data, kind = path.read_bytes(), "executable " * bool(path.stat().st_mode & 0o100)
    text = data.decode(errors="replace")
    if "\0" in text or text.encode() != data:
        return f"{kind}binary file", base64.encodebytes(data).decode()
    return f"{kind}file", text
