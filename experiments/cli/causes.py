"""`mulligan fork`, `why` and `judge`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from mulligan.experiments.causes.forks import Result, forking
from mulligan.experiments.causes.judge import Judgement
from mulligan.experiments.causes.losses import SAMPLE
from mulligan.experiments.causes.one_episode import Forked
from mulligan.experiments.causes.play_on import CostOfCuts
from mulligan.experiments.causes.why import explain
from mulligan.experiments.cli.flags import given, leaving_when_interrupted, with_flags
from mulligan.experiments.cli.options import (
    AcceptChanges,
    RunFolder,
    TaskOption,
    option,
    switch,
    with_filters,
)
from mulligan.experiments.reports.blocks import as_data
from mulligan.experiments.reports.terminal import print_blocks
from mulligan.experiments.store.reader import RunReader
from mulligan.inputs import InputError

# They hold for that one command, and the run keeps its own.
LIMITS = "api_key_env trust workers timeout budget_calls budget_tokens budget_cost".split()
TRIAL = option("N", "The trial. Default: the last.")
AS_ARM = option("ARM", "Play on with its player and lessons.", name="--as")


@with_flags(["base_url", *LIMITS])
@with_filters()
def fork(
    folder: RunFolder,
    step: int = option("K", "Copy this many steps, from 0.", ...),
    task: TaskOption = None,
    trial: int | None = TRIAL,
    times: int = option("N", "Play on this many times.", 1),
    as_arm: str | None = AS_ARM,
    without_lesson: list[int] | None = option("I", "Leave out this lesson, counted from 1."),
    lesson: list[str] | None = option("TEXT", "Add a lesson."),
    action: str | None = option("COMMAND", "Play this after the copied steps."),
    accept_changes: AcceptChanges = False,
    as_json: bool = switch("--json", "Print the result as JSON."),
    **flags: Any,
) -> None:
    """Copy an episode's first steps, change one thing, and play on.

    A setting that is not given is the run's own.
    """
    run, more, result = RunReader(folder), given(flags) | {"trial": trial}, Forked()
    with leaving_when_interrupted(), result.forking(run, task, as_arm, accept_changes, more):
        result.play(step, times, without_lesson, lesson, action)
    _conclude(result, as_json)


@with_flags(["base_url", *LIMITS])
@with_filters()
def why(
    folder: RunFolder,
    task: TaskOption = None,
    trial: int | None = TRIAL,
    sample: int | None = option("N", f"The losses to try by forks. Default: {SAMPLE}."),
    times: int | None = option("N", "The forks at each point, or the most in one test of a loss."),
    as_arm: str | None = AS_ARM,
    dry_run: bool = switch("--dry-run", "Only say what it may cost."),
    accept_changes: AcceptChanges = False,
    as_json: bool = switch("--json", "Print the result as JSON."),
    **flags: Any,
) -> None:
    """Sort a stream's losses by their causes.

    With --task or --position, find the step that lost that episode, or the lessons that won it. A
    setting that is not given is the run's own.
    """
    run, more = RunReader(folder), given(flags) | {"trial": trial}
    with leaving_when_interrupted():
        result = explain(run, task, times, sample, as_arm, dry_run, accept_changes, more)
    if as_json or not dry_run:
        _conclude(result, as_json)


@with_flags(LIMITS)
@with_filters("arm")
def judge(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...|RUN", help="Uncut episodes, or a run for --play-on."),
    ],
    evaluator: str = option(
        "NAME",
        "progress, paper, repeat, none, model or file.py:Class; commas combine them.",
        "progress",
    ),
    patience: int | None = option("N", "Wasted steps that progress allows.", min=1),
    risk: float | None = option("SHARE", "Find the patience that cuts under this share of wins."),
    model: str | None = option("NAME", "The model, for an evaluator that asks one."),
    base_url: str | None = option("URL", "Its endpoint."),
    as_json: bool = switch("--json", "Print the figures as JSON."),
    play_on: int | None = option("N", "Let N of the episodes that the run cut play on.", min=1),
    accept_changes: AcceptChanges = False,
    **flags: Any,
) -> None:
    """Replay an evaluator over recorded episodes: the wins it cuts, and the steps it saves."""
    arm = flags.pop("arm")
    if play_on:
        if len(sources) > 1 or patience or risk or model or evaluator != "progress":
            raise InputError(
                "--play-on judges one run's own evaluator, with its own model. Give one run, and "
                "drop --evaluator, --patience, --risk and --model."
            )
        run, settings = RunReader(sources[0]), given(flags | {"base_url": base_url})
        cost = CostOfCuts()
        with leaving_when_interrupted(), forking(run, settings, accept_changes, cost) as forks:
            cost.play_on(forks, play_on, arm)
        _conclude(cost, as_json)
        return
    if arm or accept_changes or flags["workers"]:
        raise InputError("--arm, --accept-changes and --workers go with --play-on N.")
    if risk is not None and not 1e-6 <= risk < 1:
        raise InputError("--risk is a share from 0.000001 to below 1: for 2% of wins, give 0.02.")
    if risk and (patience or evaluator != "progress"):
        raise InputError(
            "--risk chooses the patience of progress. Drop --patience and --evaluator."
        )
    sources = [source.expanduser() for source in sources]
    settings = {"model": model, "base_url": base_url} | given(flags)
    _conclude(Judgement(sources, evaluator, patience, risk, settings), as_json)


def _conclude(result: Result | Judgement, as_json: bool) -> None:
    """Wins finish first, so no share is shown until all the forks have been played."""
    if as_json:
        print(json.dumps(as_data(result)))
    elif not result.stopped:
        print_blocks(result.blocks())
    if result.stopped:
        raise typer.Exit(1)
