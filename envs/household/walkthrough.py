"""Playing a generated home to the end, for walkthroughs and worked examples."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from mulligan.envs.household import catalog
from mulligan.envs.household.generator import Home, Item
from mulligan.envs.pddl.game import Game
from mulligan.envs.pddl.world import World


class Intent(NamedTuple):
    verb: str  # An action of the household domain.
    items: tuple[Item, ...]
    thought: str


class ScriptedStep(NamedTuple):
    thought: str
    command: str
    reply: str


class Example(NamedTuple):
    intro: str
    turns: list[ScriptedStep]


def plan(home: Home, detour: Item | None = None) -> list[Intent]:
    """A way to win. With a `detour` it first looks there in vain, as a player would have to."""
    return list(_Planner(home).win(detour))


def play(game: Game, intents: Iterable[Intent], actions: Mapping[str, str]) -> Example | None:
    """The plan in the game's own words, or None if it does not win there.

    `actions` holds the game's name for each verb that it spells otherwise.
    """
    world, turns = World(game), []
    intro = world.say(game.rules.intro.write)
    for verb, items, thought in intents:
        entities = {game.problem.entities[item.id] for item in items}
        for command in world.admissible:
            *arguments, number = world.move(command) or ()
            named = game.rules.operators[number].name == actions.get(verb, verb)
            if named and entities <= set(arguments):
                turns.append(ScriptedStep(thought, command, world.play(command) or ""))
                break
        else:
            return None
    return Example(intro, turns) if world.won else None


class _Planner:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.closed = set(home.closed)
        self.here: Item | None = None

    def win(self, detour: Item | None) -> Iterator[Intent]:
        home, thought = self.home, f"First I need to find one {self.home.wanted}."
        if detour:
            yield from self._reach(detour, thought)
            alike = catalog.LOOK_ALIKES[home.wanted]
            thought = f"The {alike} here is no {home.wanted}, so I leave it and look elsewhere."
        wanted = sorted(thing for thing in home.things if thing.kind == home.wanted)
        for thing in wanted[: 2 if home.task_type == "two" else 1]:
            yield from self._reach(home.things[thing], thought)
            yield Intent("take", (thing, home.things[thing]), f"Here is the {home.wanted}.")
            yield from self._light() if home.task_type == "examine" else self._deliver(thing)
            thought = f"My hands are free again, so I can fetch the second {home.wanted}."

    def _light(self) -> Iterator[Intent]:
        lamp = Item(catalog.LAMP, 1)
        yield from self._reach(self.home.things[lamp], f"Now I need to find the {lamp.kind}.")
        yield Intent("use", (lamp,), f"I keep holding the {self.home.wanted} and switch it on.")

    def _deliver(self, thing: Item) -> Iterator[Intent]:
        verb, target = self.home.task_type, Item(self.home.target, 1)
        if verb in catalog.APPLIANCES:
            appliance = Item(catalog.APPLIANCES[verb], 1)
            thought = f"I can {verb} it while I hold it, once I am at the {appliance.kind}."
            yield from self._go(appliance, thought)
            yield Intent(verb, (thing, appliance), "That takes one command, with it in my hand.")
        yield from self._reach(target, f"Now I carry it to the {target.kind}.")
        yield Intent("put", (thing, target), "This is where it belongs.")

    def _go(self, place: Item, thought: str) -> Iterator[Intent]:
        if place != self.here:
            self.here = place
            yield Intent("go", (place,), thought)

    def _reach(self, place: Item, thought: str) -> Iterator[Intent]:
        yield from self._go(place, thought)
        if place in self.closed:
            self.closed.remove(place)
            yield Intent("open", (place,), "It is closed, so I open it.")
