"""A report's finding, in short sentences: its claims, and then what they hold for."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from mulligan.experiments.analysis.compare import Comparison
from mulligan.experiments.analysis.figures import Figures
from mulligan.experiments.analysis.repeats import enough_repeats
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.reports.formatting import (
    capital,
    count,
    listed,
    p_value,
    percent,
    plural,
    points,
    span,
)
from mulligan.experiments.store.conditions import Lack
from mulligan.records import BASELINE

_MOST_NAMED = 4
_NOTABLE = 0.1  # Of lost updates. Fewer are left to a note.
_CLAIMS = {  # By the verdict, and whether it is only of being ahead or behind more often.
    ("ahead", False): "solved more tasks than",
    ("behind", False): "solved fewer tasks than",
    ("alike", False): "solved about as many tasks as",
    ("ahead", True): "was more often ahead than behind against",
    ("behind", True): "was more often behind than ahead against",
}
NOT_THE_MEAN = "A rare repeat could still reverse the mean."


def finding(sections: Sequence[tuple[Figures, str]]) -> str:
    """Each section comes with the part of a stream that it is about."""
    claims = [claim for section, where in sections for claim in _claims(section, where)]
    provisos = (proviso for section, _ in sections for proviso in _provisos(section))
    return " ".join([*claims, *dict.fromkeys(provisos)])


def rivals(section: Figures) -> list[Comparison]:
    """The ceiling is no rival, unless it is the only one."""
    compared = [c for c in section.comparisons if c.tasks or c.withheld]
    ceiling = section.secrets and section.secrets.ceiling_arm
    return [c for c in compared if c.b != ceiling] or compared


def _claims(section: Figures, where: str) -> Iterator[str]:
    compared = rivals(section)
    if tested := [c for c in compared if not c.withheld]:
        yield from _several(tested, where) if len(tested) > 1 else _one_comparison(tested[0], where)
    elif not compared and section.comparisons:
        yield f"No other arm shares a finished stretch of tasks with {section.comparisons[0].a}."
        yield "So the tasks are too few to tell."
    elif not compared:
        yield from _one_arm(section.arms, where)
    yield from _untested([c for c in compared if c.withheld], "" if tested else where)


def _provisos(section: Figures) -> Iterator[str]:
    arms, compared, secrets = list(section.arms.values()), rivals(section), section.secrets
    if any(c.significant and c.claim == "more often" for c in compared):
        yield NOT_THE_MEAN
    if any(c.family > 1 for c in compared):
        yield "Each p has Holm's correction."
    if any(c.errors_could_change for c in compared):
        yield "The tasks with errors could change that."
    if any(arm.unfinished for arm in arms) and (compared or not section.comparisons):
        yield "This rests on the tasks finished so far."
    if any(c.other_games and not c.withheld for c in compared):
        yield "Only the games that the arms have in common count."
    worlds = {} if compared or not secrets else secrets.worlds
    for env, own in (pair for c in compared for pair in c.worlds.items()):
        worlds[env] = sorted({*worlds.get(env, ()), *own})
    if worlds:
        others = sorted({env for arm in arms for env in arm.by_env} - set(worlds))
        others = [f"{len(others)} other envs"] if len(others) > 1 else others
        yield f"The tasks are in {' and in '.join([*worlds_of(worlds), *others])}."
    yield from conditions(arms, compared)
    if any(BASELINE in arm.models for arm in arms):
        alone = all(arm.models in ([], [BASELINE]) for arm in arms)
        yield f"The {BASELINE} played" + (", and no model." if alone else " in some arms.")


def conditions(arms: Sequence[Summary], compared: Sequence[Comparison]) -> Iterator[str]:
    """What no figure may be quoted without. Both a finding and a caption say these."""
    if samples := sorted({env for arm in arms for env in arm.conditions.sample_envs}):
        yield f"These are a few home-made samples ({listed(samples)}), and not the benchmark."
    if overlap := max((arm.conditions.overlap for arm in arms), default=0):
        yield f"There is an overlap: a memory had learnt on {percent(overlap)} of the tasks."
    if stopping := [arm for arm in arms if arm.ended_by_evaluator]:
        names = sorted({arm.evaluator for arm in stopping if arm.evaluator})
        who = f"The evaluator {listed(names)}" if names else "An evaluator"
        yield f"{who} stopped {plural(sum(arm.ended_by_evaluator for arm in stopping), 'episode')}."
    unusable = max((arm.unusable for arm in arms if not arm.conditions.lack), default=0)
    if unusable >= _NOTABLE:
        yield f"Unusable replies cost {percent(unusable)} of a memory's updates."
    if any(comparison.one_library for comparison in compared):
        yield "It holds for this one library."
    if any(arm.saved_memory for arm in arms):
        yield "It holds for this one saved memory."
    if any(arm.conditions.has_changed for arm in arms):
        yield "A change was made in mid-run."


def truly_solved(envs: Mapping[str, Figures]) -> str:
    own = [env for env, of in envs.items() if any(a.visible_by_trial for a in of.arms.values())]
    said = "what counts is whether the latest answer was right, and not what the player was told"
    return f"In {listed(own)}, {said}." if own else ""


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


def worlds_of(worlds: dict[str, list[int | str]]) -> Iterator[str]:
    envs: dict[tuple[int | str, ...], list[str]] = defaultdict(list)
    for env, numbers in worlds.items():
        envs[tuple(numbers)].append(env)
    for (first, *others), own in envs.items():
        which = f"world{'s' if others else ''} {listed([*map(str, (first, *others))])}"
        if len(others) > 1 and type(first) is int and others[-1] == first + len(others):
            which = f"worlds {first} to {others[-1]}"
        yield f"{which} of {listed(own) if len(own) <= _MOST_NAMED else f'{len(own)} envs'}"


def _untested(comparisons: list[Comparison], where: str) -> Iterator[str]:
    by_reason = defaultdict(list)
    for c in comparisons:
        by_reason[c.withheld and lacking(c.withheld.arm, c.withheld.lack)].append(c)
    for reason, own in list(by_reason.items())[:_MOST_NAMED]:
        c, others = own[0], [c.b for c in own]
        named = listed(others, "or") if len(own) <= _MOST_NAMED else f"{len(own)} other arms"
        counts = f" ({_counts(c)})" if c.tasks and len(own) == 1 else ""
        lead = f"There is no test of {c.a} against {named} {where}".strip()
        yield f"{lead}{counts}, since {reason}."
    if len(by_reason) > _MOST_NAMED:
        yield "Other arms have none either."


def _counts(c: Comparison) -> str:
    return f"{count(c.solved_a)} against {count(c.solved_b)} of {c.tasks:,}"


def _when(trial: int, where: str) -> str:
    return capital(where if where and trial == 1 else f"{where} by trial {trial}".strip())


def _one_arm(arms: dict[str, Summary], where: str) -> Iterator[str]:
    if not (played := [(name, arm) for name, arm in arms.items() if arm.tasks]):
        yield "There are too few tasks to tell anything."
        return
    name, arm = played[0]
    interval = f"95% interval {span(arm.interval_by_trial[-1])}"
    if arm.shares_a_memory:
        interval += " in a typical repeat" + (" of these tasks" if arm.same_tasks else "")
    is_sound = not arm.shares_a_memory or arm.repeats >= enough_repeats()
    solved = f"{count(arm.solved_by_trial[-1])} of {plural(arm.tasks, 'task')}"
    solved += f" ({interval})" if is_sound else ""
    yield f"{_when(arm.trials, where)}, {name} solved {solved}."
    if lack := arm.conditions.lack:
        yield f"{lacking('It', lack)}."
    yield "There is no second arm to compare."


def _one_comparison(c: Comparison, where: str) -> Iterator[str]:
    when = _when(c.trial, where)
    if c.interval is None:
        yield f"{when}, one repeat cannot tell whether {c.a} and {c.b} differ ({_counts(c)})."
        yield "Its tasks share a memory."
        return
    if claim := _claim(c):
        typical = _typically([c]) if c.verdict == "alike" else ""
        solving = "solving " if "often" in claim else ""
        yield f"{when}, {c.a} {claim} {c.b}{typical} ({solving}{_counts(c)})."
    else:
        unsure = f"the {c.short_of}s are too few to tell whether {c.a} and {c.b} differ"
        yield f"{when}, {unsure} ({_counts(c)})."
    figures = f"95% interval {points(*c.interval)}{_typically([c])}; " if c.interval_of else ""
    figures += f"p = {p_value(c.p_holm)}"
    figures += f" over {c.repeats} repeats" if c.unit == "repeat" else ""
    figures += f", ahead in {c.ahead} and behind in {c.behind}" if "often" in claim else ""
    yield f"The difference is {points(c.difference)} points ({figures})."


def _several(compared: list[Comparison], where: str) -> Iterator[str]:
    trials, first = {comparison.trial for comparison in compared}, compared[0].a
    when = _when(min(trials), where) if len(trials) == 1 else "At each pair's last common trial"
    said: list[str] = []
    for claim in _CLAIMS.values():
        if own := [c for c in compared if _claim(c) == claim]:
            ruled_out = _ruled_out(own) if own[0].verdict == "alike" else ""
            said.append(f"{'It' if said else first} {claim} {_named(own)}.{ruled_out}")
    for unit in ("task", "repeat"):
        if own := [c for c in compared if c.interval and not _claim(c) and c.short_of == unit]:
            unsure = f"{'The' if said else 'the'} {unit}s are too few to tell {first}"
            said.append(f"{unsure} from {_named(own)}.{_ruled_out(own)}")
    if own := [c for c in compared if c.p is None]:
        unsure = f"{'One' if said else 'one'} repeat cannot tell {first} from {_named(own)}"
        said.append(f"{unsure}. Its tasks share a memory.")
    yield f"{when}, {' '.join(said)}"


def _claim(c: Comparison) -> str:
    return _CLAIMS.get((c.verdict, c.significant and c.claim == "more often"), "")


def _ruled_out(comparisons: list[Comparison]) -> str:
    most = math.ceil(round(100 * max(c.reach for c in comparisons), 6))
    said = f" A difference of over {plural(most, 'point')} is ruled out{_typically(comparisons)}."
    return said if most < 100 else ""


def _typically(comparisons: list[Comparison]) -> str:
    return " in a typical repeat" if any(c.interval_of != "mean" for c in comparisons) else ""


def _named(comparisons: list[Comparison]) -> str:
    if len(comparisons) > _MOST_NAMED:
        return f"{len(comparisons)} other arms"
    untested = [f"{c.b} ({points(c.difference)} points)" for c in comparisons if c.p is None]
    return listed(untested or [f"{c.b} (p = {p_value(c.p_holm)})" for c in comparisons])
