"""`mulligan export` and `mulligan import`."""

import itertools
import json
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from mulligan.experiments.analysis.reading import read_arms
from mulligan.experiments.analysis.treatment import to_export
from mulligan.experiments.cli.options import RunFolder, TaskOption, option, switch, with_filters
from mulligan.experiments.reports.training_data import conversations
from mulligan.experiments.store.importing import import_files
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.selection import find_keys
from mulligan.inputs import InputError, printable, unknown

FORMATS = ("episodes", "chat")


@with_filters()
def export(
    folder: RunFolder,
    form: str = option("NAME", "episodes, or chat for a step a line.", "episodes", "--format"),
    task: TaskOption = None,
    trial: int | None = option("N", "Only this trial."),
    stage: int | None = option("N", "Only this stage."),
    won: bool | None = switch("--won/--lost", "Only solved episodes, or only failed ones.", None),
    no_lessons: bool = switch("--no-lessons", "Leave lessons out of the chat's prompts."),
    forks: bool = switch("--forks", "Write its forks after them."),
    **which: Any,
) -> None:
    """Write a run's episodes as JSON Lines, on standard output."""
    if form not in FORMATS:
        raise unknown("format", form, FORMATS)
    if no_lessons and form != "chat":
        raise InputError("--no-lessons is for prompts. Add --format chat.")
    run = RunReader(folder)
    # Where there are several, a table that is grouped by repeat must find one in every line.
    says_repeat = any(key.repeat != 1 for key in run.keys())  # noqa: SIM118
    wanted, tasks = None, [] if task is None else [task]
    if tasks or set(which.values()) != {None}:
        arms = [None] if which["arm"] is None else run.arms_named(which["arm"])
        wanted = {key for arm in arms for key in find_keys(run, tasks, **which | {"arm": arm})}
    episodes = (
        episode
        for episode in itertools.chain(run.episodes(), run.forks() if forks else ())
        if wanted is None or episode.key.parent in wanted
        if trial in (None, episode.trial) and stage in (None, episode.stage)
        if won is None or (episode.solved == won and not episode.broken)
    )
    arms_read = read_arms(run) if form == "episodes" and run.manifest.settings else {}
    conditions = {name: to_export(arm) for name, arm in arms_read.items()}
    stated = (replace(e, conditions=conditions.get(e.arm, e.conditions)) for e in episodes)
    lines: Any = (e.to_dict() | ({"repeat": e.repeat} if says_repeat else {}) for e in stated)
    count = 0
    for line in conversations(run, episodes, not no_lessons) if form == "chat" else lines:
        print(json.dumps(line))
        count += 1
    if not count:
        what = "step that a model of this run chose" if form == "chat" else "episode"
        print(f"Note: There is no such {what}, so nothing was written.", file=sys.stderr)


def import_episodes(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="JSON Lines, or logs of ReAct or Reflexion."),
    ],
    out: Path = option("RUN", "A new folder for the run.", ...),
) -> None:
    """Make a run from episodes recorded elsewhere, to report on, judge and graph."""
    episodes, notes = import_files([file.expanduser() for file in files], out.expanduser())
    for note in notes:
        print(f"Note: {printable(note)}", file=sys.stderr)
    episodes = [episode for episode in episodes if not episode.fork]
    tasks = len({episode.key.env_task for episode in episodes})
    won = sum(episode.won for episode in episodes)
    arms = len({episode.arm for episode in episodes})
    print(f"Imported into {printable(str(out))}.", end=" ")
    print(f"Episodes: {len(episodes):,} ({won:,} won). Tasks: {tasks:,}. Arms: {arms:,}.")
    print(f"Next: mulligan report {printable(shlex.quote(str(out)))}", file=sys.stderr)
