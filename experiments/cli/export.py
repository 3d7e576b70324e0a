import json

from mulligan.experiments.cli.options import RunFolder


def export(folder: RunFolder) -> None:
    """Write a run's episodes as JSON Lines, on standard output."""
    from mulligan.experiments.runs import load

    for episode in load(folder).episodes():
        print(json.dumps(episode.to_dict()))
