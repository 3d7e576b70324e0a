"""The first arm against each other one: task by task or, where tasks share a memory, by repeat."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple, TypeVar

from mulligan.experiments.analysis import power, stats
from mulligan.experiments.analysis.results import ArmResults, Series
from mulligan.experiments.analysis.stats import ALPHA, holm
from mulligan.records import Outcome, Task

NEGLIGIBLE = 0.05  # An interval within this much of zero is a finding, not a lack of tasks.
Measure = Callable[[Series], int | None]
T = TypeVar("T", bound="PairedTest")
Rivals = Sequence[tuple[ArmResults, ArmResults]]


class Pair(NamedTuple):
    """One repeat of one task, in both arms."""

    task: Task
    repeat: int
    a: Series
    b: Series


class Measured(NamedTuple):
    task: Task
    repeat: int
    a: int
    b: int


class PairedTest:
    """Its `p_holm` and its verdict are final once `correct` has seen its family."""

    def __init__(self, measured: list[Measured], unit: str) -> None:
        tasks, leads = _means(measured, "task"), [a - b for a, b in _means(measured, unit)]
        self.unit, self.tasks, self.repeats = unit, len(tasks), len({m.repeat for m in measured})
        self.solved_a = _number(sum((a for a, _ in tasks), Fraction()))
        self.solved_b = _number(sum((b for _, b in tasks), Fraction()))
        self.only_a, self.only_b = sum(a > b for a, b in tasks), sum(a < b for a, b in tasks)
        self.difference = float(sum(leads) / len(leads)) if tasks else None
        self.interval: list[float] | None = None
        self.p: float | None = None
        if unit == "task":
            self.interval = stats.paired_interval(leads) if tasks else None
            self.p = stats.sign_flip(leads)
        elif len(leads) > 1:
            (low, high), self.p = stats.student(*_repeats(measured))
            self.interval = [max(low, -1.0), min(high, 1.0)]
        self.p_holm, self.significant = self.p, False
        self.verdict: Literal["ahead", "behind", "alike", "undecided"] = "undecided"

    @property
    def reach(self) -> float:
        """The largest difference that it does not rule out."""
        return max(map(abs, self.interval or [1.0]))

    def decide(self, p_holm: float, rivals: Rivals) -> None:
        shares = [self.solved_a / self.tasks, self.solved_b / self.tasks]
        swayed = [any(arm.by_repeat for arm in side) for side in zip(*rivals, strict=True)]
        is_luck = self.unit == "repeat" and stats.could_be_luck(shares, swayed, self.repeats)
        self.p_holm, self.significant = p_holm, p_holm < ALPHA and not is_luck
        if self.significant:
            self.verdict = "ahead" if (self.difference or 0) > 0 else "behind"
        elif self.reach < NEGLIGIBLE:
            self.verdict = "alike"


@dataclass
class StepsTest:
    a: float
    b: float
    p: float | None
    p_holm: float | None


class FirstTrial(PairedTest):
    """Success and steps before any lesson of the task's own."""

    def __init__(self, solved: list[Measured], steps: list[Measured], unit: str) -> None:
        super().__init__(solved, unit)
        self.steps: StepsTest | None = None
        if means := _means(steps, "task"):
            ours, theirs = (float(sum(side) / len(means)) for side in zip(*means, strict=True))
            p = PairedTest(steps, unit).p
            self.steps = StepsTest(ours, theirs, p, p)


class Comparison(PairedTest):
    differences: dict[str, list[object]]  # In their settings. Only a whole report's have them.

    def __init__(self, a: str, b: str, arms: dict[str, ArmResults], envs: Sequence[str]) -> None:
        ours, theirs = arms[a], arms[b]
        pairs, unit = _pair(ours, theirs, envs), unit_of([(ours, theirs)])
        common = {env for env, _ in ours.tasks(envs)} & {env for env, _ in theirs.tasks(envs)}
        limit = min(arm.limit(list(common) or envs) for arm in (ours, theirs))
        last = max(arm.last_trial(list(common) or envs) for arm in (ours, theirs))
        self.a, self.b, self.trial = a, b, last if math.isinf(limit) else int(limit)
        counted = _counted(pairs, self.trial, unit)
        super().__init__(measured := _measure(counted, lambda s: s.solved_by(self.trial)), unit)
        is_repeated = len({pair.task for pair in pairs}) < len(pairs)
        self.test = "t" if unit == "repeat" else "sign-flip" if is_repeated else "McNemar"
        broken = {id(side) for p in counted for side in (p.a, p.b) if side.broke_by(self.trial)}
        self.errors = min(len(_with_errors(counted, self.trial, True)) - len(measured), len(broken))
        self.errors_could_change = False
        self.one_library = bool(ours.settings.get("library") != theirs.settings.get("library"))
        firsts = _counted(pairs, 1, unit)
        solved, steps = _measure(firsts, lambda s: s.solved_by(1)), _measure(firsts, _first_steps)
        differs = any(pair.a != pair.b for pair in solved + steps)
        self.first_trial = FirstTrial(solved, steps, unit) if differs else None
        self.to_settle: int | None = None  # The tasks or repeats that a new run would likely need.
        self._counted, self._measured = counted, measured

    def look_further(self, other_ps: list[float]) -> None:
        """Once it has been decided, in a family whose other tests have these p."""
        if self.errors and self.interval:
            ways = (_with_errors(self._counted, self.trial, for_a) for for_a in (True, False))
            tests = [self, *(PairedTest(measured, self.unit) for measured in ways)]
            leads = {_lead(t, holm([1 if t.p is None else t.p, *other_ps])[0]) for t in tests}
            self.errors_could_change = len(leads) > 1
        if self.verdict == "undecided" and self.unit == "task":
            self.to_settle = power.tasks_needed([a - b for a, b in _means(self._measured, "task")])
        elif self.verdict == "undecided":
            self.to_settle = power.repeats_needed(*_repeats(self._measured))


def compare(arms: dict[str, ArmResults], envs: Sequence[str]) -> list[Comparison]:
    names = list(arms)
    found = {Comparison(names[0], b, arms, envs): [(arms[names[0]], arms[b])] for b in names[1:]}
    correct(found)
    correct({c.first_trial: rivals for c, rivals in found.items() if c.first_trial})
    for c in found:
        c.look_further([o.p for o in found if o is not c and o.interval and o.p is not None])
    steps = [c.first_trial.steps for c in found if c.first_trial and c.first_trial.steps]
    tested = [(test, test.p) for test in steps if test.p is not None]
    for (test, _), p in zip(tested, holm([p for _, p in tested]), strict=True):
        test.p_holm = p
    return list(found)


def correct(family: Mapping[T, Rivals]) -> None:
    """Decide each test that could be made, after Holm's correction."""
    tested = {test: test.p for test in family if test.interval and test.p is not None}
    for test, p in zip(tested, holm(list(tested.values())), strict=True):
        test.decide(p, family[test])


def unit_of(rivals: Rivals) -> str:
    return "repeat" if any(arm.by_repeat for pair in rivals for arm in pair) else "task"


def at_ends(a: ArmResults, b: ArmResults, envs: Sequence[str], unit: str) -> list[Measured]:
    ours, theirs = int(a.limit(envs)), int(b.limit(envs))
    pairs = _counted(_pair(a, b, envs), min(ours, theirs), unit)
    return _measure(pairs, lambda s: s.solved_by(ours), lambda s: s.solved_by(theirs))


def _pair(a: ArmResults, b: ArmResults, envs: Sequence[str]) -> list[Pair]:
    """Repeats of one number share their seeds. An import's numbers mean nothing, though.

    So where its arms finished a task unequally often, each repeat meets each, and all count alike.
    """
    by_number = (a.settings and b.settings) or a.by_repeat or b.by_repeat
    pairs: list[Pair] = []
    for task, ours in a.tasks(envs).items():
        theirs = b.series.get(task, {})
        whole = not any(series.broken for series in (*ours.values(), *theirs.values()))
        if by_number or (whole and ours.keys() == theirs.keys()):
            pairs += [Pair(task, n, ours[n], theirs[n]) for n in ours if n in theirs]
        else:
            pairs += [Pair(task, max(n, m), ours[n], theirs[m]) for n in ours for m in theirs]
    return pairs


def _counted(pairs: list[Pair], trial: int, unit: str) -> list[Pair]:
    """The pairs that are a fair sample at this trial. A repeat that is a unit must be whole."""
    fair = [pair for pair in pairs if min(pair.a.counts_to, pair.b.counts_to) >= trial]
    sizes = Counter(pair.repeat for pair in fair)
    whole = max(sizes.values(), default=0)
    return [pair for pair in fair if unit == "task" or sizes[pair.repeat] == whole]


def _measure(pairs: list[Pair], measure: Measure, of_b: Measure | None = None) -> list[Measured]:
    """A pair that is unknown on one side leaves both sides."""
    values = ((pair, measure(pair.a), (of_b or measure)(pair.b)) for pair in pairs)
    return [
        Measured(p.task, p.repeat, a, b) for p, a, b in values if a is not None and b is not None
    ]


def _with_errors(pairs: list[Pair], trial: int, for_a: bool) -> list[Measured]:
    """Every error counted in one arm's favour: no other way to count them goes further."""

    def counting_errors_as(result: bool) -> Measure:
        return lambda series: result if series.broke_by(trial) else series.solved_by(trial)

    return _measure(pairs, counting_errors_as(for_a), counting_errors_as(not for_a))


def _lead(test: PairedTest, p: float) -> int:
    return 0 if p >= ALPHA else 1 if (test.difference or 0) > 0 else -1


def _groups(measured: list[Measured], unit: str) -> list[list[Measured]]:
    groups = defaultdict(list)
    for pair in measured:
        groups[getattr(pair, unit)].append(pair)
    return list(groups.values())


def _means(measured: list[Measured], unit: str) -> list[tuple[Fraction, Fraction]]:
    """Each side's mean, for each task or for each repeat."""
    sums = ((sum(p.a for p in g), sum(p.b for p in g), len(g)) for g in _groups(measured, unit))
    return [(Fraction(a, size), Fraction(b, size)) for a, b, size in sums]


def _repeats(measured: list[Measured]) -> tuple[list[float], float]:
    """Each one's difference, and the variance that its tasks give it: a few can agree by luck."""
    repeats = [[Fraction(p.a - p.b) for p in group] for group in _groups(measured, "repeat")]
    least = stats.mean(map(stats.variance_of_mean, repeats)) or 0.0
    return [float(sum(repeat) / len(repeat)) for repeat in repeats], least


def _number(value: Fraction) -> float:
    return value.numerator if value.denominator == 1 else float(value)


def _first_steps(series: Series) -> int | None:
    """A loss counts as the step limit, so that dying or being cut early does not look quick."""
    first = series.trials[0]
    if first.number != 1 or first.outcome == Outcome.ERROR or not first.steps:
        return None
    return first.steps if first.won else first.max_steps or first.steps
