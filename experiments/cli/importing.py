"""`mulligan import`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from mulligan.inputs import printable


def import_episodes(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="JSON Lines, or logs of ReAct or Reflexion."),
    ],
    out: Annotated[Path, typer.Option(metavar="RUN", help="A new folder for the run.")],
) -> None:
    """Make a run from episodes recorded elsewhere, to report on, judge and graph."""
    from mulligan.experiments.store.importing import import_files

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
