"""A report as a file, in the form that the file's ending names."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from mulligan.experiments.reports.blocks import Heading, Table
from mulligan.experiments.reports.latex import as_latex
from mulligan.experiments.reports.tables import blocks
from mulligan.experiments.reports.wide import Wide, wide_table
from mulligan.inputs import InputError, printable

_PICTURES = (".png", ".svg", ".pdf")
_ARM_COLUMNS = ("errors", "unfinished", "steps_to_win", "score", "rejected", "repaired", "reasked")
_COUNTS = ("ended_by_evaluator", "repaired_steps")
_LINES, _SECRETS = ("floor", "ceiling"), ("share_of_way", "breaks", "repeated")
_MEMORY = ("entries", "size", "recalled", "spent", "bad_replies")
_TEST_COLUMNS = ("tasks", "only_a", "only_b", "difference", "p", "p_holm")


def check_endings(files: Sequence[Path], by: str | None) -> None:
    for file in files:
        if file.suffix.lower() not in (endings := [*_TEXTS, ".tex", *_PICTURES]):
            raise InputError(
                f"Cannot tell what to write to {file}. End its name with one of "
                f"{', '.join(endings)}."
            )
    if by and not any(file.suffix.lower() in (".tex", ".csv") for file in files):
        raise InputError("--by is for a table in a file. Add --out table.tex or --out table.csv.")


def write_report(report: dict[str, Any], file: Path, by: str | None = None) -> None:
    ending = file.suffix.lower()
    if ending == ".tex":
        data = as_latex(wide_table(report, by)).encode()
    elif ending == ".csv" and by:
        data = as_wide_csv(wide_table(report, by)).encode()
    elif ending in _PICTURES:
        from mulligan.experiments.reports.curves import draw_curves

        data = draw_curves(report, ending[1:])
    else:
        data = _TEXTS[ending](report).encode()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from None


def as_json(report: dict[str, Any]) -> str:
    return json.dumps(report, indent=2) + "\n"


def as_markdown(report: dict[str, Any]) -> str:
    *body, finding = blocks(report)
    parts = []
    for block in [finding, *body]:
        if isinstance(block, Heading):
            parts.append(f"## {_escaped(block.text)}")
        elif isinstance(block, Table):
            sides = ["---" if n < block.labels else "--:" for n in range(len(block.header))]
            rows = [map(_escaped, block.header), sides, *(map(_escaped, r) for r in block.rows)]
            parts.append(f"### {_escaped(block.title)}")
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
        else:
            parts.append(_escaped(block))
    return "\n\n".join(["# Report", *parts]) + "\n"


def _escaped(text: str) -> str:
    # An underscore inside a word is plain text already.
    special = r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", " ".join(printable(text).split()))


def as_csv(report: dict[str, Any]) -> str:
    """A row for each env or stage, arm and trial. An empty cell is unknown, or does not apply."""
    sections = list(report["envs"].items())
    sections += [("(all)", report)] if len(sections) > 1 else []
    sections += [(sections[-1][0], stage) for stage in report["stages"]]
    header = ["env", "arm", "model", "trial", "tasks", "solved", "share", "low", "high"]
    header += ["visible", "tokens", *_ARM_COLUMNS, "paired_with"]
    header += [f"paired_{key}" for key in (*_TEST_COLUMNS, "low", "high", "unit")]
    header += [*_COUNTS, "stage", "frozen", *_LINES, *_SECRETS, *(f"memory_{k}" for k in _MEMORY)]
    out = io.StringIO()
    writer = csv.DictWriter(out, header)
    writer.writeheader()
    for env, section in sections:
        for row in _rows(section):
            writer.writerow({key: _cell(value) for key, value in ({"env": env} | row).items()})
    return out.getvalue()


def as_wide_csv(table: Wide) -> str:
    """Each env or type has four columns: the share, the ends of its interval, and the tasks."""
    labels = [] if table.labels == ["arm"] else table.labels
    header = ["name" if "arm" in labels else "arm", *labels, "player", "trial", "repeats"]
    header += [f"{c}{part}" for c in table.columns for part in ("", " low", " high", " tasks")]
    rows: list[list[Any]] = [header]
    for name, levels, arm, cells in table.rows:
        row = [
            name,
            *levels[: len(labels)],
            ", ".join(arm["models"]),
            arm["trials"],
            arm["repeats"],
        ]
        for c in cells:
            row += [c["solved"] / c["tasks"], *c["interval"], c["tasks"]] if c else [None] * 4
        rows.append(row)
    csv.writer(out := io.StringIO()).writerows(map(_cell, row) for row in rows)
    return out.getvalue()


def _rows(section: dict[str, Any]) -> Iterator[dict[str, Any]]:
    tests = {(c["b"], c["trial"]): c for c in section["comparisons"] if c["tasks"]}
    for name, arm in section["arms"].items():
        tokens = (arm["tokens"] or {}).get("by_trial")
        for index, solved in enumerate(arm["solved_by_trial"]):
            trial, known = index + 1, arm["known_by_trial"][index]
            row = {"arm": name, "model": ", ".join(arm["models"]), "trial": trial, "tasks": known}
            row |= {"solved": solved, "share": solved / known if known else None}
            row |= zip(("low", "high"), arm["interval_by_trial"][index] or (), strict=False)
            row["visible"] = arm["visible_by_trial"][index] if arm["visible_by_trial"] else None
            row["tokens"] = tokens[index] if tokens else None
            row |= {key: section.get(key) for key in ("stage", "frozen")}
            row |= {key: (section["secrets"] or {}).get(key) for key in _LINES}
            if trial == arm["trials"]:
                row |= {key: (arm["secrets"] or {}).get(key) for key in _SECRETS}
                row |= {f"memory_{key}": (arm["memory"] or {}).get(key) for key in _MEMORY}
                row |= {key: arm[key] for key in (*_ARM_COLUMNS, *_COUNTS)}
            if test := tests.get((name, trial)):
                row |= {f"paired_{key}": test[key] for key in _TEST_COLUMNS}
                row |= zip(("paired_low", "paired_high"), test["interval"] or (), strict=False)
                row["paired_unit"] = test["unit"]
                row["paired_with"] = test["a"]
            yield row


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


_TEXTS: dict[str, Callable[[dict[str, Any]], str]] = {
    ".json": as_json,
    ".md": as_markdown,
    ".csv": as_csv,
}
