"""One attribute of a thing decides, the rest distract, and no thing comes twice."""

import itertools
import random
from collections.abc import Iterator, Sequence
from typing import Any

from mulligan.envs.exam.names import Names
from mulligan.envs.exam.world import World
from mulligan.envs.ideal.theory import Question, Rule

_TRAITS = {
    "paper": Names(4, "red blue green yellow grey pink violet orange"),
    "string": Names(4, "hemp silk wool flax cotton jute raffia velvet"),
    "stamp": Names(4, "owl ship crown moon fox tower harp comet"),
    "smell": Names(4, "clove tar lemon smoke cedar mint honey pepper"),
    "sound": Names(4, "ticking humming rattling sighing purring chiming fizzing creaking"),
    "shape": Names(4, "round square flat long lumpy oval pointed curved"),
    "ink": Names(4, "black sepia silver gold indigo white bronze crimson"),
}


class Generalise(World):
    dial = (2, 4, 6)  # Distractors.
    scene = "A parcel rolls down the belt: {}. Send it on its way."
    commands = ("use ash chute", "use elm chute", "use oak chute", "use yew chute")
    length, practice = 20, 5
    notice = "A notice is tied to it:"
    praise, complaint = "It slides away, content.", "It comes straight back up."
    witness = "The postmistress remarks that"

    @property
    def rules(self) -> str:
        return (
            f"You sort parcels at the Lost Letter Office. A parcel has {self.setting + 1} traits, "
            "each of which comes in four kinds. Just one trait decides which of the four chutes "
            "is right, and each of its kinds has a chute of its own. Use the right chute to win. "
            "No parcel comes twice."
        )

    def deal(self, rng: random.Random) -> Iterator[Sequence[str]]:
        traits = list(_TRAITS)[: self.setting + 1]
        kinds = [[f"{kind} {t}" for kind in _TRAITS[t].draw(self.seed)] for t in traits]
        yield from rng.sample(list(itertools.product(*kinds)), self.length)

    def ask(self, words: Sequence[str]) -> list[Question]:
        return [Question("chutes", tuple(words))]

    def hypotheses(self, secret: Any) -> Sequence[Rule]:
        """The trait that decides, and the chute of each of its kinds."""
        chutes = itertools.permutations(self.commands)
        return list(itertools.product(range(self.setting + 1), chutes))

    def answer(self, rule: Rule, question: Question) -> str:
        place, chutes = rule
        kind, trait = question.cue[place].split()
        return str(chutes[_TRAITS[trait].number(kind)])

    def sentence(self, rule: Rule, question: Question) -> str:
        chute = self.answer(rule, question).removeprefix("use ")
        return f"Every parcel with {question.cue[rule[0]]} belongs in the {chute}."
