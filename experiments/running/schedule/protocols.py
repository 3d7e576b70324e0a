"""A protocol says what an arm plays, and in which order, given the keys of its first trials.

It gives lanes, which advance independently. A lane yields a batch, whose episodes may be played at
once, and is sent their outcomes before it is asked for the next.
"""

from collections.abc import Generator, Mapping, Sequence

from mulligan.experiments.config.arms import Arm
from mulligan.experiments.planning.plan import Plan
from mulligan.records import Key, Outcome

Lane = Generator[tuple[Key, ...], Mapping[Key, str], None]


def trials(plan: Plan, arm: Arm, firsts: Sequence[Key]) -> list[Lane]:
    """Reflexion's: each task is tried until it is won. Tasks that share a memory share a lane."""
    groups = [[key] for key in firsts] if arm.per_task else [firsts]
    return [_trials(plan, arm, keys) for keys in groups]


def _next_trials(
    plan: Plan, arm: Arm, batch: Sequence[Key], outcomes: Mapping[Key, str]
) -> list[Key]:
    going_on = (key for key in batch if not plan.is_last(arm, key, outcomes[key]))
    return [key._replace(trial=key.trial + 1) for key in going_on]


def _broke(batch: Sequence[Key], outcomes: Mapping[Key, str]) -> bool:
    """Its lane then waits until a resume has played it, so that the memory skips nothing."""
    return any(outcomes[key] == Outcome.ERROR for key in batch)


def _trials(plan: Plan, arm: Arm, keys: Sequence[Key]) -> Lane:
    while keys:
        following: list[Key] = []
        for start in range(0, len(keys), arm.batch):
            batch = tuple(keys[start : start + arm.batch])
            outcomes = yield batch
            if arm.across_tasks and _broke(batch, outcomes):
                return
            following += _next_trials(plan, arm, batch, outcomes)
        keys = following


def stream(plan: Plan, arm: Arm, firsts: Sequence[Key]) -> list[Lane]:
    """One task after another, with one memory carried through them."""
    return [_stream(plan, arm, firsts)]


def _stream(plan: Plan, arm: Arm, firsts: Sequence[Key]) -> Lane:
    for lap in plan.passes:
        keys = firsts[lap.positions.start - 1 : lap.positions.stop - 1]
        # Nothing is learnt in a frozen stage, so none of it need wait for the rest.
        at_once = plan.stages[lap.stage - 1].frozen and not arm.traits.donor_task
        size = len(keys) if at_once else arm.batch
        for start in range(0, len(keys), size):
            batch = keys[start : start + size]
            while batch:
                outcomes = yield tuple(batch)
                if _broke(batch, outcomes):
                    return
                batch = _next_trials(plan, arm, batch, outcomes)


PROTOCOLS = {"trials": trials, "stream": stream}
