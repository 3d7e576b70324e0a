"""A report's tables about streams, memories and secrets. One without rows is left out."""

from typing import Any

from mulligan.experiments.analysis.figures import Figures
from mulligan.experiments.analysis.secrets import Habit
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.reports import charts
from mulligan.experiments.reports.blocks import Table
from mulligan.experiments.reports.formatting import (
    amount,
    count,
    or_dash,
    percent,
    share_with,
    span,
)
from mulligan.experiments.reports.report import Report

MOST_BANDS = 3  # With more arms than this, a row has no room for their intervals.


def curve(section: Figures) -> Table:
    lines = charts.along_stream(section.arms)
    has_bands, rows = len(lines) <= MOST_BANDS, dict[tuple[int, int, bool], dict[str, str]]()
    for name, stretches in lines.items():
        for p in (point for points in stretches for point in points):
            band = f" ({span([p.low, p.high])})" if has_bands else ""
            rows.setdefault((p.first, p.last, p.frozen), {})[name] = percent(p.share) + band
    listed = [
        [f"{first} to {last}{', frozen' if frozen else ''}", *(cells.get(n, "-") for n in lines)]
        for (first, last, frozen), cells in sorted(rows.items())
    ]
    title = "Wins along the stream (95% band)" if has_bands else "Wins along the stream"
    return Table(title, ["positions", *lines], listed)


def orders(section: Figures) -> Table:
    """With one trial, the table of tasks solved has these already."""
    streams = {name: arm.stream for name, arm in section.arms.items() if arm.stream and arm.tasks}
    has_trials = any(section.arms[name].trials > 1 for name in streams)
    rows = [[name, " ".join(count(o.solved) for o in s.by_repeat)] for name, s in streams.items()]
    header = ["arm", "repeat 1, 2, ..."]
    return Table("Tasks solved in each order", header, rows if has_trials else [], 2)


def secrets(section: Figures) -> Table:
    found = {name: arm.secrets for name, arm in section.arms.items() if arm.secrets}
    several, bounds = len({own.ceiling for own in found.values()}) > 1, section.secrets
    if not bounds or bounds.floor is None:
        title = "Secrets"
    elif several:
        title = f"Secrets (floor {percent(bounds.floor)})"
    elif bounds.ceiling is None:
        title = f'Secrets (floor {percent(bounds.floor)}; add the arm "told" for a ceiling)'
    else:
        title = f"Secrets (floor {percent(bounds.floor)}, ceiling {percent(bounds.ceiling)})"
    rows = [["arm", "ceiling", "of the way up", "breaks", "repeated mistakes"]]
    for name, own in found.items():
        shares = or_dash(percent, own.ceiling), or_dash(percent, own.share_of_way)
        share = own.repeated_share
        again = "-" if share is None else f"{own.repeated:,} ({percent(share)})"
        rows.append([name, *shares, count(own.breaks), again])
    header, *rows = rows if several else ([name, *rest] for name, _, *rest in rows)
    return Table(title, header, rows)


def habits(section: Figures, each: int) -> Table:
    """The worst of each arm."""
    rows = [
        [name, habit.secret, _places(habit.episodes), count(habit.breaks), count(habit.repeated)]
        for name, arm in section.arms.items()
        for habit in kept_breaking(arm)[:each]
    ]
    header = ["arm", "secret", "episodes", "breaks", "repeated mistakes"]
    return Table("Secrets that each arm kept breaking", header, rows, labels=3)


def kept_breaking(arm: Summary) -> list[Habit]:
    return arm.secrets.kept_breaking if arm.secrets else []


def _places(episodes: list[dict[str, Any]]) -> str:
    """Those of its first repeat."""
    first = episodes[0]
    own = [key for key in episodes if key["repeat"] == first["repeat"]]
    if "position" in first:
        listed = ", ".join(str(key["position"]) for key in own[:4])
        more = ", ..." if len(episodes) > len(own[:4]) else ""
        return f"repeat {first['repeat']}, positions {listed}{more}"
    return f"{first['task']}, trial {first['trial']}, ..."


def stages(report: Report) -> Table:
    names = [f"{report.name_of(s)} ({s.from_} to {s.to})" for s in report.stages]
    rows = [[n, *(share_with(stage.arms.get(n)) for stage in report.stages)] for n in report.arms]
    return Table("Stages", ["arm", *names], rows)


def memory(section: Figures) -> Table:
    found = {name: arm.memory for name, arm in section.arms.items() if arm.memory}
    rows = ["arm,entries,size,recall,dropped,spent,bad replies,opinions right".split(",")]
    for name, own in found.items():
        sizes = (or_dash("{:,.0f}".format, size) for size in (own.size, own.recalled, own.dropped))
        spent, judged = amount(own.spent, own.spent_at_least), or_dash(percent, own.judged_rightly)
        entries, bad = or_dash(count, own.entries), count(own.bad_replies)
        rows.append([name, entries, *sizes, spent, bad, judged])
    is_judged = any(own.judged_rightly is not None for own in found.values())
    header, *rows = rows if is_judged else (row[:-1] for row in rows)
    return Table("Memory (in tokens; recall and dropped are means over episodes)", header, rows)
