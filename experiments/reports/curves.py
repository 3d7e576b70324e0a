"""Tasks solved against trials and tokens, in a row of panels for each env, or along a stream."""

import io
import itertools
import math
import warnings
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from mulligan.experiments.analysis.secrets import Bounds
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.reports import charts
from mulligan.experiments.reports.formatting import label, plural
from mulligan.experiments.reports.profile_figure import draw_profile
from mulligan.experiments.reports.report import Report, Section
from mulligan.records import BASELINE

# Okabe and Ito's colours suit colour-blind readers; markers and dashes survive grey print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^DvP"
_DASHES = ("-", "--", "-.", ":")
_MOST_BANDS = 3  # More shaded intervals than this hide each other.
_LINE: dict[str, Any] = {"color": "0.35", "linewidth": 0.9, "linestyle": (0, (1, 2))}
_ASIDE: dict[str, Any] = {"color": "0.35", "fontsize": 8}
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # A name may hold dollar signs.
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.hashsalt": "mulligan",
}


def draw_curves(report: Report, form: str) -> bytes:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        one_trial = all(arm.trials == 1 for arm in report.arms.values())
        is_stream = any(arm.stream for arm in report.arms.values())
        draw = _stream if is_stream else _shares if one_trial else _curves
        figure = draw_profile(report.profile) if report.profile else draw(report)
        out = io.BytesIO()
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(form)
        figure.savefig(out, format=form, dpi=300, metadata=undated, bbox_inches="tight")
    return out.getvalue()


def _styles(report: Report) -> dict[str, dict[str, Any]]:
    looks = zip(*map(itertools.cycle, (_COLOURS, _MARKERS, _DASHES)), strict=True)
    return {
        name: {"color": colour, "marker": marker, "linestyle": dash, "markersize": 4}
        for name, (colour, marker, dash) in zip(report.arms, looks, strict=False)
        if any(report.arms[name].known_by_trial)
    }


def _curves(report: Report) -> Figure:
    styles, sections = _styles(report), _sections(report)
    priced = any(charts.by_tokens(section.arms) for section in sections.values())
    columns = 2 if priced or len(sections) > 1 else 1
    rows = len(sections) if priced else math.ceil(len(sections) / 2)
    legend_rows = math.ceil(max(len(styles), 1) / _across(styles, columns))
    size = (3.4 * columns, 2.5 * rows + 0.2 * legend_rows)
    figure = Figure(figsize=size, layout="constrained")
    places = itertools.count(1)
    for env, section in sections.items():
        for against in ("trial", "tokens") if priced else ("trial",):
            axes = figure.add_subplot(rows, columns, next(places))
            lines = (charts.by_tokens if against == "tokens" else charts.by_trial)(section.arms)
            _draw(axes, lines, styles, list(section.arms))
            if against == "tokens":
                axes.set(xlabel="Tokens spent", xlim=(0, None))
                axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            else:
                axes.set_xlabel("Trial")
                axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            for name, share in _bounds(section.secrets).items():
                axes.axhline(share, clip_on=False, **_LINE)
                _name_line(axes, name, share)
            axes.set_title(_title(env, section.arms))
    _legend(figure, styles, columns)
    return figure


def _legend(figure: Figure, styles: dict[str, Any], columns: int) -> None:
    handles = [Line2D([], [], **style) for style in styles.values()]
    labels, across = [label(name) for name in styles], _across(styles, columns)
    figure.legend(handles, labels, loc="outside lower center", ncols=across, frameon=False)


def _across(styles: dict[str, Any], columns: int) -> int:
    """How many names fit side by side in the legend, under so many panels."""
    longest = max(map(len, styles), default=0)
    return 2 * columns if longest < 16 else columns if longest < 48 else 1


def _sections(report: Report) -> dict[str, Section]:
    return report.envs or {"": report}


def _bounds(bounds: Bounds | None) -> dict[str, float]:
    lines = {"floor": bounds.floor, "ceiling": bounds.ceiling} if bounds else {}
    return {name: share for name, share in lines.items() if share is not None}


def _name_line(axes: Axes, name: str, share: float) -> None:
    axes.text(1.01, share, name, transform=axes.get_yaxis_transform(), va="center", **_ASIDE)


def _stream(report: Report) -> Figure:
    lines = charts.along_stream(report.arms)
    styles = {name: style for name, style in _styles(report).items() if name in lines}
    height = 3 + 0.2 * math.ceil(len(styles) / _across(styles, 2))
    figure = Figure(figsize=(6.8, height), layout="constrained")
    _draw(axes := figure.add_subplot(), lines, styles, list(styles))
    longest = max((arm.stream.curve for arm in report.arms.values() if arm.stream), key=len)
    for stretch in longest:
        if stretch.floor is not None:
            axes.plot([stretch.from_ - 0.5, stretch.to + 0.5], [stretch.floor] * 2, **_LINE)
    if longest and longest[-1].floor is not None:
        _name_line(axes, "floor", longest[-1].floor)
    if (ceiling := _bounds(report.secrets).get("ceiling")) is not None:
        axes.axhline(ceiling, clip_on=False, **_LINE)
        _name_line(axes, "ceiling", ceiling)
    for stage in report.stages:
        start, stop = stage.from_ - 0.5, stage.to + 0.5
        axes.axvspan(start, stop, color="0.94" if stage.frozen else "none", lw=0, zorder=0)
        axes.axvline(start, color="0.6", linewidth=0.5)
        name = f"stage {stage.stage}{', frozen' if stage.frozen else ''}"
        _name_above(axes, name, (start + stop) / 2, 1.03)
    axes.set(xlabel="Position in the stream", xlim=(0.5, charts.stream_length(report.arms) + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    repeats = plural(max(arm.repeats for arm in report.arms.values()), "repeat")
    axes.set_title(_title(f"{', '.join(report.envs)}, {repeats}", report.arms), pad=18)
    _legend(figure, styles, 2)
    return figure


def _name_above(axes: Axes, name: str, x: float, y: float) -> None:
    axes.text(x, y, name, transform=axes.get_xaxis_transform(), ha="center", **_ASIDE)


def _draw(axes: Axes, lines: charts.Lines, styles: dict[str, Any], arms: list[str]) -> None:
    for number, name in enumerate(arms):
        for points in lines.get(name, []):
            x, share, low, high, *_ = zip(*points, strict=True)
            style, order = styles[name], 3 + 1 / (number + 1)
            axes.plot(x, share, **style, linewidth=1.3, clip_on=False, zorder=order)
            if len(arms) <= _MOST_BANDS or number < 2:
                axes.fill_between(x, low, high, color=style["color"], alpha=0.13, linewidth=0)
                if len(points) == 1:
                    axes.vlines(x, low, high, color=style["color"], alpha=0.4)
    axes.set(ylim=(0, 1), ylabel="Tasks solved (band: 95%)")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", linewidth=0.4, alpha=0.5)


def _shares(report: Report) -> Figure:
    """With one trial there is no curve: each arm gets a point and its interval."""
    sections = _sections(report)
    heights = [0.9 + 0.2 * len(section.arms) for section in sections.values()]
    figure = Figure(figsize=(6.8, sum(heights)), layout="constrained")
    panels = figure.subplots(len(sections), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (env, section) in zip(panels, sections.items(), strict=True):
        arms = {name: arm for name, arm in section.arms.items() if arm.tasks}
        for row, [[point]] in enumerate(charts.by_trial(arms).values()):
            axes.plot([point.low, point.high], [row, row], color=_COLOURS[0], linewidth=1.3)
            axes.plot(point.share, row, "o", color=_COLOURS[0], markersize=4, clip_on=False)
        axes.set_yticks(range(len(arms)), [label(name) for name in arms])
        axes.set(xlim=(0, 1), ylim=(len(arms) - 0.4, -0.6), xlabel="Tasks solved at trial 1")
        for name, share in _bounds(section.secrets).items():
            axes.axvline(share, clip_on=False, **_LINE)
            _name_above(axes, name, share, 1.02)
        axes.set_title(_title(env, arms), pad=14 if section.secrets else None)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="x", linewidth=0.4, alpha=0.5)
    return figure


def _title(env: str, arms: dict[str, Summary]) -> str:
    counts = sorted({n for arm in arms.values() for n in arm.known_by_trial if n}) or [0]
    tasks = (f"{counts[0]} to " if len(counts) > 1 else "") + plural(counts[-1], "task")
    tasks += ", unfinished" if any(arm.unfinished for arm in arms.values()) else ""
    models = {model for arm in arms.values() for model in arm.models}
    who = label(*models) if len(models) == 1 else f"{BASELINE} in some arms"
    title = f"{label(env)}, {tasks}"
    return f"{title}\n{who}" if len(models) == 1 or BASELINE in models else title
