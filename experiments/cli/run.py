"""`mulligan run` and `mulligan resume`. Their flags are made from the settings."""

import contextlib
import inspect
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mulligan.experiments.cli.options import RunFolder, parse_pairs
from mulligan.experiments.settings import RESUMABLE, Settings
from mulligan.inputs import printable

if TYPE_CHECKING:
    from mulligan.experiments.runs import Run

# The flags that --help lists, with what each takes. Every other setting is a flag too.
SHOWN = {
    "model": "NAME",
    "base_url": "URL",
    "tasks": "N|ID,ID",
    "trials": "N",
    "max_steps": "N",
    "window": "N",
    "arms": "A,B",
    "actor": "NAME",
    "evaluator": "NAME",
    "reflector_model": "NAME",
    "preset": "NAME",
    "options": "KEY=VALUE",
    "seed": "N",
    "workers": "N",
    "budget_cost": "X",
    "out": "RUN",
    "verbose": "",
}
_TABLES = ("options", "prices", "extra", "reflector_extra")


def _with_flags(shown: Iterable[str]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = list(inspect.signature(command).parameters.values())[:-1]
        names = [*SHOWN, *(name for name in Settings.model_fields if name not in SHOWN)]
        flags = [_flag(name, name in shown) for name in names if name not in ("envs", "arm")]
        command.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        command.__annotations__ |= {flag.name: flag.annotation for flag in flags}
        return command

    return decorate


def _flag(name: str, shown: bool) -> inspect.Parameter:
    field, flag = Settings.model_fields[name], f"--{name.replace('_', '-')}"
    kind: Any = list[str] | None if name in _TABLES else str | None
    names = [flag, "-o"] if name == "options" else [flag]
    if field.annotation is bool:
        kind, names = bool | None, [flag if shown else f"{flag}/--no-{flag[2:]}"]
    default = "" if field.default in (None, {}, False) else f" [default: {field.default}]"
    option = typer.Option(
        *names,
        help=f"{field.description}{default}",
        metavar=None if field.annotation is bool else SHOWN.get(name, "VALUE"),
        hidden=not shown,
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in flags.items() if value not in (None, [])}
    for name, value in given.items():
        if name in _TABLES:
            as_json = name.endswith("extra") and value[0].lstrip().startswith("{")
            given[name] = value[0] if as_json else parse_pairs(value, name == "options")
    return given


def _list_settings(asked: bool) -> None:
    if asked:
        for name, field in Settings.model_fields.items():
            default = "" if field.default in (None, {}, []) else f" [{field.default}]"
            print(f"{name:22} {field.description}{default}")
        print(
            "\nAs a flag, write max_steps as --max-steps, and turn evidence off with --no-evidence."
        )
        raise typer.Exit


HelpAll = Annotated[
    bool,
    typer.Option("--help-all", help="List every setting.", callback=_list_settings, is_eager=True),
]


@_with_flags(SHOWN)
def run(
    envs: Annotated[list[str] | None, typer.Argument(metavar="[ENV...|FILE.toml]")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the first prompt and an estimate of the cost.")
    ] = False,
    help_all: HelpAll = False,
    **flags: Any,
) -> None:
    """Run an experiment. With no env, a small one that compares reflexion with retry.

    Every setting is also a flag and a TOML key; --help-all lists them.
    """
    from mulligan.experiments import api

    if dry_run:
        from mulligan.experiments.planning.estimate import dry_run as estimate

        print(printable("\n".join(estimate(api.plan_run(envs, **_given(flags))))))
        return
    with _leaving_when_interrupted():
        _conclude(api.run(envs, **_given(flags)))


@_with_flags(RESUMABLE)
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
    **flags: Any,
) -> None:
    """Go on with a stopped run, or add trials, tasks or arms to a finished one."""
    from mulligan.experiments import api
    from mulligan.experiments.settings_file import read_settings

    from_file = read_settings(file) if file else {}
    changes = {name: value for name, value in from_file.items() if name not in ("envs", "options")}
    with _leaving_when_interrupted():
        _conclude(api.resume(folder, accept_changes=accept_changes, **changes | _given(flags)))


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
