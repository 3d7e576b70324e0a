"""The instructions that households and ALFWorld share: rules, commands and a worked example."""

import itertools
import random
from collections.abc import Iterable
from functools import cache

from mulligan.envs.household import catalog
from mulligan.envs.household.generator import Home, generate
from mulligan.envs.household.walkthrough import Example, Intent, plan
from mulligan.envs.pddl.env import list_commands
from mulligan.envs.pddl.game import Game

_RULES = """\
You are in a room of a house, with one task to do. The game ends as soon as it is done.

- Go to a receptacle before you do anything there, and open it if it is closed. Only then do you \
see what it holds.
- You can take only an object that you have seen in the receptacle where you stand.
- You carry one object at a time. Put it down before you take another.
- Names are exact and end in a number, as in "mug 2". A look-alike does not count: a cup is not a \
mug, and a pen is not a pencil.
- To clean, heat or cool an object, hold it, go to a sinkbasin, microwave or fridge respectively, \
and give that one command. Do not put the object inside. A stoveburner does not heat it.
- To examine or look at an object under a lamp, hold the object, go to where the lamp stands and \
use the lamp. The lamp cannot be carried.
- For a task with two objects, bring one and then the other to the same receptacle.
- A refused command changes nothing, so repeating it will not help. Check where you are, what you \
hold, whether the receptacle is open, and the spelling. Going to where you already stand is \
refused too.
- Some receptacles stand at the same spot. If going to one is refused, you are already there: \
examine it to see what it holds."""


def write_instructions(game: Game, examples: Iterable[Example | None]) -> str:
    shown = [f"An example, from another room:\n\n{_transcript(each)}" for each in examples if each]
    return "\n\n".join([_RULES, list_commands(game), *shown])


def _transcript(episode: Example) -> str:
    """An episode in the form in which an actor sees observations and replies."""
    lines = [f"<observation>\n{episode.intro}\n</observation>"]
    for thought, command, reply in episode.turns:
        lines += [f"Thought: {thought}"] if thought else []
        lines.append(f"Action: {command}\n<observation>\n{reply}\n</observation>")
    return "\n".join(lines)


@cache
def example_home(task_type: str) -> tuple[Home, list[Intent]]:
    """A small home in which the search passes a look-alike and opens a door. No task has it."""
    for attempt in itertools.count():
        home = generate(random.Random(f"example {attempt}"), task_type, 6, clutter=1, closed=1)
        alike = catalog.LOOK_ALIKES.get(home.wanted)
        needed = {p for thing, p in home.things.items() if thing.kind in (home.wanted, home.target)}
        if detours := {p for thing, p in home.things.items() if thing.kind == alike} - needed:
            intents = plan(home, min(detours))
            if any(intent.verb == "open" for intent in intents):
                break
    return home, intents
