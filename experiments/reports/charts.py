"""The points that every chart is drawn from, in the terminal, in a file and on a page."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from mulligan.experiments.analysis.streams import Stretch
from mulligan.experiments.analysis.summary import Summary


class Point(NamedTuple):
    x: float
    share: float
    low: float
    high: float
    first: int  # The trial that it stands for, or the positions from this...
    last: int  # ...to this.
    frozen: bool = False


Lines = dict[str, list[list[Point]]]  # Each arm's unbroken stretches.


def by_trial(arms: Mapping[str, Summary]) -> Lines:
    return {name: _by_trial(arm, range(1, arm.trials + 1)) for name, arm in arms.items()}


def by_tokens(arms: Mapping[str, Summary]) -> Lines:
    """Of the arms that are known to have spent some."""
    spent = {name: (arm.tokens and arm.tokens.by_trial) or [] for name, arm in arms.items()}
    return {name: _by_trial(arm, spent[name]) for name, arm in arms.items() if any(spent[name])}


def along_stream(arms: Mapping[str, Summary]) -> Lines:
    return {name: stretches(arm.stream.curve) for name, arm in arms.items() if arm.stream}


def stretches(curve: Sequence[Stretch]) -> list[list[Point]]:
    """A line breaks between stages."""
    return [list(map(_point, stage)) for _, stage in groupby(curve, lambda s: s.stage)]


def _point(stretch: Stretch) -> Point:
    first, last, (low, high) = stretch.from_, stretch.to, stretch.interval
    return Point((first + last) / 2, stretch.share, low, high, first, last, stretch.frozen)


def stream_length(arms: Mapping[str, Summary]) -> int:
    return max(len(arm.wins_by_position or ()) for arm in arms.values())


def _by_trial(arm: Summary, xs: Sequence[float]) -> list[list[Point]]:
    columns = zip(xs, arm.solved_by_trial, arm.known_by_trial, arm.interval_by_trial, strict=True)
    points = [
        Point(x, solved / known, ends[0], ends[1], trial, trial)
        for trial, (x, solved, known, ends) in enumerate(columns, 1)
        if ends
    ]
    return [points] if points else []
