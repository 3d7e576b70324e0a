"""A dry run: the first prompt, and what the plan may cost. No model is called."""

import math
import statistics
from collections.abc import Iterator
from itertools import product, takewhile
from typing import Any, NamedTuple

from mulligan.agents.evaluators.model import EVERY, SHOWN
from mulligan.agents.models.roles import Role
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.planning.rehearsal import (
    REPLY,
    Rehearsal,
    Walk,
    limit_of,
    rehearse,
    size,
    walk,
)
from mulligan.experiments.planning.stages import Stage

LESSON = 300  # Tokens assumed for one.
GENERAL_LESSON = 120  # One for other tasks is asked to be under 100 words.
ASKING = 150  # The words that ask for one or for an opinion, beyond those that ask for a move.
SAMPLED = 6  # Tasks of each env and stage that are rehearsed.
# The share of unsolved tasks that each trial solves, and of the step limit that an episode uses.
SCENARIOS = {
    "If each trial solves half, in half the steps": (0.5, 0.5),
    "If nothing is ever solved or cut": (0.0, 1.0),
}


class _Game(NamedTuple):
    stage: Stage
    env: str
    walks: list[Walk]


def estimate(plan: Plan) -> dict[str, Any]:
    """The first prompt, and the calls, tokens and cost of each scenario."""
    games = []
    has_model = any(arm.settings.model for arm in plan.arms)
    for number, stage in enumerate(plan.stages if has_model else (), 1):
        for env, spec in stage.envs.items():
            ids, game = stage.tasks[env], spec.at(number, plan.worlds[0])
            sample = ids[:: math.ceil(len(ids) / SAMPLED)]
            games.append(_Game(stage, env, [walk(plan, game, task) for task in sample]))
    rehearsed = (
        (a, g, w, rehearse(plan, a, w.views)) for a in plan.arms for g in games for w in g.walks
    )
    asking = [(arm, game, each, rehearsal) for arm, game, each, rehearsal in rehearsed if rehearsal]
    estimates = []
    for scenario, (solved, length) in SCENARIOS.items() if asking else ():
        sums = [_estimate(plan, *each, solved, length) for each in asking]
        calls, read, written, cost = (sum(column) for column in zip(*sums, strict=True))
        needed = {"calls": calls, "tokens": read + written, "cost": cost}
        budgets = {name: getattr(plan.settings, f"budget_{name}") or math.inf for name in needed}
        estimates.append(
            {"scenario": scenario, "calls": round(calls), "input": round(read)}
            | {"output": round(written), "cost": None if math.isnan(cost) else cost}
            | {"over_budget": [name for name in needed if needed[name] > budgets[name]]}
        )
    sizes = {_lesson(arm) for arm in plan.arms if arm.learns and not arm.is_free} or {LESSON}
    assumed = [
        f"Prompts were measured by wandering in up to {SAMPLED} tasks of each env. Assumed: "
        f"{REPLY} tokens a reply, and {' or '.join(map(str, sorted(sizes)))} a lesson. Not "
        "counted: cache discounts, hidden reasoning, re-asks, tool calls and new plans. Only a "
        "budget, such as --budget-cost, sets a limit."
    ]
    if any(arm.recalls == "at will" and not arm.is_free for arm in plan.arms):
        assumed += [
            "A memory across tasks is taken to gain by every episode. Embeddings are not counted."
        ]
    unseen = ", ".join(a.name for a in plan.arms if a.actor.uses_proxy or a.unmetered)
    by_itself = [f"Not counted: the calls that {unseen} will make by itself."] if unseen else []
    assumed += by_itself
    if plan.settings.cache:
        assumed += ["Every call is counted, though those that the cache holds will cost nothing."]
    return {
        "prompt": asking[0][3].first_prompt if asking else None,
        "estimates": estimates,
        "assumed": assumed if asking else by_itself,
    }


def designs(plan: Plan) -> Iterator[tuple[int | None, dict[str, Any]]]:
    """The frozen stage, size and unit of each kind of comparison that the finding rests on."""
    if plan.is_exam:  # Its finding is a profile, and rests on no comparison.
        return
    first, *others = plan.arms
    by_repeat = plan.is_stream or plan.across_tasks(first)
    units = ("repeat" if by_repeat or plan.across_tasks(a) else "task" for a in others or [first])
    frozen = {n: stage.length for n, stage in enumerate(plan.stages, 1) if stage.frozen}
    are_new = plan.is_stream and all(s.seeds for stage in plan.stages for s in stage.envs.values())
    whole = {None: sum(stage.length for stage in plan.stages)}
    for unit, (stage, tasks) in product(dict.fromkeys(units), (frozen or whole).items()):
        extent = {"tasks": tasks, "repeats": plan.settings.repeats, "new_tasks": are_new}
        comparisons = (len(others) or 1) * (len(frozen) or 1)
        yield stage, {"unit": unit, **extent, "comparisons": comparisons}


def _estimate(
    plan: Plan, arm: Arm, game: _Game, walked: Walk, seen: Rehearsal, solved: float, length: float
) -> tuple[float, ...]:
    """Calls, input tokens, output tokens and cost (NaN without a price), for one walk's share."""
    settings, stage, view = arm.settings, game.stage, walked.views[0]
    steps = 1 if view.multiline else math.ceil(limit_of(arm, view) * length)
    steps = min(walked.fixed_steps, limit_of(arm, view)) if walked.fixed_steps else steps
    calls, read = seen.over(steps)
    opening, transcript = size(seen.first_prompt), steps * seen.step_tokens
    first_of_peers = next(a for a in plan.arms if a.first_trial == arm.first_trial) is arm
    pays_first = first_of_peers or plan.is_stream or not arm.traits.starts_empty
    learns = not (stage.frozen or arm.frozen_memory)
    trials = min(settings.trials, plan.settings.trials) if stage.frozen else settings.trials
    a_task = sum((1 - solved) ** trial for trial in range(settings.trials))  # Episodes.
    learnt, rows = _learnt_before(plan, arm, game, a_task), []
    for trial in range(trials):
        playing = len(stage.tasks[game.env]) / len(game.walks) * stage.passes * settings.repeats
        playing *= (1 - solved) ** trial
        earlier = [trial + stage.passes - 1.0] if arm.per_task else learnt
        told = statistics.fmean(_recalled(arm, each, transcript) for each in earlier)
        whole = ASKING + opening + told + transcript
        if trial or pays_first:
            rows.append(_row(arm, Role.ACTOR, playing * calls, read / calls + told, REPLY))
            if any("model" in evaluator.asks for evaluator in arm.evaluators):
                shown = whole - max(steps - SHOWN, 0) * seen.step_tokens
                rows.append(_row(arm, Role.EVALUATOR, playing * (steps // EVERY), shown, REPLY))
        if learns and arm.is_judged:
            rows.append(_row(arm, Role.JUDGE, playing, whole, REPLY))
        if learns and arm.reflector.use == "model" and arm.writes_lessons:
            is_read = trial or not arm.lessons_are_for_retries or stage.passes > 1
            lessons = playing * bool(is_read) * (1 + settings.check_lessons)
            rows.append(_row(arm, Role.REFLECTOR, lessons, whole, _lesson(arm)))
        if learns and arm.memory.calls_model:
            asked = playing * arm.traits.calls_an_episode
            rows.append(_row(arm, Role.MEMORY, asked, whole + arm.traits.own_prompt_tokens, LESSON))
    return tuple(sum(row[column] for row in rows) for column in range(4))


def _learnt_before(plan: Plan, arm: Arm, game: _Game, a_task: float) -> list[float]:
    """The episodes that its memory has been shown, at some points along the stage."""
    stage = game.stage
    before = takewhile(lambda other: other is not stage, plan.stages)
    saved = len(plan.memories[arm.saved_memory].entry) if arm.saved_memory else 0
    start = sum(other.length for other in before if not other.frozen)
    length = (stage.only(game.env) if plan.envs_apart else stage).length
    learnt = (start + (0 if stage.frozen else length * (n + 0.5) // 8) for n in range(8))
    return [saved + (0 if arm.frozen_memory else each * a_task) for each in learnt]


def _lesson(arm: Arm) -> int:
    return GENERAL_LESSON if arm.writes_lessons and arm.writes_for_other_tasks else LESSON


def _recalled(arm: Arm, earlier: float, transcript: float) -> float:
    """The tokens that its memory adds to a prompt, after so many episodes."""
    if arm.recalls in ("nothing", "always"):
        return LESSON if arm.is_told else 0
    most = arm.settings.window if arm.recalls == "at retries" else arm.traits.lessons_recalled
    count = min(earlier, arm.memory.own.get("count", most) if arm.memory.is_built_in else most)
    is_long = arm.traits.recalls_from == "transcript" or arm.reflector.use == "facts"
    return min(count * (transcript if is_long else _lesson(arm)), arm.window_tokens)


def _row(arm: Arm, role: Role, calls: float, read: float, written: float) -> tuple[float, ...]:
    price = arm.settings.prices.get(arm.model_name(role) or "", [math.nan] * 2)
    cost = calls * (read * price[0] + written * price[1]) / 1e6
    return calls, calls * read, calls * written, cost
