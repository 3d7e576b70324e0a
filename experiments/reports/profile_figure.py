"""The exam's profile as dots with intervals: a row for each arm, and a panel for each ability."""

from collections.abc import Iterable, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mulligan.experiments.analysis.profile import PASS_MARK, Profile
from mulligan.experiments.reports import exam
from mulligan.experiments.reports.formatting import label, tokens_a_task
from mulligan.experiments.reports.look import Look

_USUAL, _WEAK, _GREY = "#0072B2", "#D55E00", "0.35"


def draw_profile(profile: Profile, look: Look) -> Figure:
    names, abilities, arms = list(profile.scores), profile.abilities, profile.arms.values()
    size = 2.4 + 0.88 * max(len(abilities), 4), 1.3 + 0.24 * len(names)
    figure = Figure(figsize=size, layout="constrained")
    *panels, last = figure.subplots(1, len(abilities) + 1, sharey=True)
    limits = _limits((s.score for own in profile.scores.values() for s in own.values()), -0.4, 1.2)
    for axes, ability in zip(panels, abilities, strict=True):
        axes.set_xlim(limits)
        _frame(axes, look.name(ability), len(names), [0, 1])
        for row, name in enumerate(names):
            if score := profile.scores[name].get(ability):
                _dot(axes, row, score.score, score.interval, score.is_weak)
    _frame(last, "harm", len(names), [0])
    for row, harm in enumerate(profile.harms.values()):
        _dot(last, row, harm.harm, harm.interval, harm.is_clear)
    last.set_xlim(_limits((harm.harm for harm in profile.harms.values()), -0.25, 0.6))
    last.set_xticks([0, 0.5], ["0", "0.5"])
    rows = [label(look.name(name) + exam.level(profile, name)) for name in names]
    panels[0].set_yticks(range(len(names)), rows)
    if any(arm.tokens and arm.tokens.calls for arm in arms):
        spent = last.secondary_yaxis("right")
        spent.set_yticks(range(len(names)), [tokens_a_task(arm.tokens) for arm in arms])
        spent.set_ylabel("tokens a task", fontsize="small", color=_GREY)
        spent.tick_params(length=0)
        spent.spines["right"].set_visible(False)
    title = f"The exam, {exam.extent(profile)}" if look.title is None else look.title
    lines = [title, *exam.provisos(profile), exam.players(profile)]
    figure.suptitle("\n".join(label(line) for line in lines if line), fontsize="medium")
    scale = "0 is the floor and 1 the ideal learner. Bars are 95% intervals.\n"
    marks = f"A square is clearly weak (under {PASS_MARK}), or clearly harmed."
    figure.supxlabel(scale + marks, fontsize="small", color=_GREY)
    return figure


def _frame(axes: Axes, title: str, rows: int, lines: list[int]) -> None:
    axes.set(title=label(title), ylim=(rows - 0.5, -0.5), xticks=lines)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    for x in lines:
        axes.axvline(x, color="0.7", linewidth=0.6, zorder=1)
    for row in range(0, rows, 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.955", linewidth=0, zorder=0)


def _dot(
    axes: Axes, row: int, value: float | None, interval: Sequence[float] | None, is_marked: bool
) -> None:
    colour = _WEAK if is_marked else _USUAL
    if interval:
        axes.plot(interval, [row, row], color=colour, linewidth=1.2)
    if value is not None:
        axes.plot(value, row, "s" if is_marked else "o", color=colour, markersize=4)


def _limits(values: Iterable[float | None], low: float, high: float) -> tuple[float, float]:
    """A scale that holds every dot. An interval of few repeats may run off it."""
    dots = [value for value in values if value is not None]
    return min([low, *(x - 0.15 for x in dots)]), max([high, *(x + 0.15 for x in dots)])
