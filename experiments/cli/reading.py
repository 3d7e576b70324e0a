"""`mulligan report`, `show` and `lessons`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from mulligan.experiments.cli import listing
from mulligan.experiments.cli.options import RunFolder, TaskOption, option, switch, with_filters
from mulligan.experiments.reports.files import as_json, check_endings, write_report
from mulligan.experiments.reports.report import Report
from mulligan.experiments.reports.terminal import print_report
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.selection import find_trials, pick_trials
from mulligan.experiments.viewer.terminal import show_trials
from mulligan.inputs import InputError, printable


def report(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Runs' folders, paired by task.")
    ],
    arms: str = option("A,B", "Only these arms; the first against each other.", ""),
    against: str | None = option("ARM", "The arm to compare the others with."),
    json: bool = switch("--json", "Print the figures as JSON."),
    out: list[Path] | None = option(
        "FILE", "Write .md, .tex, .csv or .json, or curves: .png, .svg, .pdf. Repeat it for more."
    ),
    by: str | None = option("env|type", "The columns of a .tex table. It makes .csv wide."),
) -> None:
    """Say how many tasks each arm solved, and whether the differences are more than luck."""
    check_endings(out or [], by)
    only = [name.strip() for name in arms.split(",") if name.strip()]
    figures = Report([RunReader(run) for run in runs], only, against)
    for file in out or []:
        write_report(figures, file.expanduser(), by)
        print(f"Wrote {printable(str(file))}", file=sys.stderr)
    if json:
        print(as_json(figures), end="")
    elif not out:
        print_report(figures)


@with_filters()
def show(
    folder: RunFolder,
    task: TaskOption = None,
    trial: int | None = option("N", "Only this trial, with its steps."),
    steps: bool = switch("--steps", "Print every trial's steps."),
    **which: Any,
) -> None:
    """Print a task's trials, and how each lesson differs from the last."""
    episodes = find_trials(run := RunReader(folder), task, **which)
    wanted = pick_trials(episodes, [] if trial is None else [trial])
    show_trials(run, episodes, [episode.trial for episode in wanted], steps or trial is not None)


@with_filters("arm", "env", "repeat")
def lessons(
    path: Annotated[Path, typer.Argument(metavar="[LIBRARY|RUN]")] = Path("library.toml"),
    at: int | None = option("N", "As it was after this position.", min=0),
    out: Path | None = option("FILE.toml", "Save a memory's entries, for --frozen-memory."),
    **which: Any,
) -> None:
    """List the lessons of a library or a run, or what a run's memories hold."""
    if not path.is_dir():
        if any(given is not None for given in (at, out, *which.values())):
            raise InputError(f"{path} is not a run, which every option needs.")
        listing.list_library(path)
    elif out:
        listing.save_memory(RunReader(path), **which, at=at, out=out.expanduser())
    else:
        listing.list_run(RunReader(path), **which, at=at)
