"""The first arm against each other one, task by task."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from mulligan.experiments.analysis.results import Arm, Series
from mulligan.experiments.analysis.stats import ALPHA, holm, paired_interval, sign_flip
from mulligan.memory.records import Outcome

Pairs = list[list[tuple[Series, Series]]]  # For each task, both sides of each repeat.
Means = list[tuple[Fraction, Fraction]]  # For each task, each side's mean.
Measure = Callable[[Series], int | None]


def compare(arms: dict[str, Arm], envs: Sequence[str]) -> list[dict[str, Any]]:
    names = list(arms)
    pairs = {name: _pair(arms[names[0]], arms[name], envs) for name in names[1:]}
    found: list[dict[str, Any]] = [
        {"a": names[0], "b": name} | _compare(arms[names[0]], arms[name], envs, pairs[name])
        for name in names[1:]
    ]
    tested = [comparison for comparison in found if comparison["tasks"]]
    p_values = [comparison["p"] for comparison in tested]
    for index, (comparison, p) in enumerate(zip(tested, holm(p_values), strict=True)):
        comparison |= {"p_holm": p, "significant": p < ALPHA}
        if comparison["errors"]:
            leads = {_lead(comparison["difference"], p)}
            for way in (True, False):
                test = _test(_with_errors(pairs[comparison["b"]], comparison["trial"], way))
                others = [*p_values[:index], test["p"], *p_values[index + 1 :]]
                leads.add(_lead(test["difference"], holm(others)[index]))
            comparison["errors_could_change"] = len(leads) > 1
    firsts = [c["first_trial"] for c in found if c["first_trial"]]
    for family in (firsts, [first["steps"] for first in firsts if first["steps"]]):
        for test, p in zip(family, holm([test["p"] for test in family]), strict=True):
            test["p_holm"] = p
    return found


def _pair(a: Arm, b: Arm, envs: Sequence[str]) -> Pairs:
    theirs = b.tasks(envs)
    return [
        [(series, theirs[task][n]) for n, series in repeats.items() if n in theirs[task]]
        for task, repeats in a.tasks(envs).items()
        if task in theirs
    ]


def _compare(a: Arm, b: Arm, envs: Sequence[str], pairs: Pairs) -> dict[str, Any]:
    envs = list({env for env, _ in a.tasks(envs)} & {env for env, _ in b.tasks(envs)}) or envs
    limit = min(a.limit(envs), b.limit(envs))
    trial = max(a.last_trial(envs), b.last_trial(envs)) if math.isinf(limit) else int(limit)
    broken = [
        any(side.broken and side.solved_by(trial) is None for side in pair)
        for task in pairs
        for pair in task
        if any(side.solved_by(trial) is None for side in pair)
    ]
    return {
        "trial": trial,
        **_test(_means(pairs, lambda series: series.solved_by(trial))),
        "test": "sign-flip" if any(len(task) > 1 for task in pairs) else "McNemar",
        "p_holm": 1.0,
        "significant": False,
        "errors": sum(broken),
        "errors_could_change": False,
        "first_trial": _first_trial(pairs),
    }


def _means(pairs: Pairs, measure: Measure, measure_b: Measure | None = None) -> Means:
    """A repeat that is unknown on one side leaves both sides."""
    means = []
    for task in pairs:
        values = [(measure(a), (measure_b or measure)(b)) for a, b in task]
        if known := [(a, b) for a, b in values if a is not None and b is not None]:
            ours, theirs = (Fraction(sum(side), len(known)) for side in zip(*known, strict=True))
            means.append((ours, theirs))
    return means


def _with_errors(pairs: Pairs, trial: int, for_a: bool) -> Means:
    """Every error counted in one arm's favour: no other way to count them goes further."""

    def counting_errors_as(result: bool) -> Measure:
        return lambda s: result if s.broken and s.solved_by(trial) is None else s.solved_by(trial)

    return _means(pairs, counting_errors_as(for_a), counting_errors_as(not for_a))


def _lead(difference: float, p: float) -> int:
    return 0 if p >= ALPHA else 1 if difference > 0 else -1


def _test(means: Means) -> dict[str, Any]:
    differences = [a - b for a, b in means]
    return {
        "tasks": len(means),
        "solved_a": _number(sum((a for a, _ in means), Fraction())),
        "solved_b": _number(sum((b for _, b in means), Fraction())),
        "only_a": sum(difference > 0 for difference in differences),
        "only_b": sum(difference < 0 for difference in differences),
        "difference": float(sum(differences) / len(means)) if means else None,
        "interval": paired_interval(differences) if means else None,
        "p": sign_flip(differences),
    }


def _number(value: Fraction) -> float:
    return value.numerator if value.denominator == 1 else float(value)


def _first_trial(pairs: Pairs) -> dict[str, Any] | None:
    """Success and steps before any lesson of the task's own, where the arms differ in them."""
    solved, steps = _means(pairs, lambda series: series.solved_by(1)), _means(pairs, _first_steps)
    if all(a == b for a, b in solved + steps):
        return None
    if not steps:
        return _test(solved) | {"steps": None}
    ours, theirs = (float(sum(side) / len(steps)) for side in zip(*steps, strict=True))
    test = {"a": ours, "b": theirs, "p": sign_flip([a - b for a, b in steps])}
    return _test(solved) | {"steps": test}


def _first_steps(series: Series) -> int | None:
    """A loss counts as the step limit, so that dying or being cut early does not look quick."""
    first = series.trials[0]
    if first.number != 1 or first.outcome == Outcome.ERROR or not first.steps:
        return None
    return first.steps if first.won else first.max_steps or first.steps
