"""The rule-based player of planning games. It reads no rules, and so looks no step ahead.

It sees what a model would see, and nothing passes between episodes but the text of lessons.
"""

import random
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from mulligan.envs.planning.words import FALSE, GOAL, LOST_FACTS, NEW_FACTS, STATE

Facts = frozenset[str]

_ROUTE = "The most of the objective held after these commands: "


class Climber:
    """It replays the route of its last lesson, and from there tries what it has tried least."""

    def __init__(self, seed: int = 0) -> None:
        self._rng = random.Random(seed)

    def act(self, view: Any) -> tuple[str, str]:
        done = [turn.action for turn in view.history]
        route, step = _route(view.lessons), len(done)
        if len(route) > step and route[:step] == done and route[step] in view.admissible:
            return route[step], "My lesson has a route."
        *before, now = _states(view.intro, view.history)
        tried_here = Counter(c for c, state in zip(done, before, strict=True) if state == now)
        objects, unmet = _objects(view.intro), _unmet(view.objective, now)
        goal = _listed(GOAL, view.objective)
        parts = [(objects.intersection(part.split()), part in unmet) for part in goal]

        def staleness(command: str) -> tuple[float, ...]:
            """A command that names all the objects of a part of the goal may well change it."""
            named = set(command.split()[1:])
            promise = sum(1 if wanted else -1 for about, wanted in parts if about <= named)
            return tried_here[command], -promise, done.count(command), self._rng.random()

        best = min(view.admissible, key=staleness, default="")
        return best, "I try what is new and names things that are not yet right."

    def reflect(self, episode: Any) -> str:
        """The route, without its circles, to the first state with the fewest parts unmet."""
        states = _states(episode.intro, episode.steps)
        best = min(states, key=lambda state: len(_unmet(episode.objective, state)))
        route: list[str] = []
        while (step := states.index(best)) > 0:
            route.insert(0, episode.steps[step - 1].action)
            best = states[step - 1]
        return f"{_ROUTE}{'; '.join(route)}." if route else "No command helped."


def _route(lessons: Sequence[str]) -> list[str]:
    return next(filter(None, (_listed(_ROUTE, lesson) for lesson in reversed(lessons))), [])


def _objects(intro: str) -> set[str]:
    lines = re.findall(r"^Objects.*?: (.*)\.$", intro, re.MULTILINE)
    return {name for line in lines for name in line.split(", ")}


def _states(intro: str, steps: Sequence[Any]) -> list[Facts]:
    states = [frozenset(_listed(STATE, intro))]
    for text in (step.observation for step in steps):
        kept = frozenset(_listed(STATE, text)) or states[-1]
        states.append(kept.difference(_listed(LOST_FACTS, text)).union(_listed(NEW_FACTS, text)))
    return states


def _unmet(objective: str, state: Facts) -> list[str]:
    parts = _listed(GOAL, objective)
    return [p for p in parts if (p.removeprefix(FALSE) in state) == p.startswith(FALSE)]


def _listed(title: str, text: str) -> list[str]:
    line = re.search(rf"{title}(.*)\.$", text, re.MULTILINE)
    return line[1].split("; ") if line else []
