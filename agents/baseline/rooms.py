"""Plays TextWorld: map the rooms, fetch what is needed, follow the recipe."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from mulligan.agents.baseline.atlas import Atlas
from mulligan.agents.baseline.explorer import Explorer, sentences
from mulligan.agents.baseline.recipe import COOKERS, Recipe
from mulligan.agents.protocols import Move

_TITLE = re.compile(r"-= (.+?) =-")


class Rooms(Explorer):
    def __init__(self, objective: str) -> None:
        super().__init__(objective)
        self.atlas, self.recipe = Atlas(), Recipe()
        self.cooking = "cookbook" in objective
        self.prizes: list[str] = re.findall(r"Find the (.+?) and take it", objective)
        self.keys: dict[str, str | None] = {}  # Of doors that would not open.
        self.texts: dict[str, str] = defaultdict(str)  # All that was read in each room.
        self.where: dict[str, str] = {}
        self.heading = ""  # The room from which the last lesson says to explore.
        self.guess: list[str] = []  # The order in which to try the cookers.

    @staticmethod
    def suits(objective: str, intro: str) -> bool:
        return bool(_TITLE.search(intro))

    def read(self, lesson: str) -> None:
        super().read(lesson)
        self.atlas.read(lesson)
        if self.cooking:
            self.recipe.read(lesson)
        for room, things in re.findall(r"In the ([^:.]+): ([^.]*)", lesson):
            self.where |= dict.fromkeys(things.split(", "), room)
        self.heading = "".join(re.findall(r"Plan: go to the ([^,]+), explore", lesson)[:1])

    def observe(self, action: str | None, text: str) -> None:
        super().observe(action, text)
        action = action or ""
        self.recipe.observe(action, text)
        if title := _TITLE.search(text):
            text = text[title.end() :]
            self.misled |= not self.atlas.enter(title[1], action.removeprefix("go "), text)
            self.heading = "" if title[1] == self.heading else self.heading
        if action.startswith("open ") and "You open" not in text:
            key = re.search(r"with the (.+) first", text)
            self.keys[action.removeprefix("open ")] = key[1] if key else None
        elif title or action.startswith(("open ", "inventory")):
            self.texts[self.atlas.room] += text
        for thing in self._unplaced():
            pattern = re.compile(rf"\b(?:an?|some) (?:\w+ed |raw )*{re.escape(thing)}(?![\w-])")
            if room := next((r for r, seen in self.texts.items() if pattern.search(seen)), None):
                self.where[thing] = room

    def _needs(self) -> list[str]:
        needs = [*self.prizes, *filter(None, self.keys.values())]
        if self.cooking:
            needs += ["cookbook", *self.recipe.ingredients, *self.recipe.may_need()]
        return needs

    def _unplaced(self) -> list[str]:
        return [thing for thing in self._needs() if thing not in self.where]

    def choose(self, admissible: Sequence[str], rng: random.Random) -> Move:
        self.guess = self.guess or rng.sample(COOKERS, len(COOKERS))
        cookers = [c for c in self.guess if c in self.where or self.atlas.frontier()]
        tools = self.recipe.tools(cookers)
        held = {c.removeprefix("drop ") for c in admissible if c.startswith("drop ")}
        fetch = [thing for thing in self._needs() if thing not in {*held, *COOKERS, "cookbook"}]
        for thought, pattern in self._here(fetch, tools, bool(held)):
            for command in admissible:
                if re.fullmatch(pattern, command) and self.risk(command) not in self.fatal:
                    return Move(command, thought)
        if asked := next(filter(self._is_asked_for, admissible), None):
            return Move(asked, "The objective mentions this.")
        pending = self.recipe.pending()
        errands = fetch + [tools[verb] for verb, food in pending if food in held]
        if self.cooking and not (fetch or pending):
            errands.append("cookbook")  # It lies in the kitchen, where meals are prepared.
        if move := self._travel(errands, held, admissible, rng):
            return move
        self.misled |= bool(self.atlas.told)  # What a lesson ruled out must be searched after all.
        return super().choose(admissible, rng)

    def _here(
        self, fetch: list[str], tools: dict[str, str], laden: bool
    ) -> Iterator[tuple[str, str]]:
        """What is worth doing without leaving the room, best first: a thought and a pattern."""
        yield "The meal is ready.", "eat meal"
        if self.cooking and laden and not self.done:
            yield "What do I hold?", "inventory"
        if self.cooking and not self.recipe.ingredients:
            yield "I need the recipe.", "examine cookbook"
        elif not fetch and not self.recipe.pending():
            yield "The recipe is complete.", "prepare meal"
        for thing in fetch:
            yield f"I need the {thing}.", f"take {re.escape(thing)}( from .+)?"
        for verb, food in self.recipe.pending():
            command = f"{'cook' if tools[verb] in COOKERS else verb} {food} with {tools[verb]}"
            yield f"The {tools[verb]} should {verb} the {food}.", re.escape(command)
        yield "I have the key.", "unlock .+"
        room = self.atlas.room
        is_known = self.prizes or self.recipe.ingredients
        if not is_known or any(self.where.get(thing, room) == room for thing in fetch):
            doors = "|".join(map(re.escape, self.atlas.doors.values()))
            yield "Something may be inside.", f"open (?!(?:{doors})$).+"

    def _is_asked_for(self, command: str) -> bool:
        """For a quest, whose objective may word its last step in many ways."""
        verb, _, rest = command.partition(" ")
        names = re.split(" (?:from|into|on|with) ", rest)[: 1 if verb == "take" else 2]
        is_mentioned = re.search(rf"\b{re.escape(verb)}", self.objective, re.I)
        fits = verb in ("take", "insert", "put") or is_mentioned
        named = all(re.search(rf"\bthe {re.escape(name)}\b", self.objective) for name in names)
        is_fresh = command not in self.done and self.risk(command) not in self.fatal
        return bool(fits and named) and not self.cooking and is_fresh

    def _travel(
        self, errands: list[str], held: set[str], admissible: Sequence[str], rng: random.Random
    ) -> Move | None:
        """A step toward the nearest errand, or else the nearest exit not yet tried."""
        atlas = self.atlas
        routes = atlas.routes(atlas.room)
        wanted = {self.heading, *(self.where.get(thing) for thing in errands)} - {atlas.room}
        if room := next((room for room in routes if room in wanted), None):
            return self._walk(routes[room][0], f"I have business in the {room}.", admissible)
        locked = {door for door, key in self.keys.items() if key not in held}
        for room, route in routes.items():
            if ways := [w for w in atlas.untried(room) if atlas.doors.get((room, w)) not in locked]:
                way = route[0] if route else rng.choice(ways)
                return self._walk(way, f"The {room} has an exit that I have not tried.", admissible)
        return None

    def _walk(self, way: str, thought: str, admissible: Sequence[str]) -> Move:
        door = self.atlas.doors.get((self.atlas.room, way))
        is_shut = door and f"go {way}" not in admissible
        return Move(f"open {door}" if is_shut else f"go {way}", thought)

    def risk(self, command: str) -> str:
        return f'"{command}"'  # In these games a move that loses does so anywhere.

    def shortfall(self) -> str:
        if unplaced := [thing for thing in self._unplaced() if thing not in COOKERS]:
            return f"before finding the {' and the '.join(unplaced)}"
        return "after exploring for too long" if self._needs() else super().shortfall()

    def knowledge(self) -> str:
        rooms = defaultdict(list)
        for thing in filter(self.where.__contains__, self._needs()):
            rooms[self.where[thing]].append(thing)
        places = [f"In the {room}: {', '.join(things)}" for room, things in rooms.items()]
        ways = self.atlas.knowledge(rooms, exploring=bool(self._unplaced()) or not self._needs())
        return sentences([*self.warnings(), *self.recipe.knowledge(), *places, *ways])

    def plan(self) -> str:
        frontier = self.atlas.frontier()
        if not self.cooking and self._unplaced() and frontier:
            return f"go to the {frontier[-1]}, explore from there, and skip the other exits"
        if self.cooking:
            return "fetch the ingredients, cook each as directed, prepare the meal and eat it"
        return f"follow these ways, take the {self.prizes[0]}" if self.prizes else super().plan()
