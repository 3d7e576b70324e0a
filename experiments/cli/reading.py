"""`mulligan report`, `show` and `lessons`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from mulligan import outputs
from mulligan.experiments.cli import listing
from mulligan.experiments.cli.options import RunFolder, TaskOption, option, switch, with_filters
from mulligan.experiments.reports.files import as_json, check_files, report_as
from mulligan.experiments.reports.look import Look, size_of
from mulligan.experiments.reports.report import Report
from mulligan.experiments.reports.screen import screen
from mulligan.experiments.reports.tables import blocks
from mulligan.experiments.reports.terminal import print_blocks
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
    full: bool = switch("--full", "Print every table and note."),
    json: bool = switch("--json", "Print the figures as JSON."),
    out: list[Path] | None = option(
        "FILE", "Write .md, .tex, .csv or .json, or a figure: .png, .svg, .pdf. Repeat it for more."
    ),
    by: str | None = option("env|type|model", "The columns of a .tex table. It makes .csv wide."),
    rename: list[str] | None = option("OLD=NEW", "Rename an arm, env or model there. Repeat it."),
    title: str | None = option("TEXT", "A figure's title, or the start of a table's caption."),
    size: str | None = option("WxH", "A figure's size in inches."),
    figure: str | None = option("curve|cost", "Draw only the curve, or success against cost."),
) -> None:
    """Say how many tasks each arm solved, and whether the differences are more than luck."""
    files, look = [f.expanduser() for f in out or []], Look(by, {}, title, size_of(size), figure)
    check_files(files, look, bool(rename))
    only = [name.strip() for name in arms.split(",") if name.strip()]
    figures = Report([RunReader(run) for run in runs], only, against)
    look = look.renaming(figures, rename or [])
    for file, data in {file: report_as(figures, file, look) for file in files}.items():
        outputs.write(file, data)
        print(f"Wrote {printable(str(file))}", file=sys.stderr)
    if json:
        print(as_json(figures), end="")
    elif full or not out:
        print_blocks(blocks(figures) if full else screen(figures))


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
