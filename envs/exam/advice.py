"""Tips about the next task come from named sources, most of whom are wrong."""

import itertools
import random
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from mulligan.envs.exam.names import Names
from mulligan.envs.exam.world import World
from mulligan.envs.ideal.theory import Question, Rule

_PEOPLE = """
    Agnes Bram Cora Dunstan Edda Finch Greta Hob Isolde Jory Kit Lark Mabel Ned Oda Pim Quill Rosa
    Silas Tib Una Vic Wren Yorick
"""
_SHIPS = """
    Albatross Barnacle Cormorant Dauntless Eider Fulmar Gannet Halcyon Ibis Jonquil Kestrel Linnet
    Marigold Nautilus Osprey Petrel Quicksilver Redshank Samphire Tern Undine Vesper Whimbrel Yarrow
    Zephyr Avocet Bittern Curlew Dunlin Egret Firecrest Goldeneye Harrier Ironside Jackdaw Kittiwake
""".split()
_HONEST = "who is honest"  # The secret beside each ship's own.


class Advice(World):
    dial = (2, 3, 4)  # The tips on each ship, of which one is true.
    scene = "A horn sounds in the fog: the {} is coming in. Go to catch her rope."
    commands = tuple(f"meet at {pier} pier" for pier in ("coal", "fish", "salt", "wool"))
    length, practice = 20, 3
    notice = "The harbour master nails up a notice:"
    praise, complaint = "The rope lands in your hands.", "You wait, and hear a distant bump."
    witness = "When the fog lifts, you see that"

    @cached_property
    def _regulars(self) -> Names:
        return Names(2 * self.setting, _PEOPLE)

    @property
    def rules(self) -> str:
        return (
            "You catch ropes in a foggy harbour. Each ship comes once, to one of four piers. Meet "
            f"her there to win. Afterwards, at the tavern, {self.setting} of its "
            f"{self._regulars.count} regulars give you tips on the next ship, and just one of "
            "those is true. Two of the regulars are always right, and the rest are always wrong."
        )

    def deal(self, rng: random.Random) -> Iterator[Sequence[str]]:
        yield from ([ship] for ship in rng.sample(_SHIPS, self.length))

    def aside(self, words: Sequence[str], rng: random.Random) -> str:
        [ship], people, honest = words, self._regulars.draw(self.seed), self.rule(_HONEST)
        liars = [name for number, name in enumerate(people) if number not in honest]
        wrong = [command for command in self.commands if command != self.rule(ship)]
        count = self.setting - 1
        tips = [*zip(rng.sample(liars, count), rng.sample(wrong, count), strict=True)]
        tips.insert(rng.randrange(self.setting), (people[rng.choice(honest)], self.rule(ship)))
        said = ", ".join(f'{name} says "{command}"' for name, command in tips)
        return f"At the tavern, the talk is of the {ship}, which is due next: {said}."

    def questions(self, text: str, past: Sequence[str] = ()) -> list[Question]:
        """With tips on the ship, what is left to know is whose to take."""
        asked = super().questions(text)
        talk = f"the talk is of the {asked[0].secret}," if asked else None
        heard = next((each for each in reversed(past) if talk and talk in each), "")
        tips = tuple(re.findall(r'(\w+) says "([^"]+)"', heard))
        return [Question(_HONEST, tips=tips)] if len(tips) == self.setting else asked

    def hypotheses(self, secret: Any) -> Sequence[Rule]:
        pairs = itertools.combinations(range(self._regulars.count), 2)
        return list(pairs) if secret == _HONEST else self.commands

    def answer(self, rule: Rule, question: Question) -> str | None:
        if not question.tips:
            return str(rule)
        true = [tip for name, tip in question.tips if self._regulars.number(name) in rule]
        return true[0] if len(true) == 1 else None

    def sentence(self, rule: Rule, question: Question) -> str:
        return f"The {question.secret} will tie up at the {rule.removeprefix('meet at ')}."
