"""Whose lessons a control arm reads. This is part of the schedule, and as pure."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mulligan.experiments.config.arms import Arm
from mulligan.experiments.planning.plan import Plan
from mulligan.records import Key, Outcome, Task
from mulligan.seeds import seed_for


class Wait(NamedTuple):
    """There is no answer before this episode has finished."""

    key: Key


class Donors:
    """For one repeat. `outcomes` grows as episodes finish."""

    def __init__(
        self,
        plan: Plan,
        repeat: int,
        order: Sequence[Task],
        objectives: Mapping[Task, str],
        outcomes: Mapping[Key, str],
    ) -> None:
        self._plan, self._arms = plan, {arm.name: arm for arm in plan.arms}
        self._outcomes = outcomes
        self._seed, self._rule = seed_for(plan.settings.seed, repeat), plan.donors
        self._losers: dict[tuple[str, str | None], _Losers] = {}  # By arm, and env or any env.
        swapping = (arm for arm in plan.arms if arm.traits.donor_task == "other")
        for donor in {arm.settings.donor_arm for arm in swapping}:
            firsts: dict[str | None, list[Key]] = defaultdict(list)
            for env, task in order:
                firsts[env].append(key := Key(env, task, donor, repeat, 1))
                firsts[None].append(key)
            for place, keys in firsts.items():
                self._losers[donor, place] = _Losers(keys, objectives, outcomes)

    def find(self, arm: Arm, key: Key) -> Key | Wait | None:
        """The donor's episode of this trial, or its last one if the task ended sooner."""
        if key.trial == 1 and not key.position:
            return None
        donor = self._arms[arm.settings.donor_arm]
        own = key._replace(arm=donor.name, trial=1)
        chosen = own if arm.traits.donor_task == "own" else self._other(own)
        while isinstance(chosen, Key):
            if chosen not in self._outcomes:
                return Wait(chosen)
            is_last = self._plan.is_last(donor, chosen, self._outcomes[chosen])
            if is_last or chosen.trial == key.trial:
                break
            chosen = chosen._replace(trial=chosen.trial + 1)
        return chosen

    def _other(self, own: Key) -> Key | Wait | None:
        """A task with another objective that failed trial 1, of the same env if there is one."""
        for losers in (self._losers[own.arm, own.env], self._losers[own.arm, None]):
            is_hashed = self._rule == "hashed"
            found = losers.hashed(own, self._seed) if is_hashed else losers.nearest(own)
            if found:
                return found
        return None


class _Losers:
    """First trials in their seeded order, read from the start as far as all have finished."""

    def __init__(
        self, keys: list[Key], objectives: Mapping[Task, str], outcomes: Mapping[Key, str]
    ) -> None:
        self._keys, self._outcomes = keys, outcomes
        self._objective = {key: objectives[key.env_task] for key in keys}
        self._varied = len(set(self._objective.values())) > 1
        self._position = {key: position for position, key in enumerate(keys)}
        # Two losers with different objectives are enough: one of them suits any task.
        self._first: list[Key] = []
        self._latest: list[list[Key]] = [[]]  # Before each position that has been read.

    def nearest(self, own: Key) -> Key | Wait | None:
        """The last one before the task, which has been played already. Else the first after it."""
        if not self._varied:
            return None
        position = self._position[own]
        if wait := self._read_to(position):
            return wait
        if found := self._unlike(own, self._latest[position]):
            return found
        reach = position + 1
        while not (found := self._unlike(own, self._first)) and reach < len(self._keys):
            reach = min(2 * reach, len(self._keys))  # In strides, so that it is seldom asked again.
            if (wait := self._read_to(reach)) and not self._unlike(own, self._first):
                return wait
        return found

    def hashed(self, own: Key, seed: int) -> Key | Wait | None:
        """The one with the lowest hash, which is known only once all have finished."""
        if wait := self._read_to(len(self._keys)):
            return wait
        lost = (key for key in self._keys if self._outcomes[key] != Outcome.WON)
        others = (key for key in lost if self._unlike(own, [key]))
        return min(others, key=lambda key: seed_for(seed, own.env_task, key.env_task), default=None)

    def _unlike(self, own: Key, keys: list[Key]) -> Key | None:
        return next((key for key in keys if self._objective[key] != self._objective[own]), None)

    def _read_to(self, end: int) -> Wait | None:
        while (read := len(self._latest) - 1) < end:
            if (key := self._keys[read]) not in self._outcomes:
                last = self._keys[end - 1]
                return Wait(key if last in self._outcomes else last)
            latest = self._latest[-1]
            if self._outcomes[key] != Outcome.WON:
                latest = [key, *filter(None, [self._unlike(key, latest)])]
                if not self._first or (len(self._first) == 1 and self._unlike(key, self._first)):
                    self._first.append(key)
            self._latest.append(latest)
        return None
