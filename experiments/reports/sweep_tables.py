"""A report's tables about a sweep. Without one they have no rows, and are left out."""

from typing import NamedTuple

from mulligan.experiments.analysis.figures import Figures
from mulligan.experiments.analysis.sweep import SweepCell, SweepFigures
from mulligan.experiments.reports.blocks import Table
from mulligan.experiments.reports.formatting import percent, tested

_MOST_COLUMNS = 6


class Grid(NamedTuple):
    title: str
    header: list[str]
    rows: list[tuple[list[str], list[str | None]]]  # The levels down, and each column's arm.


def lay_out(sweep: SweepFigures) -> Grid:
    """The last factor runs across, if it fits. An arm that it does not apply to stands apart."""
    down, cells = list(sweep.factors), sweep.cells
    across = down.pop() if len(down) > 1 and len(sweep.factors[down[-1]]) <= _MOST_COLUMNS else ""
    rows: dict[tuple[str | None, ...], dict[str | None, str]] = {}
    for arm in sorted(cells, key=lambda arm: place_of(cells[arm], sweep)):
        levels = cells[arm].levels
        rows.setdefault(tuple(levels[factor] for factor in down), {})[levels.get(across)] = arm
    columns: list[str | None] = [*sweep.factors.get(across, [])]
    columns += [None] if any(None in row for row in rows.values()) else []
    names = [f"{across}={level}" if level else f"no {across}" for level in columns]
    has_spread = any(cell.spread is not None for cell in cells.values())
    spread = " (± the standard deviation over repeats)" if has_spread else ""
    return Grid(
        f"Sweep: tasks solved at the end{spread}",
        [*down, *(names if across else ["solved"])],
        [([x or "-" for x in levels], list(map(row.get, columns))) for levels, row in rows.items()],
    )


def grid(section: Figures) -> Table:
    if not (sweep := section.sweep):
        return Table("", [], [])
    title, header, rows = lay_out(sweep)
    figures = {arm: figure(cell) for arm, cell in sweep.cells.items()}
    filled = [[*levels, *(figures.get(arm or "", "") for arm in arms)] for levels, arms in rows]
    return Table(title, header, filled, len(rows[0][0]))


def effects(section: Figures) -> Table:
    sweep = section.sweep
    within = ["in"] if sweep and "arm" in sweep.factors else []
    rows = []
    for e in (effect for effect in (sweep.effects if sweep else []) if effect.tasks):
        labels = f"{e.factor}={e.level}", e.against, *(e.arm or "-" for _ in within), e.unit
        rows.append([*labels, str(e.pairs), *tested(e)])
    header = ["factor", "against", *within, "unit", "pairs", "points (95%)", "p", "Holm p"]
    title = "Each factor's effect, over the pairs of arms that differ only in it"
    return Table(title, header, rows, 3 + len(within))


def place_of(cell: SweepCell, sweep: SweepFigures) -> list[int]:
    """For sorting: a grid keeps its order, whichever arm the others are compared with."""
    return [[*sweep.factors[f], None].index(level) for f, level in cell.levels.items()]


def figure(cell: SweepCell) -> str:
    spread = "" if cell.spread is None else f" ± {100 * cell.spread:.0f}"
    return percent(cell.share) + spread
