"""`mulligan run` and `mulligan resume`. Their flags are made from the settings."""

import contextlib
import inspect
import os
import shlex
import sys
from collections.abc import Callable, Collection, Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from mulligan.experiments.cli.options import RunFolder, parse_pairs
from mulligan.experiments.config.merging import as_table, overlay
from mulligan.experiments.config.settings import PART, RESUME, SETTINGS, Group, names_with
from mulligan.inputs import InputError, printable, unknown

if TYPE_CHECKING:
    from mulligan.experiments.api import Run

_NO_FLAGS = ("envs", "arm", "stage")
Sets = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="PART.KEY=VALUE", help="A part's own setting: actor.every=2."),
]


def _with_flags(shown: Collection[str]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = list(inspect.signature(command).parameters.values())[:-1]
        flags = [_flag(name, name in shown) for name in SETTINGS if name not in _NO_FLAGS]
        command.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        command.__annotations__ |= {flag.name: flag.annotation for flag in flags}
        return command

    return decorate


def _flag(name: str, shown: bool) -> inspect.Parameter:
    setting, flag = SETTINGS[name], f"--{name.replace('_', '-')}"
    kind: Any = list[str] | None if setting.is_table else str | None
    names = [flag, "-o"] if name == "options" else [flag]
    if setting.is_switch:
        kind, names = bool | None, [flag if shown else f"{flag}/--no-{flag[2:]}"]
    default = "" if setting.default in (None, {}, False) else f" [default: {setting.default}]"
    option = typer.Option(
        *names,
        help=f"{setting.help}{default}",
        metavar=None if setting.is_switch else setting.flag or "VALUE",
        hidden=not shown,
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


def _given(flags: dict[str, Any], sets: list[str] | None) -> dict[str, Any]:
    given = {name: value for name, value in flags.items() if value not in (None, [])}
    for name, value in given.items():
        if SETTINGS[name].is_table:
            as_json = name.endswith("extra") and value[0].lstrip().startswith("{")
            given[name] = value[0] if as_json else parse_pairs(value, name == "options")
    for path, value in parse_pairs(sets, option_names=False).items():
        name, _, key = path.replace("-", "_").partition(".")
        if not key and name in flags:
            given[name] = value
        elif name in names_with(PART) and key:
            given[name] = as_table(given.get(name, {})) | {key: value}
        elif key:
            raise unknown("part in --set,", name, names_with(PART))
        else:
            raise InputError(f"--set takes a part and its setting, as in --set actor.{name}=VALUE.")
    return given


def _list_settings(asked: bool) -> None:
    if asked:
        by_group = sorted(SETTINGS.items(), key=lambda item: get_args(Group).index(item[1].group))
        for group, settings in groupby(by_group, lambda item: item[1].group):
            print(f"\n{group.title()}")
            for name, setting in settings:
                default = "" if setting.default in (None, {}, []) else f" [{setting.default}]"
                print(f"  {name:22} {setting.help}{default}")
        print(
            "\nAs a flag, write max_steps as --max-steps, and turn evidence off with --no-evidence."
        )
        raise typer.Exit


HelpAll = Annotated[
    bool,
    typer.Option("--help-all", help="List every setting.", callback=_list_settings, is_eager=True),
]


@_with_flags([name for name, setting in SETTINGS.items() if setting.flag is not None])
def run(
    envs: Annotated[list[str] | None, typer.Argument(metavar="[ENV...|FILE.toml]")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the first prompt and an estimate of the cost.")
    ] = False,
    help_all: HelpAll = False,
    sets: Sets = None,
    **flags: Any,
) -> None:
    """Run an experiment. With no env, a small one in Oddhouse that needs no model.

    Every setting is also a flag and a TOML key; --help-all lists them.
    """
    from mulligan.experiments import api

    if dry_run:
        from mulligan.experiments.planning.estimate import dry_run as estimate
        from mulligan.experiments.planning.planner import plan_run

        print(printable("\n".join(estimate(plan_run(envs, **_given(flags, sets))))))
        return
    with _leaving_when_interrupted():
        _conclude(api.run(envs, **_given(flags, sets)))


@_with_flags(names_with(RESUME))
def resume(
    folder: RunFolder,
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE.toml]",
            help="More settings, such as new arms. Its envs and options are not read.",
        ),
    ] = None,
    accept_changes: Annotated[
        bool, typer.Option("--accept-changes", help="Go on though games or code have changed.")
    ] = False,
    sets: Sets = None,
    **flags: Any,
) -> None:
    """Go on with a stopped run, or add trials, tasks or arms to a finished one."""
    from mulligan.experiments import api
    from mulligan.experiments.config.files import read_settings

    from_file = read_settings(file) if file else {}
    changes = {name: value for name, value in from_file.items() if name not in ("envs", "options")}
    changes = overlay(changes, _given(flags, sets))
    with _leaving_when_interrupted():
        _conclude(api.resume(folder, accept_changes=accept_changes, **changes))


def _conclude(run: "Run") -> None:
    from mulligan.experiments.analysis.terminal import print_report

    if run.keys():
        print_report(run.report(), brief=True)
        folder = printable(shlex.quote(str(run.folder)))
        print(f"\nFull report: mulligan report {folder}\nSee each episode: mulligan view {folder}")
    if run.stopped:
        raise typer.Exit(1)


@contextlib.contextmanager
def _leaving_when_interrupted() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        sys.stdout.flush()
        os._exit(1)  # The run is stored; a normal exit would wait for threads stuck in a call.
