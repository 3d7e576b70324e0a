"""A report's tables about streams, memories and secrets. One without rows is left out."""

from typing import Any

from mulligan.experiments.reports.blocks import Table
from mulligan.experiments.reports.formatting import amount, count, percent, span

Section = dict[str, Any]

MOST_BANDS = 3  # With more arms than this, a row has no room for their intervals.


def curve(section: Section) -> Table:
    curves = {
        name: arm["stream"]["curve"] for name, arm in section["arms"].items() if arm["stream"]
    }
    rows: dict[tuple[int, int, bool], dict[str, str]] = {}
    for name, blocks in curves.items():
        for block in blocks:
            band = f" ({span(block['interval'])})" * (len(curves) <= MOST_BANDS)
            place = block["from"], block["to"], block["frozen"]
            rows.setdefault(place, {})[name] = percent(block["share"]) + band
    listed = [
        [f"{start} to {end}{', frozen' * frozen}", *(cells.get(name, "-") for name in curves)]
        for (start, end, frozen), cells in sorted(rows.items())
    ]
    title = "Wins along the stream" + " (95% band)" * (len(curves) <= MOST_BANDS)
    return Table(title, ["positions", *curves], listed)


def orders(section: Section) -> Table:
    """With one trial, the table of tasks solved has these already."""
    arms = {name: arm for name, arm in section["arms"].items() if arm["stream"] and arm["tasks"]}
    rows = [
        [name, " ".join(count(order["solved"]) for order in arm["stream"]["by_repeat"])]
        for name, arm in arms.items()
        if any(other["trials"] > 1 for other in arms.values())
    ]
    return Table("Tasks solved in each order", ["arm", "repeat 1, 2, ..."], rows, labels=2)


def secrets(section: Section) -> Table:
    lines = section["secrets"] or {}
    found = {name: arm["secrets"] for name, arm in section["arms"].items() if arm["secrets"]}
    several = ["ceiling"] * (len({own["ceiling"] for own in found.values()}) > 1)
    if lines.get("floor") is None:
        title = "Secrets"
    elif several:
        title = f"Secrets (floor {percent(lines['floor'])})"
    elif lines["ceiling"] is None:
        title = f'Secrets (floor {percent(lines["floor"])}; add the arm "told" for a ceiling)'
    else:
        title = f"Secrets (floor {percent(lines['floor'])}, ceiling {percent(lines['ceiling'])})"
    rows = [
        [
            name,
            *("-" if own[key] is None else percent(own[key]) for key in [*several, "share_of_way"]),
            count(own["breaks"]),
            "-"
            if own["repeated_share"] is None
            else f"{own['repeated']:,} ({percent(own['repeated_share'])})",
        ]
        for name, own in found.items()
    ]
    return Table(title, ["arm", *several, "of the way up", "breaks", "repeated mistakes"], rows)


def memory(section: Section) -> Table:
    found = {name: arm["memory"] for name, arm in section["arms"].items() if arm["memory"]}
    judged = any(own["judged_rightly"] is not None for own in found.values())
    rows = [
        [
            name,
            "-" if own["entries"] is None else count(own["entries"]),
            *("-" if own[key] is None else f"{own[key]:,.0f}" for key in ("size", "recalled")),
            amount(own, "spent"),
            count(own["bad_replies"]),
            *["-" if own["judged_rightly"] is None else percent(own["judged_rightly"])] * judged,
        ]
        for name, own in found.items()
    ]
    header = ["arm", "entries", "size", "mean recall", "spent", "bad replies"]
    return Table(
        "Memory (size, recall and spend in tokens)", header + ["judged rightly"] * judged, rows
    )
