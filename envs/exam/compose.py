"""Several attributes decide together, and no combination comes twice."""

import itertools
import random
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from mulligan.envs.exam.names import Names
from mulligan.envs.exam.world import World
from mulligan.envs.ideal.theory import Question, Rule

_PARTS = {
    "feather": Names(4, "wren gull rook swan lark dove kite crane"),
    "stone": Names(4, "flint jet opal slate agate chalk beryl topaz"),
    "leaf": Names(4, "sage ivy fern bay holly sorrel dock rue"),
    "shell": Names(4, "whelk cowrie conch limpet mussel cockle oyster clam"),
}
_WINDS = ("north", "east", "south", "west")  # Clockwise.


class Compose(World):
    dial = (2, 3, 4)  # The parts of a charm.
    scene = "The witch knots a charm of {}, and holds it up. Steer for the wind that it calls."
    commands = tuple(f"steer {wind}" for wind in _WINDS)
    notice = "She hands you a notice:"
    praise, complaint = "The sail fills.", "The sail hangs like washing."
    witness = "The vane shows that"

    @property
    def rules(self) -> str:
        return (
            f"You steer the ferry of a wind witch. Her charms have {self.setting} parts, each of "
            "which comes in four kinds. The vane starts at north, and each part moves it "
            "clockwise (north, east, south, west) by a hidden number of quarter turns. The four "
            "kinds of a part give 0, 1, 2 and 3 of those, in some order. Steer where it ends "
            "to win. No charm comes twice."
        )

    @property
    def practice(self) -> int:
        return int(1 + 3 * self.setting)

    @property
    def length(self) -> int:
        return min(self.practice + 14, int(4**self.setting))

    def deal(self, rng: random.Random) -> Iterator[Sequence[str]]:
        """In practice, each charm differs from the one before by one kind that is new."""
        parts = list(_PARTS)[: self.setting]
        kinds = [[f"{k} {p}" for k in rng.sample(_PARTS[p].draw(self.seed), 4)] for p in parts]
        charm, shown = [own[0] for own in kinds], []
        swaps = [(place, kind) for place, own in enumerate(kinds) for kind in own[1:]]
        for place, kind in [(0, charm[0]), *rng.sample(swaps, len(swaps))]:
            charm[place] = kind
            shown.append(tuple(charm))
        rest = [each for each in itertools.product(*kinds) if each not in shown]
        yield from shown + rng.sample(rest, len(rest))

    def ask(self, words: Sequence[str]) -> list[Question]:
        return [Question("turns", tuple(words))]

    def hypotheses(self, secret: Any) -> Sequence[Rule]:
        """The turns of each kind of each part.

        A turn that is moved from one part to another changes no answer. So all parts but the first
        can be taken to have a first kind of no turns.
        """
        orders = list(itertools.permutations(range(4)))
        from_zero = [order for order in orders if order[0] == 0]
        return list(itertools.product(orders, *[from_zero] * (self.setting - 1)))

    def answer(self, rule: Rule, question: Question) -> str:
        return self.commands[sum(self._turns(rule, question)) % 4]

    def sentence(self, rule: Rule, question: Question) -> str:
        pairs = zip(question.cue, self._turns(rule, question), strict=True)
        each = ", ".join(f"{words} {turns}" for words, turns in pairs)
        wind = self.answer(rule, question).split()[-1]
        return f"The quarter turns are: {each}. Together they bring the vane to {wind}."

    def _turns(self, rule: Rule, question: Question) -> list[int]:
        return [turns[kind] for turns, kind in zip(rule, _kinds(question.cue), strict=True)]


@lru_cache(maxsize=16)  # Thousands of hypotheses are asked about one charm in a row.
def _kinds(charm: tuple[str, ...]) -> list[int]:
    return [_PARTS[part].number(kind) for kind, part in map(str.split, charm)]
