"""The table that papers print: a row for each method, and a column for each env, type or model."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from mulligan.experiments.analysis.compare import Comparison, settle
from mulligan.experiments.analysis.results import ArmResults
from mulligan.experiments.analysis.spending import PerTask
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.reports.look import Look
from mulligan.experiments.reports.report import Report
from mulligan.experiments.reports.sweep_tables import place_of
from mulligan.inputs import InputError

MOST_TYPES = 8  # That get a column each without being asked for.
ALL = "all"
Levels = dict[str, str]  # What sets an arm apart: its method, its model, its place in a sweep.


class Column(NamedTuple):
    """Each None stands for all."""

    head: tuple[str, ...]
    model: str | None = None
    env: str | None = None
    kind: str | None = None


class Share(NamedTuple):
    share: float
    low: float
    high: float
    tasks: int
    test: Comparison | None  # Of the reference against it.


class Row(NamedTuple):
    labels: tuple[str, ...]
    arms: dict[str, Summary]  # Those of several runs, if their cells are in different columns.
    cells: list[Share | None]
    spent: dict[str | None, PerTask]  # By model, in the whole run: a frozen stage has no learning.


class Wide:
    def __init__(self, report: Report, by: str | None) -> None:
        """By default it is by model if runs differ in that, else by env, or by a few types."""
        self.report, arms = report, report.results
        self.stages = [stage.stage for stage in report.stages if stage.frozen]
        scopes = _scopes(arms, self.stages)
        self._models = {name: ", ".join(report.arms[name].models) for name in arms}
        by_runs = len(report.runs) > 1 and len(set(self._models.values())) > 1
        self.by_model = by == "model" or (by is None and by_runs)
        self.columns = self._columns(by)
        levels = self._levels(with_model=by_runs and not self.by_model)
        self.labels = [*dict.fromkeys(factor for own in levels.values() for factor in own)]
        groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in _in_order(report):
            groups[tuple(levels[name].get(factor, "") for factor in self.labels)].append(name)
        if any(len(names) > 1 for names in groups.values()):  # No run has all of such a row.
            self.columns = [column for column in self.columns if column != Column((ALL,))]
        self.reference = {f: v for f, v in levels[next(iter(arms))].items() if f != "model"}
        tests = {column: self._tests(scopes, column, levels) for column in self.columns}
        self.comparisons = [test for own in tests.values() for test in own.values()]
        self.rows = []
        for stage, scope in scopes.items():
            for labels, names in groups.items():
                own = {n: Summary(scope[n], list(report.envs)) for n in names}
                cells = [self._cell(own, column, tests[column], stage) for column in self.columns]
                staged = (str(stage), *labels) if len(scopes) > 1 else labels
                self.rows.append(Row(staged, own, cells, self._spent(names)))
        self.labels = ["stage", *self.labels] if len(scopes) > 1 else self.labels

    def heads(self, look: Look) -> list[str]:
        return [": ".join(map(look.name, column.head)) for column in self.columns]

    def spenders(self, look: Look) -> dict[str | None, str]:
        """The models that have columns of tokens and cost, each with how their heads begin."""
        models = (model for row in self.rows for model in row.spent)
        return {model: f"{look.name(model)}: " if model else "" for model in models}

    def _columns(self, by: str | None) -> list[Column]:
        found = [(name, env) for name, arm in self.report.arms.items() for env in arm.by_env]
        envs = list(dict.fromkeys(env for _, env in found))
        if self.by_model:
            pairs = dict.fromkeys((self._models[name], env) for name, env in found)
            return [Column((m, env) if len(envs) > 1 else (m,), m, env) for m, env in pairs]
        kinds = {
            (env, k) for name, env in found for k in self.report.arms[name].by_env[env].by_type
        }
        types = sorted(kinds, key=lambda pair: (envs.index(pair[0]), pair))
        if by == "type" and not types:
            raise InputError("These tasks have no types. Give --by env.")
        if by == "type" or (by is None and len(envs) == 1 and 1 < len(types) <= MOST_TYPES):
            columns = [Column((e, k) if len(envs) > 1 else (k,), None, e, k) for e, k in types]
            return [*columns, Column((ALL,))]
        columns = [Column((env,), None, env) for env in envs]
        return [*columns, Column((ALL,))] if len(envs) > 1 else columns

    def _levels(self, with_model: bool) -> dict[str, Levels]:
        """Arms with equal levels share a row. If they would share a cell too, each has its run."""
        arms = self.report.results
        levels = {name: dict(arm.levels or {"arm": arm.name}) for name, arm in arms.items()}
        is_one_method = len({own["arm"] for own in levels.values()}) == 1
        for name, own in levels.items():
            own |= {"model": self._models[name]} if with_model else {}
            if self.by_model:
                own.pop("model", None)
            if is_one_method and self.report.sweep and len(own) > 1:
                del own["arm"]
        for a, b in combinations(arms, 2):
            shared = (c for c in self.columns if c.env and self._is_in(a, c) and self._is_in(b, c))
            if levels[a] == levels[b] and any(shared):
                runs = {name: name.removesuffix(f"/{arm.name}") for name, arm in arms.items()}
                return {name: own | {"run": runs[name]} for name, own in levels.items()}
        return levels

    def _is_in(self, name: str, column: Column) -> bool:
        has_env = column.env is None or column.env in self.report.arms[name].by_env
        return has_env and column.model in (None, self._models[name])

    def _tests(
        self, scopes: dict[int, dict[str, ArmResults]], column: Column, levels: dict[str, Levels]
    ) -> dict[tuple[int, str], Comparison]:
        """A column is one family. Each arm meets the reference with its own model, if any."""
        names = [name for name in levels if self._is_in(name, column) and not column.kind]
        firsts = [n for n in names if self.reference.items() <= levels[n].items()]
        envs = [column.env] if column.env else list(self.report.envs)
        tests: dict[tuple[int, str], Comparison] = {}
        for name in names if firsts else ():
            alike = (n for n in firsts if levels[n].get("model") == levels[name].get("model"))
            if (first := next(alike, firsts[0])) != name:
                tests |= {
                    (n, name): Comparison(first, name, own, envs) for n, own in scopes.items()
                }
        settle(list(tests.values()), len(scopes))
        return tests

    def _cell(
        self,
        arms: dict[str, Summary],
        column: Column,
        tests: dict[tuple[int, str], Comparison],
        stage: int,
    ) -> Share | None:
        for name, arm in (pair for pair in arms.items() if self._is_in(pair[0], column)):
            solved, tasks, interval = arm.solved_by_trial[-1], arm.tasks, arm.interval_by_trial[-1]
            if column.env is not None:
                env = arm.by_env.get(column.env)
                if not (found := env.by_type.get(column.kind) if env and column.kind else env):
                    continue
                solved, tasks, interval = found.solved, found.tasks, found.interval
            if interval:
                low, high = interval
                return Share(solved / tasks, low, high, tasks, tests.get((stage, name)))
        return None

    def _spent(self, names: Sequence[str]) -> dict[str | None, PerTask]:
        used = defaultdict(list)
        for name in names:
            if (tokens := self.report.arms[name].tokens) and tokens.calls:
                used[self._models[name] if self.by_model else None].append(tokens)
        return {model: PerTask(own) for model, own in used.items()}


def _scopes(arms: dict[str, ArmResults], frozen: list[int]) -> dict[int, dict[str, ArmResults]]:
    """The arms in each frozen stage, or else under 0 as they are."""
    for name, arm in arms.items():
        if not all(stage in arm.stages and arm.stages[stage].frozen for stage in frozen):
            raise InputError(
                f"{name} lacks a frozen stage that other arms have, so they cannot share a table. "
                "Report each run by itself."
            )
    scopes = {n: {name: arm.in_stage(n) for name, arm in arms.items()} for n in frozen} or {0: arms}
    every = (s for own in scopes.values() for arm in own.values() for _, s in arm.every())
    if not any(series.solved_by(1) is not None for series in every):
        what = "frozen stage" if frozen else "run"
        raise InputError(f"The {what} has no result to put in a table yet. Resume the run.")
    return scopes


def _in_order(report: Report) -> Iterable[str]:
    if not (sweep := report.sweep):
        return report.arms
    return sorted(sweep.cells, key=lambda name: place_of(sweep.cells[name], sweep))
