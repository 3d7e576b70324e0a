"""The table that papers print: a row for each arm, and a column for each env or task type."""

from typing import NamedTuple

from mulligan.experiments.analysis.compare import Comparison
from mulligan.experiments.analysis.spending import ArmSpending
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.reports.report import Report, Section
from mulligan.experiments.reports.sweep_tables import place_of
from mulligan.inputs import InputError, unknown

MOST_TYPES = 8  # That get a column each without being asked for.


class Share(NamedTuple):
    share: float
    low: float
    high: float
    tasks: int


class Row(NamedTuple):
    name: str
    labels: list[str]
    arm: Summary
    cells: list[Share | None]
    tokens: ArmSpending | None  # Of the whole run, since a frozen stage's leave out the learning.


class Wide(NamedTuple):
    stages: list[int]  # The frozen ones that it is about, in a stream that has some.
    labels: list[str]  # The heads of the columns that say what a row is.
    columns: list[str]
    rows: list[Row]
    comparisons: list[Comparison]


def wide_table(report: Report, by: str | None) -> Wide:
    """By default it is by env or, where there is one env with a few types, by type."""
    frozen = [stage for stage in report.stages if stage.frozen]
    sections: list[Section] = [*frozen] or [report]
    stages = [[str(stage.stage)] for stage in frozen] if len(frozen) > 1 else [[]]
    if apart := [name for name in report.arms if not any(name in s.arms for s in sections)]:
        raise InputError(
            f"{apart[0]} has no frozen stage, and other arms have, so they cannot share a table. "
            "Report each run by itself."
        )
    if not any(arm.tasks for section in sections for arm in section.arms.values()):
        what = "frozen stage" if frozen else "run"
        raise InputError(f"The {what} has no result to put in a table yet. Resume the run.")
    columns = _columns([arm for s in sections for arm in s.arms.values()], by)
    factors = list(report.sweep.factors) if report.sweep else []
    rows = []
    for section, stage in zip(sections, stages, strict=True):
        for name, levels in _in_order(report).items():
            if arm := section.arms.get(name):
                cells = [_cell(arm, *column) for column in columns.values()]
                rows.append(Row(name, stage + levels, arm, cells, report.arms[name].tokens))
    labels = (["stage"] if len(frozen) > 1 else []) + (factors or ["arm"])
    compared = [comparison for section in sections for comparison in section.comparisons]
    return Wide([stage.stage for stage in frozen], labels, list(columns), rows, compared)


def _in_order(report: Report) -> dict[str, list[str]]:
    """Each arm's name or, in a sweep, its levels."""
    if not (sweep := report.sweep) or not sweep.factors:
        return {name: [name] for name in report.arms}
    cells = sorted(sweep.cells.items(), key=lambda item: place_of(item[1], sweep))
    return {name: [level or "" for level in cell.levels.values()] for name, cell in cells}


def _columns(arms: list[Summary], by: str | None) -> dict[str, tuple[str | None, str | None]]:
    """An env and a type for each head."""
    if by not in (None, "env", "type"):
        raise unknown("value of --by,", str(by), ["env", "type"])
    found = [(env, own) for arm in arms for env, own in arm.by_env.items()]
    envs = list(dict.fromkeys(env for env, _ in found))
    types = sorted({(envs.index(env), env, kind) for env, own in found for kind in own.by_type})
    if by == "type" and not types:
        raise InputError("These tasks have no types. Give --by env.")
    columns: dict[str, tuple[str | None, str | None]] = {env: (env, None) for env in envs}
    if by == "type" or (by is None and len(envs) == 1 and 1 < len(types) <= MOST_TYPES):
        columns = {
            f"{env}: {kind}" if len(envs) > 1 else kind: (env, kind) for _, env, kind in types
        }
    elif len(envs) == 1:
        return columns
    return columns | {"(all)" if "all" in columns else "all": (None, None)}


def _cell(arm: Summary, env: str | None, kind: str | None) -> Share | None:
    solved, tasks, interval = arm.solved_by_trial[-1], arm.tasks, arm.interval_by_trial[-1]
    if env is not None:
        in_env = arm.by_env.get(env)
        if not (found := in_env.by_type.get(kind) if in_env and kind is not None else in_env):
            return None
        solved, tasks, interval = found.solved, found.tasks, found.interval
    return Share(solved / tasks, interval[0], interval[1], tasks) if interval else None
