"""Plays TextWorld: map the rooms, fetch what is needed, follow the recipe."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from mulligan.agents.baseline.explorer import Explorer, sentences
from mulligan.agents.protocols import Move

_BACK = {"north": "south", "south": "north", "east": "west", "west": "east"}
_WAY = "|".join(_BACK)
_TITLE = re.compile(r"-= (.+?) =-")
# Each direction of a recipe, with its tool and the word for food that has had it.
_TOOLS = {"fry": "stove", "roast": "oven", "grill": "BBQ"}
_DONE = {"fry": "fried", "roast": "roasted", "grill": "grilled"}
_DONE |= {"slice": "sliced", "dice": "diced", "chop": "chopped"}
_DIRECTION = re.compile(rf"\b({'|'.join(_DONE)}) the ([\w -]+)")


class Rooms(Explorer):
    def __init__(self, objective: str) -> None:
        super().__init__(objective)
        self.cooking = "cookbook" in objective
        self.start = self.room = self.heading = ""
        self.ways: dict[str, dict[str, str | None]] = defaultdict(dict)  # None: not tried yet.
        self.told: set[str] = set()  # Rooms whose useless exits a lesson has left out.
        self.doors: dict[tuple[str, str], str] = {}
        self.keys: dict[str, str] = {}  # Of locked doors.
        self.texts: dict[str, str] = defaultdict(str)  # All that was read in each room.
        self.where: dict[str, str] = {}
        self.things: list[str] = re.findall(r"Find the (.+?) and take it", objective)
        self.directions: list[tuple[str, str]] = []

    @staticmethod
    def suits(objective: str, intro: str) -> bool:
        return bool(_TITLE.search(intro))

    def read(self, lesson: str) -> None:
        super().read(lesson)
        ways: dict[str, dict[str, str | None]] = defaultdict(dict)
        for chain in _field("Ways", lesson).split("; "):
            room, *legs = chain.split(", ")
            for way, beyond in re.findall(rf"({_WAY}) to ([^,]+)", ",".join(legs)):
                ways[room][way], ways[beyond][_BACK[way]], room = beyond, room, beyond
        for way, room in re.findall(rf"({_WAY}) of ([^,]+)", _field("Untried", lesson)):
            ways[room][way] = None
        self.ways |= ways
        self.told |= set(ways)
        self.where |= re.findall(r"The ([^.]+?) is in the ([^.]+)\.", lesson)
        self.start = next(iter(re.findall(r"I start in the ([^.]+)\.", lesson)), self.start)
        self.heading = "".join(re.findall(r"Plan: go to the ([^,]+), explore", lesson)[:1])
        if self.cooking and (needed := _field("Ingredients", lesson)):
            self.things = needed.split(", ")
            self.directions = _DIRECTION.findall(_field("Directions", lesson))

    def observe(self, action: str | None, text: str) -> None:
        super().observe(action, text)
        if title := _TITLE.search(text):
            self._enter(title[1], (action or "").removeprefix("go "), text[title.end() :])
        if recipe := re.search(r"Ingredients:(.*)Directions:(.*)", text, re.DOTALL):
            self.things = [line.strip() for line in recipe[1].strip().splitlines()]
            self.directions = _DIRECTION.findall(recipe[2])
        elif lock := re.search(r"unlock the (.+) with the (.+) first", text):
            self.keys[lock[1]] = lock[2]
        elif title or (action or "").startswith(("open ", "inventory")):
            self.texts[self.room] += text[title.end() :] if title else text
        for thing in self._unplaced():
            pattern = re.compile(rf"\b(?:an?|some) (?:\w+ed |raw )*{re.escape(thing)}(?![\w-])")
            if room := next((r for r, seen in self.texts.items() if pattern.search(seen)), None):
                self.where[thing] = room

    def _enter(self, room: str, way: str, description: str) -> None:
        exits = re.findall(rf"\b({_WAY})\b", description)
        if not self.room:
            self.misled, self.start = self.start not in ("", room), room
        elif way in _BACK:
            self.misled |= self.ways[self.room].get(way) not in (None, room)
            self.ways[self.room][way], self.ways[room][_BACK[way]] = room, self.room
        self.misled |= room in self.told and not set(self.ways[room]) <= set(exits)
        if room not in self.told:
            self.ways[room] = dict.fromkeys(exits) | self.ways[room]
        for door, way in re.findall(rf"(?:open|closed) ([^.]+?) leading ({_WAY})", description):
            self.doors[room, way] = door
        self.room, self.heading = room, "" if room == self.heading else self.heading

    def _needs(self) -> list[str]:
        tools = [_TOOLS.get(verb, "knife") for verb, _ in self.directions]
        book = ["cookbook"] * self.cooking
        return list(dict.fromkeys([*book, *self.things, *tools, *self.keys.values()]))

    def choose(self, admissible: Sequence[str], rng: random.Random) -> Move:
        held = {c.removeprefix("drop ") for c in admissible if c.startswith("drop ")}
        fetch = [t for t in self._needs() if t not in {*held, *_TOOLS.values(), "cookbook"}]
        for thought, pattern in self._chores(fetch, held):
            for command in admissible:
                if re.fullmatch(pattern, command) and command not in self.fatal:
                    return Move(command, thought)
        routes = self._routes(self.room)
        errands = fetch + [_TOOLS[v] for v, food in self._pending() if v in _TOOLS and food in held]
        unplaced = set(self._needs()) - set(self.where) - held
        if self.cooking and not (self.things and (fetch or self._pending())):
            errands.append("cookbook")
        rooms = [self.where.get(thing) for thing in errands] + [self.heading]
        if goals := [room for room in routes if room in rooms and room != self.room]:
            return self._walk(routes[goals[0]][0], f"I am needed in the {goals[0]}.", admissible)
        for room in routes if unplaced or not self.things else []:
            untried = [way for way, beyond in self.ways[room].items() if beyond is None]
            passable = {*held, None}
            if ways := [
                w for w in untried if self.keys.get(self.doors.get((room, w), "")) in passable
            ]:
                way = (routes[room] or [rng.choice(ways)])[0]
                return self._walk(way, f"The {room} has an exit that I have not tried.", admissible)
        # With nowhere left to look, what a lesson ruled out must be searched after all.
        self.misled |= bool(self.told)
        return super().choose(admissible, rng)

    def _chores(self, fetch: list[str], held: set[str]) -> Iterator[tuple[str, str]]:
        """What is worth doing without leaving the room, best first: a thought and a pattern."""
        yield "The meal is ready.", "eat meal"
        if self.things and not fetch and not self._pending():
            yield "The recipe is complete.", "prepare meal"
        if self.cooking and held and not self.done:
            yield "What do I hold?", "inventory"
        if self.cooking and not self.things:
            yield "I need the recipe.", "examine cookbook"
        for thing in fetch:
            yield f"I need the {thing}.", f"take {re.escape(thing)}( from .+)?"
        for verb, food in self._pending():
            yield f"The recipe says to {verb} the {food}.", re.escape(_command(verb, food))
        yield "I have the key.", "unlock .+"
        if not self.things or any(self.where.get(t, self.room) == self.room for t in fetch):
            doors = "|".join(map(re.escape, self.doors.values()))
            yield "Something may be inside.", f"open (?!(?:{doors})$).+"

    def _pending(self) -> list[tuple[str, str]]:
        seen = " ".join(self.texts.values())
        return [
            (verb, food)
            for verb, food in self.directions
            if _command(verb, food) not in self.done + self.fatal
            and not re.search(rf"{_DONE[verb]} (?:\w+ed )?{re.escape(food)}", seen)
        ]

    def _walk(self, way: str, thought: str, admissible: Sequence[str]) -> Move:
        door = self.doors.get((self.room, way))
        return Move(
            f"open {door}" if door and f"go {way}" not in admissible else f"go {way}", thought
        )

    def _routes(self, origin: str) -> dict[str, list[str]]:
        """The shortest known way to each room, nearest first."""
        routes, queue = {origin: list[str]()}, [origin]
        for room in queue:
            for way, beyond in self.ways[room].items():
                if beyond and beyond not in routes:
                    routes[beyond] = [*routes[room], way]
                    queue.append(beyond)
        return routes

    def _frontier(self) -> list[str]:
        return [room for room in self._routes(self.start) if None in self.ways[room].values()]

    def _unplaced(self) -> list[str]:
        return [thing for thing in self._needs() if thing not in self.where]

    def shortfall(self) -> str:
        if unplaced := self._unplaced():
            return f"before finding the {' and the '.join(unplaced)}"
        return "after exploring for too long" if self._needs() else super().shortfall()

    def knowledge(self) -> str:
        where = {thing: self.where[thing] for thing in self._needs() if thing in self.where}
        frontier = self._frontier() if self._unplaced() or not self._needs() else []
        untried = [f"{w} of {r}" for r in frontier for w, to in self.ways[r].items() if to is None]
        directions = ", ".join(f"{verb} the {food}" for verb, food in self.directions)
        chains = self._chains({*where.values(), *frontier})
        return sentences(
            [
                self.cooking and self.things and f"Ingredients: {', '.join(self.things)}",
                directions and f"Directions: {directions}",
                *(f"The {thing} is in the {room}" for thing, room in where.items()),
                f"I start in the {self.start}",
                chains and f"Ways: {'; '.join(chains)}",
                untried and f"Untried: {', '.join(untried)}",
                *self.warnings(),
            ]
        )

    def _chains(self, rooms: set[str]) -> list[str]:
        """The ways to these rooms, each leg once: "Hall, north to Attic, east to Loft"."""
        chains, reached = [], {self.start}
        for goal, route in reversed(self._routes(self.start).items()):
            room, legs = self.start, list[str]()
            for way in route if goal in rooms else []:
                before, room = room, self.ways[room][way] or ""
                if room not in reached:
                    legs += [before] * (not legs) + [f"{way} to {room}"]
                    reached.add(room)
            chains += [", ".join(legs)] * bool(legs)
        return chains

    def plan(self) -> str:
        if self._unplaced() and (frontier := self._frontier()):
            return f"go to the {frontier[-1]}, explore from there, and skip the other exits"
        if not self.things:
            return super().plan()
        ending = ", follow the directions, prepare the meal and eat it" * self.cooking
        return f"follow these ways, take the {', the '.join(self.things)}{ending}"


def _field(label: str, lesson: str) -> str:
    return "".join(re.findall(rf"\b{label}: ([^.]*)", lesson)[:1])


def _command(verb: str, food: str) -> str:
    return f"cook {food} with {_TOOLS[verb]}" if verb in _TOOLS else f"{verb} {food} with knife"
