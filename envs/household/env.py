"""The `household` env."""

import json
import random
from functools import cache, lru_cache
from pathlib import Path
from typing import ClassVar

from mulligan.envs.base import Reward, check_range
from mulligan.envs.household import catalog, instructions, walkthrough
from mulligan.envs.household.generator import TASK_TYPES, Home, generate
from mulligan.envs.pddl.env import PddlEnv
from mulligan.envs.pddl.game import Game
from mulligan.envs.tasks import Seeds
from mulligan.inputs import unknown

_STATES = {"clean": "clean", "heat": "hot", "cool": "cold"}
_TRAITS = {
    "hasdoor": catalog.WITH_DOOR,
    "washes": {catalog.APPLIANCES["clean"]},
    "heats": {catalog.APPLIANCES["heat"]},
    "cools": {catalog.APPLIANCES["cool"]},
    "washable": catalog.WASHABLE,
    "heatable": catalog.HEATABLE,
    "lamp": {catalog.LAMP},
}


class Household(PddlEnv):
    """Generated rooms with ALFWorld's six kinds of task.

    `size` is the number of receptacles, `clutter` the number of other objects for each of them,
    and `closed` the share of those with a door that start closed.
    """

    patience = 10  # As in ALFWorld, whose rules and wording it has.

    phrases: ClassVar[dict[str, str]] = {
        "in": "{0} is in or on {1}",
        "at": "you are where the lamp is",
        "held": "you hold {0}",
        "cold": "{0} is cool",
        "lit": "{0} is on",
    }

    def __init__(
        self,
        size: int = 16,
        clutter: float = 1.5,
        closed: float = 0.8,
        task_type: str | None = None,
        first: int = 0,
        reward: Reward = "sparse",
    ) -> None:
        super().__init__(reward)
        check_range("size", size, 4, 200)
        check_range("clutter", clutter, 0, 10, whole=False)
        check_range("closed", closed, 0, 1, whole=False)
        if task_type is not None and task_type not in TASK_TYPES:
            raise unknown("task type", str(task_type), TASK_TYPES)
        self._difficulty = size, clutter, closed
        self.tasks = Seeds([task_type] if task_type else TASK_TYPES, first)

    def task_type(self, task: str) -> str:
        return Seeds.type_of(task)

    def load(self, task: str) -> Game:
        return _task_game(task, *self._difficulty)

    def teach(self, game: Game, task: str) -> str:
        return instructions.write_instructions(game, [_example(self.task_type(task))])

    def walkthrough(self) -> list[str] | None:
        if self.task is None:
            return None
        plan = walkthrough.plan(_home(self.task, *self._difficulty))
        episode = walkthrough.play(self.load(self.task), plan, {})
        return [turn.command for turn in episode.turns] if episode else None

    def game_file(self, task: str) -> str:
        """The task as the text of a `.tw-pddl` file."""
        return json.dumps(self.load(self._pick_task(None, task)).source)


def _home(task: str, size: int, clutter: float, closed: float) -> Home:
    return generate(random.Random(task), Seeds.type_of(task), size, clutter, closed)


@lru_cache(maxsize=128)  # A run plays each task many times running.
def _task_game(task: str, size: int, clutter: float, closed: float) -> Game:
    return _game(_home(task, size, clutter, closed), task)


def with_task(grammar: str, home: Home) -> str:
    """The grammar with the home's task in place of any other."""
    rule = json.dumps({"task": [{"rhs": f"Your task is to: {home.objective}"}]})
    return f'{grammar}\ngrammar :: """{rule}""";\n'


@cache
def _example(task_type: str) -> walkthrough.Example:
    home, intents = instructions.example_home(task_type)
    episode = walkthrough.play(_game(home, "example"), intents, {})
    assert episode
    return episode


@cache
def _resource(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _game(home: Home, name: str) -> Game:
    source = {
        "pddl_domain": _resource("domain.pddl"),
        "grammar": with_task(_resource("grammar.txt"), home),
        "pddl_problem": _problem(home),
    }
    return Game(source, name)


def _problem(home: Home) -> str:
    items = [*home.places, *home.things]
    facts = ["at doorway", *(f"isa {item.id} {item.kind}-kind" for item in items)]
    for trait, kinds in _TRAITS.items():
        facts += [f"{trait} {item.id}" for item in items if item.kind in kinds]
    facts += [f"portable {thing.id}" for thing in home.things if thing.kind != catalog.LAMP]
    facts += [f"in {thing.id} {place.id}" for thing, place in home.things.items()]
    facts += [f"shut {place.id}" for place in home.closed]
    return f"""(define (problem home) (:domain household)
(:objects doorway - spot
{" ".join(place.id for place in home.places)} - receptacle
{" ".join(thing.id for thing in home.things)} - thing
{" ".join(sorted({f"{item.kind}-kind" for item in items}))} - kind)
(:init {" ".join(f"({fact})" for fact in facts)})
(:goal {_goal(home)}))"""


def _goal(home: Home) -> str:
    things, parts = "?o", f"(isa ?o {home.wanted}-kind)"
    if home.task_type == "examine":
        things += " ?lamp"
        parts += f" (held ?o) (isa ?lamp {home.target}-kind) (lit ?lamp) (in ?lamp ?r) (at ?r)"
    else:
        parts += f" (isa ?r {home.target}-kind) (in ?o ?r)"
    if home.task_type == "two":
        things += " ?other"
        parts += f" (isa ?other {home.wanted}-kind) (not (= ?o ?other)) (in ?other ?r)"
    if home.task_type in _STATES:
        parts += f" ({_STATES[home.task_type]} ?o)"
    return f"(exists ({things} - thing ?r - receptacle) (and {parts}))"
