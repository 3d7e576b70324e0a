"""The first arm against each other one: task by task or, where tasks share a memory, by repeat."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from mulligan.experiments.analysis import power, stats
from mulligan.experiments.analysis.results import Arm, Series
from mulligan.experiments.analysis.stats import ALPHA, holm
from mulligan.experiments.reports.finding import is_undecided
from mulligan.records import Outcome, Task

Measure = Callable[[Series], int | None]
Rivals = Sequence[tuple[Arm, Arm]]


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


def compare(arms: dict[str, Arm], envs: Sequence[str]) -> list[dict[str, Any]]:
    names = list(arms)
    pairs = {name: _pair(arms[names[0]], arms[name], envs) for name in names[1:]}
    found: list[dict[str, Any]] = [
        {"a": names[0], "b": name} | _compare(arms[names[0]], arms[name], envs, pairs[name])
        for name in names[1:]
    ]
    tested = [c for c in found if c["tasks"] and c["p"] is not None]
    p_values = [comparison["p"] for comparison in tested]
    for index, (comparison, p) in enumerate(zip(tested, holm(p_values), strict=True)):
        lucky = _could_be_luck(comparison, [(arms[comparison["a"]], arms[comparison["b"]])])
        comparison |= {"p_holm": p, "significant": p < ALPHA and not lucky}
        if comparison["errors"]:
            leads = {_lead(comparison["difference"], p)}
            trial, unit = comparison["trial"], comparison["unit"]
            counted = _counted(pairs[comparison["b"]], trial, unit)
            for way in (True, False):
                test = _test(_with_errors(counted, trial, way), unit)
                others = [*p_values[:index], test["p"], *p_values[index + 1 :]]
                leads.add(_lead(test["difference"], holm(others)[index]))
            comparison["errors_could_change"] = len(leads) > 1
    for c in found:
        c["to_settle"] = (
            _to_settle(pairs[c["b"]], c["trial"], c["unit"]) if is_undecided(c) else None
        )
    firsts = [c["first_trial"] for c in found if c["first_trial"]]
    for family in (firsts, [first["steps"] for first in firsts if first["steps"]]):
        family = [test for test in family if test["p"] is not None]
        for test, p in zip(family, holm([test["p"] for test in family]), strict=True):
            test["p_holm"] = p
    return found


def compare_pooled(families: Sequence[Rivals], envs: Sequence[str]) -> list[dict[str, Any]]:
    """One test for each list of rivals, on the mean of its pairs. Each arm counts at its end."""
    found: list[dict[str, Any]] = []
    for rivals in families:
        unit = "repeat" if any(arm.by_repeat for pair in rivals for arm in pair) else "task"
        measured = [each for a, b in rivals for each in _at_their_ends(a, b, envs, unit)]
        found.append({"unit": unit, "significant": False} | _test(measured, unit))
    tested = [pair for pair in zip(found, families, strict=True) if pair[0]["interval"]]
    for (test, rivals), p in zip(tested, holm([test["p"] for test, _ in tested]), strict=True):
        test |= {"p_holm": p, "significant": p < ALPHA and not _could_be_luck(test, rivals)}
    return found


def _at_their_ends(a: Arm, b: Arm, envs: Sequence[str], unit: str) -> list[Measured]:
    ours, theirs = int(a.limit(envs)), int(b.limit(envs))
    pairs = _counted(_pair(a, b, envs), min(ours, theirs), unit)
    return _measure(pairs, lambda s: s.solved_by(ours), lambda s: s.solved_by(theirs))


def _could_be_luck(test: dict[str, Any], rivals: Rivals) -> bool:
    if test["unit"] != "repeat":
        return False
    shares = [test[key] / test["tasks"] for key in ("solved_a", "solved_b")]
    swayed = [any(arm.by_repeat for arm in side) for side in zip(*rivals, strict=True)]
    return stats.could_be_luck(shares, swayed, test["repeats"])


def _pair(a: Arm, b: Arm, envs: Sequence[str]) -> list[Pair]:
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


def _compare(a: Arm, b: Arm, envs: Sequence[str], pairs: list[Pair]) -> dict[str, Any]:
    envs = list({env for env, _ in a.tasks(envs)} & {env for env, _ in b.tasks(envs)}) or envs
    limit = min(a.limit(envs), b.limit(envs))
    trial = max(a.last_trial(envs), b.last_trial(envs)) if math.isinf(limit) else int(limit)
    unit = "repeat" if a.by_repeat or b.by_repeat else "task"
    repeated = len({pair.task for pair in pairs}) < len(pairs)
    first_trial = _first_trial(_counted(pairs, 1, unit), unit)
    pairs = _counted(pairs, trial, unit)
    measured = _measure(pairs, lambda series: series.solved_by(trial))
    broken = {id(side) for pair in pairs for side in (pair.a, pair.b) if side.broke_by(trial)}
    return {
        "trial": trial,
        "unit": unit,
        **_test(measured, unit),
        "test": "t" if unit == "repeat" else "sign-flip" if repeated else "McNemar",
        "significant": False,
        "errors": min(len(_with_errors(pairs, trial, True)) - len(measured), len(broken)),
        "errors_could_change": False,
        "one_library": a.settings.get("library") != b.settings.get("library"),
        "first_trial": first_trial,
    }


def _to_settle(pairs: list[Pair], trial: int, unit: str) -> int | None:
    """The tasks, or repeats, with which a new run would likely find a difference like this."""
    measured = _measure(_counted(pairs, trial, unit), lambda series: series.solved_by(trial))
    if unit == "task":
        return power.tasks_needed([a - b for a, b in _means(measured, unit)])
    return power.repeats_needed(*_repeats(measured))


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


def _lead(difference: float, p: float) -> int:
    return 0 if p >= ALPHA else 1 if difference > 0 else -1


def _groups(measured: list[Measured], unit: str) -> list[list[Measured]]:
    groups = defaultdict(list)
    for pair in measured:
        groups[getattr(pair, unit)].append(pair)
    return list(groups.values())


def _means(measured: list[Measured], unit: str) -> list[tuple[Fraction, Fraction]]:
    """Each side's mean, for each task or for each repeat."""
    return [
        (
            Fraction(sum(p.a for p in group), len(group)),
            Fraction(sum(p.b for p in group), len(group)),
        )
        for group in _groups(measured, unit)
    ]


def _test(measured: list[Measured], unit: str) -> dict[str, Any]:
    """`p_holm` is left for the family of tests to correct."""
    tasks = _means(measured, "task")
    differences = [a - b for a, b in (tasks if unit == "task" else _means(measured, unit))]
    if unit == "repeat":
        interval, p = _by_repeat(measured)
        interval = interval and [max(interval[0], -1.0), min(interval[1], 1.0)]
    else:
        interval = stats.paired_interval(differences) if tasks else None
        p = stats.sign_flip(differences)
    return {
        "tasks": len(tasks),
        "repeats": len({pair.repeat for pair in measured}),
        "solved_a": _number(sum((a for a, _ in tasks), Fraction())),
        "solved_b": _number(sum((b for _, b in tasks), Fraction())),
        "only_a": sum(a > b for a, b in tasks),
        "only_b": sum(a < b for a, b in tasks),
        "difference": float(sum(differences) / len(differences)) if tasks else None,
        "interval": interval,
        "p": p,
        "p_holm": p,
    }


def _by_repeat(measured: list[Measured]) -> tuple[list[float] | None, float | None]:
    """Student's t on the repeats' differences, of which it needs two."""
    differences, least_variance = _repeats(measured)
    return stats.student(differences, least_variance) if differences[1:] else (None, None)


def _repeats(measured: list[Measured]) -> tuple[list[float], float]:
    """Each one's difference, and the variance that its tasks give it: a few can agree by luck."""
    repeats = [[Fraction(p.a - p.b) for p in group] for group in _groups(measured, "repeat")]
    least = stats.mean(map(stats.variance_of_mean, repeats)) or 0.0
    return [float(sum(repeat) / len(repeat)) for repeat in repeats], least


def _number(value: Fraction) -> float:
    return value.numerator if value.denominator == 1 else float(value)


def _first_trial(pairs: list[Pair], unit: str) -> dict[str, Any] | None:
    """Success and steps before any lesson of the task's own, where the arms differ in them."""
    solved, steps = _measure(pairs, lambda s: s.solved_by(1)), _measure(pairs, _first_steps)
    if all(pair.a == pair.b for pair in solved + steps):
        return None
    if not (means := _means(steps, "task")):
        return _test(solved, unit) | {"steps": None}
    ours, theirs = (float(sum(side) / len(means)) for side in zip(*means, strict=True))
    p = _by_repeat(steps)[1] if unit == "repeat" else stats.sign_flip([a - b for a, b in means])
    return _test(solved, unit) | {"steps": {"a": ours, "b": theirs, "p": p, "p_holm": p}}


def _first_steps(series: Series) -> int | None:
    """A loss counts as the step limit, so that dying or being cut early does not look quick."""
    first = series.trials[0]
    if first.number != 1 or first.outcome == Outcome.ERROR or not first.steps:
        return None
    return first.steps if first.won else first.max_steps or first.steps
