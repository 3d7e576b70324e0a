"""A dry run: the first prompt, and what the plan may cost. No model is called."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from mulligan.agents.models.faults import Stopped
from mulligan.agents.models.roles import Role
from mulligan.agents.protocols import Message, View
from mulligan.experiments import loop
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.planning import caveats
from mulligan.experiments.planning.envs import EnvSpec
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.planning.stages import Stage
from mulligan.memory.records import Episode
from mulligan.memory.tokens import estimate_tokens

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


def dry_run(plan: Plan) -> Iterator[str]:
    yield from caveats.summary(plan)
    yield from (f"Note: {text}" for text in dict.fromkeys(caveats.warnings(plan)))
    games = [
        _Game(stage, env, _first_view(plan, spec.at(number, plan.worlds[0]), stage.tasks[env][0]))
        for number, stage in enumerate(plan.stages, 1)
        for env, spec in stage.envs.items()
    ]
    prompts = [(a, game, _first_prompt(plan, a, game.view)) for a in plan.arms for game in games]
    if not (first := next((prompt for *_, prompt in prompts if prompt), None)):
        yield "\nThe actor calls no model, so there is no prompt and no cost to estimate."
        return
    for message in first:
        yield f"\n--- {message['role']} ---\n{message['content']}"
    yield "\n--- estimate ---"
    for scenario, (solved, length) in SCENARIOS.items():
        sums = [
            _estimate(plan, arm, game, prompt, solved, length)
            for arm, game, prompt in prompts
            if prompt
        ]
        calls, read, written, cost = (sum(column) for column in zip(*sums, strict=True))
        priced = "cost unknown without --prices" if math.isnan(cost) else f"cost {cost:,.2f}"
        yield (
            f"{scenario}: {calls:,.0f} calls, {read:,.0f} input tokens, "
            f"{written:,.0f} output tokens, {priced}"
        )
        for name, needed in (("calls", calls), ("tokens", read + written), ("cost", cost)):
            if needed > (getattr(plan.settings, f"budget_{name}") or math.inf):
                yield f"  That is over --budget-{name}, so the run would stop early."
    yield (
        f"Assumed: {REPLY} tokens a reply, {OBSERVATION} an observation, {LESSON} a lesson. Not "
        "counted: cache discounts, hidden reasoning, re-asks, plans, critiques and opinions."
    )
    if any(arm.has_entries for arm in plan.arms):
        yield "A memory of entries is taken to fill window_tokens. Embeddings are not counted."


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

    view = replace(
        view,
        lessons=plan.library(arm).recall(view.objective),
        admissible=None if arm.setting(actor, "admissible") == "hidden" else view.admissible,
        max_steps=settings.max_steps,
    )
    offered = arm.offered | {"prompts": arm.prompts, "model": intercept, "critic": intercept}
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
    pays_first = first_of_peers or plan.is_stream or not arm.starts_empty
    learns = not (stage.frozen or arm.frozen_memory)
    trials = min(settings.trials, plan.settings.trials) if stage.frozen else settings.trials
    rows = []
    for trial in range(trials):
        playing: float = len(stage.tasks[game.env]) * stage.passes * settings.repeats
        playing *= (1 - solved) ** trial
        told = min(trial, arm.setting(arm.memory, "window")) * LESSON
        if arm.memory.use == "last-episode":
            told = round(transcript) if trial else 0
        told = settings.window_tokens if arm.has_entries else told
        if trial or pays_first:
            read = opening + told + (steps - 1) / 2 * (REPLY + OBSERVATION)  # The mean prompt.
            rows.append(_row(arm, Role.ACTOR, playing * steps, read, REPLY))
        whole = opening + told + transcript
        if learns and arm.reflector.use == "model" and arm.writes_lessons:
            lessons = playing if trial or not arm.lessons_are_for_retries else 0
            rows.append(_row(arm, Role.REFLECTOR, lessons, whole, LESSON))
        if learns and "model" in arm.memory.asks:
            calls = playing * getattr(arm.memory.found, "calls_an_episode", 1)
            rows.append(_row(arm, Role.MEMORY, calls, whole, LESSON))
    return tuple(sum(row[column] for row in rows) for column in range(4))


def _row(arm: Arm, role: Role, calls: float, read: float, written: float) -> tuple[float, ...]:
    price = arm.settings.prices.get(arm.model_name(role) or "", [math.nan] * 2)
    cost = calls * (read * price[0] + written * price[1]) / 1e6
    return calls, calls * read, calls * written, cost
