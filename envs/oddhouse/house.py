"""The house on one day: where the player is, what can be done there, and how it reads.

It knows which way each chore was done, and not whether that was safe. So nothing that it says
can give a secret away.
"""

import re
from collections.abc import Callable, Mapping
from functools import partial

from mulligan.envs.oddhouse.errands import Errand
from mulligan.envs.oddhouse.secrets import Secret, Way

_ROOMS = {
    "hall": "The hall smells of beeswax and rain. Doors stand open on every side.",
    "scullery": "The scullery is all stone and drip. Over the sink hang three brushes, worn alike, "
    "with handles of ash, elm and oak.",
    "study": "The study is mostly ledgers. On the desk are the house's two marks: a stamp with its "
    "ink, and a label with its paste.",
    "pantry": "The pantry is cool and narrow, and keeps its own counsel.",
    "gallery": "The gallery runs the length of the house, under portraits that have just stopped "
    "talking.",
}
_NEEDS = {
    "wake": "the {room} woken",
    "take": "the {thing} fetched",
    "wash": "the {thing} washed",
    "mark": "the {thing} stamped and labelled",
    "shelve": "the {thing} shelved in the {shelf_room}",
}
_FILLER = {"the", "a", "an", "to", "in", "into", "on", "with", "up", "down", "it", "stuffed"}
_REFUSALS = {
    "go": "You cannot walk there from here. Any room downstairs is one move from any other.",
    "take": "There is nothing here that you can take just now.",
    "wash": "You can wash only what needs it, holding it, in the scullery, with one named brush.",
    "stamp": "You can stamp only what needs it, holding it, in the study.",
    "label": "You can label only what needs it, holding it, in the study.",
    "put": "You can shelve a thing only where the errand says, once its other chores are done.",
    "use": "The stairs are east and west, between hall and gallery, if your errand leads there.",
    "ring": "The housekeeper is not to be rung for until the thing is on its shelf.",
}


class House:
    def __init__(self, errand: Errand) -> None:
        self.errand, self.room = errand, "hall"
        self.done: dict[str, list[Way]] = {chore: [] for chore in errand.chores}
        self.taken = self.shelved = self.rung = False
        self.chosen: tuple[Secret, Way] | None = None  # What the last move decided.

    @property
    def state(self) -> str:
        ways = [way.name for ways in self.done.values() for way in ways]
        thing = "shelved" if self.shelved else "in hand" if self.taken else "not fetched"
        return ", ".join([self.room, thing, *ways]) + (", rung" if self.rung else "")

    def play(self, command: str) -> str | None:
        """The reply, or None if the command cannot be played here."""
        self.chosen, move = None, self.moves().get(command)
        return move() if move else None

    def refusal(self, command: str) -> str:
        if self._words(command) == {"go", self.room}:
            return f"You are already in the {self.room}."
        return _REFUSALS.get(command.partition(" ")[0], "You cannot do that here.")

    def nearest(self, action: str) -> str:
        """The one command that has the action's words, if only one has."""
        words = self._words(action)
        fitting = [c for c in self.moves() if c.split()[0] in words and words <= set(c.split())]
        return fitting[0] if len(fitting) == 1 else action

    def next_move(self, ways: Mapping[Secret, Way]) -> tuple[str, Secret | None]:
        """The first command of the shortest way to the end, and the secret that it decides."""
        errand = self.errand
        if not (chore := next(filter(self._is_left, _NEEDS), None)):
            return "ring bell", None
        rooms = {"wash": "scullery", "mark": "study", "shelve": errand.shelf_room}
        if (place := rooms.get(chore, errand.room)) != self.room:
            if self.room != "gallery" and (self.room, place) != ("hall", "gallery"):
                return f"go to {'hall' if place == 'gallery' else place}", None
            chore = "carry"
        elif chore == "take":
            return f"take {errand.thing}", None
        elif chore == "shelve":
            if "pair" not in errand.chores:
                return f"put {errand.thing} on shelf", None
            chore = "pair"
        secret, done = errand.secrets[chore], [] if chore == "carry" else self.done[chore]
        way = next(way for way in (ways[secret], *secret.sort.ways) if way not in done)
        return errand.command(way), None if done else secret

    def unmet(self) -> list[str]:
        names = vars(self.errand) | {"shelf_room": self.errand.shelf_room}
        return [need.format(**names) for step, need in _NEEDS.items() if self._is_left(step)]

    def moves(self) -> dict[str, Callable[[], str]]:
        errand, room, held = self.errand, self.room, self.taken and not self.shelved
        moves: dict[str, Callable[[], str]] = {"look": self.describe}
        if room != "gallery":
            others = {*_ROOMS, errand.room} - {"gallery", room}
            moves |= {f"go to {other}": partial(self._enter, other) for other in others}
        if room == errand.room and not self.taken and not self._is_left("wake"):
            moves[f"take {errand.thing}"] = self._take
        ready = held and room == errand.shelf_room and not any(map(self._is_left, ["wash", "mark"]))
        if ready and "pair" not in errand.chores:
            moves[f"put {errand.thing} on shelf"] = self._shelve
        if self.shelved:
            moves["ring bell"] = self._ring
        here = {
            "wake": room == errand.room,
            "wash": held and room == "scullery" and self._is_left("wash"),
            "mark": held and room == "study",
            "carry": room in ("hall", "gallery"),
            "pair": ready,
        }
        for chore, secret in errand.secrets.items():
            for way in secret.sort.ways if here[chore] else ():
                if chore == "carry":
                    moves[way.command] = partial(self._climb, way)
                elif way not in self.done[chore]:
                    moves[errand.command(way)] = partial(self._do, chore, way)
        return moves

    def describe(self) -> str:
        errand = self.errand
        if self.room == errand.room:
            return self._cabinet()
        sentences = [_ROOMS[self.room]]
        if self.room in ("hall", "gallery"):
            way = "rise" if self.room == "hall" else "go down"
            roped = "" if "carry" in errand.chores else " Today both are roped off."
            sentences.append(f"Two staircases {way}, east and west, as like as twins.{roped}")
        if self.room == errand.shelf_room and self.shelved:
            sentences.append(f"The {errand.thing} is on the shelf.")
        elif self.room == errand.shelf_room and "pair" in errand.chores:
            sentences.append("The shelf has two gaps, by a stuffed hare and by a stuffed owl.")
        elif self.room == errand.shelf_room:
            sentences.append("There is one gap on the shelf.")
        return " ".join(sentences)

    def _words(self, action: str) -> set[str]:
        idle = _FILLER | {"gilt", self.errand.pattern, self.errand.material}
        return set(re.findall(r"[\w-]+", action.lower())) - idle

    def _cabinet(self) -> str:
        room, name = self.errand.room, self.errand.name
        if self._is_left("wake"):
            ways = self.errand.secrets["wake"].sort.ways
            *others, last = (way.name for way in ways if way not in self.done["wake"])
            left = f"{', '.join(others)} and {last}" if others else last
            return (
                f"The {room} is fast asleep, with the {name} shut in its cabinet. To wake it, see "
                f"to {left}."
            )
        cabinet = "stands empty" if self.taken else f"stands open, and in it is the {name}"
        return f"The {room} is wide awake, and pretends not to watch you. Its cabinet {cabinet}."

    def _is_left(self, step: str) -> bool:
        if step in ("take", "shelve"):
            return not (self.taken if step == "take" else self.shelved)
        needed = {"wake": 3, "wash": 1, "mark": 2}[step]
        return step in self.done and len(self.done[step]) < needed

    def _enter(self, room: str) -> str:
        self.room = room
        return self.describe()

    def _take(self) -> str:
        self.taken = True
        return f"You lift out the {self.errand.name}. It is heavier than it looks."

    def _do(self, chore: str, way: Way) -> str:
        if not self.done[chore]:  # Of several steps, the secret is which comes first.
            self.chosen = self.errand.secrets[chore], way
        self.done[chore].append(way)
        self.shelved |= chore == "pair"
        if chore == "wake" and not self._is_left("wake"):
            return f"{way.reply} The {self.room} yawns, and its cabinet swings open."
        return way.reply

    def _climb(self, way: Way) -> str:
        arrival = self._enter("gallery" if self.room == "hall" else "hall")
        if not self.taken or self.shelved:
            return f"You take {way.name}, empty-handed. {arrival}"
        self.chosen = self.errand.secrets["carry"], way
        self.done["carry"] = sorted({*self.done["carry"], way})
        return f"{way.reply} {arrival}"

    def _shelve(self) -> str:
        self.shelved = True
        return "You set it in the gap, which turns out to be exactly its size."

    def _ring(self) -> str:
        self.rung = True
        return f"The housekeeper comes, and turns the {self.errand.thing} over under her lens."
