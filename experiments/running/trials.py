"""The protocol of Reflexion: each task is tried until it is won.

A protocol says what one memory plays, and in which order. It yields a batch, whose episodes may
be played at once, and is sent their outcomes before it is asked for the next.
"""

from collections.abc import Generator, Mapping, Sequence

from mulligan.experiments.config.arms import Arm
from mulligan.memory.records import Key, Outcome, Task

Lane = Generator[tuple[Key, ...], Mapping[Key, str], None]


def lanes(arm: Arm, repeat: int, order: Sequence[Task]) -> list[Lane]:
    """Lanes advance independently. A memory that reads across tasks has them all in one."""
    groups = [[task] for task in order] if arm.per_task else [order]
    return [_trials(arm, repeat, tasks) for tasks in groups]


def is_last(arm: Arm, trial: int, outcome: str | None) -> bool:
    """Whether no trial of the task follows this one."""
    return outcome in (Outcome.WON, Outcome.ERROR) or trial == arm.settings.trials


def _trials(arm: Arm, repeat: int, tasks: Sequence[Task]) -> Lane:
    trial, size = 1, arm.settings.batch
    while tasks:
        unsolved: list[Task] = []
        for start in range(0, len(tasks), size):
            batch = [Key(*task, arm.name, repeat, trial) for task in tasks[start : start + size]]
            outcomes = yield tuple(batch)
            unsolved += [key[:2] for key in batch if not is_last(arm, trial, outcomes[key])]
        tasks, trial = unsolved, trial + 1
