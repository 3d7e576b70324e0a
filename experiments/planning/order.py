"""The order in which tasks are played. Any first stretch of it is a fair sample."""

from collections.abc import Mapping, Sequence

from mulligan.agents.seeds import seed_for
from mulligan.memory.records import Task


def seeded_order(tasks: Mapping[str, Sequence[str]], seed: int, repeat: int) -> list[Task]:
    every = [(env, task) for env, ids in tasks.items() for task in ids]
    return sorted(every, key=lambda task: seed_for(seed, repeat, *task))
