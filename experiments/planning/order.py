"""The order in which tasks are played. Any first stretch of it is a fair sample."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from mulligan.records import Task
from mulligan.seeds import seed_for

Tasks = Mapping[str, Sequence[str]]  # The ids of each env.


class Pass(NamedTuple):
    """Once through the tasks of a stream's stage."""

    stage: int
    number: int
    positions: range


def seeded_order(tasks: Tasks, seed: int, repeat: int, *more: int) -> list[Task]:
    every = [(env, task) for env, ids in tasks.items() for task in ids]
    return sorted(every, key=lambda task: seed_for(seed, repeat, *more, *task))


def passes_of(stages: Iterable[tuple[Tasks, int]]) -> list[Pass]:
    """Given each stage's tasks, and how many times it goes through them."""
    passes, start = [], 1
    for stage, (tasks, times) in enumerate(stages, 1):
        size = sum(map(len, tasks.values()))
        for number in range(1, times + 1):
            passes.append(Pass(stage, number, range(start, start := start + size)))
    return passes
