"""The rules change unannounced, and old ones come back."""

import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mulligan.envs.exam.names import Names
from mulligan.envs.exam.world import World
from mulligan.envs.ideal.theory import Question, Rule

_PLANTS = Names(
    4,
    """bellwort candlecap duskvine ghostfern glowmoss inkbloom lampwort moonleek mothweed
    pearlcress sootrose waxlily""",
)


class Change(World):
    dial = (12, 8, 5)  # The mean length of a season, in tasks.
    scene = "Deep in the cave, the {} is drooping. Give it a drink."
    commands = ("give brine", "give cider", "give dew", "give whey")
    length, practice = 40, 6
    notice = "The head gardener has staked out a notice:"
    praise, complaint = "It lights up, leaf by leaf.", "It dims, and turns away."
    witness = "The mole, who is never wrong, mutters that"

    @property
    def rules(self) -> str:
        return (
            "You tend four plants in a cave garden. Each wants a different one of four drinks. "
            "Give the right one to win. But the cave has three seasons, which nobody can see, and "
            "no plant wants the same drink in two seasons. After each task there is one chance in "
            f"{self.setting} that the next season begins. They always come round in the same order."
        )

    def deal(self, rng: random.Random) -> Iterator[Sequence[str]]:
        plants = _PLANTS.draw(self.seed)
        while True:
            yield from ([plant] for plant in rng.sample(plants, len(plants)))

    def ask(self, words: Sequence[str]) -> list[Question]:
        return [Question("seasons", tuple(words))]

    def hypotheses(self, secret: Any) -> Sequence[Rule]:
        """The plants' drinks in this season, the next, and the one after."""
        years = itertools.product(itertools.permutations(self.commands), repeat=3)
        return [y for y in years if all(len({*drinks}) == 3 for drinks in zip(*y, strict=True))]

    def changes(self, rule: Rule) -> Mapping[Rule, float]:
        return {rule: 1 - 1 / self.setting, (*rule[1:], rule[0]): 1 / self.setting}

    def answer(self, rule: Rule, question: Question) -> str:
        return str(rule[0][_PLANTS.number(question.cue[0])])

    def sentence(self, rule: Rule, question: Question) -> str:
        drink = self.answer(rule, question).split()[-1]
        return f"In the present season, the {question.cue[0]} wants {drink}."
