"""The ideal learner with one defect each. None of them knows which world it is in."""

from collections.abc import Hashable, Sequence

import numpy

from mulligan.envs.ideal.learner import Answers, Chances, Group, Learner, likelihood
from mulligan.envs.ideal.theory import Clue, Question, Theory

FEW = 6  # The secrets that a forgetful learner has room for.
Task = Sequence[Question]


class KeepsTheLatest(Learner):
    def heed(self, clue: Clue, task: Task) -> None:
        super().heed(clue, task)
        if (name := self.file_under(clue.questions, task)) in self.beliefs:
            self.beliefs[name] = self.beliefs.pop(name)
        self.beliefs = dict(list(self.beliefs.items())[-FEW:])


class LearnsByRote(Learner):
    """What it learns of a thing with several attributes, it applies to that very thing alone."""

    def file_under(self, group: Task, task: Task) -> Hashable:
        return group[0].secret, *(question.cue for question in group if len(question.cue) > 1)


class TriesOneAttribute(Learner):
    """It takes all but one attribute to be as they first were. If that fails, it tries the next."""

    def __init__(self, theory: Theory) -> None:
        super().__init__(theory)
        self._clues: list[Clue] = []
        self._attribute = 0

    def chances(self, group: Group, task: Task) -> dict[Answers, float]:
        return super().chances(self._narrowed(group), task)

    def heed(self, clue: Clue, task: Task) -> None:
        if (count := len(clue.questions[0].cue)) < 2:
            return super().heed(clue, task)
        self._clues.append(clue)
        same = [each for each in self._clues if each.questions[0].secret == task[0].secret]
        for _ in range(count + 1):
            narrowed = [each._replace(questions=self._narrowed(each.questions)) for each in same]
            if numpy.prod([likelihood(self.theory, each) for each in narrowed], axis=0).any():
                break
            self._attribute = (self._attribute + 1) % count
        self.beliefs.pop(self.file_under(clue.questions, task), None)
        for each in narrowed:
            super().heed(each, task)
        return None

    def _narrowed(self, group: Task) -> Group:
        first = self._clues[0].questions[0].cue if self._clues else ()
        place = slice(self._attribute, self._attribute + 1)
        return tuple(
            q._replace(cue=(*first[: place.start], *q.cue[place], *first[place.stop :]))
            if len(q.cue) == len(first)
            else q
            for q in group
        )


class KeepsWholeSolutions(Learner):
    """What it learns in a task of several moves, it applies to that very task alone."""

    def file_under(self, group: Task, task: Task) -> Hashable:
        return group[0].secret, *(task if len(task) > 1 else ())


class BlamesTheLast(Learner):
    """After a loss, it takes every choice but the last to have been right."""

    def heed(self, clue: Clue, task: Task) -> None:
        if clue.if_right < clue.if_wrong and len(clue.questions) > 1:
            super().heed(Clue(clue.questions[:-1], clue.answers[:-1]), task)
            clue = clue._replace(questions=clue.questions[-1:], answers=clue.answers[-1:])
        super().heed(clue, task)


class BelievesTheLatest(Learner):
    """It takes every verdict for certain, so a new one overrules all before it."""

    def heed(self, clue: Clue, task: Task) -> None:
        is_right = clue.if_right > clue.if_wrong
        super().heed(clue._replace(if_right=is_right, if_wrong=not is_right), task)


class NeverRevises(Learner):
    def revise(self, before: Chances, fit: Chances) -> Chances:
        return before

    def expect_change(self) -> None:
        pass


class TrustsEveryTip(Learner):
    """So the tip that it heard last overrules the others."""

    def chances(self, group: Group, task: Task) -> dict[Answers, float]:
        if all(question.tips for question in group):
            return {tuple(question.tips[-1][1] for question in group): 1}
        return super().chances(group, task)


LACKING: dict[str | None, type[Learner]] = {
    None: Learner,
    "capacity": KeepsTheLatest,
    "generalise": LearnsByRote,
    "compose": TriesOneAttribute,
    "procedure": KeepsWholeSolutions,
    "blame": BlamesTheLast,
    "noise": BelievesTheLatest,
    "change": NeverRevises,
    "advice": TrustsEveryTip,
}
