"""The verdict is often wrong. A task counts by the truth, which the player is never told."""

import random
from collections.abc import Iterator, Sequence

from mulligan.envs.exam.world import World
from mulligan.envs.ideal.theory import Question, Rule

_CLOTHS = """
    baize brocade calico cambric chintz damask drugget fustian gingham lawn linsey moleskin muslin
    organza poplin sateen serge taffeta tweed twill
""".split()


class Noise(World):
    dial = (0.4, 0.5, 0.6)  # The chance of a wrong verdict.
    scene = "A bolt of {} comes dripping from the dye vat. Fix its colour."
    commands = tuple(f"add {salt}" for salt in "alum borax chalk natron nitre tartar".split())
    length, practice = 40, 12
    notice = "The weaver has sewn on a notice:"
    praise, complaint = "The inspector squints, and nods.", "The inspector squints, and tuts."
    witness = "In his opinion,"

    @property
    def doubt(self) -> float:
        return float(self.setting)

    @property
    def rules(self) -> str:
        return (
            "You are apprentice at a dye works. For each sort of cloth, one of six salts truly "
            "fixes the colour, and your aim is to add that one. Only the years will show it, so "
            f"the verdict is the inspector's, who has lost his spectacles. {self.doubt:.0%} of the "
            "time he names one of the five wrong salts, at random, and otherwise the true one."
        )

    def deal(self, rng: random.Random) -> Iterator[Sequence[str]]:
        cloths = rng.sample(_CLOTHS, 2)
        while True:
            yield from ([cloth] for cloth in rng.sample(cloths, 2))

    def sentence(self, rule: Rule, question: Question) -> str:
        return f"The salt that truly fixes {question.secret} is {rule.split()[-1]}."
