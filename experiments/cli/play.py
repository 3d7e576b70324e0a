"""`mulligan play`."""

from pathlib import Path
from typing import Annotated

import typer

from mulligan.experiments.cli.options import (
    ArmOption,
    EnvOption,
    EnvOptions,
    PositionOption,
    RepeatOption,
    TaskOption,
    parse_pairs,
)
from mulligan.inputs import InputError


def play(
    source: Annotated[str, typer.Argument(metavar="ENV|RUN", help="An env, or a run's folder.")],
    task: TaskOption = None,
    options: EnvOptions = None,
    trial: Annotated[
        int | None, typer.Option(metavar="N", help="The trial to take over. Default: the last.")
    ] = None,
    step: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Replay this many stored steps, then take over."),
    ] = None,
    arm: ArmOption = None,
    env: EnvOption = None,
    repeat: RepeatOption = None,
    position: PositionOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.jsonl", help="Save the episode that you play.")
    ] = None,
) -> None:
    """Play a task yourself, or take over a stored episode at any step."""
    from mulligan import outputs
    from mulligan.experiments.store.reader import RunReader
    from mulligan.experiments.store.schema import FILE
    from mulligan.experiments.store.selection import find_trials, pick_trial
    from mulligan.experiments.viewer import manual_play

    out = out and out.expanduser()
    if out:
        outputs.require_new(out)
    path = Path(source).expanduser()
    if path.name == FILE or (path / FILE).exists():
        run = RunReader(path)
        stored = pick_trial(find_trials(run, task, env, arm, repeat, position), trial)
        manual_play.take_over(run, stored, step, parse_pairs(options), out)
    elif any(given is not None for given in (trial, step, arm, env, repeat, position)):
        raise InputError(f"{source} is not a run, which --trial, --step, --arm and the like need.")
    else:
        manual_play.start(source, task, parse_pairs(options), out)
