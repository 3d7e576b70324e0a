"""A map of TextWorld's rooms, which can be put into words and read back."""

import re
from collections import defaultdict
from collections.abc import Collection

_BACK = {"north": "south", "south": "north", "east": "west", "west": "east"}
_WAY = "|".join(_BACK)


class Atlas:
    def __init__(self) -> None:
        self.start = self.room = ""
        self.ways: dict[str, dict[str, str | None]] = defaultdict(dict)  # None: not tried yet.
        self.doors: dict[tuple[str, str], str] = {}
        self.told: set[str] = set()  # Rooms whose useless exits a lesson has left out.

    def read(self, lesson: str) -> None:
        ways: dict[str, dict[str, str | None]] = defaultdict(dict)
        for chain in _field("Ways:", lesson).split("; "):
            room = chain.partition(", ")[0]
            for way, beyond in re.findall(rf", ({_WAY}) to ([^,]+)", chain):
                ways[room][way], ways[beyond][_BACK[way]], room = beyond, room, beyond
        for way, room in re.findall(rf"({_WAY}) of ([^,]+)", _field("Untried:", lesson)):
            ways[room][way] = None
        self.ways |= ways
        self.told |= set(ways)
        self.start = _field("I start in the", lesson) or self.start

    def enter(self, room: str, way: str, description: str) -> bool:
        """Note a room's description, and say whether it agrees with the map."""
        exits = re.findall(rf"\b({_WAY})\b", description)
        agrees = room not in self.told or set(self.ways[room]) <= set(exits)
        if not self.room:
            agrees, self.start = agrees and self.start in ("", room), room
        elif way in _BACK:
            agrees &= self.ways[self.room].get(way) in (None, room)
            self.ways[self.room][way], self.ways[room][_BACK[way]] = room, self.room
        if room not in self.told:
            self.ways[room] = dict.fromkeys(exits) | self.ways[room]
        for door, side in re.findall(rf"(?:open|closed) ([^.]+?) leading ({_WAY})", description):
            self.doors[room, side] = door
        self.room = room
        return agrees

    def routes(self, origin: str) -> dict[str, list[str]]:
        """The shortest known way to each room, nearest first."""
        routes, queue = {origin: list[str]()}, [origin]
        for room in queue:
            for way, beyond in self.ways[room].items():
                if beyond and beyond not in routes:
                    routes[beyond] = [*routes[room], way]
                    queue.append(beyond)
        return routes

    def untried(self, room: str) -> list[str]:
        return [way for way, beyond in self.ways[room].items() if beyond is None]

    def frontier(self) -> list[str]:
        """The rooms with an untried exit, farthest from the start last."""
        return list(filter(self.untried, self.routes(self.start)))

    def knowledge(self, useful: Collection[str], exploring: bool) -> list[str]:
        frontier = self.frontier() if exploring else []
        fields = {
            "I start in the": self.start,
            "Ways:": "; ".join(self._chains({*useful, *frontier})),
            "Untried:": ", ".join(f"{way} of {r}" for r in frontier for way in self.untried(r)),
        }
        return [f"{label} {text}" for label, text in fields.items() if text]

    def _chains(self, goals: set[str]) -> list[str]:
        """The ways to these rooms, each leg once: "Hall, north to Attic, east to Loft"."""
        chains, reached = [], {self.start}
        for goal, route in reversed(self.routes(self.start).items()):
            room, legs = self.start, list[str]()
            for way in route if goal in goals else []:
                before, room = room, self.ways[room][way] or ""
                if room not in reached:
                    legs = [*(legs or [before]), f"{way} to {room}"]
                    reached.add(room)
            chains.append(", ".join(legs))
        return list(filter(None, chains))


def _field(label: str, lesson: str) -> str:
    return "".join(re.findall(rf"\b{label} ([^.]*)", lesson)[:1])
