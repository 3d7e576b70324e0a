"""The first arm against each other one: task by task or, where tasks share a memory, by repeat."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from mulligan.experiments.analysis import power, stats
from mulligan.experiments.analysis.pairs import (
    Measured,
    counted,
    first_steps,
    measure,
    pair,
    with_errors,
)
from mulligan.experiments.analysis.repeats import Cell, Repeats, over_tasks
from mulligan.experiments.analysis.results import ArmResults
from mulligan.experiments.analysis.stats import ALPHA, holm
from mulligan.experiments.analysis.treatment import why_untested
from mulligan.experiments.store.conditions import Lack

NEGLIGIBLE = 0.05  # An interval within this much of zero is a finding, not a lack of tasks.
Rivals = Sequence[tuple[ArmResults, ArmResults]]


@dataclass
class Withheld:
    """Why there is no test."""

    arm: str
    lack: Lack


class PairedTest:
    """Its `p`, its claim and its verdict are final once `correct` has seen its family."""

    def __init__(
        self, measured: list[Measured], rivals: Rivals, withheld: Withheld | None = None
    ) -> None:
        unit = unit_of(rivals)
        tasks, leads = _means(measured, "task"), [a - b for a, b in _means(measured, unit)]
        self.unit, self.tasks, self.repeats = unit, len(tasks), len({m.repeat for m in measured})
        self.solved_a = _number(sum((a for a, _ in tasks), Fraction()))
        self.solved_b = _number(sum((b for _, b in tasks), Fraction()))
        self.only_a, self.only_b = sum(a > b for a, b in tasks), sum(a < b for a, b in tasks)
        self.ahead, self.behind = sum(d > 0 for d in leads), sum(d < 0 for d in leads)  # Units.
        self.difference = float(sum(leads) / len(leads)) if tasks else None
        self.withheld = withheld
        self.interval: list[float] | None = None
        # What the interval is sure to cover. A rare collapse of a memory may lie outside it.
        self.interval_of: Literal["mean", "typical repeat"] | None = "mean"
        self._p_of_mean: float | None = None
        self._p_of_signs = 1.0
        if unit == "task" and not withheld:
            self.interval = stats.paired_interval(leads) if tasks else None
            self._p_of_mean = stats.sign_flip(leads)
        elif len(leads) > 1 and not withheld:
            swayed = [any(arm.is_swayed for arm in side) for side in zip(*rivals, strict=True)]
            self._by_repeat(measured, swayed)
        self.choose_claim(1)
        self.p_holm, self.significant = self.p, False
        self.verdict: Literal["ahead", "behind", "alike", "undecided"] = "undecided"

    def _by_repeat(self, measured: list[Measured], swayed: list[bool]) -> None:
        """Student's t trusts that no repeat is far worse than those seen, and a memory's may be."""
        repeats = _repeats(measured)
        ends, p = repeats.test()
        self._p_of_mean = p
        if any(swayed):
            self.interval_of = "typical repeat" if (typical := repeats.typical()) else None
            ends += typical
            self._p_of_signs = max(p, repeats.p_of_signs())
            self._p_of_mean = max(p, repeats.p_of_mean(_room(measured, swayed)))
        self.interval = [max(min(ends), -1.0), min(max(ends), 1.0)]

    @property
    def reach(self) -> float:
        """The largest difference that it does not rule out."""
        return max(map(abs, (self.interval_of and self.interval) or [1.0]))

    def choose_claim(self, family: int) -> None:
        """That of a better mean if it would stand, and else the one that is easier to show."""
        of_mean = self._p_of_mean
        is_mean = of_mean is None or of_mean * family < ALPHA or of_mean <= self._p_of_signs
        self.claim: Literal["mean", "more often"] = "mean" if is_mean else "more often"
        self.p, self.family = of_mean if is_mean else self._p_of_signs, family

    def decide(self, p_holm: float) -> None:
        low, high = self.interval or (0, 0)
        # A few tasks that all lean one way a little may hide one that leans far the other way.
        is_clear = self.unit == "repeat" or low > 0 or high < 0
        self.p_holm, self.significant = p_holm, p_holm < ALPHA and is_clear
        self.verdict = "alike" if self.reach < NEGLIGIBLE else "undecided"
        if self.significant:
            self.verdict = "ahead" if (self.difference or 0) > 0 else "behind"


@dataclass
class StepsTest:
    a: float
    b: float
    p: float | None
    p_holm: float | None


class FirstTrial(PairedTest):
    """Success and steps before any lesson of the task's own."""

    def __init__(self, solved: list[Measured], steps: list[Measured], rivals: Rivals) -> None:
        super().__init__(solved, rivals)
        self.steps: StepsTest | None = None
        if means := _means(steps, "task"):
            ours, theirs = (float(sum(side) / len(means)) for side in zip(*means, strict=True))
            p = None
            if self.unit == "task":
                p = stats.sign_flip([a - b for a, b in means])
            elif len((repeats := _repeats(steps)).means) > 1:
                p = max(repeats.test()[1], repeats.p_of_signs())
            self.steps = StepsTest(ours, theirs, p, p)


class Comparison(PairedTest):
    differences: dict[str, list[object]]  # In their settings. Only a whole report's have them.

    def __init__(self, a: str, b: str, arms: dict[str, ArmResults], envs: Sequence[str]) -> None:
        ours, theirs = arms[a], arms[b]
        (pairs, unlike), unit = pair(ours, theirs, envs), unit_of(rivals := [(ours, theirs)])
        common = {env for env, _ in ours.tasks(envs)} & {env for env, _ in theirs.tasks(envs)}
        limit = min(arm.limit(list(common) or envs) for arm in (ours, theirs))
        last = max(arm.last_trial(list(common) or envs) for arm in (ours, theirs))
        self.a, self.b, self.trial = a, b, last if math.isinf(limit) else int(limit)
        fair = counted(pairs, self.trial, unit)
        measured = measure(fair, lambda s: s.solved_by(self.trial))
        why = why_untested(ours, theirs, envs, fair, self.trial) if measured else None
        why = (1, Lack("same_games", unlike, unlike)) if unlike and not pairs else why
        super().__init__(measured, rivals, why and Withheld((a, b)[why[0]], why[1]))
        is_repeated = len({pair.task for pair in pairs}) < len(pairs)
        self.test = "t" if unit == "repeat" else "sign-flip" if is_repeated else "McNemar"
        self.other_games = unlike  # Pairs of the same id that are left out.
        worlds = {(p.task[0], p.a.game.world) for p in fair if p.a.game.world is not None}
        self.worlds = {env: sorted(w for e, w in worlds if e == env) for env, _ in sorted(worlds)}
        broken = {id(side) for p in fair for side in (p.a, p.b) if side.broke_by(self.trial)}
        self.errors = min(len(with_errors(fair, self.trial, True)) - len(measured), len(broken))
        self.errors_could_change = False
        self.one_library = bool(ours.settings.get("library") != theirs.settings.get("library"))
        firsts = counted(pairs, 1, unit)
        solved, steps = measure(firsts, lambda s: s.solved_by(1)), first_steps(firsts)
        differs = any(pair.a != pair.b for pair in solved + steps)
        differs &= not why or why[1].what == "variation"
        self.first_trial = FirstTrial(solved, steps, rivals) if differs else None
        self.short_of = unit  # What an undecided one has too few of.
        self.to_settle: int | None = None  # How many of those a new run would likely need.
        self._counted, self._measured, self._rivals = fair, measured, rivals

    def look_further(self, other_ps: list[float], stages: int) -> None:
        """Once it has been decided, in a family whose other tests have these p."""
        if self.errors and self.interval:
            ways = (with_errors(self._counted, self.trial, for_a) for for_a in (True, False))
            tests = [self, *(PairedTest(measured, self._rivals) for measured in ways)]
            leads = {_lead(t, holm([1 if t.p is None else t.p, *other_ps])[0]) for t in tests}
            self.errors_could_change = len(leads) > 1
        self.to_settle, self.short_of, alpha = None, self.unit, ALPHA / stages
        if self.verdict != "undecided" or self.withheld or not self._measured:
            return
        by_game = [a - b for a, b in _means(self._measured, "game")]
        if self.unit == "repeat":
            seen = _repeats(self._measured)
            are_fixed = self.repeats > 1 and len(by_game) <= self.tasks
            self.to_settle = power.repeats_needed(seen, alpha)
            if are_fixed and (seen.p_of_tasks() >= alpha or not self.to_settle):
                self.short_of = "task"  # No number of repeats would do.
        if self.short_of == "task":
            self.to_settle = power.tasks_needed(by_game, alpha)


def compare(arms: dict[str, ArmResults], envs: Sequence[str]) -> list[Comparison]:
    names = list(arms)
    settle(found := [Comparison(names[0], b, arms, envs) for b in names[1:]])
    return found


def settle(family: Sequence[Comparison], stages: int = 1) -> None:
    """Decide comparisons that are read together, which may be those of several stages."""
    correct(family)
    correct(c.first_trial for c in family if c.first_trial)
    for c in family:
        other_ps = [o.p for o in family if o is not c and o.interval and o.p is not None]
        c.look_further(other_ps, stages)
    steps = [c.first_trial.steps for c in family if c.first_trial and c.first_trial.steps]
    tested = [(test, test.p) for test in steps if test.p is not None]
    for (test, _), p in zip(tested, holm([p for _, p in tested]), strict=True):
        test.p_holm = p


def correct(family: Iterable[PairedTest]) -> None:
    """Decide each test that could be made, after Holm's correction."""
    tested = [test for test in family if test.interval]
    for test in tested:
        test.choose_claim(len(tested))
    for test, p in zip(tested, holm([test.p or 0 for test in tested]), strict=True):
        test.decide(p)


def unit_of(rivals: Rivals) -> str:
    return "repeat" if any(arm.by_repeat for pair in rivals for arm in pair) else "task"


def _room(measured: list[Measured], swayed: list[bool]) -> float:
    """How far the leader could fall behind in one repeat, given what a steady arm scores."""
    if all(swayed):
        return 1.0
    steady = [Cell(m.game, m.repeat, m.b if swayed[0] else m.a) for m in measured]
    low, high = over_tasks(sum(cell.value for cell in steady) / len(steady), steady)
    memory_leads = (sum(m.a - m.b for m in measured) > 0) == swayed[0]
    return high if memory_leads else 1 - low


def _lead(test: PairedTest, p: float) -> int:
    return 0 if p >= ALPHA else 1 if (test.difference or 0) > 0 else -1


def _means(measured: list[Measured], unit: str) -> list[tuple[Fraction, Fraction]]:
    """Each side's mean, for each task or for each repeat."""
    groups = defaultdict(list)
    for each in measured:
        groups[getattr(each, unit)].append(each)
    sums = ((sum(p.a for p in g), sum(p.b for p in g), len(g)) for g in groups.values())
    return [(Fraction(a, size), Fraction(b, size)) for a, b, size in sums]


def _repeats(measured: list[Measured]) -> Repeats:
    return Repeats([Cell(each.game, each.repeat, each.a - each.b) for each in measured])


def _number(value: Fraction) -> float:
    return value.numerator if value.denominator == 1 else float(value)
