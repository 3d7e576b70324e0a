"""A report as a figure: tasks solved by trial or along a stream, and against what that cost."""

import io
import itertools
import math
import textwrap
import warnings
from functools import partial
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter, PercentFormatter

from mulligan.experiments.analysis.secrets import Bounds
from mulligan.experiments.analysis.spending import PerTask
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.reports import charts
from mulligan.experiments.reports.formatting import label, listed, plural
from mulligan.experiments.reports.look import Look
from mulligan.experiments.reports.profile_figure import draw_profile
from mulligan.experiments.reports.report import Report, Section
from mulligan.inputs import InputError
from mulligan.records import BASELINE
from mulligan.tokens import shorten

Styles = dict[str, dict[str, Any]]  # By arm.

# Okabe and Ito's colours suit colour-blind readers; markers and dashes survive grey print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^DvP"
_DASHES = ("-", "--", "-.", ":")
_LOG_FROM = 15  # Costs that lie so many times apart get a log scale.
_MOST_BANDS = 3  # More shaded intervals than this hide each other.
_LINE: dict[str, Any] = {"color": "0.35", "linewidth": 0.9, "linestyle": (0, (1, 2))}
_ASIDE: dict[str, Any] = {"color": "0.35", "fontsize": "small"}
_SMALL: dict[Any, Any] = {"font.size": 7, "axes.titlesize": 7}  # For one column of a paper.
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # A name may hold dollar signs.
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.hashsalt": "mulligan",
}


def draw_figure(report: Report, form: str, look: Look) -> bytes:
    is_small = look.size and (look.size[0] < 4.5 or look.size[1] < 2.8)
    with matplotlib.rc_context(STYLE | (_SMALL if is_small else {})), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        profile = None if look.figure else report.profile
        figure = draw_profile(profile, look) if profile else _panels(report, look)
        if look.size:
            figure.set_size_inches(look.size)
            _require_room(figure)
        out = io.BytesIO()
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(form)
        box = None if look.size else "tight"
        figure.savefig(out, format=form, dpi=300, metadata=undated, bbox_inches=box)
    return out.getvalue()


def _require_room(figure: Figure) -> None:
    figure.draw_without_rendering()
    parts = *figure.axes, *figure.legends, *(text for text in figure.texts if text.get_text())
    boxes = [box for part in parts if (box := part.get_tightbbox())]
    page, pairs = figure.bbox.padded(2), itertools.combinations(boxes, 2)
    is_outside = any(not (page.contains(*box.min) and page.contains(*box.max)) for box in boxes)
    if is_outside or any(a.padded(-1).overlaps(b) for a, b in pairs):
        raise InputError(
            f"At this size, the labels of {plural(len(figure.axes), 'panel')} do not fit. Give a "
            "larger --size, a shorter --title, or shorter names with --rename."
        )


def _styles(report: Report) -> Styles:
    looks = zip(*map(itertools.cycle, (_COLOURS, _MARKERS, _DASHES)), strict=True)
    return {
        name: {"color": colour, "marker": marker, "linestyle": dash, "markersize": 4}
        for name, (colour, marker, dash) in zip(report.arms, looks, strict=False)
        if any(report.arms[name].known_by_trial)
    }


def _panels(report: Report, look: Look) -> Figure:
    """A row for each env, with its curve and, where tokens were spent, success against those."""
    styles, is_stream = _styles(report), any(arm.stream for arm in report.arms.values())
    is_apart = report.envs and (not is_stream or (report._envs_apart and not report.stages))
    sections = report.envs if is_apart else {", ".join(map(look.name, report.envs)): report}
    is_once = all(arm.trials == 1 for arm in report.arms.values())
    curve = partial(_stream, report) if is_stream else _shares if is_once else _by_trial
    cost = partial(_by_cost, report) if is_stream or is_once else _by_tokens
    is_priced = any(arm.tokens and arm.tokens.total for arm in report.arms.values())
    if look.figure == "cost" and not is_priced:
        raise InputError("No arm is known to have spent a token, so there is no cost to draw.")
    kinds = {"curve": [curve], "cost": [cost], None: [curve, cost] if is_priced else [curve]}
    panels = [(draw, *each) for each in sections.items() for draw in kinds[look.figure]]
    columns = min(len(panels), 2)
    rows, is_wide = (
        math.ceil(len(panels) / columns),
        columns > 1 or (curve != _by_trial and look.figure != "cost"),
    )
    width = look.size[0] if look.size else 6.8 if is_wide else 3.4
    labels = {name: label(look.name(name)) for name in styles}
    across = max(int(width * 14 / (max(map(len, labels.values()), default=0) + 6)), 1)
    tall = max(2.7, 0.9 + 0.2 * len(styles)) if curve is _shares else 2.7
    figure = Figure(
        (width, tall * rows + 0.2 * math.ceil(len(styles) / across)), layout="constrained"
    )
    for place, (draw, env, section) in enumerate(panels, 1):
        draw(axes := figure.add_subplot(rows, columns, place), section, styles, look)
        if look.title is None or len(sections) > 1:
            title = _title(look.name(env), section.arms, int(width / columns * 13))
            pad = 16 if report.stages or draw is _shares else 8  # Names stand over those panels.
            axes.set_title(title, pad=pad)
        if place % 2 == 0 and axes.get_ylabel() == figure.axes[-2].get_ylabel():
            axes.set_ylabel("")
    figure.suptitle(
        "\n".join(filter(None, [label(look.title or ""), _player(report, look)])), size="medium"
    )
    if any(draw is not _shares for draw, *_ in panels):
        handles = [Line2D([], [], **style) for style in styles.values()]
        figure.legend(
            handles, labels.values(), loc="outside lower center", ncols=across, frameon=False
        )
    return figure


def _by_trial(axes: Axes, section: Section, styles: Styles, look: Look) -> None:
    _draw(axes, charts.by_trial(section.arms), styles)
    _draw_bounds(axes, _bounds(section.secrets))
    axes.set_xlabel("Trial")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _by_tokens(axes: Axes, section: Section, styles: Styles, look: Look) -> None:
    _draw(axes, charts.by_tokens(section.arms), styles)
    _draw_bounds(axes, _bounds(section.secrets))
    axes.set(xlabel="Tokens spent", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _by_cost(report: Report, axes: Axes, section: Section, styles: Styles, look: Look) -> None:
    """A point for each arm. Its success is that of the finding, and its cost includes learning."""
    scored = report.headed_by(section)[0]
    spent = {n: PerTask([a.tokens]) for n, a in section.arms.items() if a.tokens and n in styles}
    in_money = all(each.cost is not None for each in spent.values())
    xs = {name: each.cost if in_money else each.tokens for name, each in spent.items()}
    for name, x in xs.items():
        if x is not None and (arm := scored.arms.get(name)) and arm.share is not None:
            axes.plot([x, x], arm.interval_by_trial[-1] or [], color=styles[name]["color"], lw=1)
            axes.plot(x, arm.share, **styles[name], clip_on=False)
    _scale(axes, "Tasks solved (bar: 95%)" if scored is section else f"Solved {scored.scope}")
    _draw_bounds(axes, _bounds(scored.secrets))
    unknown = [look.name(n) for n in section.arms if n in styles and xs.get(n) is None]
    lacking = f"\n{label('Unknown for ' + listed(unknown))}" if unknown else ""
    axes.set_xlabel(f"{'Cost' if in_money else 'Tokens'} a task{lacking}")
    known = [x for x in xs.values() if x is not None]
    if known and 0 < _LOG_FROM * min(known) < max(known):
        axes.set_xscale("log")
    else:
        axes.set_xlim(0, None)
        axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.xaxis.set_major_formatter("{x:g}" if in_money else EngFormatter(sep=""))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _bounds(bounds: Bounds | None) -> dict[str, float]:
    lines = {"floor": bounds.floor, "ceiling": bounds.ceiling} if bounds else {}
    return {name: share for name, share in lines.items() if share is not None}


def _draw_bounds(axes: Axes, bounds: dict[str, float]) -> None:
    for name, share in bounds.items():
        axes.axhline(share, clip_on=False, **_LINE)
        _name_line(axes, name, share)


def _name_line(axes: Axes, name: str, share: float) -> None:
    axes.text(1.02, share, name, transform=axes.get_yaxis_transform(), va="center", **_ASIDE)


def _stream(report: Report, axes: Axes, section: Section, styles: Styles, look: Look) -> None:
    _draw(axes, charts.along_stream(section.arms), styles)
    longest = max((a.stream.curve for a in section.arms.values() if a.stream), key=len, default=[])
    edges = [x for stretch in longest for x in (stretch.from_ - 0.5, stretch.to + 0.5)]
    floors = [math.nan if each.floor is None else each.floor for each in longest for _ in range(2)]
    axes.plot(edges, floors, **_LINE)
    if longest and longest[-1].floor is not None:
        _name_line(axes, "floor", longest[-1].floor)
    _draw_bounds(axes, {n: at for n, at in _bounds(section.secrets).items() if n == "ceiling"})
    for stage in report.stages:
        start, stop = stage.from_ - 0.5, stage.to + 0.5
        axes.axvspan(start, stop, color="0.94" if stage.frozen else "none", lw=0, zorder=0)
        axes.axvline(start, color="0.6", linewidth=0.5)
        name = report.name_of(stage).partition(", ")[2] or f"stage {stage.stage}"
        _name_above(axes, shorten(name, 24), (start + stop) / 2)
    axes.set(xlabel="Position in the stream", xlim=(0.5, charts.stream_length(section.arms) + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))


def _name_above(axes: Axes, name: str, x: float) -> None:
    axes.text(x, 1.03, name, transform=axes.get_xaxis_transform(), ha="center", **_ASIDE)


def _draw(axes: Axes, lines: charts.Lines, styles: Styles) -> None:
    for number, (name, stretches) in enumerate(lines.items()):
        for points in stretches if name in styles else ():
            x, share, low, high, *_ = zip(*points, strict=True)
            style, order = styles[name], 3 + 1 / (number + 1)
            axes.plot(x, share, **style, linewidth=1.3, clip_on=False, zorder=order)
            if len(lines) <= _MOST_BANDS or number < 2:
                axes.fill_between(x, low, high, color=style["color"], alpha=0.13, linewidth=0)
                if len(points) == 1:
                    axes.vlines(x, low, high, color=style["color"], alpha=0.4)
    _scale(axes, "Tasks solved (band: 95%)")


def _scale(axes: Axes, name: str) -> None:
    axes.set(ylim=(0, 1), ylabel=name)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", linewidth=0.4, alpha=0.5)


def _shares(axes: Axes, section: Section, styles: Styles, look: Look) -> None:
    """With one trial there is no curve: each arm gets a point and its interval."""
    arms = {name: arm for name, arm in section.arms.items() if arm.tasks}
    for row, [[point]] in enumerate(charts.by_trial(arms).values()):
        axes.plot([point.low, point.high], [row, row], color=_COLOURS[0], linewidth=1.3)
        axes.plot(point.share, row, "o", color=_COLOURS[0], markersize=4, clip_on=False)
    axes.set_yticks(range(len(arms)), [label(look.name(name)) for name in arms])
    axes.set(xlim=(0, 1), ylim=(len(arms) - 0.4, -0.6), xlabel="Tasks solved at trial 1")
    for name, share in _bounds(section.secrets).items():
        axes.axvline(share, clip_on=False, **_LINE)
        _name_above(axes, name, share)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", linewidth=0.4, alpha=0.5)


def _title(env: str, arms: dict[str, Summary], room: int) -> str:
    counts = sorted({n for arm in arms.values() for n in arm.known_by_trial if n}) or [0]
    tasks = (f"{counts[0]} to " if len(counts) > 1 else "") + plural(counts[-1], "task")
    repeats = max((arm.repeats for arm in arms.values()), default=1)
    tasks += f", {repeats} repeats" if repeats > 1 else ""
    tasks += ", unfinished" if any(arm.unfinished for arm in arms.values()) else ""
    parts = [f"{label(env)}, {tasks}"] if len(env + tasks) < room else [label(env), tasks]
    return "\n".join(textwrap.fill(part, room + 4) for part in parts)


def _player(report: Report, look: Look) -> str:
    """A title of the user's own takes the place of a model's name, but never of the baseline's."""
    if BASELINE in (models := report.models):
        return f"Played by the {BASELINE}{' in some arms' if len(models) > 1 else ''}"
    is_named = len(models) == 1 and look.title is None
    return label(f"Played by {look.name(models[0])}") if is_named else ""
