from pathlib import Path
from typing import Annotated

import typer

from mulligan.inputs import printable


def lessons(
    path: Annotated[Path, typer.Argument(metavar="[LIBRARY|RUN]")] = Path("library.toml"),
) -> None:
    """List the lessons of a library or a run, each with its source."""
    blocks = _of_run(path) if path.is_dir() else _of_library(path)
    for text, source in blocks:
        print(printable(text).replace("\n", "\n  "), printable(f"    {source}"), sep="\n")
    print(f"{len(blocks)} lesson{'s' * (len(blocks) != 1)}")


def _of_library(path: Path) -> list[tuple[str, str]]:
    from mulligan.memory.library_file import read_library

    return [
        (
            f"{'(retired) ' * entry.retired}{entry.text}",
            f"from {', '.join(entry.sources) or 'a person'}; "
            f"used in {entry.wins} wins and {entry.losses} losses",
        )
        for entry in read_library(path)
    ]


def _of_run(path: Path) -> list[tuple[str, str]]:
    from mulligan.experiments.store.reader import RunReader

    return [
        (e.lesson, f"from {e.env} {e.task}, {e.arm}, trial {e.trial}, by {e.lesson_author or '?'}")
        for e in RunReader(path).episodes()
        if e.lesson
    ]
