"""What the author of a world defines, and what a reader of its rules can therefore know."""

import random
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any

from mulligan.envs.base import check_range
from mulligan.envs.exam import wording
from mulligan.envs.ideal.learner import by_secret, hypotheses, outcomes
from mulligan.envs.ideal.theory import Clue, Question, Rule, Theory
from mulligan.inputs import InputError

LEVELS = (1, 2, 3)


class Rules(Theory):
    """By default, each word of a task is a secret of its own, which is one of the commands."""

    ability: str  # Its column in the profile. By default, the class's name.
    dial: tuple[Any, Any, Any] = (None, None, None)  # Its `setting` at each level.
    scene = ""  # A task's opening, with {} for its words.
    commands: Sequence[str] = ()
    notice = "A notice is pinned to the wall:"
    praise, complaint = "That does it.", "That will not do."
    witness: str | None = "As you now see,"  # Who names the right play. With None, nobody does.

    def __init__(self, level: int, world: int = 1) -> None:
        check_range("level", level, LEVELS[0], LEVELS[-1])
        self.require(len(self.dial) == len(LEVELS), "its dial must have a value for each level")
        has_one_gap = re.fullmatch(r"[^{}]+\{\}[^{}]+", self.scene)
        self.require(has_one_gap, "its scene must have one {}, with some text before and after")
        self.setting, self.seed = self.dial[level - 1], f"{self.ability} {level} {world}"
        self.require(0 <= self.doubt < 1, "its doubt must be a chance, from 0 to under 1")
        self.instructions = f"{self.rules}\n\n{wording.EPILOGUE}"

    def require(self, holds: object, need: str) -> None:
        if not holds:
            raise InputError(f"{type(self).__name__} cannot be a world of the exam: {need}.")

    # What a world defines. The first four may be plain attributes.

    @property
    def rules(self) -> str:
        """How to play, and what sort of thing is hidden."""
        raise NotImplementedError(f"{type(self).__name__} needs the text of its rules.")

    @property
    def length(self) -> int:
        return 24

    @property
    def practice(self) -> int:
        """How many of its first tasks are not scored."""
        return 0

    @property
    def doubt(self) -> float:
        """The chance that the witness names a wrong play."""
        return 0

    def deal(self, rng: random.Random) -> Iterator[Sequence[str]]:
        """The words of each task in turn."""
        raise NotImplementedError(f"{type(self).__name__} needs a deal(rng) method.")

    def ask(self, words: Sequence[str]) -> list[Question]:
        """One for each move of the task."""
        return [Question(word) for word in words]

    def hypotheses(self, secret: Any) -> Sequence[Rule]:
        return self.commands

    def answer(self, rule: Rule, question: Question) -> str | None:
        return str(rule)

    def sentence(self, rule: Rule, question: Question) -> str:
        """What the arm `told` is given. It must settle the answer."""
        return f"For {question.secret}, the rule is: {self.answer(rule, question)}."

    def aside(self, words: Sequence[str], rng: random.Random) -> str:
        """What is said at the end of the task before the one with these words."""
        return ""

    def rule(self, secret: Hashable) -> Rule:
        """The truth as the world begins. Only `deal` and `aside` may ask."""
        return random.Random(f"{self.seed} {secret}").choice(hypotheses(self.reader, secret))

    # What a reader knows.

    @classmethod
    def kinds(cls) -> list[Any]:
        return [cls]

    @classmethod
    def theory(cls, instructions: str) -> "Rules":
        """It is found by the rules that a player is shown, so it can know no more than they say."""
        every = (_undealt(kind, level) for kind in cls.kinds() for level in LEVELS)
        if found := next((each for each in every if each.instructions == instructions), None):
            return found
        raise InputError(f"The rules of {cls.__name__} must depend on its level alone.")

    @cached_property
    def reader(self) -> "Rules":
        """The copy that learners have, which deals no tasks."""
        return self.theory(self.instructions)

    def words_in(self, text: str) -> list[str]:
        before, _, after = map(re.escape, self.scene.partition("{}"))
        found = re.search(f"{before}(.+?){after}", text)
        return found[1].split(", ") if found else []

    def questions(self, text: str, past: Sequence[str] = ()) -> list[Question]:
        return self.ask(words) if (words := self.words_in(text)) else []

    def clues(self, text: str, questions: Sequence[Question]) -> Iterator[Clue]:
        shown = wording.commands_after(wording.RIGHT if self.witness else wording.CHOSE, text)
        if wording.NOTICE in text or len(shown) != len(questions):
            return
        said, is_right = dict(zip(questions, shown, strict=True)), wording.WON in text
        for group in by_secret(questions):
            others = max(len(outcomes(self, group)[0]) - 1, 1)
            fit = (1 - self.doubt, self.doubt / others) if self.witness or is_right else (0, 1)
            yield Clue(group, tuple(said[question] for question in group), *fit)

    def stated(self, question: Question, text: str) -> str | None:
        for rule in hypotheses(self, question.secret):
            if self.sentence(rule, question) in text:
                return self.answer(rule, question)
        return None

    def advice(self, questions: Sequence[Question], answers: Sequence[str]) -> list[str]:
        return [wording.line(wording.GUESS, answers)]


@cache
def _undealt(kind: Any, level: int) -> Rules:
    rules: Rules = kind(level)
    return rules
