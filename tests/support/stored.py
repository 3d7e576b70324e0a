"""Runs built straight from records, for tests of the code that reads them."""

from mulligan import load
from mulligan.experiments.planning.plan import seeded_order
from mulligan.experiments.store.manifest import Manifest, Place
from mulligan.experiments.store.writer import Store


def store_run(folder, episodes, calls=(), across_tasks=(), prompts=(), **fields):
    """`fields` are the manifest's, except that `arms` has each one's settings alone."""
    episodes, tasks = list(episodes), {}
    for episode in episodes:
        tasks.setdefault(episode.env, set()).add(episode.task)
    arms = fields.pop("arms", {episode.arm: {} for episode in episodes})
    defaults = {
        "arms": {
            n: {"settings": arms[n], "prompts": dict(prompts), "across_tasks": n in across_tasks}
            for n in arms
        },
        "tasks": {env: sorted(ids) for env, ids in tasks.items()},
        "workers": fields.get("settings", {}).get("workers", 8),
    }
    manifest = Manifest.checked(defaults | fields)
    with Store.create(folder, manifest) as store:
        store.add_episodes(episodes, _places(manifest, episodes) if manifest.settings else {})
        for call in calls:
            store.add_call(call)
    return load(folder)


def _places(manifest, episodes):
    ranks = {
        (repeat, task): rank
        for repeat in {episode.repeat for episode in episodes}
        for rank, task in enumerate(
            seeded_order(manifest.tasks, manifest.settings["seed"], repeat), 1
        )
    }
    return {e.key: Place(ranks.get((e.repeat, e.key.env_task), 0), e.trial) for e in episodes}
