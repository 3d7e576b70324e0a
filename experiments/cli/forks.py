"""`mulligan fork` and `mulligan why`."""

import json
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mulligan.experiments.cli.flags import given, leaving_when_interrupted, with_flags
from mulligan.experiments.cli.options import (
    AcceptChanges,
    Arm,
    Env,
    Position,
    Repeat,
    RunFolder,
    Task,
)

if TYPE_CHECKING:
    from mulligan.experiments.reports.blocks import Block

# They hold for that one command, and the run keeps its own.
LIMITS = ("workers", "timeout", "budget_calls", "budget_tokens", "budget_cost")
Trial = Annotated[int | None, typer.Option(metavar="N", help="The trial. Default: the last.")]
AsArm = Annotated[
    str | None, typer.Option("--as", metavar="ARM", help="Play on with its player and lessons.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


@with_flags(["base_url", *LIMITS])
def fork(
    folder: RunFolder,
    step: Annotated[int, typer.Option(metavar="K", help="Copy this many steps, from 0.")],
    task: Task = None,
    trial: Trial = None,
    times: Annotated[int, typer.Option(metavar="N", help="Play on this many times.")] = 1,
    as_arm: AsArm = None,
    without_lesson: Annotated[
        list[int] | None, typer.Option(metavar="I", help="Leave out this lesson, counted from 1.")
    ] = None,
    lesson: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="Add a lesson.")] = None,
    action: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Play this after the copied steps.")
    ] = None,
    arm: Arm = None,
    env: Env = None,
    repeat: Repeat = None,
    position: Position = None,
    accept_changes: AcceptChanges = False,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Copy an episode's first steps, change one thing, and play on.

    A setting that is not given is the run's own.
    """
    from mulligan.experiments.api import Run
    from mulligan.experiments.causes.fork_results import fork_blocks

    which = {"trial": trial, "arm": arm, "env": env, "repeat": repeat, "position": position}
    change = {"without_lesson": without_lesson, "lesson": lesson, "action": action}
    how: dict[str, Any] = which | change | given(flags) | {"accept_changes": accept_changes}
    with leaving_when_interrupted():
        result = Run(folder).fork(task, step=step, times=times, as_arm=as_arm, **how)
    conclude(result, fork_blocks, as_json)


@with_flags(["base_url", *LIMITS])
def why(
    folder: RunFolder,
    task: Task = None,
    trial: Trial = None,
    times: Annotated[int, typer.Option(metavar="N", help="The forks at each point.")] = 8,
    as_arm: AsArm = None,
    arm: Arm = None,
    env: Env = None,
    repeat: Repeat = None,
    position: Position = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it may cost.")] = False,
    accept_changes: AcceptChanges = False,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Find the step that lost an episode, or the lessons that won it.

    A setting that is not given is the run's own.
    """
    from mulligan.experiments.api import Run
    from mulligan.experiments.causes.why import cause_blocks

    which = {"trial": trial, "arm": arm, "env": env, "repeat": repeat, "position": position}
    how: dict[str, Any] = which | given(flags) | {"accept_changes": accept_changes}
    with leaving_when_interrupted():
        result = Run(folder).why(task, times=times, as_arm=as_arm, dry_run=dry_run, **how)
    if as_json or not dry_run:
        conclude(result, cause_blocks, as_json)


def conclude(
    result: dict[str, Any], blocks: Callable[[dict[str, Any]], Iterable["Block"]], as_json: bool
) -> None:
    """Wins finish first, so no share is shown until all the forks have been played."""
    from mulligan.experiments.reports.terminal import print_blocks

    if as_json:
        print(json.dumps(result))
    elif not result["stopped"]:
        print_blocks(blocks(result))
    if result["stopped"]:
        raise typer.Exit(1)
