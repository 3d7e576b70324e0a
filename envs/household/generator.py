"""Drawing a room and a task that can be done in it."""

import random
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from mulligan.envs.household import catalog

TASK_TYPES = ("place", "examine", "clean", "heat", "cool", "two")
_ADJECTIVES = {"clean": "clean ", "heat": "hot ", "cool": "cool "}


class Item(NamedTuple):
    """A thing or a place."""

    kind: str
    number: int

    @property
    def name(self) -> str:
        return f"{self.kind} {self.number}"

    @property
    def id(self) -> str:
        """The PDDL id to which the engine gives `name`."""
        stem = self.kind.removesuffix("basin")
        return f"{stem}_bar_{9999 - self.number}{self.kind[len(stem) :]}"


@dataclass(frozen=True)
class Home:
    task_type: str
    wanted: str  # The kind of thing to fetch.
    target: str  # The kind of place to leave it, or the lamp to see it under.
    places: list[Item]
    closed: list[Item]
    things: dict[Item, Item]  # Each with its place.

    @property
    def objective(self) -> str:
        if self.task_type == "examine":
            return f"look at {_a(self.wanted)} under the {self.target}."
        what = _a(_ADJECTIVES.get(self.task_type, "") + self.wanted)
        what = f"two {self.wanted}" if self.task_type == "two" else what
        return f"put {what} {'in' if self.target in catalog.HOLLOW else 'on'} {_a(self.target)}."


def generate(rng: random.Random, task_type: str, size: int, clutter: float, closed: float) -> Home:
    room = rng.choice([room for room in catalog.ROOMS if _kinds_for(task_type, room)])
    kinds = room.fixtures + rng.choices(room.furniture, k=size - len(room.fixtures))
    places = _numbered(kinds)
    wanted = rng.choice(_kinds_for(task_type, room))

    def usual(kind: str) -> list[Item]:
        return [place for place in places if place.kind in room.things[kind]]

    target = catalog.LAMP
    if task_type != "examine":
        usual_kinds = {place.kind for place in usual(wanted)}
        target = rng.choice(sorted(usual_kinds - {catalog.APPLIANCES.get(task_type)}))
    # None starts where it should end, or the task could be won before it begins.
    hiding = [place for place in usual(wanted) if place.kind != target]
    copies = rng.randint(2, 3) if task_type == "two" else rng.randint(1, 2)
    spots = [(wanted, rng.choice(hiding)) for _ in range(copies)]
    others = rng.choices([kind for kind in room.things if kind != wanted], k=round(size * clutter))
    if others and catalog.LOOK_ALIKES.get(wanted) in room.things:
        others[0] = catalog.LOOK_ALIKES[wanted]
    spots += [(kind, rng.choice(usual(kind))) for kind in others]
    if room.has_lamp:
        stands = [place for place in places if place.kind in catalog.LAMP_STANDS]
        spots.append((catalog.LAMP, rng.choice(stands)))
    rng.shuffle(spots)
    things = dict(zip(_numbered([k for k, _ in spots]), (p for _, p in spots), strict=True))
    shut = [place for place in places if place.kind in catalog.WITH_DOOR and rng.random() < closed]
    return Home(task_type, wanted, target, places, shut, things)


def _kinds_for(task_type: str, room: catalog.Room) -> list[str]:
    """The kinds of thing that such a task can ask for in this room."""
    if task_type not in catalog.APPLIANCES:
        return list(room.things) if room.has_lamp or task_type != "examine" else []
    suitable = catalog.WASHABLE if task_type == "clean" else catalog.HEATABLE
    equipped = catalog.APPLIANCES[task_type] in room.fixtures
    return [kind for kind in room.things if equipped and kind in suitable]


def _numbered(kinds: list[str]) -> list[Item]:
    counts: Counter[str] = Counter()
    items = []
    for kind in kinds:
        counts[kind] += 1
        items.append(Item(kind, counts[kind]))
    return items


def _a(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
