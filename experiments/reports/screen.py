"""A report on one screen: the finding, one table, what else there is room for, and what next."""

import shlex
import textwrap
from collections.abc import Iterator, Sequence

from mulligan.experiments.analysis.profile import Profile
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.reports import exam, losses, memory_tables
from mulligan.experiments.reports.blocks import BARS, Block, Table
from mulligan.experiments.reports.formatting import (
    cost,
    count,
    p_value,
    percent,
    plural,
    share_with,
    tokens,
    tokens_a_task,
)
from mulligan.experiments.reports.report import Report, Section

AFTER_A_RUN, OF_A_REPORT = 25, 44  # Lines. A run has printed a few of its own by then.
WIDTH, MOST_ARMS, MOST_ENVS, MOST_BARS = 80, 11, 3, 12


def screen(report: Report, said: Sequence[str] | None = None) -> list[Block]:
    """A run that has just ended gives the notes that it has `said` already."""
    table = _exam(report.profile) if report.profile else [_solved(report)] if report.arms else []
    shown: list[Block] = [report.finding, *table, *_spent(report)]
    notes = [f"Note: {note}" for note in report.notes if note not in (said or ())]
    extras: list[Block] = [*notes]
    if said is None:
        extras = [*map(losses.finding, report.losses), *_habits(report), *notes]
    room = (OF_A_REPORT if said is None else AFTER_A_RUN) - _lines([*shown, _next(report, 1)])
    left_out = 0
    for extra in extras:
        if _lines([extra]) < room:
            shown, room = [*shown, extra], room - _lines([extra]) - 1
        else:
            left_out += extra in notes
    return [*shown, _next(report, left_out)]


def _lines(blocks: Sequence[Block]) -> int:
    """On a terminal of the usual width, with the blank ones between."""

    def wrapped(text: str, width: int = WIDTH) -> int:
        return sum(len(textwrap.wrap(line, width)) for line in text.split("\n"))

    tables = (block for block in blocks if isinstance(block, Table))
    rows = sum(3 + sum(max(wrapped(c, WIDTH // 3) for c in row) for row in t.rows) for t in tables)
    return (
        rows + sum(wrapped(block) for block in blocks if isinstance(block, str)) + len(blocks) - 1
    )


def _solved(report: Report) -> Table:
    """Of the stages that the finding is about, beside the whole curve."""
    *stages, whole = report.headed_by(report)
    arms, first = list(report.arms.items())[:MOST_ARMS], (stages or [whole])[0]
    curve = "whole curve" if stages else "curve"
    columns = {curve: [_curve(arm) for _, arm in arms]}
    for env, section in report.envs.items() if 1 < len(report.envs) <= MOST_ENVS else ():
        of_env = (section.arms.get(name) for name, _ in arms if not stages)
        columns[env] = [percent(arm.share) if arm and arm.tasks else "-" for arm in of_env]
    for section in stages or [whole]:
        own = [section.arms.get(name) for name, _ in arms]
        if len(stages) > 1:
            columns[section.scope.removeprefix("in the frozen ")] = [*map(share_with, own)]
        else:
            columns |= {"solved": [*map(_count, own)], "share (95%)": [*map(share_with, own)]}
            columns["p vs 1st"] = [_p(section, name) for name, _ in arms]
    columns["tokens a task"] = [tokens_a_task(arm.tokens) for _, arm in arms]
    columns = {"arm": [name for name, _ in arms]} | columns
    columns = {head: cells for head, cells in columns.items() if set(cells) - {"", "-"}}
    for spare in (["solved"], report.envs):
        if sum(max(map(len, [head, *cells])) + 2 for head, cells in columns.items()) > WIDTH + 2:
            columns = {head: cells for head, cells in columns.items() if head not in spare}
    rows = [[*row] for row in zip(*columns.values(), strict=True)]
    scope = "in the frozen stages" if len(stages) > 1 else first.scope
    some = (
        f", in {len(arms)} of the {len(report.arms)} arms" if len(report.arms) > len(arms) else ""
    )
    return Table(
        f"Tasks solved {scope}{some}", [*columns], rows, labels=2 if curve in columns else 1
    )


def _curve(arm: Summary) -> str:
    """Along its stream, or else by trial."""
    pairs = zip(arm.solved_by_trial, arm.known_by_trial, strict=True)
    shares = [solved / known for solved, known in pairs if known]
    shares = [stretch.share for stretch in arm.stream.curve] if arm.stream else shares
    if (size := min(len(shares), MOST_BARS)) < 2:
        return ""
    drawn = (shares[round(bar * (len(shares) - 1) / (size - 1))] for bar in range(size))
    return "".join(BARS[round(share * (len(BARS) - 1))] for share in drawn)


def _count(arm: Summary | None) -> str:
    return f"{count(arm.solved_by_trial[-1])} of {arm.tasks:,}" if arm and arm.tasks else "-"


def _p(section: Section, arm: str) -> str:
    """With a single other arm, the finding has it."""
    tests = section.comparisons if len(section.comparisons) > 1 else []
    return next((p_value(c.p_holm) for c in tests if c.b == arm and c.tasks), "")


def _exam(profile: Profile) -> list[Block]:
    return [exam.table(profile, MOST_ARMS).filled(), exam.SHORT_LEGEND]


def _habits(report: Report) -> list[Block]:
    table = memory_tables.habits(report, each=2 if len(report.arms) < 3 else 1)
    is_scripted = report.profile and not report.arm_to_explain()
    rows = [row[:-1] for row in table.rows[:4] if not is_scripted]
    return [Table(table.title, table.header[:-1], rows, table.labels)] if rows else []


def _spent(report: Report) -> Iterator[str]:
    said = []
    if (paid := report.tokens) and paid.calls:
        price = f"; cost: {cost(paid)}" if paid.cost_at_least else ""
        said.append(f"Tokens paid for: {tokens(paid)}; calls: {paid.calls:,}{price}.")
    if (cached := report.from_cache) and cached.calls:
        said.append(f"Calls from the cache: {cached.calls:,}.")
    yield from [" ".join(said)] if said else []


def _next(report: Report, notes: int) -> str:
    runs = shlex.join(report.runs)
    more = f" ({plural(notes, 'more note')})" if notes else ""
    lines = [f"Full report{more}: mulligan report {runs} --full"]
    if len(report.runs) == 1:
        lines.append(f"See each episode: mulligan view {runs}")
        if arm := report.arm_to_explain():
            lines.append(f"Why a memory lost: mulligan why {runs} --arm {shlex.quote(arm)}")
    return "\n".join(lines)
