"""A report's chart as the overview lays it out. Each `x` is a percentage of its width."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from mulligan.experiments.analysis.profile import Score
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.reports import charts
from mulligan.experiments.reports.formatting import count, percent
from mulligan.experiments.reports.report import Report, Section

if TYPE_CHECKING:
    from mulligan.experiments.viewer.web.overview import GridCell

Strips = dict[str, dict[int, dict[int, "GridCell"]]]  # By arm, repeat and position.


class Dot(NamedTuple):
    x: float
    share: float
    low: float
    high: float
    title: str
    cell: "GridCell | None" = None  # An episode that it stands for.


class Chart(NamedTuple):
    against: str
    lines: dict[str, list[list[Dot]]]  # Each arm's unbroken stretches.
    ticks: list[tuple[float, str]]
    frozen: list[tuple[float, float]]
    strips: Strips
    length: int


def by_trial(arms: dict[str, Summary]) -> Chart:
    trials = max(arm.trials for arm in arms.values())
    xs = [5 + 90 * i / (trials - 1) for i in range(trials)]

    def dot(arm: Summary, p: charts.Point) -> Dot:
        solved, known = arm.solved_by_trial[p.first - 1], arm.known_by_trial[p.first - 1]
        title = f"trial {p.first}: {count(solved)} of {known}"
        return Dot(xs[p.first - 1], p.share, p.low, p.high, title)

    found = charts.by_trial(arms)
    lines = {n: [[dot(arms[n], p) for p in line] for line in own] for n, own in found.items()}
    marked = range(0, trials, (trials + 11) // 12)
    ticks = [(xs[i], f"trial {i + 1}" if trials < 7 or not i else str(i + 1)) for i in marked]
    return Chart("by each trial", lines, ticks, [], {}, trials)


def along_stream(section: Section, cells: Iterable["GridCell"], env: str) -> Chart:
    found, length = charts.along_stream(section.arms), charts.stream_length(section.arms)
    counted = (c for c in cells if c.key.arm in found and env in ("", c.key.env))
    counted = (c for c in counted if c.key.trial <= section.arms[c.key.arm].trials)
    stages = section.stages if isinstance(section, Report) else []
    frozen = [(100 * (s.from_ - 1) / length, 100 * s.to / length) for s in stages if s.frozen]
    return _stream(found, length, counted)._replace(frozen=frozen)


def against_ideal(scores: dict[str, Score], cells: Sequence["GridCell"]) -> Chart:
    found = {name: charts.stretches(score.curve) for name, score in scores.items()}
    length = max((cell.key.position for cell in cells), default=1)
    return _stream(found, length, (cell for cell in cells if cell.key.trial == 1))


def _stream(found: charts.Lines, length: int, cells: Iterable["GridCell"]) -> Chart:
    strips: Strips = {name: defaultdict(dict) for name in found}
    seen: dict[tuple[str, int, int], str] = {}
    for cell in sorted(cells, key=lambda c: (c.key.repeat, c.key.trial, c.key.position)):
        key = cell.key  # The last trial stays.
        strips[key.arm][key.repeat][key.position] = cell
        if seen.setdefault((key.arm, key.repeat, key.position), key.env) != key.env:
            strips = {name: {} for name in found}  # Each env has a stream, and ticks, of its own.
            break

    def dot(name: str, p: charts.Point) -> Dot:
        near = sorted(range(p.first, p.last + 1), key=lambda position: abs(position - p.x))
        played = (own[n] for own in strips[name].values() for n in near if n in own)
        cell = next((cell for cell in played if cell.address), None)
        title = f"positions {p.first} to {p.last}: {percent(p.share)}"
        return Dot(100 * (p.x - 0.5) / length, p.share, p.low, p.high, title, cell)

    lines = {name: [[dot(name, p) for p in line] for line in own] for name, own in found.items()}
    marked = sorted({max(length * quarter // 4, 1) for quarter in range(5)})
    ticks = [(100 * (n - 0.5) / length, "position 1" if n == 1 else str(n)) for n in marked]
    ticks[1:] = [(x, label) for x, label in ticks[1:] if x > ticks[0][0] + 17]  # Clear of the word.
    return Chart("along the stream", lines, ticks, [], strips, length)
