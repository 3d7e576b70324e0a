"""The protocol of a stream: one task after another, with one memory carried through them."""

from collections.abc import Sequence

from mulligan.experiments.config.arms import Arm
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.running.trials import Lane, next_trials
from mulligan.memory.records import Key, Outcome


def lanes(plan: Plan, arm: Arm, firsts: Sequence[Key]) -> list[Lane]:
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
