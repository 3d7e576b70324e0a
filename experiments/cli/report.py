"""`mulligan report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from mulligan.inputs import printable


def report(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Runs' folders, paired by task.")
    ],
    arms: Annotated[
        str, typer.Option(metavar="A,B", help="Only these arms; the first against each other.")
    ] = "",
    json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write .md, .csv or .json, or curves: .png, .svg, .pdf."),
    ] = None,
) -> None:
    """Say how many tasks each arm solved, and whether the differences are more than luck."""
    from mulligan.experiments.analysis.files import as_json, check_ending, write_report
    from mulligan.experiments.analysis.report import build_report
    from mulligan.experiments.analysis.terminal import print_report
    from mulligan.experiments.store.reader import RunReader

    if out:
        check_ending(out)
    only = [name.strip() for name in arms.split(",") if name.strip()]
    figures = build_report([RunReader(run) for run in runs], only)
    if out:
        write_report(figures, out.expanduser())
        print(f"Wrote {printable(str(out))}", file=sys.stderr)
    if json:
        print(as_json(figures), end="")
    elif not out:
        print_report(figures)
