"""The one sentence that states a report's finding."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from mulligan.experiments.analysis.compare import Comparison
from mulligan.experiments.analysis.figures import Figures
from mulligan.experiments.analysis.repeats import enough_repeats
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.reports.formatting import count, p_value, percent, plural, points, span
from mulligan.experiments.store.conditions import Lack
from mulligan.records import BASELINE

_MOST_NAMED = 4
_NOTABLE = 0.1  # Of lost updates. Fewer are left to a note.
_SOLVED = {
    "ahead": "more tasks than",
    "behind": "fewer tasks than",
    "alike": "about as many tasks as",
}
_NOT_THE_MEAN = ", though a rare repeat could still reverse the mean"


def finding(section: Figures, where: str = "") -> str:
    """`where` is the part of a stream that the section is about."""
    arms, comparisons, secrets = section.arms, section.comparisons, section.secrets
    compared = [c for c in comparisons if c.tasks or c.withheld]
    # The ceiling is no rival, unless it is the only one.
    compared = [c for c in compared if c.b != (secrets and secrets.ceiling_arm)] or compared
    tested = [c for c in compared if not c.withheld]
    clauses = []
    if tested:
        clauses += [_several(tested, where) if tested[1:] else _one_comparison(tested[0], where)]
    elif not compared and comparisons:
        clauses += [
            f"there is no finished stretch of tasks that {comparisons[0].a} shares with another "
            "arm, so the tasks are too few to tell"
        ]
    elif not compared:
        clauses += [_one_arm(arms, where)]
    if any(comparison.errors_could_change for comparison in compared):
        clauses[0] += ", but the tasks with errors could change that"
    clauses += _untested([c for c in compared if c.withheld], "" if tested else where)
    provisos = []
    if any(BASELINE in arm.models for arm in arms.values()):
        alone = all(arm.models in ([], [BASELINE]) for arm in arms.values())
        provisos.append(f"with the {BASELINE} " + ("(no model)" if alone else "in some arms"))
    worlds = {} if compared or not secrets else secrets.worlds
    for env, own in (pair for c in compared for pair in c.worlds.items()):
        worlds[env] = sorted({*worlds.get(env, ()), *own})
    if worlds:
        places = [f"{_worlds(n)} of {env}" for env, n in worlds.items()]
        others = sorted({env for arm in arms.values() for env in arm.by_env} - set(worlds))
        others = [f"{len(others)} other envs"] if len(others) > 1 else others
        places += [f"in {env}" for env in others]
        provisos.append("in " + " and ".join(places))
    provisos += conditions(list(arms.values()), compared)
    if any(c.other_games for c in tested):
        provisos.append("on only the games that the arms have in common")
    if any(arm.unfinished for arm in arms.values()) and (compared or not comparisons):
        provisos.append("on the tasks finished so far")
    sentence = ", ".join([*provisos, "; ".join(clauses)])
    return f"{sentence[0].upper()}{sentence[1:]}."


def conditions(arms: Sequence[Summary], compared: Sequence[Comparison]) -> Iterator[str]:
    """What no figure may be quoted without. Both a finding and a caption say these."""
    if samples := sorted({env for arm in arms for env in arm.conditions.sample_envs}):
        yield f"on a few home-made samples ({listed(samples)}) and not on the benchmark"
    if overlap := max((arm.conditions.overlap for arm in arms), default=0):
        yield f"with an overlap in which a memory had learnt on {percent(overlap)} of the tasks"
    if stopping := [arm for arm in arms if arm.ended_by_evaluator]:
        names = sorted({arm.evaluator for arm in stopping if arm.evaluator})
        who = f"the evaluator {listed(names)}" if names else "an evaluator"
        stopped = sum(arm.ended_by_evaluator for arm in stopping)
        yield f"with {plural(stopped, 'episode')} stopped by {who}"
    unusable = max((arm.unusable for arm in arms if not arm.conditions.lack), default=0)
    if unusable >= _NOTABLE:
        yield f"with {percent(unusable)} of a memory's updates lost to unusable replies"
    if any(comparison.one_library for comparison in compared):
        yield "for this one library"
    if any(arm.saved_memory for arm in arms):
        yield "for this one saved memory"
    if any(arm.conditions.has_changed for arm in arms):
        yield "across a change that was made in mid-run"


def lacking(arm: str, lack: Lack) -> str:
    count = f"{lack.episodes:,} of {plural(lack.of, 'episode')}"
    return {
        "moves": f"{arm} got no usable move from its actor in {count}",
        "replies": f"{arm} got no usable reply to learn from in {count}",
        "lessons": f"{arm} recalled nothing in {count}",
        "library": f"{arm} recalled nothing from its library",
        "variation": f"{arm} cannot vary at temperature 0, and so only repeats trial 1",
        "parameter": f"{arm} was played without a parameter that its server refused",
        "own_play": "they share every episode",
        "same_games": "they played different games",
    }[lack.what]


def _untested(comparisons: list[Comparison], where: str) -> Iterator[str]:
    by_reason = defaultdict(list)
    for c in comparisons:
        by_reason[c.withheld and lacking(c.withheld.arm, c.withheld.lack)].append(c)
    for reason, own in list(by_reason.items())[:_MOST_NAMED]:
        c, others = own[0], [c.b for c in own]
        named = listed(others, "or") if len(own) <= _MOST_NAMED else f"{len(own)} other arms"
        counts = f" ({_counts(c)})" if c.tasks and len(own) == 1 else ""
        lead = f"there is no test of {c.a} against {named} {where}".strip()
        yield f"{lead}{counts}, since {reason}"
    if len(by_reason) > _MOST_NAMED:
        yield "other arms have none either"


def _counts(c: Comparison) -> str:
    return f"{count(c.solved_a)} against {count(c.solved_b)} of {c.tasks:,}"


def _worlds(numbers: list[int | str]) -> str:
    first, *others = numbers
    are_consecutive = type(first) is int and numbers == list(range(first, first + len(numbers)))
    if are_consecutive and len(others) > 1:
        return f"worlds {first} to {others[-1]}"
    return f"world{'s' if others else ''} {listed(list(map(str, numbers)))}"


def _when(trial: int, where: str) -> str:
    return where if where and trial == 1 else f"{where} by trial {trial}".strip()


def _one_arm(arms: dict[str, Summary], where: str) -> str:
    for name, arm in arms.items():
        if arm.tasks:
            interval = f" (95% interval {span(arm.interval_by_trial[-1])}"
            if arm.shares_a_memory:
                interval += " in a typical repeat" + " of these tasks" * arm.same_tasks
                interval *= arm.repeats >= enough_repeats()
            return (
                f"{_when(arm.trials, where)}, {name} solved {count(arm.solved_by_trial[-1])} of "
                f"{plural(arm.tasks, 'task')}{interval and interval + ')'}, "
                + (f"though {lacking('it', lack)}, and " if (lack := arm.conditions.lack) else "")
                + "with no second arm to compare"
            )
    return "there are too few tasks to tell anything"


def _one_comparison(c: Comparison, where: str) -> str:
    figures, when = f"{_counts(c)}; {points(c.difference)} points", _when(c.trial, where)
    if c.interval is None:
        return (
            f"one repeat cannot tell whether {c.a} and {c.b} differ {when} ({figures}), "
            "since its tasks share a memory: add repeats"
        )
    figures += f", 95% interval {points(*c.interval)}{_typically([c])}" if c.interval_of else ""
    figures += f"; p = {p_value(c.p_holm)}"
    figures += f" over {c.repeats} repeats" if c.unit == "repeat" else ""
    figures += ", with Holm's correction" if c.family > 1 else ""
    if c.significant and c.claim == "more often":
        how = f"ahead of {c.b} than behind" if c.verdict == "ahead" else f"behind {c.b} than ahead"
        repeats = f"{max(c.ahead, c.behind)} repeats to {min(c.ahead, c.behind)}"
        return f"{when}, {c.a} was more often {how} ({repeats}; {figures}){_NOT_THE_MEAN}"
    if c.significant:
        more = "more" if c.verdict == "ahead" else "fewer"
        return f"{when}, {c.a} solved {more} tasks than {c.b} ({figures})"
    if c.verdict == "alike":
        return f"{when}, {c.a} and {c.b} solved about as many tasks{_typically([c])} ({figures})"
    return (
        f"the {c.short_of}s are too few to tell whether {c.a} and {c.b} differ {when} ({figures})"
    )


def _several(compared: list[Comparison], where: str) -> str:
    trials, first = {comparison.trial for comparison in compared}, compared[0].a
    when = _when(min(trials), where) if len(trials) == 1 else "at each pair's last common trial"
    groups: dict[tuple[str, bool], list[Comparison]] = defaultdict(list)
    for c in (c for c in compared if c.interval):
        groups[c.verdict, c.significant and c.claim == "more often"].append(c)
    claims = [
        f"{words} {_named(own)}{_ruled_out(own) if verdict == 'alike' else ''}"
        for verdict, words in _SOLVED.items()
        if (own := groups[verdict, False])
    ]
    clauses = [f"{first} solved {' and '.join(claims)}"] if claims else []
    often = [
        f"more often {how.format(_named(own))}"
        for verdict, how in (
            ("ahead", "ahead than behind against {}"),
            ("behind", "behind than ahead against {}"),
        )
        if (own := groups[verdict, True])
    ]
    if often:
        clauses.append(f"{'it' if clauses else first} was {' and '.join(often)}{_NOT_THE_MEAN}")
    for unit in ("task", "repeat"):
        if open_ := [c for c in groups["undecided", False] if c.short_of == unit]:
            who = "it" if clauses else first
            clauses.append(
                f"the {unit}s are too few to tell {who} from {_named(open_)}{_ruled_out(open_)}"
            )
    if untested := [c for c in compared if c.p is None]:
        clauses.append(
            f"one repeat cannot tell {'it' if clauses else first} from {_named(untested)}, since "
            "tasks share a memory: add repeats"
        )
    corrected = " and with Holm's correction" if any(c.family > 1 for c in compared) else ""
    return f"{when}{corrected}, {', and '.join(clauses)}"


def _ruled_out(comparisons: list[Comparison]) -> str:
    most = math.ceil(round(100 * max(c.reach for c in comparisons), 6))
    said = f", with a difference of over {plural(most, 'point')} ruled out{_typically(comparisons)}"
    return said if most < 100 else ""


def _typically(comparisons: list[Comparison]) -> str:
    return " in a typical repeat" if any(c.interval_of != "mean" for c in comparisons) else ""


def _named(comparisons: list[Comparison]) -> str:
    if len(comparisons) > _MOST_NAMED:
        return f"{len(comparisons)} other arms"
    untested = [f"{c.b} ({points(c.difference)} points)" for c in comparisons if c.p is None]
    return listed(untested or [f"{c.b} (p = {p_value(c.p_holm)})" for c in comparisons])


def listed(words: list[str], joint: str = "and") -> str:
    *others, last = words
    return f"{', '.join(others)} {joint} {last}" if others else last
