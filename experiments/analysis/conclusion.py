"""The one sentence that states a report's finding."""

from typing import Any

from mulligan.experiments.analysis.formatting import count, p_value, plural, points, span
from mulligan.memory.records import BASELINE

_NEGLIGIBLE = 0.05  # An interval within this much of zero is a finding, not a lack of tasks.
_MOST_NAMED = 4


def finding(arms: dict[str, Any], comparisons: list[dict[str, Any]]) -> str:
    tested = [comparison for comparison in comparisons if comparison["tasks"]]
    if len(tested) == 1:
        sentence = _one_comparison(tested[0])
    elif tested:
        sentence = _several_comparisons(tested)
    elif comparisons:
        sentence = f"no task was finished by both {comparisons[0]['a']} and another arm, "
        sentence += "so the tasks are too few to tell"
    else:
        sentence = _one_arm(arms)
    if any(comparison["errors_could_change"] for comparison in tested):
        sentence += ", but the tasks with errors could change that"
    provisos = []
    if any(BASELINE in arm["models"] for arm in arms.values()):
        alone = all(arm["models"] in ([], [BASELINE]) for arm in arms.values())
        provisos.append(f"with the {BASELINE} " + ("(no model)" if alone else "in some arms"))
    if any(arm["unfinished"] for arm in arms.values()) and (tested or not comparisons):
        provisos.append("on the tasks finished so far")
    sentence = ", ".join([*provisos, sentence])
    return f"{sentence[0].upper()}{sentence[1:]}."


def _one_arm(arms: dict[str, Any]) -> str:
    for name, arm in arms.items():
        if arm["tasks"]:
            return (
                f"by trial {arm['trials']}, {name} solved {count(arm['solved_by_trial'][-1])} of "
                f"{plural(arm['tasks'], 'task')} (95% interval "
                f"{span(arm['interval_by_trial'][-1])}), with no second arm to compare"
            )
    return "there are too few tasks to tell anything"


def _one_comparison(c: dict[str, Any]) -> str:
    figures = (
        f"{count(c['solved_a'])} against {count(c['solved_b'])} of {c['tasks']:,}; "
        f"{points(c['difference'])} points, 95% interval {points(*c['interval'])}; "
        f"p = {p_value(c['p_holm'])}"
    )
    when = f"by trial {c['trial']}"
    if c["significant"]:
        more = "more" if c["difference"] > 0 else "fewer"
        return f"{when}, {c['a']} solved {more} tasks than {c['b']} ({figures})"
    if max(map(abs, c["interval"])) < _NEGLIGIBLE:
        return f"{when}, {c['a']} and {c['b']} solved about as many tasks ({figures})"
    return f"the tasks are too few to tell whether {c['a']} and {c['b']} differ {when} ({figures})"


def _several_comparisons(tested: list[dict[str, Any]]) -> str:
    trials = {comparison["trial"] for comparison in tested}
    when = f"by trial {min(trials)}" if len(trials) == 1 else "at each pair's last common trial"
    ahead = [c for c in tested if c["significant"] and c["difference"] > 0]
    behind = [c for c in tested if c["significant"] and c["difference"] < 0]
    level = [c for c in tested if not c["significant"]]
    first = tested[0]["a"]
    claims = [f"more tasks than {_named(ahead)}"] if ahead else []
    claims += [f"fewer tasks than {_named(behind)}"] if behind else []
    clauses = [f"{first} solved {' and '.join(claims)}"] if claims else []
    if level:
        who = "it" if claims else first
        clauses.append(f"the tasks are too few to tell {who} from {_named(level)}")
    return f"{when} and with Holm's correction, {', and '.join(clauses)}"


def _named(comparisons: list[dict[str, Any]]) -> str:
    if len(comparisons) > _MOST_NAMED:
        return f"{len(comparisons)} other arms"
    *others, last = (f"{c['b']} (p = {p_value(c['p_holm'])})" for c in comparisons)
    return f"{', '.join(others)} and {last}" if others else last
