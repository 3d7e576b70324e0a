"""The protocol of Reflexion: each task is tried until it is won.

A protocol says what one memory plays, and in which order. It yields a batch, whose episodes may
be played at once, and is sent their outcomes before it is asked for the next.
"""

from collections.abc import Generator, Mapping, Sequence

from mulligan.experiments.config.arms import Arm
from mulligan.experiments.planning.plan import Plan
from mulligan.records import Key, Outcome

Lane = Generator[tuple[Key, ...], Mapping[Key, str], None]


def trials(plan: Plan, arm: Arm, firsts: Sequence[Key]) -> list[Lane]:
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


def stream(plan: Plan, arm: Arm, firsts: Sequence[Key]) -> list[Lane]:
    return [_stream(plan, arm, firsts)]


def _stream(plan: Plan, arm: Arm, firsts: Sequence[Key]) -> Lane:
    for lap in plan.passes:
        keys = firsts[lap.positions.start - 1 : lap.positions.stop - 1]
        # Nothing is learnt in a frozen stage, so none of it need wait for the rest.
        size = len(keys) if plan.stages[lap.stage - 1].frozen else arm.settings.batch
        size = 1 if arm.donor_task else size  # It cannot recall ahead of its donor.
        for start in range(0, len(keys), size):
            batch = keys[start : start + size]
            while batch:
                outcomes = yield tuple(batch)
                if any(outcomes[key] == Outcome.ERROR for key in batch):
                    return  # Until a resume has played it, so that the memory skips nothing.
                batch = next_trials(plan, arm, batch, outcomes)
