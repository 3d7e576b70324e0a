"""How large an episode's prompts get, seen by wandering in the env with no model."""

import contextlib
import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import gymnasium

from mulligan.agents.models.faults import Stopped
from mulligan.agents.protocols import Message, Move, View, as_messages
from mulligan.envs.base import step_limit
from mulligan.experiments import loop
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.planning.envs import EnvSpec
from mulligan.experiments.planning.plan import Plan
from mulligan.records import Episode, Outcome
from mulligan.tokens import likely_tokens

REPLY = 50  # Tokens assumed for each.
UNSEEN = 200  # And for an observation, where an env lists no commands and so cannot be explored.
MOST_STEPS = 40  # That are rehearsed. Prompts are taken to go on growing as they did.
SURE = 6  # Games in a row of one length, after which all are taken to have it.
MOST_CALLS = 100  # For one move, since an actor may ask until it likes the answer.
_THOUGHT = "word " * (REPLY * 4 // 5 - 5)


class Rehearsal(NamedTuple):
    """An actor's calls along one walk, with no lessons of its own."""

    first_prompt: list[Message]
    calls: list[int]  # For each step, as the next is.
    tokens: list[int]
    step_tokens: float  # What a step adds to a transcript.

    def over(self, steps: int) -> tuple[float, float]:
        """The calls of so many steps, and the tokens that they read."""
        seen, more = len(self.calls), max(steps - len(self.calls), 0)
        rate, late = sum(self.calls) / seen, self.tokens[seen // 2 :]
        last = sum(late) / len(late) + rate * self.step_tokens * (len(late) - 1) / 2
        grown = more * last + rate * self.step_tokens * more * (more + 1) / 2
        return sum(self.calls[:steps]) + rate * more, sum(self.tokens[:steps]) + grown


def starts(plan: Plan) -> Iterator[tuple[Episode, View]]:
    """Of every task, as far as they are read."""
    for spec, tasks in plan.games:
        with spec.opened(plan.settings) as env:
            for task in tasks:
                info = loop.begin(env, episode := Episode(env=spec.label, task=task))
                yield episode, loop.view_of(episode, info)


class Walk(NamedTuple):
    views: list[View]  # Before each step of a player who never wins.
    fixed_steps: int | None  # Of a game that is over after so many moves, whichever they are.


def walk(plan: Plan, spec: EnvSpec, task: str) -> Walk:
    """If a game ends, it starts again."""
    rng, episode, ends = random.Random(task), Episode(env=spec.label, task=task), [0]
    with spec.opened(plan.settings) as env:
        episode.max_steps = step_limit(env, loop.begin(env, episode))
        views = [loop.view_of(episode, info := loop.begin(env, episode))]
        for _ in range(0 if views[0].multiline else MOST_STEPS - 1):
            listed = info.get("admissible")
            move = Move(rng.choice(listed or ["look"]), _THOUGHT)
            info = loop.take_step(env, episode, move, info)
            if not listed:
                step = episode.steps[-1]
                step.observation = step.observation.ljust(4 * UNSEEN)
            if episode.outcome:
                is_decided = listed and episode.outcome != Outcome.OUT_OF_STEPS
                ends += [len(episode.steps)] if is_decided else []
                episode.outcome, info = None, loop.begin(env, Episode(task=task))
            views.append(loop.view_of(episode, info))
        # A wanderer may always die early, so the way to win must be as long too.
        lengths = {after - before for before, after in pairwise(ends)}
        is_fixed = len(ends) > SURE and len(lengths) == 1 and {_solution(env, task)} == lengths
    return Walk(views, lengths.pop() if is_fixed else None)


def _solution(env: gymnasium.Env[str, str], task: str) -> int:
    loop.begin(env, Episode(task=task))
    return len(env.get_wrapper_attr("walkthrough")() or ())


def limit_of(arm: Arm, view: View) -> int:
    wanted = arm.settings.max_steps or view.max_steps
    return min(wanted, view.turn_limit or wanted)


def rehearse(plan: Plan, arm: Arm, views: list[View]) -> Rehearsal | None:
    """None unless the actor asks the run's model."""
    settings, asked = arm.settings, list[list[Message]]()
    if settings.model is None or "model" not in arm.actor.asks or arm.actor.uses_proxy:
        return None

    def stand_in(prompt: str | Sequence[Message], schema: Any = None, **how: Any) -> str:
        messages = as_messages(prompt)
        asked.append(messages)
        tokens[-1] += size(messages) + likely_tokens(json.dumps([schema, how.get("tools")]))
        if len(asked) > MOST_CALLS:
            raise Stopped
        if schema:
            return json.dumps({"thought": _THOUGHT, "action": action})
        return f"Thought: {_THOUGHT}\nAction: {action}"

    library, limit = plan.library(arm), limit_of(arm, views[0])
    start = Episode(objective=views[0].objective, intro=views[0].intro)
    lessons = library.recall(start) if library else []
    offered = arm.offered | {"model": stand_in, "critic": stand_in, "max_steps": limit}
    actor = arm.actor.build(offered)
    calls, tokens, first = list[int](), list[int](), list[Message]()
    for view in views[:limit]:
        tokens.append(0)
        action = (view.admissible or ["look"])[0]
        shown = None if settings.admissible == "hidden" else view.admissible
        with contextlib.suppress(Stopped, Exception):  # It may want replies of another form.
            actor.act(replace(view, lessons=lessons, admissible=shown, max_steps=limit))
        calls.append(len(asked))
        first = first or (asked[0] if asked else [])
        asked.clear()
    turns = views[-1].history
    added = sum(likely_tokens(turn.observation) + REPLY + 16 for turn in turns)  # With its tags.
    return Rehearsal(first, calls, tokens, added / max(len(turns), 1)) if first else None


def size(prompt: list[Message]) -> int:
    return sum(
        likely_tokens(json.dumps(m.get("tool_calls", "")) + (m["content"] or "")) + 4
        for m in prompt
    )
