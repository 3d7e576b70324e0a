"""Several choices and one verdict, which does not say which of them was wrong."""

import itertools
import random
from collections.abc import Iterator, Sequence
from typing import Any

from mulligan.envs.exam.names import Names
from mulligan.envs.exam.world import World
from mulligan.envs.ideal.theory import Question, Rule

_DRAGONS = Names(
    9,
    """Basil Clover Dumpling Filbert Gorse Hazel Juniper Marzipan Nimbus Pickle Quill Rhubarb
    Saffron Tansy Umber Waffle Zinnia Biscuit""",
)
_BEDS = ("moss", "straw")


class Blame(World):
    dial = (2, 3, 4)  # The dragons of one night.
    scene = "Tonight's dragons are waiting in the yard: {}. Bed them down in that order."
    length, practice = 30, 14
    notice = "The vet has left a notice:"
    praise = "The night is quiet."
    complaint = "In the dark, at least one of them wails till dawn. You cannot tell which."
    witness = None

    @property
    def rules(self) -> str:
        return (
            f"You are night groom to nine small dragons. Each sleeps only on moss, or only on "
            f"straw, whoever else is there. Every night you bed down {self.setting} of them, one "
            "a turn. You win if all of those sleep. If not, you never learn which, or how many, "
            "lay awake."
        )

    def deal(self, rng: random.Random) -> Iterator[Sequence[str]]:
        dragons = _DRAGONS.draw(self.seed)
        while True:
            yield rng.sample(dragons, self.setting)

    def ask(self, words: Sequence[str]) -> list[Question]:
        """One verdict ties the dragons together, so their beds are one secret."""
        return [Question("beds", (dragon,)) for dragon in words]

    def hypotheses(self, secret: Any) -> Sequence[Rule]:
        return list(itertools.product(_BEDS, repeat=_DRAGONS.count))

    def answer(self, rule: Rule, question: Question) -> str:
        [dragon] = question.cue
        return f"give {dragon} {rule[_DRAGONS.number(dragon)]}"

    def sentence(self, rule: Rule, question: Question) -> str:
        _, dragon, bed = self.answer(rule, question).split()
        return f"The dragon {dragon} sleeps only on {bed}."
