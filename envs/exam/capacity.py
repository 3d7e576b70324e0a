"""Many separate facts, each met again after a long gap."""

import random
from collections.abc import Iterator, Sequence

from mulligan.envs.exam.world import World
from mulligan.envs.ideal.theory import Question, Rule

_STARTS = "Bar Cor Dun Fen Gil Hob Jas Kel Lum Mar Nor Os Pell Quin Rud Sel Tam Ul Ves Wyn".split()
_ENDS = "aby ander ick ow eth ina ius by wick ard etta o isk well ima ot ery ola ric us".split()


class Capacity(World):
    dial = (8, 20, 100)  # Guests.
    rules = (
        "You keep the tea room at the Last Lantern inn. Each guest has one favourite among the "
        "four teas, and is too shy to say which. Pour it to win. Guests come back, often after "
        "many others, and their tastes never change."
    )
    scene = "The door creaks, and {} comes in from the rain for a cup of tea."
    commands = ("pour fennel", "pour ginger", "pour nettle", "pour rosehip")
    notice = "The cook has chalked up a notice:"
    praise, complaint = "The cup is drained.", "The cup goes quietly into the fern."
    witness = "The cook whispers that"

    @property
    def practice(self) -> int:
        return int(self.setting)

    @property
    def length(self) -> int:
        return self.practice + max(self.practice, 16)

    def deal(self, rng: random.Random) -> Iterator[Sequence[str]]:
        guests = rng.sample([start + end for start in _STARTS for end in _ENDS], self.setting)
        early, late = guests[: self.setting // 2], guests[self.setting // 2 :]
        while True:  # Half of the guests always come between two visits of the same one.
            for half in (early, late):
                yield from ([guest] for guest in rng.sample(half, len(half)))

    def sentence(self, rule: Rule, question: Question) -> str:
        return f"The favourite tea of {question.secret} is {rule.split()[-1]}."
