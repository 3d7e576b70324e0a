"""Worked examples in a game file's own wording."""

import re
from functools import partial

from mulligan.envs.household import catalog, instructions, walkthrough
from mulligan.envs.household.env import with_task
from mulligan.envs.household.generator import TASK_TYPES, Home, Item
from mulligan.envs.household.walkthrough import Example, ScriptedStep
from mulligan.envs.pddl.game import Game
from mulligan.envs.pddl.grammar import load_json
from mulligan.envs.pddl.syntax import in_file
from mulligan.inputs import InputError, read_text

_ACTIONS = {
    "go": "gotolocation",
    "open": "openobject",
    "take": "pickupobject",
    "put": "putobject",
    "clean": "cleanobject",
    "heat": "heatobject",
    "cool": "coolobject",
    "use": "toggleobject",
}
_STATES = {"clean": "isClean", "heat": "isHot", "cool": "isCool"}
_TRAITS = {
    "openable": catalog.WITH_DOOR,
    "cleanable": catalog.WASHABLE,
    "heatable": catalog.HEATABLE,
    "coolable": catalog.HEATABLE,
    "toggleable": {catalog.LAMP},
}
_REACT_NAMES = {"place": "put", "two": "puttwo"}

_played: dict[tuple[object, ...], Example | None] = {}


def from_react(game: Game, examples: list[Example]) -> list[Example]:
    """The authors' examples, with placing said as this game says it."""
    own = from_household(game, "place")
    thing, place = instructions.example_home("place")[1][-1].items

    def reworded(turn: ScriptedStep) -> ScriptedStep:
        match = re.fullmatch(r"(?:put|move) (\w+ \d+) (?:in/on|to) (\w+ \d+)", turn.command)
        if not own or not match or not turn.reply.startswith("You "):
            return turn
        names = {thing.name: match[1], place.name: match[2]}
        rename = partial(re.sub, "|".join(names), lambda name: names[name[0]])
        placing = own.turns[-1]
        return ScriptedStep(turn.thought, rename(placing.command), rename(placing.reply))

    return [Example(intro, list(map(reworded, turns))) for intro, turns in examples]


def read_react(path: str) -> dict[str, list[Example]]:
    """For each type of task, the two examples that the Reflexion paper shows, in its order."""
    with in_file(path):
        prompts = load_json(read_text(path, limit_mb=4))
    examples: dict[str, list[Example]] = {}
    for task_type in TASK_TYPES:
        for number in (1, 0):
            key = f"react_{_REACT_NAMES.get(task_type, task_type)}_{number}"
            text = prompts.get(key) if isinstance(prompts, dict) else None
            if not isinstance(text, str) or "\n>" not in text:
                raise InputError(
                    f"{path} has no example under {key!r}. The option examples takes the ReAct "
                    "authors' alfworld_3prompts.json."
                )
            examples.setdefault(task_type, []).append(_parse_react(text))
    return examples


def _parse_react(text: str) -> Example:
    intro, *steps = text.split("\n>")
    turns, thoughts = [], []
    for step in steps:
        command, _, reply = (part.strip() for part in step.partition("\n"))
        if command.startswith("think:"):
            thoughts.append(command.removeprefix("think:").strip())
        elif command:
            turns.append(ScriptedStep(" ".join(thoughts), command, reply))
            thoughts = []
    return Example(intro.strip(), turns)


def from_household(game: Game, task_type: str) -> Example | None:
    texts = tuple(text for rule, text in game.plain.items() if rule != "task")
    key = (game.source["pddl_domain"], game.wording, texts, task_type)
    if key not in _played:
        _played[key] = _play(game, task_type)
    return _played[key]


def _play(like: Game, task_type: str) -> Example | None:
    """One of our homes under the game's domain and grammar. None if those are too unlike it."""
    home, intents = instructions.example_home(task_type)
    source = {
        "pddl_domain": like.source["pddl_domain"],
        "grammar": with_task(like.source["grammar"], home),
        "pddl_problem": _problem(home),
    }
    try:
        return walkthrough.play(Game(source, "example"), intents, _ACTIONS)
    except InputError:
        return None


def _problem(home: Home) -> str:
    spots = {place: f"loc_bar_{number}" for number, place in enumerate(home.places)}
    items = [*home.places, *home.things]
    facts = ["atLocation agent1 loc_bar_middle"]
    for trait, kinds in _TRAITS.items():
        facts += [f"{trait} {item.id}" for item in items if item.kind in kinds]
    facts += [f"pickupable {thing.id}" for thing in home.things if thing.kind != catalog.LAMP]
    for place, spot in spots.items():
        facts += [
            f"receptacleType {place.id} {place.kind}Type",
            f"receptacleAtLocation {place.id} {spot}",
            f"canContain {place.kind}Type {home.wanted}Type",
        ]
    for thing, place in home.things.items():
        facts += [
            f"objectType {thing.id} {thing.kind}Type",
            f"inReceptacle {thing.id} {place.id}",
            f"objectAtLocation {thing.id} {spots[place]}",
        ]
    return f"""(define (problem example) (:domain alfred)
(:objects agent1 - agent loc_bar_middle {" ".join(spots.values())} - location
{" ".join(place.id for place in home.places)} - receptacle
{" ".join(thing.id for thing in home.things)} - object
{" ".join(sorted({f"{place.kind}Type" for place in home.places}))} - rtype
{" ".join(sorted({f"{thing.kind}Type" for thing in home.things}))} - otype)
(:init {" ".join(f"({fact})" for fact in facts)})
(:goal (and {_goal(home)})))"""


def _goal(home: Home) -> str:
    things = [item.id for item in sorted(home.things) if item.kind == home.wanted]
    if home.task_type == "examine":
        return f"(holds agent1 {things[0]}) (isToggled {Item(catalog.LAMP, 1).id})"
    target, count = Item(home.target, 1).id, 2 if home.task_type == "two" else 1
    goal = [f"(inReceptacle {thing} {target})" for thing in things[:count]]
    if home.task_type in _STATES:
        goal.append(f"({_STATES[home.task_type]} {things[0]})")
    return " ".join(goal)
