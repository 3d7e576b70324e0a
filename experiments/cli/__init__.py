"""The `mulligan` command. Command modules import heavy libraries only when they run."""

import importlib
import importlib.util
import sys

import typer

from mulligan.inputs import InputError, printable

COMMANDS = {
    "run": "run:run",
    "resume": "run:resume",
    "report": "report:report",
    "show": "show:show",
    "graph": "graph:graph",
    "view": "view:view",
    "export": "export:export",
    "import": "importing:import_episodes",
    "judge": "judge:judge",
    "envs": "envs:envs",
    "check": "envs:check",
    "play": "play:play",
    "download": "download:download",
    "lessons": "lessons:lessons",
}

app = typer.Typer(
    help="Let a frozen model retry text games with lessons from its failures, and test whether "
    "the lessons were the cause.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name, reference in COMMANDS.items():
    module, _, function = reference.partition(":")
    if importlib.util.find_spec(f"{__name__}.{module}"):
        app.command(name)(getattr(importlib.import_module(f"{__name__}.{module}"), function))


def main() -> None:
    try:
        app(prog_name="mulligan")
    except InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
