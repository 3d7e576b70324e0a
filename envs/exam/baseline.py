"""The exam's rule-based player. It reasons perfectly from its lessons, and with none it guesses."""

import contextlib
import random
from collections.abc import Callable
from typing import Any

from mulligan.envs.exam import wording
from mulligan.envs.ideal.learner import Learner


class Examinee:
    theory: Callable[[str], Any]  # From the rules, a world that has dealt no secrets.

    def __init__(self, seed: int = 0) -> None:
        self._rng, self._plan = random.Random(seed), list[str]()

    def act(self, view: Any) -> str:
        self._plan = self._plan or self._think(view)
        done = sum(turn.observation.startswith(wording.STEP) for turn in view.history)
        return self._plan[done]

    def reflect(self, episode: Any) -> str:
        """Just what it saw."""
        return f"{episode.intro}\n{episode.steps[-1].observation}" if episode.steps else ""

    def _think(self, view: Any) -> list[str]:
        learner, lessons = Learner(world := self.theory(view.instructions)), "\n".join(view.lessons)
        if stated := wording.commands_after(wording.NOTICE, view.intro):
            return stated
        asked = world.questions(view.intro)
        if len(guess := wording.commands_after(wording.GUESS, lessons)) == len(asked):
            return guess
        seen = wording.tasks_in(lessons)
        rest = lessons[sum(map(len, seen)) :].strip()
        told = [world.stated(question, rest) if rest else None for question in asked]
        for text in seen:
            with contextlib.suppress(ValueError, LookupError):  # A memory may have garbled it.
                learner.learn(text)
        guesses = learner.choose(world.questions(view.intro, learner.past), self._rng)
        return [answer or guess for answer, guess in zip(told, guesses, strict=True)]
