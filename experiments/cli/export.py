"""`mulligan export`."""

import itertools
import json
from typing import Annotated

import typer

from mulligan.experiments.cli.options import RunFolder


def export(
    folder: RunFolder,
    forks: Annotated[bool, typer.Option("--forks", help="Write its forks after them.")] = False,
) -> None:
    """Write a run's episodes as JSON Lines, on standard output."""
    from mulligan.experiments.store.reader import RunReader

    run = RunReader(folder)
    for episode in itertools.chain(run.episodes(), run.forks() if forks else ()):
        print(json.dumps(episode.to_dict()))
