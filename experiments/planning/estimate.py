"""A dry run: the first prompt, and what the plan may cost. No model is called."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from mulligan.agents.models.faults import Stopped
from mulligan.agents.models.roles import Role
from mulligan.agents.protocols import Message, View
from mulligan.experiments import loop
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.planning import caveats
from mulligan.experiments.planning.plan import Plan
from mulligan.memory.records import Episode
from mulligan.memory.window import estimate_tokens

REPLY, OBSERVATION, LESSON = 50, 60, 200  # Tokens assumed for each.
# The share of unsolved tasks that each trial solves, and of the step limit that an episode uses.
SCENARIOS = {
    "If each trial solves half, in half the steps": (0.5, 0.5),
    "If nothing is ever solved or cut": (0.0, 1.0),
}


def dry_run(plan: Plan) -> Iterator[str]:
    yield from caveats.summary(plan)
    yield from (f"Note: {text}" for text in dict.fromkeys(caveats.warnings(plan)))
    views = {env: _first_view(plan, env) for env in plan.envs}
    prompts = {
        (arm.name, env): _first_prompt(plan, arm, view)
        for arm in plan.arms
        for env, view in views.items()
    }
    if not (first := next(filter(None, prompts.values()), None)):
        yield "\nThe actor calls no model, so there is no prompt and no cost to estimate."
        return
    for message in first:
        yield f"\n--- {message['role']} ---\n{message['content']}"
    yield "\n--- estimate ---"
    for scenario, (solved, length) in SCENARIOS.items():
        sums = [
            _estimate(plan, arm, env, prompt, views[env], solved, length)
            for arm in plan.arms
            for env in plan.envs
            if (prompt := prompts[arm.name, env])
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


def _first_view(plan: Plan, label: str) -> View:
    spec, episode = plan.envs[label], Episode(env=label, task=plan.tasks[label][0])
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
    plan: Plan, arm: Arm, env: str, prompt: list[Message], view: View, solved: float, length: float
) -> tuple[float, ...]:
    """Calls, input tokens, output tokens and cost (NaN without a price)."""
    settings = arm.settings
    opening = sum(estimate_tokens(message["content"]) for message in prompt)
    steps = 1 if view.multiline else max(settings.max_steps * length, 1)
    transcript = steps * (REPLY + OBSERVATION)
    pays_first = next(a for a in plan.arms if a.first_trial == arm.first_trial) is arm
    rows = []
    for trial in range(settings.trials):
        playing = len(plan.tasks[env]) * settings.repeats * (1 - solved) ** trial
        told = min(trial, arm.setting(arm.memory, "window")) * LESSON
        if arm.memory.use == "last-episode":
            told = round(transcript) if trial else 0
        if trial or pays_first:
            read = opening + told + (steps - 1) / 2 * (REPLY + OBSERVATION)  # The mean prompt.
            rows.append(_row(arm, Role.ACTOR, playing * steps, read, REPLY))
        if trial and arm.reflector.use == "model" and arm.writes_lessons:
            rows.append(_row(arm, Role.REFLECTOR, playing, opening + told + transcript, LESSON))
    return tuple(sum(row[column] for row in rows) for column in range(4))


def _row(arm: Arm, role: Role, calls: float, read: float, written: float) -> tuple[float, ...]:
    price = arm.settings.prices.get(arm.model_name(role) or "", [math.nan] * 2)
    cost = calls * (read * price[0] + written * price[1]) / 1e6
    return calls, calls * read, calls * written, cost
