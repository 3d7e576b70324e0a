"""Intervals and tests where tasks share a memory, so that the unit is the repeat."""

import math
import statistics
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import scipy  # It loads `special`, which is slow, only on first use.

from mulligan.experiments.analysis.stats import (
    ALPHA,
    Z,
    independent_size,
    mean,
    sign_flip,
    variance_of_mean,
    wilson,
)

STAKE = 0.9  # Of a bet on each repeat. Below 1, so that one collapse does not lose everything.


class Cell(NamedTuple):
    """One episode's result, or one pair's difference."""

    task: Hashable
    repeat: int
    value: int


class Repeats:
    """Each one's mean. Their variance answers both to repeats and to tasks that come again."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        in_repeat = totals(((cell.repeat, cell.task), cell.value) for cell in cells)
        by_repeat, self._tasks = defaultdict(list), totals((c.task, c.value) for c in cells)
        self.tasks = len(self._tasks)
        for (repeat, _), part in in_repeat.items():
            by_repeat[repeat].append(part)
        self.means = [sum(v for v, _ in own) / sum(n for _, n in own) for own in by_repeat.values()]
        # A few repeats can agree by luck, so they vary at least as their tasks make them.
        self.least_variance = mean(variance_of_mean(own) for own in by_repeat.values()) or 0
        # Cameron, Gelbach and Miller's two-way clustering: what more repeats would not shrink.
        with_tasks, without = ([*parts.values()] for parts in (self._tasks, in_repeat))
        self.of_tasks = max(variance_of_mean(with_tasks) - variance_of_mean(without), 0)

    def test(self) -> tuple[list[float], float]:
        """The interval of the mean, and its p, which is never under that of the tasks alone."""
        variance = max(statistics.variance(self.means), self.least_variance) / len(self.means)
        freedom = max(min(len(self.means), self.tasks) - 1, 1)
        interval, p = student(statistics.fmean(self.means), variance + self.of_tasks, freedom)
        return interval, max(p, self.p_of_tasks())

    def p_of_tasks(self) -> float:
        return sign_flip([Fraction(lead) for lead, _ in self._tasks.values()])

    def typical(self) -> list[float]:
        """The exact interval of the median, for any distribution. Too few repeats have none."""
        ordered, count = sorted(self.means), len(self.means)
        tails = (scipy.special.bdtr(below, count, 0.5) for below in range(count // 2))
        outside = sum(tail <= ALPHA / 2 for tail in tails)
        return [ordered[outside - 1], ordered[-outside]] if outside else []

    def p_of_signs(self) -> float:
        """Of being as often ahead as behind. It is 1 if the signs point away from the mean."""
        signs = [Fraction((lead > 0) - (lead < 0)) for lead in self.means]
        return sign_flip(signs) if sum(signs) * sum(self.means) > 0 else 1.0

    def p_of_mean(self, room: float) -> float:
        """Of a mean of zero, even if a rare repeat falls behind by all the `room` that there is.

        A fair bet on each repeat multiplies a stake by X with a chance of 1/X at most (Markov).
        """
        if room <= 0:
            return 0.0
        stake = math.copysign(STAKE, sum(self.means)) / room
        gain = sum(math.log(max(1 + stake * lead, 1e-300)) for lead in self.means)
        return min(1.0, 2 * math.exp(-max(gain, 0)))


def over_tasks(share: float, cells: Sequence[Cell]) -> list[float]:
    """Wilson's interval, at what the episodes are worth where a task comes more than once."""
    size = independent_size([*totals((cell.task, cell.value) for cell in cells).values()])
    return wilson(share * size, size) or [0.0, 1.0]


def over_repeats(share: float, cells: Sequence[Cell], typical: bool) -> list[float]:
    """Of a share that repeats of these tasks give: Wilson's, widened to hold those over repeats."""
    apart = [Cell((cell.task, cell.repeat), cell.repeat, cell.value) for cell in cells]
    ends, repeats = over_tasks(share, apart), Repeats(cells)
    if (count := len(repeats.means)) > 1:
        variance = statistics.variance(repeats.means) / count
        ends += student(statistics.fmean(repeats.means), variance, count - 1)[0]
        ends += repeats.typical() if typical else []
    return [max(min(ends), 0.0), min(max(ends), 1.0)]


def ratio_of_leads(
    leads: Sequence[tuple[int, float, float]],
) -> tuple[float | None, list[float] | None]:
    """Given each task's repeat and two leads, the ratio of their sums, with its 95% interval.

    That is Student's over repeats, by the delta method.
    """
    if (room := math.fsum(best for _, _, best in leads)) < 1:  # There is no scale to measure on.
        return None, None
    ratio, off = math.fsum(own for _, own, _ in leads) / room, defaultdict(list)
    for repeat, own, best in leads:
        off[repeat].append((own - ratio * best) / room)
    if len(off) < 2:
        return ratio, None
    between = len(off) * statistics.variance(map(math.fsum, off.values()))
    _, half = student(0, between, len(off) - 1)[0]
    # Repeats can agree by luck. So they vary at least as their tasks do, with one more each way.
    within = math.fsum(each**2 for own in off.values() for each in own) + 2 / room**2
    half = max(half, Z * math.sqrt(within))
    return ratio, [ratio - half, ratio + half]


def student(centre: float, variance: float, freedom: int) -> tuple[list[float], float]:
    """Student's 95% interval of a mean with that variance, and the p of a mean of zero."""
    error = math.sqrt(variance)
    half = error * float(scipy.special.stdtrit(freedom, 1 - ALPHA / 2))
    p = 2 * scipy.special.stdtr(freedom, -abs(centre) / error) if error else not centre
    return [centre - half, centre + half], float(p)


def enough_repeats(comparisons: int = 1) -> int:
    """The fewest that all fall alike by luck less often than the test's level allows."""
    return math.floor(math.log2(2 * comparisons / ALPHA)) + 1


def totals(values: Iterable[tuple[Any, int]]) -> dict[Any, tuple[int, int]]:
    totals: dict[Any, tuple[int, int]] = {}
    for key, value in values:
        total, count = totals.get(key, (0, 0))
        totals[key] = total + value, count + 1
    return totals
