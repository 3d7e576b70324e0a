"""Intervals and paired tests, where the unit is the task."""

import math
import statistics
from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy
import scipy  # It loads `special`, which is slow, only on first use.

ALPHA = 0.05
Z = statistics.NormalDist().inv_cdf(1 - ALPHA / 2)
_FINEST = 120  # Sizes are summed on a grid with at most this many points to the unit...
_WIDEST = 200_000  # ...and about this many in all.


def mean(values: Iterable[float | None]) -> float | None:
    """The mean of what is known, or None."""
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def ratio(part: float, whole: int) -> float | None:
    return part / whole if whole else None


def wilson(successes: float, count: float) -> list[float] | None:
    """The 95% interval of a share. It errs on the wide side when successes are means of repeats."""
    if not count:
        return None
    centre = (successes + Z**2 / 2) / (count + Z**2)
    half = Z * math.sqrt(max(successes * (1 - successes / count), 0) + Z**2 / 4) / (count + Z**2)
    return [centre - half if successes else 0.0, centre + half if successes < count else 1.0]


def paired_interval(differences: Sequence[Fraction]) -> list[float]:
    """Bonett and Price's 95% interval: Wald's, after adding one task in each arm's favour."""
    centre = float(sum(differences)) / (len(differences) + 2)
    half = Z * math.sqrt(variance_of_mean([(float(d), 1) for d in differences]))
    return [max(centre - half, -1.0), min(centre + half, 1.0)]


def sign_flip(differences: Sequence[Fraction]) -> float:
    """The exact two-sided p of the sum when each sign is a coin toss.

    Where all differences have one size, as for solved or not, this is the exact McNemar test.
    """
    changed = [difference for difference in differences if difference]
    if not sum(changed):
        return 1.0
    if len({abs(difference) for difference in changed}) == 1:
        ahead = sum(difference > 0 for difference in changed)
        fewer = min(ahead, len(changed) - ahead)
        return min(1.0, 2 * float(scipy.special.bdtr(fewer, len(changed), 0.5)))
    grid = min(math.lcm(*(difference.denominator for difference in changed)), _FINEST)
    scale = min(Fraction(grid), _WIDEST / sum(map(abs, changed), Fraction()))
    return sign_flip_of_whole([round(difference * scale) for difference in changed])


def sign_flip_of_whole(sizes: Sequence[int]) -> float:
    tail = min(sum(size for size in sizes if size > 0), -sum(size for size in sizes if size < 0))
    chances = numpy.zeros(tail + 1)  # Of each sum of the sizes whose coin came up heads.
    chances[0] = 1
    for size in filter(None, map(abs, sizes)):
        chances[size:] += chances[:-size].copy()
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


def fisher(wins: int, tries: int, other_wins: int, other_tries: int) -> float:
    """The exact one-sided p of so many of all the wins falling to the first of two groups."""
    total = wins + other_wins
    as_uneven = range(wins, min(tries, total) + 1)
    ways = sum(math.comb(tries, k) * math.comb(other_tries, total - k) for k in as_uneven)
    return ways / math.comb(tries + other_tries, total)


def variance_of_mean(parts: Sequence[tuple[float, int]]) -> float:
    """Of values from -1 to 1, given their sum and number for each task.

    A task is added at each extreme, so that tasks which all agree leave a doubt.
    """
    size = sum(count for _, count in parts) / len(parts)
    padded = [*parts, (size, size), (-size, size)]
    total = size * len(padded)
    centre = sum(value for value, _ in padded) / total
    return sum((value - centre * count) ** 2 for value, count in padded) / total**2


def independent_size(parts: Sequence[tuple[int, int]]) -> float:
    """What episodes are worth in independent ones, given the wins and the episodes of each task.

    Tasks may look alike by luck, so it is as if there were one more whose episodes all end alike.
    """
    tasks, wins, total = len(parts), sum(part[0] for part in parts), sum(part[1] for part in parts)
    if tasks in (1, total) or wins in (0, total):
        return tasks
    size = (tasks + 1) / (tasks / (_effective_size(parts) or total) + 1 / tasks)
    return max(size * _for_few(tasks), tasks)


def _for_few(tasks: int) -> float:
    """Korn and Graubard's discount on a size that was estimated from so many tasks."""
    return (Z / float(scipy.special.stdtrit(tasks - 1, 1 - ALPHA / 2))) ** 2


def upper_bound(parts: Sequence[tuple[int, int]]) -> float:
    """What sum(hits) / sum(totals) is under with 95% confidence, given (hits, total) by task.

    It is Clopper and Pearson's one-sided bound, on fewer cases where hits cluster in tasks.
    """
    hits, total = sum(part[0] for part in parts), sum(part[1] for part in parts)
    if hits == total:
        return 1.0
    share, size = hits / total, _effective_size(parts) or total
    return float(scipy.special.betaincinv(share * size + 1, (1 - share) * size, 1 - ALPHA))


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p, corrected for the number of comparisons."""
    corrected, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = corrected[index] = max(floor, min(1.0, p_values[index] * (len(p_values) - rank)))
    return corrected


def ratio_interval(parts: Sequence[tuple[int, int]]) -> list[float] | None:
    """The 95% interval of sum(hits) / sum(totals), given (hits, total) for each task.

    Episodes of one task are alike, so this is Wilson's interval at the effective sample size,
    which Korn and Graubard's correction lowers further when the tasks are few.
    """
    parts = [part for part in parts if part[1]]
    hits, total = sum(part[0] for part in parts), sum(part[1] for part in parts)
    if not total:
        return None
    size = size * _for_few(len(parts)) if (size := _effective_size(parts)) else len(parts)
    return wilson(hits / total * size, size)


def _effective_size(parts: Sequence[tuple[int, int]]) -> float | None:
    """How many independent cases would vary as these do, or None where the tasks cannot tell."""
    total = sum(part[1] for part in parts)
    share = sum(part[0] for part in parts) / total
    spread = sum((hit - share * count) ** 2 for hit, count in parts) / total**2
    if not spread or len(parts) < 2:
        return None
    return min(total, share * (1 - share) / (spread * len(parts) / (len(parts) - 1)))
