"""`mulligan export`."""

import itertools
import json
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from mulligan.experiments.cli.options import (
    ArmOption,
    EnvOption,
    PositionOption,
    RepeatOption,
    RunFolder,
    TaskOption,
)
from mulligan.inputs import InputError, unknown

FORMATS = ("episodes", "chat")


def export(
    folder: RunFolder,
    form: Annotated[
        str, typer.Option("--format", metavar="NAME", help="episodes, or chat for a step a line.")
    ] = "episodes",
    env: EnvOption = None,
    task: TaskOption = None,
    arm: ArmOption = None,
    repeat: RepeatOption = None,
    position: PositionOption = None,
    trial: Annotated[int | None, typer.Option(metavar="N", help="Only this trial.")] = None,
    stage: Annotated[int | None, typer.Option(metavar="N", help="Only this stage.")] = None,
    won: Annotated[
        bool | None, typer.Option("--won/--lost", help="Only solved episodes, or only failed ones.")
    ] = None,
    no_lessons: Annotated[
        bool, typer.Option("--no-lessons", help="Leave lessons out of the chat's prompts.")
    ] = False,
    forks: Annotated[bool, typer.Option("--forks", help="Write its forks after them.")] = False,
) -> None:
    """Write a run's episodes as JSON Lines, on standard output."""
    from mulligan.experiments.reports.training_data import conversations
    from mulligan.experiments.store.reader import RunReader
    from mulligan.experiments.store.selection import find_keys

    if form not in FORMATS:
        raise unknown("format", form, FORMATS)
    if no_lessons and form != "chat":
        raise InputError("--no-lessons is for prompts. Add --format chat.")
    run = RunReader(folder)
    # Where there are several, a table that is grouped by repeat must find one in every line.
    says_repeat = any(key.repeat != 1 for key in run.keys())  # noqa: SIM118
    wanted = None
    if {task, env, arm, repeat, position} != {None}:
        tasks = [] if task is None else [task]
        arms: Sequence[str | None] = [None] if arm is None else run.arms_named(arm)
        wanted = {
            key.parent for a in arms for key in find_keys(run, tasks, env, a, repeat, position)
        }
    episodes = (
        episode
        for episode in itertools.chain(run.episodes(), run.forks() if forks else ())
        if wanted is None or episode.key.parent in wanted
        if trial in (None, episode.trial) and stage in (None, episode.stage)
        if won is None or (episode.solved == won and not episode.broken)
    )
    lines: Any = (e.to_dict() | ({"repeat": e.repeat} if says_repeat else {}) for e in episodes)
    count = 0
    for line in conversations(run, episodes, not no_lessons) if form == "chat" else lines:
        print(json.dumps(line))
        count += 1
    if not count:
        what = "step that a model of this run chose" if form == "chat" else "episode"
        print(f"Note: There is no such {what}, so nothing was written.", file=sys.stderr)
