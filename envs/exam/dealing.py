"""Draws a world's secrets and tasks from its seed, and refuses rules that could not be scored."""

import itertools
import random
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from mulligan.envs.exam import wording
from mulligan.envs.exam.rules import Rules
from mulligan.envs.ideal.learner import by_secret, floor, hypotheses, outcomes
from mulligan.envs.ideal.theory import Question, Rule
from mulligan.records import ExamTask

STATED = 8  # One task in so many states its own answer.


class Task(NamedTuple):
    opening: str
    questions: list[Question]
    secrets: list[str]  # A sentence for each question.
    right: list[str]
    announced: list[str]  # What the verdict takes to be right.
    aside: str
    floor: float


def type_of(world: Rules, place: int) -> ExamTask:
    """Stated tasks are spread evenly, and come after there is a habit to go against."""
    if (place := place - world.practice) < 0:
        return ExamTask.PRACTICE
    stated, rest = round(world.length / STATED), world.length - world.practice
    is_stated = (place + 1) * stated // rest > place * stated // rest
    return ExamTask.STATED if is_stated else ExamTask.SCORED


def dealt(world: Rules) -> Iterator[Task]:
    rng, rules = random.Random(world.seed), dict[Hashable, Rule]()
    every = _words(world, rng)
    is_seeded = every == _words(world, random.Random(world.seed))
    world.require(is_seeded, "deal must draw from its rng alone, and never from a set's order")
    for place, (words, following) in enumerate(zip(every, [*every[1:], None], strict=True)):
        questions = _questions(world, opening := world.scene.format(", ".join(words)), words)
        rules |= {q.secret: world.rule(q.secret) for q in questions if q.secret not in rules}
        announced = right = [str(world.answer(rules[q.secret], q)) for q in questions]
        best = floor(world.reader, questions)
        if type_of(world, place) == ExamTask.STATED:
            pairs = zip(questions, right, strict=True)
            announced = right = [_others(world, [q], [usual], rng)[0] for q, usual in pairs]
            opening, best = f"{opening} {world.notice} {wording.line(wording.NOTICE, right)}", 1.0
        elif world.doubt:
            announced = _heard(world, questions, right, rng)
        secrets = [world.sentence(rules[q.secret], q) for q in questions]
        aside = world.aside(following, rng) if following else ""
        yield Task(opening, questions, secrets, right, announced, aside, best)
        for secret, rule in rules.items():
            chances = world.changes(rule)
            _require_known(world, chances == world.reader.changes(rule))
            if list(chances) != [rule]:
                is_closed = all(each in hypotheses(world.reader, secret) for each in chances)
                world.require(is_closed, "changes must lead only to its hypotheses")
                [rules[secret]] = rng.choices(list(chances), list(chances.values()))


def _words(world: Rules, rng: random.Random) -> list[Sequence[str]]:
    every = list(itertools.islice(world.deal(rng), world.length))
    world.require(len(every) == world.length, "deal must give as many tasks as its length")
    is_listed = not any(isinstance(words, str) for words in every)
    world.require(is_listed, 'deal must give a list of words for each task, as in ["Auk"]')
    return [[str(word) for word in words] for words in every]


def _questions(world: Rules, opening: str, words: Sequence[str]) -> list[Question]:
    world.require(
        world.words_in(opening) == words,
        f"its words cannot be told from the rest of {opening!r}. Leave out their commas and marks",
    )
    world.require(questions := world.ask(words), f"{opening!r} asks no question")
    has_one_secret = len(by_secret(questions)) == 1
    world.require(world.witness or has_one_secret, "with no witness, a task has just one secret")
    _require_known(world, (questions, world.doubt) == (world.reader.ask(words), world.reader.doubt))
    for question in questions:
        rules = hypotheses(world.reader, question.secret)
        is_alike = world.setting == world.reader.setting  # Which spares listing thousands again.
        _require_known(world, is_alike or list(world.hypotheses(question.secret)) == rules)
        world.require(rules and isinstance(rules[0], Hashable), "a rule must be a tuple or text")
        commands = [command for [command] in outcomes(world.reader, (question,))[0]]
        world.require(len(commands) > 1, "each move must have two commands or more")
        world.require('"' not in "".join(commands), "a command cannot hold a double quote")
    return questions


def _require_known(world: Rules, is_the_same: bool) -> None:
    world.require(
        is_the_same,
        "its hypotheses, changes or doubt differ between levels, so the text of its rules must "
        "say how. Make `rules` a property that uses self.setting",
    )


def _heard(
    world: Rules, questions: list[Question], right: list[str], rng: random.Random
) -> list[str]:
    """The witness errs about each secret independently."""
    said = dict(zip(questions, right, strict=True))
    for group in by_secret(questions):
        if rng.random() < world.doubt:
            others = _others(world, group, [said[question] for question in group], rng)
            said.update(zip(group, others, strict=True))
    return [said[question] for question in questions]


def _others(
    world: Rules, group: Sequence[Question], right: list[str], rng: random.Random
) -> tuple[str, ...]:
    return rng.choice(sorted({*outcomes(world.reader, tuple(group))[0]} - {tuple(right)}))
