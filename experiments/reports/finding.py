"""The one sentence that states a report's finding."""

import math

from mulligan.experiments.analysis.compare import Comparison
from mulligan.experiments.analysis.figures import Figures
from mulligan.experiments.analysis.stats import ALPHA, ENOUGH_REPEATS
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.reports.formatting import count, p_value, plural, points, span
from mulligan.records import BASELINE

_MOST_NAMED = 4


def finding(section: Figures, where: str = "") -> str:
    """`where` is the part of a stream that the section is about."""
    arms, comparisons, secrets = section.arms, section.comparisons, section.secrets
    compared = [comparison for comparison in comparisons if comparison.tasks]
    # The ceiling is no rival, unless it is the only one.
    compared = [c for c in compared if c.b != (secrets and secrets.ceiling_arm)] or compared
    if len(compared) == 1:
        sentence = _one_comparison(compared[0], where)
    elif compared:
        sentence = _several_comparisons(compared, where)
    elif comparisons:
        sentence = f"{comparisons[0].a} and the other arms have no finished stretch of tasks in "
        sentence += "common, so the tasks are too few to tell"
    else:
        sentence = _one_arm(arms, where)
    if any(comparison.errors_could_change for comparison in compared):
        sentence += ", but the tasks with errors could change that"
    if few := [
        c.repeats
        for c in compared
        if c.p_holm is not None and c.p_holm < ALPHA and not c.significant
    ]:
        sentence += (
            f"; p is small, but {min(few)} repeats of a memory that helps or harms by luck agree "
            f"one time in {2 ** (min(few) - 1)}, so run {ENOUGH_REPEATS} or more"
        )
    provisos = []
    if any(BASELINE in arm.models for arm in arms.values()):
        alone = all(arm.models in ([], [BASELINE]) for arm in arms.values())
        provisos.append(f"with the {BASELINE} " + ("(no model)" if alone else "in some arms"))
    if worlds := secrets and secrets.worlds:
        places = [f"{_worlds(n)} of {env}" for env, n in worlds.items()]
        others = sorted({env for arm in arms.values() for env in arm.by_env} - set(worlds))
        others = [f"{len(others)} other envs"] if len(others) > 1 else others
        places += [f"in {env}" for env in others]
        provisos.append("in " + " and ".join(places))
    if any(comparison.one_library for comparison in compared):
        provisos.append("for this one library")
    if any(arm.unfinished for arm in arms.values()) and (compared or not comparisons):
        provisos.append("on the tasks finished so far")
    sentence = ", ".join([*provisos, sentence])
    return f"{sentence[0].upper()}{sentence[1:]}."


def _worlds(numbers: list[int | str]) -> str:
    first, *others = numbers
    if (
        len(others) > 1
        and type(first) is int
        and numbers == list(range(first, first + len(numbers)))
    ):
        return f"worlds {first} to {others[-1]}"
    return f"world{'s' if others else ''} {_listed(list(map(str, numbers)))}"


def _when(trial: int, where: str) -> str:
    return where if where and trial == 1 else f"{where} by trial {trial}".strip()


def _one_arm(arms: dict[str, Summary], where: str) -> str:
    for name, arm in arms.items():
        if arm.tasks:
            return (
                f"{_when(arm.trials, where)}, {name} solved "
                f"{count(arm.solved_by_trial[-1])} of {plural(arm.tasks, 'task')} (95% "
                f"interval {span(arm.interval_by_trial[-1])}), with no second arm to compare"
            )
    return "there are too few tasks to tell anything"


def _one_comparison(c: Comparison, where: str) -> str:
    figures = f"{count(c.solved_a)} against {count(c.solved_b)} of {c.tasks:,}; "
    figures += f"{points(c.difference)} points"
    when = _when(c.trial, where)
    if c.interval is None:
        return (
            f"one repeat cannot tell whether {c.a} and {c.b} differ {when} ({figures}), "
            "since its tasks share a memory: add repeats"
        )
    figures += f", 95% interval {points(*c.interval)}; p = {p_value(c.p_holm)}"
    figures += f" over {c.repeats} repeats" if c.unit == "repeat" else ""
    if c.significant:
        more = "more" if c.verdict == "ahead" else "fewer"
        return f"{when}, {c.a} solved {more} tasks than {c.b} ({figures})"
    if c.verdict == "alike":
        return f"{when}, {c.a} and {c.b} solved about as many tasks ({figures})"
    return f"the {c.unit}s are too few to tell whether {c.a} and {c.b} differ {when} ({figures})"


def _several_comparisons(compared: list[Comparison], where: str) -> str:
    trials, first = {comparison.trial for comparison in compared}, compared[0].a
    when = _when(min(trials), where) if len(trials) == 1 else "at each pair's last common trial"
    ahead, behind, alike, undecided = (
        [c for c in compared if c.verdict == verdict and c.interval]
        for verdict in ("ahead", "behind", "alike", "undecided")
    )
    claims = [f"more tasks than {_named(ahead)}"] if ahead else []
    claims += [f"fewer tasks than {_named(behind)}"] if behind else []
    claims += [f"about as many tasks as {_named(alike)}{_ruled_out(alike)}"] if alike else []
    clauses = [f"{first} solved {' and '.join(claims)}"] if claims else []
    for unit in ("task", "repeat"):
        if open_ := [c for c in undecided if c.unit == unit]:
            who = "it" if clauses else first
            clauses.append(
                f"the {unit}s are too few to tell {who} from {_named(open_)}{_ruled_out(open_)}"
            )
    if untested := [c for c in compared if c.p is None]:
        clauses.append(
            f"one repeat cannot tell {'it' if clauses else first} from {_named(untested)}, since "
            "tasks share a memory: add repeats"
        )
    corrected = " and with Holm's correction" if len(compared) - len(untested) > 1 else ""
    return f"{when}{corrected}, {', and '.join(clauses)}"


def _ruled_out(comparisons: list[Comparison]) -> str:
    most = math.ceil(round(100 * max(c.reach for c in comparisons), 6))
    return f", with a difference of over {plural(most, 'point')} ruled out" if most < 100 else ""


def _named(comparisons: list[Comparison]) -> str:
    if len(comparisons) > _MOST_NAMED:
        return f"{len(comparisons)} other arms"
    untested = [f"{c.b} ({points(c.difference)} points)" for c in comparisons if c.p is None]
    return _listed(untested or [f"{c.b} (p = {p_value(c.p_holm)})" for c in comparisons])


def _listed(words: list[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
