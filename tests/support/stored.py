"""Runs built straight from records, for tests of the code that reads them."""

from mulligan import load
from mulligan.experiments.store.writer import Store


def store_run(folder, episodes, calls=(), **meta):
    episodes = list(episodes)
    tasks = {}
    for episode in episodes:
        tasks.setdefault(episode.env, set()).add(episode.task)
    defaults = {
        "arms": {episode.arm: {} for episode in episodes},
        "tasks": {env: sorted(ids) for env, ids in tasks.items()},
    }
    with Store.create(folder, **defaults | meta) as store:
        store.add_episodes(episodes)
        for call in calls:
            store.add_call(call)
    return load(folder)
