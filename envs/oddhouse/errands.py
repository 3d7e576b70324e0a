"""A task: one thing, and the chores to be done to it. Nothing here depends on the world."""

import itertools
import random
import re
from dataclasses import dataclass

from mulligan.envs.oddhouse.kinds import KINDS, THINGS
from mulligan.envs.oddhouse.secrets import CHORES, EXCEPTION, TOOL, Secret, Way, kinds_with

GILT = 0.4  # The share of things to be washed that are gilt, where gilt is an exception.

_WORDS = {
    "wake": "wake that room first",
    "wash": "Wash it",
    "mark": "Give it its two marks",
    "carry": "Carry it up to the gallery",
    "pair": "beside one of the stuffed animals",
}
_FETCH = re.compile(r"Fetch the (gilt )?(\S+) (\S+) (\w+) from the ([\w-]+)(.*?)housekeeper", re.S)


@dataclass(frozen=True)
class Errand:
    chores: tuple[str, ...]
    gilt: bool
    pattern: str
    material: str
    thing: str
    room: str

    @classmethod
    def read(cls, text: str) -> "Errand | None":
        """The errand whose objective the text holds."""
        if not (found := _FETCH.search(text)):
            return None
        gilt, pattern, material, thing, room, rest = found.groups()
        chores = tuple(chore for chore in CHORES if _WORDS[chore] in rest)
        return cls(chores, bool(gilt), pattern, material, thing, room)

    @property
    def name(self) -> str:
        return f"{'gilt ' if self.gilt else ''}{self.pattern} {self.material} {self.thing}"

    @property
    def shelf_room(self) -> str:
        return "gallery" if "carry" in self.chores else "pantry"

    @property
    def objective(self) -> str:
        said = {chore: _WORDS[chore] for chore in self.chores}
        wake = f", and {said['wake']}" if "wake" in said else ""
        shelve = f"{said['carry']} and shelve it" if "carry" in said else "Shelve it in the pantry"
        sentences = [
            f"Fetch the {self.name} from the {self.room}{wake}",
            *(said[chore] for chore in ("wash", "mark") if chore in said),
            f"{shelve} {said.get('pair', '')}".strip(),
            "Then ring for the housekeeper",
        ]
        return " ".join(f"{sentence}." for sentence in sentences)

    @property
    def secrets(self) -> dict[str, Secret]:
        """The one that each chore turns on."""
        sorts = CHORES | {"wash": EXCEPTION if self.gilt else TOOL}
        return {c: Secret(sorts[c], getattr(self, sorts[c].depends_on)) for c in self.chores}

    def command(self, way: Way) -> str:
        return way.command.format(thing=self.thing)


def task_types(secrets: int) -> list[str]:
    """Two chores with three ways each, or one such and two with two: four wrong ways in all."""
    twofold = [chore for chore in ("mark", "carry", "pair") if kinds_with(CHORES[chore], secrets)]
    pairs = itertools.combinations(twofold, min(len(twofold), 2)) if twofold else ()
    mixed = [(threefold, *pair) for pair in pairs for threefold in ("wake", "wash")]
    return ["-".join(chores) for chores in [("wake", "wash"), *mixed]]


def make_errand(task: str, secrets: int) -> Errand:
    rng, chores = random.Random(task), tuple(task.split("-")[:-1])

    def pick(feature: str) -> str:
        """A kind that has a secret for each of the task's chores."""
        needed = [CHORES[chore] for chore in chores if CHORES[chore].depends_on == feature]
        count = min(len(kinds_with(sort, secrets)) for sort in needed or [TOOL])
        return rng.choice(KINDS[feature][:count])

    pattern, material, room = pick("pattern"), pick("material"), pick("room")
    gilt = rng.random() < GILT and "wash" in chores and material in kinds_with(EXCEPTION, secrets)
    return Errand(chores, gilt, pattern, material, rng.choice(THINGS), room)
