"""`mulligan lessons`."""

from pathlib import Path
from typing import Annotated

import typer

from mulligan.experiments.cli.options import ArmOption, RepeatOption
from mulligan.inputs import InputError


def lessons(
    path: Annotated[Path, typer.Argument(metavar="[LIBRARY|RUN]")] = Path("library.toml"),
    at: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="As it was after this position.")
    ] = None,
    arm: ArmOption = None,
    repeat: RepeatOption = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.toml", help="Save a memory's entries, for --frozen-memory."),
    ] = None,
) -> None:
    """List the lessons of a library or a run, or what a run's memories hold."""
    from mulligan.experiments.store.reader import RunReader
    from mulligan.experiments.viewer import listing

    if not path.is_dir():
        if any(given is not None for given in (at, arm, repeat, out)):
            raise InputError(f"{path} is not a run, which --at, --arm, --repeat and --out need.")
        listing.list_library(path)
    elif out:
        listing.save_memory(RunReader(path), arm, repeat, at, out.expanduser())
    else:
        listing.list_run(RunReader(path), arm, repeat, at)
