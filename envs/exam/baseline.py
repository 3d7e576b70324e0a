"""The exam's rule-based player. It reasons perfectly from its lessons, and with none it guesses."""

import contextlib
import random
from collections.abc import Callable, Sequence
from typing import Any

from mulligan.envs.exam import wording
from mulligan.envs.ideal.learner import Learner, hypotheses
from mulligan.envs.ideal.theory import Question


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
        if not (seen := wording.tasks_in(lessons)) and (told := _told(world, asked, lessons)):
            return told
        for text in seen:
            with contextlib.suppress(ValueError, LookupError):  # A memory may have garbled it.
                learner.learn(text)
        return learner.choose(world.questions(view.intro, learner.past), self._rng)


def _told(world: Any, questions: Sequence[Question], lessons: str) -> list[str]:
    """The answers, if the lessons state the rule of each."""
    answers = []
    for question in questions if lessons else ():
        rules = hypotheses(world, question.secret)
        stated = next((rule for rule in rules if world.sentence(rule, question) in lessons), None)
        if stated is None:
            return []
        answers.append(world.answer(stated, question))
    return answers
