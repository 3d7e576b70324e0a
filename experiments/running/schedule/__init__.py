"""Which episodes are ready, given those that have finished. It plays nothing and reads no clock.

An episode waits for the batch before it in its lane, for the first trials that it may share, and
for the episode whose lessons it reads. What it is then told depends on outcomes alone, never on
the order in which they came.
"""

import contextlib
import heapq
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import product
from typing import NamedTuple

from mulligan.experiments.config.arms import Arm
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.running.schedule.donors import Donors, Wait
from mulligan.experiments.running.schedule.protocols import PROTOCOLS, Lane
from mulligan.experiments.store.manifest import Place
from mulligan.records import Key, Task


class Job(NamedTuple):
    """An episode that is ready to be played."""

    key: Key
    batch: tuple[Key, ...]  # Its memory recalls for all of these before it remembers any.
    shares: tuple[Key, ...]  # It is a copy of the first of these that was told the same.
    donor: Key | None  # The episode of another arm whose lessons it reads.
    place: Place


class Schedule:
    def __init__(self, plan: Plan, objectives: Mapping[Task, str], *begun: Collection[Key]) -> None:
        """`begun` are sets of episodes that an earlier launch has played, or paid for a part of.

        Of first trials that may be shared, those in an earlier set are played first.
        """
        self._arms, self._begun = {arm.name: arm for arm in plan.arms}, begun
        # The first arm to share a first trial plays it, so those that wait for least go first.
        ranked = sorted(plan.arms, key=_waits)
        self._arm_order = {arm.name: rank for rank, arm in enumerate(ranked)}
        self._peers = {
            a.name: [b for b in ranked if b.first_trial == a.first_trial] for a in ranked
        }
        self._outcomes: dict[Key, str] = {}
        self._ready: list[tuple[tuple[int, ...], Job]] = []
        self._waiting: dict[Key, list[Key]] = defaultdict(list)  # By what they wait for.
        self._open: dict[Key, _Batch] = {}
        # Only trials read what these hold, and trials keep all envs in one plan.
        self._ranks: dict[int, dict[Task, int]] = {}
        self._donors: dict[int, Donors] = {}
        protocol = PROTOCOLS[plan.settings.protocol]
        for repeat, stream in product(range(1, plan.settings.repeats + 1), plan.streams.values()):
            order = stream.order(repeat)
            self._ranks[repeat] = {task: rank for rank, task in enumerate(order, 1)}
            self._donors[repeat] = Donors(plan, repeat, order, objectives, self._outcomes)
            for arm in plan.arms:
                firsts = [
                    Key(*task, arm.name, repeat, 1, position if plan.is_stream else 0)
                    for position, task in enumerate(order, 1)
                ]
                for lane in protocol(stream, arm, firsts):
                    self._begin(lane, next(lane), 1)

    def take(self) -> Job | None:
        """The ready episode that is first in the seeded order, so that arms stay side by side."""
        return heapq.heappop(self._ready)[1] if self._ready else None

    def rank(self, key: Key) -> int:
        return key.position or self._ranks[key.repeat][key.env_task]

    def finish(self, key: Key, outcome: str) -> None:
        self._outcomes[key] = outcome
        batch = self._open.pop(key)
        batch.unfinished.remove(key)
        if not batch.unfinished:
            with contextlib.suppress(StopIteration):
                self._begin(batch.lane, batch.lane.send(self._outcomes), batch.number + 1)
        for waiter in self._waiting.pop(key, ()):
            self._consider(waiter)

    def _begin(self, lane: Lane, keys: tuple[Key, ...], number: int) -> None:
        batch = _Batch(lane, keys, set(keys), number)
        for key in keys:
            self._open[key] = batch
            self._consider(key)

    def _consider(self, key: Key) -> None:
        arm = self._arms[key.arm]
        shares = self._shares(key) if key.trial == 1 and not key.position else ()
        donor = self._donors[key.repeat].find(arm, key) if arm.traits.donor_task else None
        needed = [donor.key] if isinstance(donor, Wait) else shares
        if unfinished := next((other for other in needed if other not in self._outcomes), None):
            self._waiting[unfinished].append(key)
        elif not isinstance(donor, Wait):
            # Streams advance abreast. Trials finish one repeat before the next.
            batch, rank = self._open[key], self.rank(key)
            order = key.position, key.repeat, rank, key.trial, self._arm_order[arm.name]
            job = Job(key, batch.keys, shares, donor, Place(rank, batch.number))
            heapq.heappush(self._ready, (order, job))

    def _shares(self, key: Key) -> tuple[Key, ...]:
        """The first trials of the arms that agree with this one on it, and come before it."""
        peers = [(key._replace(arm=arm.name), arm) for arm in self._peers[key.arm]]
        peers.sort(key=lambda peer: [peer[0] not in keys for keys in self._begun])
        earlier = peers[: [other for other, _ in peers].index(key)]
        first_empty = next((other for other, arm in earlier if arm.traits.starts_empty), None)
        return tuple(
            other for other, arm in earlier if other == first_empty or not arm.traits.starts_empty
        )


def _waits(arm: Arm) -> tuple[bool, ...]:
    return bool(arm.traits.donor_task), not arm.traits.starts_empty, not arm.per_task


class _Batch(NamedTuple):
    lane: Lane
    keys: tuple[Key, ...]
    unfinished: set[Key]
    number: int
