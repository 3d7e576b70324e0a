"""`mulligan show`."""

from typing import Annotated

import typer

from mulligan.experiments.cli.options import Arm, Env, Position, Repeat, RunFolder, Task


def show(
    folder: RunFolder,
    task: Task = None,
    trial: Annotated[
        int | None, typer.Option(metavar="N", help="Only this trial, with its steps.")
    ] = None,
    steps: Annotated[bool, typer.Option("--steps", help="Print every trial's steps.")] = False,
    arm: Arm = None,
    env: Env = None,
    repeat: Repeat = None,
    position: Position = None,
) -> None:
    """Print a task's trials, and how each lesson differs from the last."""
    from mulligan.experiments.store.reader import RunReader
    from mulligan.experiments.store.selection import find_trials, pick_trials
    from mulligan.experiments.viewer.terminal import show_trials

    episodes = find_trials(RunReader(folder), task, env, arm, repeat, position)
    wanted = pick_trials(episodes, [] if trial is None else [trial])
    show_trials(episodes, [episode.trial for episode in wanted], steps or trial is not None)
