"""A report as a file, in the form that the file's ending names."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mulligan import outputs
from mulligan.experiments.analysis.profile import Profile
from mulligan.experiments.analysis.stats import ratio
from mulligan.experiments.reports.blocks import Heading, Table, as_data
from mulligan.experiments.reports.latex import as_latex, profile_as_latex
from mulligan.experiments.reports.look import Look
from mulligan.experiments.reports.report import Report, Section
from mulligan.experiments.reports.tables import blocks
from mulligan.experiments.reports.wide import Wide
from mulligan.inputs import InputError, printable

_PICTURES = (".png", ".svg", ".pdf")
_COLUMNS = """
    env arm model trial tasks solved share low high visible tokens errors unfinished steps_to_win
    score rejected repaired reasked paired_with paired_tasks paired_only_a paired_only_b
    paired_difference paired_p paired_p_holm paired_low paired_high paired_unit ended_by_evaluator
    repaired_steps stage frozen floor ceiling share_of_way breaks repeated memory_entries
    memory_size memory_recalled memory_spent memory_bad_replies paired_claim overlap
    memory_dropped
""".split()


def check_files(files: Sequence[Path], look: Look, renames: bool) -> None:
    """Before any is written."""
    endings = {file.suffix.lower() for file in files}
    for file in files:
        if file.suffix.lower() not in (known := [*_TEXTS, ".tex", *_PICTURES]):
            raise InputError(
                f"Cannot tell what to write to {file}. End its name with one of {', '.join(known)}."
            )
        outputs.require_replaceable(file)
    if look.by and not endings & {".tex", ".csv"}:
        raise InputError("--by is for a table in a file. Add --out table.tex or --out table.csv.")
    if (look.size or look.figure) and not endings & {*_PICTURES}:
        raise InputError("--size and --figure are for a figure. Add --out figure.pdf.")
    if (renames or look.title is not None) and not (look.by or endings & {".tex", *_PICTURES}):
        raise InputError("--rename and --title are for a table or a figure. Add --out table.tex.")


def report_as(report: Report, file: Path, look: Look) -> bytes:
    profile, ending = None if look.by else report.profile, file.suffix.lower()
    if ending in _PICTURES:
        from mulligan.experiments.reports.curves import draw_figure

        return draw_figure(report, ending[1:], look)
    if ending == ".tex" and profile:
        text = profile_as_latex(profile, look, file.stem)
    elif ending == ".tex":
        text = as_latex(Wide(report, look.by), look, file.stem)
    elif ending == ".csv" and (profile or look.by):
        text = _profile_as_csv(profile) if profile else as_wide_csv(Wide(report, look.by), look)
    else:
        text = _TEXTS[ending](report)
    return text.encode()


def as_json(report: Report) -> str:
    return json.dumps(as_data(report), indent=2) + "\n"


def as_markdown(report: Report) -> str:
    parts = []
    for block in blocks(report):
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


def as_csv(report: Report) -> str:
    """A row for each env or stage, arm and trial. An empty cell is unknown, or does not apply."""
    sections: list[tuple[str, Section]] = list(report.envs.items())
    sections += [("(all)", report)] if len(sections) > 1 else []
    sections += [(sections[-1][0], stage) for stage in report.stages]
    writer = csv.DictWriter(out := io.StringIO(), _COLUMNS, extrasaction="ignore")
    writer.writeheader()
    for env, section in sections:
        for row in _rows(section):
            writer.writerow({key: _cell(value) for key, value in (row | {"env": env}).items()})
    return out.getvalue()


def _rows(section: Section) -> Iterator[dict[str, object]]:
    """A figure's column has its name. Those of the whole arm stand in its last trial's row."""

    def named(figures: object, prefix: str = "") -> dict[str, object]:
        return {prefix + name: value for name, value in vars(figures).items()} if figures else {}

    tests = {(c.b, c.trial): c for c in section.comparisons if c.tasks}
    for name, arm in section.arms.items():
        curve = zip(arm.solved_by_trial, arm.known_by_trial, strict=True)
        for index, (solved, known) in enumerate(curve):
            row = named(section)
            if index + 1 == arm.trials:
                row |= named(arm) | named(arm.conditions)
                row |= named(arm.secrets) | named(arm.memory, "memory_")
            row |= named(section.secrets) | {"arm": name, "model": ", ".join(arm.models)}
            row |= {"trial": index + 1, "tasks": known, "solved": solved}
            row["share"] = ratio(solved, known)
            row |= zip(("low", "high"), arm.interval_by_trial[index] or (), strict=False)
            row["visible"] = arm.visible_by_trial[index] if arm.visible_by_trial else None
            row["tokens"] = spent[index] if (spent := arm.tokens and arm.tokens.by_trial) else None
            if test := tests.get((name, index + 1)):
                row |= named(test, "paired_") | {"paired_with": test.a}
                row |= zip(("paired_low", "paired_high"), test.interval or (), strict=False)
            yield row


def as_wide_csv(table: Wide, look: Look) -> str:
    """Each column of the paper's table is five here: the share, its interval, the tasks and p."""
    labels = [] if table.labels == ["arm"] else table.labels
    header = ["name" if "arm" in labels else "arm", *labels, "player", "trial", "repeats"]
    heads, models = table.heads(look), table.spenders(look)
    header += [head + part for head in heads for part in ("", " low", " high", " tasks", " p")]
    header += [f"{of}{what} a task" for of in models.values() for what in ("tokens", "cost")]
    rows: list[list[object]] = [[*header]]
    for own, arms, cells, used in table.rows:
        name = next(iter(arms)) if len(arms) == 1 and labels else " ".join(own)
        players = ", ".join(dict.fromkeys(model for arm in arms.values() for model in arm.models))
        trials, repeats = (
            max(getattr(a, key) for a in arms.values()) for key in ("trials", "repeats")
        )
        row: list[object] = [*map(look.name, [name, *own[: len(labels)]]), players, trials, repeats]
        for cell in cells:
            row += [*cell[:4], cell.test and cell.test.p_holm] if cell else [None] * 5
        for each in map(used.get, models):
            row += [each.tokens, each.cost] if each else [None] * 2
        rows.append(row)
    return _as_lines(rows)


def _profile_as_csv(profile: Profile) -> str:
    figures = "level tasks share floor ideal harm score".split()
    rows: list[Sequence[object]] = [["arm", "player", "ability", *figures, "low", "high"]]
    for name, scores in profile.scores.items():
        for ability, score in scores.items():
            about = name, ", ".join(profile.arms[name].models), ability
            ends: Sequence[object] = score.interval or (None, None)
            rows.append([*about, *map(vars(score).get, figures), *ends])
    return _as_lines(rows)


def _as_lines(rows: Iterable[Sequence[object]]) -> str:
    csv.writer(out := io.StringIO()).writerows(map(_cell, row) for row in rows)
    return out.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


_TEXTS = {".json": as_json, ".md": as_markdown, ".csv": as_csv}
