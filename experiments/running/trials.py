"""The protocol of Reflexion: each task is tried until it is won.

A protocol says what one memory plays, and in which order. It yields a batch, whose episodes may
be played at once, and is sent their outcomes before it is asked for the next.
"""

from collections.abc import Generator, Mapping, Sequence

from mulligan.experiments.config.arms import Arm
from mulligan.experiments.planning.plan import Plan
from mulligan.memory.records import Key

Lane = Generator[tuple[Key, ...], Mapping[Key, str], None]


def lanes(plan: Plan, arm: Arm, firsts: Sequence[Key]) -> list[Lane]:
    """Lanes advance independently. A memory that reads across tasks has them all in one."""
    groups = [[key] for key in firsts] if arm.per_task else [firsts]
    return [_trials(plan, arm, keys) for keys in groups]


def next_trials(
    plan: Plan, arm: Arm, batch: Sequence[Key], outcomes: Mapping[Key, str]
) -> list[Key]:
    going_on = (key for key in batch if not plan.is_last(arm, key, outcomes[key]))
    return [key._replace(trial=key.trial + 1) for key in going_on]


def _trials(plan: Plan, arm: Arm, keys: Sequence[Key]) -> Lane:
    while keys:
        following: list[Key] = []
        for start in range(0, len(keys), arm.settings.batch):
            batch = tuple(keys[start : start + arm.settings.batch])
            following += next_trials(plan, arm, batch, (yield batch))
        keys = following
