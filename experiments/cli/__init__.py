"""The `mulligan` command. Only the command that is asked for gets imported."""

import gc
import importlib.metadata
import io
import sys
from collections import defaultdict
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from mulligan.inputs import InputError, load_object, printable

COMMANDS = {
    "run": ("run:run", "Run an experiment."),
    "exam": ("run:exam", "Find what a memory is good and bad at."),
    "resume": ("run:resume", "Go on with a run, or add trials, tasks or arms."),
    "verify": ("run:verify", "Play a run again from its stored replies, to check it."),
    "report": ("reading:report", "Say what each arm solved, and whether they differ."),
    "view": ("pictures:view", "Browse a run, or save it as one page."),
    "show": ("reading:show", "Print a task's trials and lessons."),
    "graph": ("pictures:graph", "Draw episodes as action graphs."),
    "why": ("causes:why", "Say why a memory failed, or what decided one episode."),
    "fork": ("causes:fork", "Copy an episode's first steps, change one thing, and play on."),
    "lessons": ("reading:lessons", "List the lessons of a library or a run."),
    "export": ("exchange:export", "Write a run's episodes as JSON Lines."),
    "import": ("exchange:import_episodes", "Make a run from episodes recorded elsewhere."),
    "judge": ("causes:judge", "Measure the wins an evaluator cuts and the steps it saves."),
    "envs": ("envs:envs", "List the envs, or the options of one."),
    "check": ("envs:check", "Test an env against the contract."),
    "play": ("envs:play", "Play a task yourself, or take over a stored episode."),
    "download": ("envs:download", "Fetch ALFWorld's games."),
}
_GROUPS = {
    "Run experiments": "run exam resume verify",
    "Read a run": "report view show graph lessons",
    "Find causes": "why fork judge",
    "Exchange episodes": "export import",
    "Work with envs": "envs check play download",
}


class _FlagsInGroups(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups = defaultdict(list)
        for param in self.get_params(ctx):
            is_argument = param.param_type_name == "argument"
            if (row := param.get_help_record(ctx)) and row[1]:
                title = getattr(param, "rich_help_panel", None) or "Options"
                groups["Arguments" if is_argument else title].append(row)
        for title, rows in groups.items():
            with formatter.section(title):
                formatter.write_dl(rows)


class _CommandsInGroups(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in _GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:8}", COMMANDS[name][1]) for name in names.split()])


def make_app(asked: list[str]) -> typer.Typer:
    app = typer.Typer(
        help="Let a model retry text games with lessons from its failures, and test "
        "whether the lessons were the cause.",
        cls=_CommandsInGroups,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
    )
    app.callback()(_options)
    for name, (function, summary) in COMMANDS.items():
        command = load_object(f"{__name__}.{function}") if name in asked else lambda: None
        app.command(name, short_help=summary, cls=_FlagsInGroups)(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mulligan {importlib.metadata.version('mulligan')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(50_000)  # A collection holds up every worker, and there is little to collect.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Game text outruns some code pages.
    try:
        make_app(sys.argv[1:3])(prog_name="mulligan")
    except InputError as error:
        if "--debug" in sys.argv:
            raise
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
