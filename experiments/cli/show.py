"""`mulligan show`."""

from typing import Annotated

import typer

from mulligan.experiments.cli.options import (
    ArmOption,
    EnvOption,
    PositionOption,
    RepeatOption,
    RunFolder,
    TaskOption,
)


def show(
    folder: RunFolder,
    task: TaskOption = None,
    trial: Annotated[
        int | None, typer.Option(metavar="N", help="Only this trial, with its steps.")
    ] = None,
    steps: Annotated[bool, typer.Option("--steps", help="Print every trial's steps.")] = False,
    arm: ArmOption = None,
    env: EnvOption = None,
    repeat: RepeatOption = None,
    position: PositionOption = None,
) -> None:
    """Print a task's trials, and how each lesson differs from the last."""
    from mulligan.experiments.store.reader import RunReader
    from mulligan.experiments.store.selection import find_trials, pick_trials
    from mulligan.experiments.viewer.terminal import show_trials

    episodes = find_trials(RunReader(folder), task, env, arm, repeat, position)
    wanted = pick_trials(episodes, [] if trial is None else [trial])
    show_trials(episodes, [episode.trial for episode in wanted], steps or trial is not None)
