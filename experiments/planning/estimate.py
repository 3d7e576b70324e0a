"""A dry run: the first prompt, and what the plan may cost. No model is called."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from mulligan.agents.models.faults import Stopped
from mulligan.agents.models.roles import Role
from mulligan.agents.protocols import Message, View
from mulligan.experiments import loop
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.planning.envs import EnvSpec
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.planning.stages import Stage
from mulligan.records import Episode
from mulligan.tokens import estimate_tokens

REPLY, OBSERVATION, LESSON = 50, 60, 200  # Tokens assumed for each.
# The share of unsolved tasks that each trial solves, and of the step limit that an episode uses.
SCENARIOS = {
    "If each trial solves half, in half the steps": (0.5, 0.5),
    "If nothing is ever solved or cut": (0.0, 1.0),
}


class _Game(NamedTuple):
    stage: Stage
    env: str
    view: View


def estimate(plan: Plan) -> dict[str, Any]:
    """The first prompt, and the calls, tokens and cost of each scenario."""
    games = [
        _Game(stage, env, _first_view(plan, spec.at(number, plan.worlds[0]), stage.tasks[env][0]))
        for number, stage in enumerate(plan.stages, 1)
        for env, spec in stage.envs.items()
    ]
    asking = [
        (a, game, p)
        for a in plan.arms
        for game in games
        if (p := _first_prompt(plan, a, game.view))
    ]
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
    assumed = [
        f"Assumed: {REPLY} tokens a reply, {OBSERVATION} an observation, {LESSON} a lesson. Not "
        "counted: cache discounts, hidden reasoning, re-asks, plans, critiques and opinions."
    ]
    if any(arm.has_entries for arm in plan.arms):
        assumed += [
            "A memory of entries is taken to fill window_tokens. Embeddings are not counted."
        ]
    if plan.settings.cache:
        assumed += ["Every call is counted, though those that the cache holds will cost nothing."]
    return {"prompt": asking[0][2] if asking else None, "estimates": estimates, "assumed": assumed}


def designs(plan: Plan) -> Iterator[tuple[int | None, dict[str, Any]]]:
    """The frozen stage, size and unit of each kind of comparison that the finding rests on."""
    first, *others = plan.arms
    by_repeat = plan.is_stream or plan.across_tasks(first)
    units = ("repeat" if by_repeat or plan.across_tasks(a) else "task" for a in others or [first])
    frozen = {n: stage.length for n, stage in enumerate(plan.stages, 1) if stage.frozen}
    whole = {None: sum(stage.length for stage in plan.stages)}
    for unit, (stage, tasks) in product(dict.fromkeys(units), (frozen or whole).items()):
        size = {"tasks": tasks, "repeats": plan.settings.repeats}
        yield stage, {"unit": unit, **size, "comparisons": len(others) or 1}


def _first_view(plan: Plan, spec: EnvSpec, task: str) -> View:
    episode = Episode(env=spec.label, task=task)
    with spec.opened(plan.settings) as env:
        info = loop.begin(env, episode)
    return loop.view_of(episode, info)


def _first_prompt(plan: Plan, arm: Arm, view: View) -> list[Message]:
    settings, actor = arm.settings, arm.actor
    asked: list[Message] = []
    if settings.model is None or "model" not in actor.asks:
        return []

    def intercept(prompt: str | Sequence[Message], **_: Any) -> str:
        asked.extend([{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt)
        raise Stopped

    library = plan.library(arm)
    view = replace(
        view,
        lessons=library.recall(Episode(objective=view.objective)) if library else [],
        admissible=None if settings.admissible == "hidden" else view.admissible,
        max_steps=settings.max_steps,
    )
    offered = arm.offered | {"model": intercept, "critic": intercept}
    with contextlib.suppress(Stopped):
        actor.build(offered).act(view)
    return asked


def _estimate(
    plan: Plan, arm: Arm, game: _Game, prompt: list[Message], solved: float, length: float
) -> tuple[float, ...]:
    """Calls, input tokens, output tokens and cost (NaN without a price)."""
    settings, stage = arm.settings, game.stage
    opening = sum(estimate_tokens(message["content"]) for message in prompt)
    steps = 1 if game.view.multiline else max(settings.max_steps * length, 1)
    transcript = steps * (REPLY + OBSERVATION)
    first_of_peers = next(a for a in plan.arms if a.first_trial == arm.first_trial) is arm
    pays_first = first_of_peers or plan.is_stream or not arm.traits.starts_empty
    learns = not (stage.frozen or arm.frozen_memory)
    trials = min(settings.trials, plan.settings.trials) if stage.frozen else settings.trials
    rows = []
    for trial in range(trials):
        playing: float = len(stage.tasks[game.env]) * stage.passes * settings.repeats
        playing *= (1 - solved) ** trial
        told = min(trial, settings.window) * LESSON
        if arm.traits.recalls_from == "transcript":
            told = min(round(transcript), settings.window_tokens) if trial else 0
        told = settings.window_tokens if arm.has_entries else told
        if trial or pays_first:
            read = opening + told + (steps - 1) / 2 * (REPLY + OBSERVATION)  # The mean prompt.
            rows.append(_row(arm, Role.ACTOR, playing * steps, read, REPLY))
        whole = opening + told + transcript
        if learns and arm.reflector.use == "model" and arm.writes_lessons:
            lessons = playing if trial or not arm.lessons_are_for_retries else 0
            rows.append(_row(arm, Role.REFLECTOR, lessons, whole, LESSON))
        if learns and "model" in arm.memory.asks:
            calls = playing * arm.traits.calls_an_episode
            rows.append(_row(arm, Role.MEMORY, calls, whole, LESSON))
    return tuple(sum(row[column] for row in rows) for column in range(4))


def _row(arm: Arm, role: Role, calls: float, read: float, written: float) -> tuple[float, ...]:
    price = arm.settings.prices.get(arm.model_name(role) or "", [math.nan] * 2)
    cost = calls * (read * price[0] + written * price[1]) / 1e6
    return calls, calls * read, calls * written, cost
