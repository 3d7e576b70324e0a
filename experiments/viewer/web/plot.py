"""The points of the overview's chart. Each `x` is a percentage of its width."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from mulligan.experiments.reports.formatting import count, percent

if TYPE_CHECKING:
    from mulligan.experiments.viewer.web.overview import Cell

Strips = dict[str, dict[int, dict[int, "Cell"]]]  # By arm, repeat and position.


class Point(NamedTuple):
    x: float
    share: float
    low: float
    high: float
    title: str
    cell: "Cell | None" = None  # An episode that it stands for.


class Chart(NamedTuple):
    against: str
    lines: dict[str, list[list[Point]]]  # Each arm's unbroken stretches.
    ticks: list[tuple[float, str]]
    frozen: list[tuple[float, float]]
    strips: Strips
    length: int


def by_trial(arms: dict[str, Any]) -> Chart:
    trials, lines = max(arm["trials"] for arm in arms.values()), {}
    xs = [5 + 90 * i / (trials - 1) for i in range(trials)]
    for name, arm in arms.items():
        columns = arm["solved_by_trial"], arm["known_by_trial"], arm["interval_by_trial"]
        points = [
            Point(xs[i], won / n, ends[0], ends[1], f"trial {i + 1}: {count(won)} of {n}")
            for i, (won, n, ends) in enumerate(zip(*columns, strict=True))
            if n
        ]
        lines[name] = [points]
    ticks = [
        (xs[i], "trial " * (trials < 7 or not i) + str(i + 1))
        for i in range(0, trials, (trials + 11) // 12)
    ]
    return Chart("by each trial", lines, ticks, [], {}, trials)


def along_stream(section: dict[str, Any], cells: Iterable["Cell"], env: str) -> Chart:
    arms = {name: arm for name, arm in section["arms"].items() if arm["stream"]}
    length = max(len(arm["wins_by_position"]) for arm in arms.values())
    strips: Strips = {name: defaultdict(dict) for name in arms}
    for cell in sorted(cells, key=lambda cell: cell.key[3:]):  # The last trial that counts stays.
        key = cell.key
        if key.arm in arms and key.trial <= arms[key.arm]["trials"] and env in ("", key.env):
            strips[key.arm][key.repeat][key.position] = cell

    def point(name: str, block: dict[str, Any]) -> Point:
        start, end, (low, high) = block["from"], block["to"], block["interval"]
        title = f"positions {start} to {end}: {percent(block['share'])}"
        near = sorted(range(start, end + 1), key=lambda position: abs(2 * position - start - end))
        found = (own[p] for own in strips[name].values() for p in near if p in own)
        cell = next((cell for cell in found if cell.address), None)
        return Point(50 * (start + end - 1) / length, block["share"], low, high, title, cell)

    lines = {
        name: [
            [point(name, block) for block in blocks]
            for _, blocks in groupby(arm["stream"]["curve"], lambda block: block["stage"])
        ]
        for name, arm in arms.items()
    }
    marked = sorted({max(length * quarter // 4, 1) for quarter in range(5)})
    ticks = [(100 * (n - 0.5) / length, "position " * (n == 1) + str(n)) for n in marked]
    ticks[1:] = [(x, label) for x, label in ticks[1:] if x > ticks[0][0] + 17]  # Clear of the word.
    stages = (stage for stage in section.get("stages", []) if stage["frozen"])
    frozen = [(100 * (s["from"] - 1) / length, 100 * s["to"] / length) for s in stages]
    return Chart("along the stream", lines, ticks, frozen, strips, length)
