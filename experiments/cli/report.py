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
    against: Annotated[
        str | None, typer.Option(metavar="ARM", help="The arm to compare the others with.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    out: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Write .md, .tex, .csv or .json, or curves: .png, .svg, .pdf. Repeat it for more.",
        ),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="env|type", help="The columns of a .tex table. It makes .csv wide."),
    ] = None,
) -> None:
    """Say how many tasks each arm solved, and whether the differences are more than luck."""
    from mulligan.experiments.reports.files import as_json, check_endings, write_report
    from mulligan.experiments.reports.report import Report
    from mulligan.experiments.reports.terminal import print_report
    from mulligan.experiments.store.reader import RunReader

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
