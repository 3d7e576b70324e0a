"""`mulligan fork` and `mulligan why`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mulligan.experiments.cli.flags import given, leaving_when_interrupted, with_flags
from mulligan.experiments.cli.options import (
    AcceptChanges,
    ArmOption,
    EnvOption,
    PositionOption,
    RepeatOption,
    RunFolder,
    TaskOption,
)
from mulligan.experiments.store.reader import RunReader

if TYPE_CHECKING:
    from mulligan.experiments.causes.forks import Result

# They hold for that one command, and the run keeps its own.
LIMITS = ("workers", "timeout", "budget_calls", "budget_tokens", "budget_cost")
TrialOption = Annotated[int | None, typer.Option(metavar="N", help="The trial. Default: the last.")]
AsArm = Annotated[
    str | None, typer.Option("--as", metavar="ARM", help="Play on with its player and lessons.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


@with_flags(["base_url", *LIMITS])
def fork(
    folder: RunFolder,
    step: Annotated[int, typer.Option(metavar="K", help="Copy this many steps, from 0.")],
    task: TaskOption = None,
    trial: TrialOption = None,
    times: Annotated[int, typer.Option(metavar="N", help="Play on this many times.")] = 1,
    as_arm: AsArm = None,
    without_lesson: Annotated[
        list[int] | None, typer.Option(metavar="I", help="Leave out this lesson, counted from 1.")
    ] = None,
    lesson: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="Add a lesson.")] = None,
    action: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Play this after the copied steps.")
    ] = None,
    arm: ArmOption = None,
    env: EnvOption = None,
    repeat: RepeatOption = None,
    position: PositionOption = None,
    accept_changes: AcceptChanges = False,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Copy an episode's first steps, change one thing, and play on.

    A setting that is not given is the run's own.
    """
    from mulligan.experiments.causes.one_episode import fork

    which = {"trial": trial, "arm": arm, "env": env, "repeat": repeat, "position": position}
    change, run = (without_lesson, lesson, action), RunReader(folder)
    more: dict[str, Any] = which | given(flags)
    with leaving_when_interrupted():
        result = fork(run, task, step, times, as_arm, *change, accept_changes, **more)
    conclude(result, as_json)


@with_flags(["base_url", *LIMITS])
def why(
    folder: RunFolder,
    task: TaskOption = None,
    trial: TrialOption = None,
    times: Annotated[int, typer.Option(metavar="N", help="The forks at each point.")] = 8,
    as_arm: AsArm = None,
    arm: ArmOption = None,
    env: EnvOption = None,
    repeat: RepeatOption = None,
    position: PositionOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it may cost.")] = False,
    accept_changes: AcceptChanges = False,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Find the step that lost an episode, or the lessons that won it.

    A setting that is not given is the run's own.
    """
    from mulligan.experiments.causes.why import why

    which = {"trial": trial, "arm": arm, "env": env, "repeat": repeat, "position": position}
    with leaving_when_interrupted():
        result = why(
            RunReader(folder), task, times, as_arm, dry_run, accept_changes, **which | given(flags)
        )
    if as_json or not dry_run:
        conclude(result, as_json)


def conclude(result: "Result", as_json: bool) -> None:
    """Wins finish first, so no share is shown until all the forks have been played."""
    from mulligan.experiments.reports.report import as_data
    from mulligan.experiments.reports.terminal import print_blocks

    if as_json:
        print(json.dumps(as_data(result)))
    elif not result.stopped:
        print_blocks(result.blocks())
    if result.stopped:
        raise typer.Exit(1)
