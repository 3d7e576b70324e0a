"""The points of the overview's chart. Each `x` runs from 0 to 1."""

from itertools import groupby
from typing import Any, NamedTuple

from mulligan.experiments.analysis.formatting import count, percent


class Point(NamedTuple):
    x: float
    share: float
    low: float
    high: float
    title: str


class Chart(NamedTuple):
    against: str
    lines: dict[str, list[list[Point]]]  # Each arm's unbroken stretches.
    ticks: list[tuple[float, str]]
    frozen: list[tuple[float, float]]


def by_trial(arms: dict[str, Any]) -> Chart:
    trials, lines = max(arm["trials"] for arm in arms.values()), {}
    for name, arm in arms.items():
        columns = arm["solved_by_trial"], arm["known_by_trial"], arm["interval_by_trial"]
        points = [
            Point(
                i / (trials - 1), won / n, ends[0], ends[1], f"trial {i + 1}: {count(won)} of {n}"
            )
            for i, (won, n, ends) in enumerate(zip(*columns, strict=True))
            if n
        ]
        lines[name] = [points]
    ticks = [
        (i / (trials - 1), "trial " * (trials < 9 or not i) + str(i + 1))
        for i in range(0, trials, (trials + 15) // 16)
    ]
    return Chart("by each trial", lines, ticks, [])


def along_stream(section: dict[str, Any]) -> Chart:
    arms = {name: arm for name, arm in section["arms"].items() if arm["stream"]}
    length = max(len(arm["wins_by_position"]) for arm in arms.values())

    def point(block: dict[str, Any]) -> Point:
        start, end, (low, high) = block["from"], block["to"], block["interval"]
        title = f"positions {start} to {end}: {percent(block['share'])}"
        return Point((start + end - 1) / 2 / length, block["share"], low, high, title)

    lines = {
        name: [
            list(map(point, blocks))
            for _, blocks in groupby(arm["stream"]["curve"], lambda block: block["stage"])
        ]
        for name, arm in arms.items()
    }
    marked = sorted({max(length * quarter // 4, 1) for quarter in range(5)})
    ticks = [((n - 0.5) / length, "position " * (n == 1) + str(n)) for n in marked]
    stages = (stage for stage in section.get("stages", []) if stage["frozen"])
    frozen = [((stage["from"] - 1) / length, stage["to"] / length) for stage in stages]
    return Chart("along the stream", lines, ticks, frozen)
