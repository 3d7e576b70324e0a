"""`mulligan run`, `exam`, `resume` and `verify`. Their flags are made from the settings."""

import sys
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from mulligan.envs.catalog import ABILITIES
from mulligan.experiments import api
from mulligan.experiments.cli.flags import given, leaving_when_interrupted, with_flags
from mulligan.experiments.cli.options import AcceptChanges, RunFolder, option, switch
from mulligan.experiments.config.merging import overlay
from mulligan.experiments.config.paths import read_settings
from mulligan.experiments.config.settings import RESUME, SETTINGS, Group, names_with
from mulligan.inputs import printable, trust_code_in_runs

_FLAGS = [name for name in SETTINGS if name not in ("envs", "arm", "stage")]
Sets = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="PART.KEY=VALUE", help="A part's own setting: actor.every=2."),
]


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


@with_flags(
    [name for name, setting in SETTINGS.items() if setting.flag is not None], _FLAGS, defaults=True
)
def run(
    envs: Annotated[list[str] | None, typer.Argument(metavar="[ENV...|FILE.toml]")] = None,
    dry_run: bool = switch("--dry-run", "Print the first prompt, the cost and the power."),
    help_all: HelpAll = False,
    sets: Sets = None,
    **flags: Any,
) -> None:
    """Run an experiment. With no env, a small one in Oddhouse that needs no model.

    Every setting is also a flag, and may stand in a TOML file; --help-all lists them.
    """
    _start(envs, given(flags, sets), dry_run)


@with_flags("arms repeats seed out model base_url actor workers budget_tokens".split(), _FLAGS)
def exam(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE.toml]", help="More settings, such as arms.")
    ] = None,
    abilities: str | None = option("X,Y", f"Some of {', '.join(ABILITIES)}, or file.py:World."),
    level: int | None = option("1|2|3", "How hard each world is. [default: 2]", min=1, max=3),
    dry_run: bool = switch("--dry-run", "Print the first prompt and the cost."),
    help_all: HelpAll = False,
    sets: Sets = None,
    **flags: Any,
) -> None:
    """Score memories on eight abilities, from 0 for guessing to 1 for an ideal learner.

    With no model, scripted learners take it. An arm is a built-in one, or a memory of your own as
    file.py:Class. It takes every flag of `mulligan run`; --help-all lists them.
    """
    from mulligan.experiments.config.exam import exam_settings

    settings = exam_settings(file, abilities, level, given(flags, sets))
    _start(settings.pop("envs"), settings, dry_run)


def _start(envs: Any, settings: dict[str, Any], dry_run: bool) -> None:
    if dry_run:
        from mulligan.experiments.cli.dry_run import lines_of

        print(printable("\n".join(lines_of(api.dry_run(envs, **settings)))))
        return
    with leaving_when_interrupted():
        _conclude(api.run(envs, **settings))


@with_flags([*names_with(RESUME), "options"], _FLAGS)
def resume(
    folder: RunFolder,
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE.toml]",
            help="More settings, such as new arms. Its envs and options are not read.",
        ),
    ] = None,
    accept_changes: AcceptChanges = False,
    sets: Sets = None,
    **flags: Any,
) -> None:
    """Go on with a stopped run, or add trials, tasks or arms to a finished one.

    A setting that is not given is the run's own.
    """
    trust_code_in_runs(bool(flags["trust"]))
    from_file = read_settings(file, api.load(folder).settings) if file else {}
    changes = {name: value for name, value in from_file.items() if name not in ("envs", "options")}
    changes = overlay(changes, given(flags, sets))
    with leaving_when_interrupted():
        _conclude(api.resume(folder, accept_changes=accept_changes, **changes))


def verify(folder: RunFolder, trust: bool = switch("--trust", SETTINGS["trust"].help)) -> None:
    """Play a run again from its own stored replies, with no endpoint.

    It exits with 0 if every episode comes out the same. The run is left as it is.
    """
    from mulligan.experiments.running.verifying import verify_folder

    found = verify_folder(folder, trust)
    for key, how in list(found.different.items())[:5]:
        print(printable(f"{key}: {how}"))
    same = found.episodes - len(found.different)
    print(f"{same:,} of {found.episodes:,} episodes came out the same from the stored replies.")
    if found.different and found.changed:
        changed = printable("; ".join(found.changed))
        print(f"Changed since the release that played it: {changed}. Verify it with that release.")
    if not found.episodes:
        print("The run has no finished episode to check.")
    if any(api.load(folder).forks()):
        print("Its forks were not checked.")
    if found.different or not same:
        raise typer.Exit(1)


def _conclude(run: api.Run) -> None:
    from mulligan.experiments.reports.report import Report
    from mulligan.experiments.reports.screen import screen
    from mulligan.experiments.reports.terminal import print_blocks

    if run.keys():
        print(file=sys.stderr)
        print_blocks(screen(Report([run]), said=run.notes))
    if run.stopped:
        raise typer.Exit(1)
