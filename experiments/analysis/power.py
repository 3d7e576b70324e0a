"""What a run of some size can detect, and the size that a difference needs.

Runs are simulated, with a fixed seed, and put to the test that a report would use.
"""

import bisect
import functools
import math
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy
import scipy  # It loads `special`, which is slow, only on first use.
from numpy.random import default_rng

from mulligan.experiments.analysis import stats
from mulligan.experiments.analysis.repeats import STAKE, Repeats, enough_repeats
from mulligan.experiments.analysis.stats import ALPHA

POWER = 0.8
MOST = 1_000_000  # Tasks or repeats. A difference that needs more is not worth a figure.
_RUNS = 1500
_EXACT_UP_TO = 40  # Tasks that differ. Beyond that the normal curve is as good, and far quicker.


def detectable(
    tasks: int, repeats: int, unit: str, comparisons: int, new_tasks: bool = True
) -> dict[str, float | None]:
    """The least difference, in whole points, found with a chance of `POWER`, and that chance.

    The two shares lie either side of a half and every episode is a toss of its own, which is where
    a true difference is hardest to see. Only this one of the `comparisons` is taken to differ.
    """
    simulate = _by_task if unit == "task" else functools.partial(_by_repeat, new_tasks=new_tasks)

    def power(points: int) -> float:
        return simulate(0.5 + points / 200, tasks, repeats, ALPHA / comparisons)

    points = _least(power, range(1, 101)) if unit == "task" or repeats > 1 else None
    return {"difference": points and points / 100, "power": points and power(points)}


def tasks_needed(differences: Sequence[Fraction], alpha: float) -> int | None:
    """How many tasks that differ as these do give the test a chance of `POWER`."""
    if not sum(differences):
        return None
    grid = min(math.lcm(*(difference.denominator for difference in differences)), 120)
    counts = Counter(round(difference * grid) for difference in differences)
    sizes, chances = list(counts), [count / len(differences) for count in counts.values()]
    return _least(lambda tasks: _sign_flip_power(sizes, chances, tasks, alpha), _sizes(2))


def repeats_needed(seen: Repeats, alpha: float) -> int | None:
    """The same for repeats. None too where the tasks are too few for any number of repeats."""
    if abs(centre := statistics.fmean(seen.means)) < 1e-9:
        return None
    least = seen.least_variance
    variance = max(statistics.variance(seen.means) if seen.means[1:] else 0, least)

    def power(repeats: int) -> float:
        means = default_rng(0).normal(centre, math.sqrt(variance / repeats), _RUNS)
        variances = variance * default_rng(1).chisquare(repeats - 1, _RUNS) / (repeats - 1)
        errors = variances.clip(least) / repeats + seen.of_tasks
        freedom = min(repeats, seen.tasks) - 1
        chance_behind = scipy.special.ndtr(-abs(centre) / math.sqrt(variance))
        behind = default_rng(2).binomial(repeats, chance_behind, _RUNS)
        by_signs = 2 * scipy.special.bdtr(behind, repeats, 0.5) < alpha
        return float(min(_student(means, errors, freedom, alpha).mean(), by_signs.mean()))

    return _least(power, _sizes(enough_repeats(round(ALPHA / alpha)))) if seen.tasks > 1 else None


def _by_task(high: float, tasks: int, repeats: int, alpha: float) -> float:
    chances = [1.0]  # Of each lead, in wins, that the better arm can have on one task.
    for _ in range(repeats):
        chances = list(numpy.convolve(chances, [(1 - high) ** 2, 2 * high * (1 - high), high**2]))
    return _sign_flip_power(range(-repeats, repeats + 1), chances, tasks, alpha)


def _sign_flip_power(
    sizes: Sequence[int], chances: Sequence[float], tasks: int, alpha: float
) -> float:
    size = numpy.array(sizes)
    counts = default_rng(0).multinomial(tasks, numpy.array(chances) / sum(chances), _RUNS)
    step = math.gcd(*sizes)  # The sum moves by twice this, so the normal curve is read halfway.
    p = 2 * scipy.special.ndtr((step - abs(counts @ size)) / numpy.sqrt(counts @ size**2).clip(1))
    for run in numpy.flatnonzero((counts @ (size != 0) <= _EXACT_UP_TO) & (p < 0.2)):
        p[run] = _exact(tuple(numpy.repeat(size, counts[run] * (size != 0)).tolist()))
    return float((p < alpha).mean())


_exact = functools.lru_cache(maxsize=20_000)(stats.sign_flip_of_whole)


def _by_repeat(high: float, tasks: int, repeats: int, alpha: float, new_tasks: bool) -> float:
    """As if both arms had a memory, which leaves a repeat the most room to collapse."""
    tie = high * (1 - high)
    drawn = default_rng(0).multinomial(tasks, [high**2, (1 - high) ** 2, 2 * tie], (_RUNS, repeats))
    only_a, only_b, _ = drawn.transpose(2, 0, 1)
    lead, padded = only_a - only_b, tasks + 2
    least = ((only_a + only_b + 2 - lead**2 / padded) / padded**2).mean(axis=1)
    errors = (lead / tasks).var(axis=1, ddof=1).clip(least) / repeats
    distinct = tasks * repeats if new_tasks else tasks
    errors += 2 / (distinct + 2) ** 2 - 2 / (tasks * repeats + 2) ** 2
    small = _student(lead.mean(axis=1) / tasks, errors, max(min(repeats, distinct) - 1, 1), alpha)
    by_signs = 2 * scipy.special.bdtr((lead < 0).sum(axis=1), (lead != 0).sum(axis=1), 0.5) < alpha
    by_bet = numpy.log(1 + STAKE * lead / tasks).sum(axis=1) > math.log(2 / alpha)
    has_enough_tasks = 2 ** (1 - min(distinct, 64)) < alpha
    return float((small & (by_signs | by_bet)).mean()) if has_enough_tasks else 0


def _student(means: Any, variances: Any, freedom: int, alpha: float) -> Any:
    return abs(means) > variances**0.5 * scipy.special.stdtrit(freedom, 1 - alpha / 2)


def _sizes(first: int) -> list[int]:
    """Every number up to 100, and from there those with two digits that count."""
    rounded = (digits * 10**zeros for zeros in range(1, 5) for digits in range(10, 100))
    return [*range(first, 100), *rounded, MOST]


def _least(power: Callable[[int], float], choices: Sequence[int]) -> int | None:
    place = bisect.bisect_left(choices, True, key=lambda choice: power(choice) >= POWER)
    return choices[place] if place < len(choices) else None
