"""A report's tables about a sweep. Without one they have no rows, and are left out."""

from typing import Any

from mulligan.experiments.analysis.blocks import Table
from mulligan.experiments.analysis.formatting import percent, tested

Section = dict[str, Any]

_MOST_COLUMNS = 6


def grid(section: Section) -> Table:
    """The last factor runs across, if it fits. An arm that it does not apply to stands apart."""
    if not (sweep := section["sweep"]):
        return Table("", [], [])
    down, cells = list(sweep["factors"]), sweep["cells"].values()
    across = down.pop() if down[1:] and len(sweep["factors"][down[-1]]) <= _MOST_COLUMNS else None
    rows: dict[tuple[str | None, ...], dict[str | None, str]] = {}
    for cell in sorted(cells, key=lambda cell: place_of(cell, sweep)):
        row = rows.setdefault(tuple(cell["levels"][factor] for factor in down), {})
        row[cell["levels"].get(across)] = _figure(cell)
    columns = sweep["factors"].get(across, []) + [None] * any(None in row for row in rows.values())
    names = [f"{across}={level}" if level else f"no {across}" for level in columns]
    has_spread = any(cell["spread"] is not None for cell in cells)
    return Table(
        "Sweep: tasks solved at the end" + " (± the standard deviation over repeats)" * has_spread,
        [*down, *(names if across else ["solved"])],
        [
            [*(level or "-" for level in levels), *(row.get(column, "") for column in columns)]
            for levels, row in rows.items()
        ],
        len(down),
    )


def effects(section: Section) -> Table:
    sweep = section["sweep"] or {"factors": {}, "effects": []}
    within = ["in"] * ("arm" in sweep["factors"])
    rows = [
        [
            f"{e['factor']}={e['level']}",
            e["against"],
            *(e["arm"] or "-" for _ in within),
            e["unit"],
            str(e["pairs"]),
            *tested(e),
        ]
        for e in sweep["effects"]
        if e["tasks"]
    ]
    header = ["factor", "against", *within, "unit", "pairs", "points (95%)", "p", "Holm p"]
    title = "Each factor's effect, over the pairs of arms that differ only in it"
    return Table(title, header, rows, 3 + len(within))


def place_of(cell: dict[str, Any], sweep: dict[str, Any]) -> list[int]:
    """For sorting: a grid keeps its order, whichever arm the others are compared with."""
    return [[*sweep["factors"][f], None].index(level) for f, level in cell["levels"].items()]


def _figure(cell: dict[str, Any]) -> str:
    spread = "" if cell["spread"] is None else f" ± {100 * cell['spread']:.0f}"
    return percent(cell["share"]) + spread
