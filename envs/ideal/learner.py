"""Keeps the exact posterior over a world's rules, and plays the answers most likely to win."""

import random
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache

import numpy
from numpy.typing import NDArray

from mulligan.envs.ideal.theory import Clue, Question, Theory

Chances = NDArray[numpy.float64]  # One for each hypothesis.
Answers = tuple[str, ...]
Group = tuple[Question, ...]  # Of one secret.


class Learner:
    def __init__(self, theory: Theory) -> None:
        self.theory, self.past = theory, list[str]()
        self.beliefs: dict[Hashable, tuple[Hashable, Chances]] = {}  # Each with its secret.

    def advise(self, opening: str, rng: random.Random) -> list[str]:
        questions = self.theory.questions(opening, self.past)
        return self.theory.advice(questions, self.choose(questions, rng))

    def choose(self, questions: Sequence[Question], rng: random.Random) -> list[str]:
        chosen: dict[Question, str] = {}
        for group in by_secret(questions):
            chances = self.chances(group, questions)
            best = max(chances.values()) * (1 - 1e-9)  # Rounding must not break a tie.
            answers = rng.choice(sorted(each for each in chances if chances[each] >= best))
            chosen.update(zip(group, answers, strict=True))
        return [chosen[question] for question in questions]

    def chances(self, group: Group, task: Sequence[Question]) -> dict[Answers, float]:
        """That each set of answers is the right one, for some of a task's questions."""
        answers, which = outcomes(self.theory, group)
        weights = self.belief(self.file_under(group, task), group) * (which > 0)
        totals = numpy.bincount(which, weights if weights.any() else which > 0)[1:]
        return dict(zip(answers, (totals / totals.sum()).tolist(), strict=True))

    def learn(self, text: str) -> None:
        task = self.theory.questions(text, self.past)
        for clue in self.theory.clues(text, task) if task else ():
            self.heed(clue, task)
        self.past.append(text)
        self.expect_change()

    def heed(self, clue: Clue, task: Sequence[Question]) -> None:
        name, fit = self.file_under(clue.questions, task), likelihood(self.theory, clue)
        before = self.belief(name, clue.questions)
        weights = before * fit if (before * fit).any() else self.revise(before, fit)
        if weights.any():
            self.beliefs[name] = clue.questions[0].secret, weights / weights.sum()

    def revise(self, before: Chances, fit: Chances) -> Chances:
        """Where nothing that it believed fits a clue, the world has changed."""
        return fit

    def expect_change(self) -> None:
        for name, (secret, weights) in self.beliefs.items():
            if moves := _changes(self.theory, secret):
                old, new, chance = moves
                after = numpy.bincount(new, weights[old] * chance, len(weights))
                self.beliefs[name] = secret, after.astype(float)

    def file_under(self, group: Sequence[Question], task: Sequence[Question]) -> Hashable:
        """The name of the belief that bears on these questions."""
        return group[0].secret

    def belief(self, name: Hashable, group: Sequence[Question]) -> Chances:
        if name in self.beliefs:
            return self.beliefs[name][1]
        return numpy.ones(len(hypotheses(self.theory, group[0].secret)))


def floor(theory: Theory, questions: Sequence[Question]) -> float:
    """The best chance of answering them all, for a player who has seen no other task."""
    novice, chance = Learner(theory), 1.0
    for group in by_secret(questions):
        chance *= max(novice.chances(group, questions).values())
    return chance


def by_secret(questions: Iterable[Question]) -> list[Group]:
    groups = defaultdict(list)
    for question in questions:
        groups[question.secret].append(question)
    return [tuple(group) for group in groups.values()]


def likelihood(theory: Theory, clue: Clue) -> Chances:
    answers, which = outcomes(theory, clue.questions)
    fits = [clue.if_right if each == clue.answers else clue.if_wrong for each in answers]
    return numpy.array([0, *fits], dtype=float)[which]


@lru_cache(maxsize=4096)
def hypotheses(theory: Theory, secret: Hashable) -> Sequence[Hashable]:
    return list(theory.hypotheses(secret))


@lru_cache(maxsize=4096)
def outcomes(theory: Theory, group: Group) -> tuple[list[Answers], NDArray[numpy.intp]]:
    """The sets of answers that may be right, and which one each hypothesis gives: from 1, or 0."""
    numbers: dict[Answers, int] = {}
    which = []
    for rule in hypotheses(theory, group[0].secret):
        given = [theory.answer(rule, question) for question in group]
        answers = tuple(map(str, given))
        which.append(0 if None in given else numbers.setdefault(answers, len(numbers) + 1))
    return list(numbers), numpy.array(which)


@lru_cache(maxsize=4096)
def _changes(
    theory: Theory, secret: Hashable
) -> tuple[NDArray[numpy.intp], NDArray[numpy.intp], Chances] | None:
    """From which hypothesis to which, and with what chance. None if the secret stays."""
    place = {rule: number for number, rule in enumerate(hypotheses(theory, secret))}
    moves = [(place[r], place[new], p) for r in place for new, p in theory.changes(r).items()]
    old, new, chance = map(numpy.array, zip(*moves, strict=True))
    return None if (old == new).all() else (old, new, chance)
