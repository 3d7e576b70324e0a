"""Short hidden routines, which later tasks need in new orders."""

import itertools
import random
from collections.abc import Iterator, Sequence
from typing import Any

from mulligan.envs.exam.world import World
from mulligan.envs.ideal.theory import Question, Rule

_FIGURES = """
    Heron Kettle Lantern Magpie Ribbon Thistle Anchor Beehive Cobweb Drawbridge Ferret Gooseberry
    Haystack Inkpot Jackdaw Millpond Nutmeg Otter Parasol Quince Teasel Walnut Weathercock Yarrow
""".split()
_KNOWN = 6  # The figures of one village.


class Procedure(World):
    dial = (1, 2, 3)  # The steps of a figure.
    scene = "The fiddle strikes up, and the caller cries two figures: {}. Dance them in turn."
    commands = ("bow", "clap", "hop", "spin")
    length, practice = 14, 3
    notice = "The caller holds up a notice:"
    praise, complaint = "The whole barn cheers.", "The fiddle stops with a squeak."
    witness = "Your partner shows you that"

    @property
    def rules(self) -> str:
        steps = "one step" if self.setting == 1 else f"a fixed run of {self.setting} steps"
        return (
            f"You are a stranger at a village dance. Each figure has a name, and is {steps}: bow, "
            "clap, hop or spin. A dance is two figures, one after the other. Play all its steps "
            "in order, one a turn, to win. The figures come again, but no two of them twice in "
            "the same order."
        )

    def deal(self, rng: random.Random) -> Iterator[Sequence[str]]:
        """Practice shows each figure once."""
        figures = rng.sample(_FIGURES, _KNOWN)
        shown = list(zip(figures[::2], figures[1::2], strict=True))
        rest = [dance for dance in itertools.permutations(figures, 2) if dance not in shown]
        yield from shown + rng.sample(rest, len(rest))

    def ask(self, words: Sequence[str]) -> list[Question]:
        return [Question(figure, (step,)) for figure in words for step in range(self.setting)]

    def hypotheses(self, secret: Any) -> Sequence[Rule]:
        return list(itertools.product(self.commands, repeat=self.setting))

    def answer(self, rule: Rule, question: Question) -> str:
        return str(rule[question.cue[0]])

    def sentence(self, rule: Rule, question: Question) -> str:
        return f"The figure {question.secret} is danced so: {', then '.join(rule)}."
