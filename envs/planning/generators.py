"""Problems for the built-in domains, each drawn together with a plan that solves it."""

import itertools
import random
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple


class Puzzle(NamedTuple):
    objects: dict[str, list[str]]  # By type.
    facts: list[str]
    goal: list[str]
    plan: list[str]

    def pddl(self, domain: str) -> str:
        objects = " ".join(f"{' '.join(names)} - {kind}" for kind, names in self.objects.items())
        facts, goal = (" ".join(f"({f})" for f in each) for each in (self.facts, self.goal))
        return (
            f"(define (problem generated) (:domain {domain})\n"
            f"(:objects {objects})\n(:init {facts})\n(:goal (and {goal})))"
        )


def generate(kind: str, task: str, size: int) -> Puzzle:
    rng = random.Random(task)
    draws = (GENERATORS[kind](rng, size) for _ in itertools.count())
    return next(puzzle for puzzle in draws if len(puzzle.plan) >= size)  # Not one nearly solved.


def _blocks(rng: random.Random, size: int) -> Puzzle:
    """The plan puts every misplaced block on the table, and then builds."""
    blocks = _numbered("b", size)
    start, goal = _towers(rng, blocks), _towers(rng, blocks)
    plan = []
    for tower in start:
        for height in range(len(tower) - 1, 0, -1):
            if not _begins_any(tower[: height + 1], goal):
                block = tower[height]
                plan += [f"unstack {block} {tower[height - 1]}", f"put-down {block}"]
    for tower in goal:
        for height in range(1, len(tower)):
            if not _begins_any(tower[: height + 1], start):
                plan += [f"pick-up {tower[height]}", f"stack {tower[height]} {tower[height - 1]}"]
    facts = ["hand-empty", *_stacked(start), *(f"clear {tower[-1]}" for tower in start)]
    return Puzzle({"block": blocks}, facts, _stacked(goal), plan)


def _towers(rng: random.Random, blocks: list[str]) -> list[list[str]]:
    towers: list[list[str]] = []
    for block in rng.sample(blocks, len(blocks)):
        if not towers or rng.random() < 0.3:
            towers.append([])
        towers[-1].append(block)
    return towers


def _begins_any(base: list[str], towers: list[list[str]]) -> bool:
    return any(tower[: len(base)] == base for tower in towers)


def _stacked(towers: list[list[str]]) -> list[str]:
    # Sorted, or a goal would list its blocks in the order in which to stack them.
    return sorted(
        f"on {block} {tower[height - 1]}" if height else f"on-table {block}"
        for tower in towers
        for height, block in enumerate(tower)
    )


def _gripper(rng: random.Random, size: int) -> Puzzle:
    rooms, hands = _numbered("room", 3), ["left", "right"]
    trips = {ball: rng.sample(rooms, 2) for ball in _numbered("ball", size)}
    start = rng.choice(rooms)
    plan, free, held = [], list(hands), {}
    for verb, what, where in _deliver(trips, start, capacity=len(hands)):
        if verb == "load":
            held[what] = free.pop(0)
            plan.append(f"pick {what} {where} {held[what]}")
        elif verb == "unload":
            free.append(held[what])
            plan.append(f"drop {what} {where} {held[what]}")
        else:
            plan.append(f"move {what} {where}")
    facts = [f"robot-at {start}", *(f"free {hand}" for hand in hands), *_placed(trips, 0)]
    objects = {"room": rooms, "ball": list(trips), "gripper": hands}
    return Puzzle(objects, facts, _placed(trips, 1), plan)


def _logistics(rng: random.Random, size: int) -> Puzzle:
    """The plan takes parcels to their city's airport, flies them, and takes them on."""
    city = {f"{place}{n}": n for n in (1, 2) for place in ("airport", "depot", "shop")}
    trips = {parcel: rng.sample(list(city), 2) for parcel in _numbered("parcel", size)}
    at = {f"truck{n}": rng.choice([place for place in city if city[place] == n]) for n in (1, 2)}
    at["plane1"] = rng.choice(["airport1", "airport2"])
    facts = [f"in-city {place} city{n}" for place, n in city.items()]
    facts += [*(f"at {vehicle} {place}" for vehicle, place in at.items()), *_placed(trips, 0)]
    stops = {
        parcel: [start, f"airport{city[start]}", f"airport{city[end]}", end]
        if city[start] != city[end]
        else [start, end, end, end]
        for parcel, (start, end) in trips.items()
    }
    plan = []
    for leg, n in [(0, 1), (0, 2), (1, None), (2, 1), (2, 2)]:
        vehicle = f"truck{n}" if n else "plane1"
        legs = {p: s[leg : leg + 2] for p, s in stops.items() if n in (None, city[s[leg]])}
        for verb, what, where in _deliver(legs, at[vehicle], capacity=size):
            if verb == "go":
                at[vehicle], way = where, f"{vehicle} {what} {where}"
                plan.append(f"drive {way} city{n}" if n else f"fly {way}")
            else:
                plan.append(f"{verb} {what} {vehicle} {where}")
    objects = {
        "city": _numbered("city", 2),
        "airport": _numbered("airport", 2),
        "place": [*_numbered("depot", 2), *_numbered("shop", 2)],
        "truck": _numbered("truck", 2),
        "plane": ["plane1"],
        "parcel": list(trips),
    }
    return Puzzle(objects, facts, _placed(trips, 1), plan)


def _deliver(
    trips: Mapping[str, list[str]], here: str, capacity: int
) -> Iterator[tuple[str, str, str]]:
    """One carrier's moves: ("load" or "unload", thing, place) and ("go", place, place)."""
    waiting = [thing for thing, (start, end) in trips.items() if start != end]
    carried: list[str] = []
    while True:
        for thing in [thing for thing in carried if trips[thing][1] == here]:
            carried.remove(thing)
            yield "unload", thing, here
        for thing in [t for t in waiting if trips[t][0] == here][: capacity - len(carried)]:
            waiting.remove(thing)
            carried.append(thing)
            yield "load", thing, here
        if not (carried or waiting):
            return
        there = trips[carried[0]][1] if carried else trips[waiting[0]][0]
        yield "go", here, there
        here = there


def _placed(trips: Mapping[str, list[str]], end: int) -> list[str]:
    return [f"at {thing} {places[end]}" for thing, places in trips.items()]


def _hanoi(rng: random.Random, size: int) -> Puzzle:
    """From one legal position to another. `disc1` is the smallest."""
    discs, pegs = _numbered("disc", size), _numbered("peg", 3)
    where, goal = ([rng.choice(pegs) for _ in discs] for _ in range(2))

    def under(disc: int, peg: str, position: list[str]) -> str:
        return next((discs[n] for n in range(disc + 1, size) if position[n] == peg), peg)

    def stacked(position: list[str]) -> list[str]:
        return [f"on {discs[n]} {under(n, position[n], position)}" for n in range(size)]

    def move(disc: int, peg: str) -> Iterator[str]:
        if where[disc] != peg:
            [spare] = [other for other in pegs if other not in (where[disc], peg)]
            for smaller in reversed(range(disc)):
                yield from move(smaller, spare)
            yield f"move {discs[disc]} {under(disc, where[disc], where)} {under(disc, peg, where)}"
            where[disc] = peg

    facts = [*stacked(where), *(f"clear {under(-1, peg, where)}" for peg in pegs)]
    facts += [f"fits {d} {base}" for n, d in enumerate(discs) for base in discs[n + 1 :] + pegs]
    plan = [command for disc in reversed(range(size)) for command in move(disc, goal[disc])]
    return Puzzle({"disc": discs, "peg": pegs}, facts, stacked(goal), plan)


def _numbered(name: str, count: int) -> list[str]:
    return [f"{name}{number}" for number in range(1, count + 1)]


GENERATORS: dict[str, Callable[[random.Random, int], Puzzle]] = {
    "blocks": _blocks,
    "gripper": _gripper,
    "hanoi": _hanoi,
    "logistics": _logistics,
}
