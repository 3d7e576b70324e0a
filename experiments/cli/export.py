import json

from mulligan.experiments.cli.options import RunFolder


def export(folder: RunFolder) -> None:
    """Write a run's episodes as JSON Lines, on standard output."""
    from mulligan.experiments.store.reader import RunReader

    for episode in RunReader(folder).episodes():
        print(json.dumps(episode.to_dict()))
