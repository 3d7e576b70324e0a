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
MOST_LINES = 6  # In one panel.
_TIED, _APART = 0.065, 7.5  # A share, and pixels.


class Dot(NamedTuple):
    x: float
    share: float
    low: float
    high: float
    title: str
    cell: "GridCell | None" = None  # An episode that it stands for.
    shift: float | None = None  # In pixels across, where it would lie on another arm's.


class StageBand(NamedTuple):
    start: float
    end: float
    name: str
    frozen: bool


class Chart(NamedTuple):
    against: str
    lines: dict[str, list[list[Dot]]]  # Each arm's unbroken stretches.
    ticks: list[tuple[float, str]]
    stages: list[StageBand]
    strips: Strips
    length: int

    def panels(self) -> list[dict[str, list[list[Dot]]]]:
        """The lines of each. Too many for one get a panel each."""
        if len(self.lines) > MOST_LINES:
            return [{name: lines} for name, lines in self.lines.items()]
        return [_untied(self.lines)]

    def lacks_episodes(self) -> bool:
        rows = (row for repeats in self.strips.values() for row in repeats.values())
        return any(not cell.address for row in rows for cell in row.values())

    def colour(self, name: str) -> str:
        number, count = list(self.lines).index(name), len(self.lines)
        hue = (250 + 360 * number / count) % 360
        return f"var(--series-{number})" if count <= MOST_LINES else f"oklch(0.6 0.15 {hue:.1f})"


def _untied(lines: dict[str, list[list[Dot]]]) -> dict[str, list[list[Dot]]]:
    """Dots that would hide each other stand side by side."""
    dots = ((round(d.x), d.share, n) for n, own in lines.items() for line in own for d in line)
    groups: list[list[tuple[int, float, str]]] = []
    for x, share, name in sorted(dots, key=lambda dot: dot[:2]):
        if not groups or groups[-1][-1][0] != x or share - groups[-1][-1][1] > _TIED:
            groups.append([])
        groups[-1].append((x, share, name))
    shifts = {
        dot: _APART * (place - (len(group) - 1) / 2)
        for group in groups
        for place, dot in enumerate(group)
        if len(group) > 1
    }
    return {
        n: [[d._replace(shift=shifts.get((round(d.x), d.share, n))) for d in line] for line in own]
        for n, own in lines.items()
    }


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


def along_stream(report: Report, section: Section, cells: Iterable["GridCell"], env: str) -> Chart:
    found, length = charts.along_stream(section.arms), charts.stream_length(section.arms)
    counted = (c for c in cells if c.key.arm in found and env in ("", c.key.env))
    counted = (c for c in counted if c.key.trial <= section.arms[c.key.arm].trials)
    stages = [
        StageBand(100 * (s.from_ - 1) / length, 100 * s.to / length, report.name_of(s), s.frozen)
        for s in report.stages
    ]
    return _stream(found, length, counted)._replace(stages=stages)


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
