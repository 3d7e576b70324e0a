"""The `mulligan` command. Command modules import heavy libraries only when they run."""

import io
import sys
from collections.abc import Callable

import typer

from mulligan.experiments.cli import (
    download,
    envs,
    export,
    graph,
    importing,
    judge,
    lessons,
    play,
    report,
    run,
    show,
    view,
)
from mulligan.inputs import InputError, printable

app = typer.Typer(
    help="Let a frozen model retry text games with lessons from its failures, and test whether "
    "the lessons were the cause.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
)
COMMANDS: dict[str, Callable[..., None]] = {
    "run": run.run,
    "resume": run.resume,
    "report": report.report,
    "show": show.show,
    "graph": graph.graph,
    "view": view.view,
    "export": export.export,
    "import": importing.import_episodes,
    "judge": judge.judge,
    "envs": envs.envs,
    "check": envs.check,
    "play": play.play,
    "download": download.download,
    "lessons": lessons.lessons,
}
for name, command in COMMANDS.items():
    app.command(name)(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Game text outruns some code pages.
    try:
        app(prog_name="mulligan")
    except InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
