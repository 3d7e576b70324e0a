"""What a model is told about each kind of game. The examples come from no real task."""

import re
from collections.abc import Iterable

_BASICS = """\
You are playing a text adventure. Each turn you give one short command and the game answers.

- One command does one thing to one object. Commands joined by "and", "then" or a full stop are \
refused, and so are save, restore, restart and undo.
- Call things by the names that the game gives them. You can only use what is in your room or in \
your hands.
- Every command uses a turn, even one that fails. If a command fails, do not repeat it: change \
something first."""

_ROOMS = """\
- A room's description starts with its name, as in -= Cellar =-, and names all its exits. Going \
the opposite way takes you back. Its jokes and asides mean nothing."""

_DOORS = """\
- Open a closed door before you go through it, and a closed container to see what is inside."""

_LOCKS = """\
- What is locked must be unlocked and then opened. You must hold its key; trying to open it tells \
you which key that is."""

_HANDLING = """\
look
inventory
go north | go south | go east | go west
examine THING
open THING | close THING
take THING | take THING from PLACE
drop THING | put THING on SURFACE | insert THING into CONTAINER
eat FOOD"""

_DOOR_EXAMPLE = """\
<observation>
-= Attic =-
You see a closed trunk. There is a closed hatch leading north.
</observation>
Thought: What I need may be in the trunk, so I will look there before I leave.
Action: open trunk
<observation>
You open the trunk, revealing a brass key.
</observation>
Thought: Only a key, which I can come back for. The hatch is the one way on, and it is closed.
Action: open hatch
<observation>
You open hatch.
</observation>
Thought: Now I can go through.
Action: go north
<observation>
-= Gallery =-
There is an open hatch leading south. There is an exit to the east.
</observation>"""


def _page(rules: Iterable[str], commands: Iterable[str], example: str) -> str:
    parts = ["\n".join([_BASICS, *rules]), "\n".join(["Commands:", *commands])]
    return "\n\n".join([*parts, f"An example, from another game:\n{example}"])


def _page_with_locks(goal: str) -> str:
    keys = "unlock THING with KEY | lock THING with KEY"
    return _page([_ROOMS, _DOORS, _LOCKS, goal], [_HANDLING, keys], _DOOR_EXAMPLE)


COINS = _page(
    [
        _ROOMS,
        "- The rooms form a maze without loops. One of them has a coin on the floor, and taking it "
        "wins. There is nothing else to find.",
        "- Keep track of the exits that you have not tried. From a dead end, go back to the "
        "nearest room that has one.",
    ],
    ["go north | go south | go east | go west", "take coin", "look"],
    """\
<observation>
-= Attic =-
There is an exit to the north. There is an exit to the east.
</observation>
Thought: Two exits to try. North first.
Action: go north
<observation>
-= Gallery =-
There is an exit to the south.
</observation>
Thought: A dead end. Back in the Attic, east is still untried.
Action: go south
<observation>
-= Attic =-
There is an exit to the north. There is an exit to the east.
</observation>""",
)

TREASURE = _page_with_locks(
    "- Taking the object that the objective names wins. One other object is a decoy, and taking it "
    "loses at once. Take only the named object, and keys that a lock has asked for."
)

QUEST = _page_with_locks(
    "- The objective may name only the last step. Work out what must come before it: finding the "
    "room, the object or a key. Eating cannot be undone."
)

STORY = _page(
    [
        "- Explore, examine what the descriptions mention, and take what may be of use. The game "
        "knows few words: if it does not understand, try a simpler verb and noun.",
        "- When the game asks a question, your next command is the answer.",
    ],
    [
        "north | south | east | west | northeast (and so on) | up | down | in | out",
        "look | inventory | wait | examine THING | read THING",
        "take THING | drop THING | put THING in THING | open THING | unlock THING with KEY",
        "Each game has other verbs too, such as push, climb, turn on and give.",
    ],
    _DOOR_EXAMPLE.replace("-= ", "").replace(" =-", ""),
)


def cooking(limited_hands: bool) -> str:
    rules = [
        _ROOMS,
        _DOORS,
        "- The cookbook in the kitchen lists the ingredients and what to do to each. Read it "
        "first. Names are exact: a red onion is not a white onion.",
        "- Ingredients lie in the kitchen, its fridge and other rooms, and you may hold some "
        "already. Take each one before you cut or cook it.",
        "- To slice, dice or chop, you must also hold the knife.",
        "- To fry, cook with the stove; to roast, with the oven; to grill, with the BBQ, which is "
        "in the backyard. Do not put food into them or turn them on.",
        "- You lose at once if you cut or cook an ingredient in a way that the recipe does not "
        "ask for, cook it twice, or eat it. Skip a direction that its description shows is done.",
        "- When you hold every ingredient, prepared as directed, go to the kitchen, prepare the "
        "meal and eat it. That wins.",
    ]
    if limited_hands:
        rules.append("- You can carry only a few things. Drop what you do not need just now.")
    commands = [
        _HANDLING,
        "examine cookbook",
        "slice FOOD with knife | dice FOOD with knife | chop FOOD with knife",
        "cook FOOD with stove | cook FOOD with oven | cook FOOD with BBQ",
        "prepare meal | eat meal",
    ]
    example = """\
Thought: The recipe says to fry the turnip, and I saw one on the counter.
Action: take turnip from counter
<observation>
You take the turnip from the counter.
</observation>
Thought: Frying is done with the stove.
Action: cook turnip with stove
<observation>
You fried the turnip.
</observation>
Thought: That was the last direction, and I am in the kitchen.
Action: prepare meal
<observation>
Adding the meal to your inventory.
</observation>"""
    return _page(rules, commands, example)


def for_commands(templates: Iterable[str]) -> str:
    """For a user's TextWorld game, whose own rules name its commands."""
    commands = sorted({re.sub(r"\{.*?\}", "THING", template) for template in templates})
    if "prepare meal" in commands:
        return cooking(limited_hands=False)
    return _page([_ROOMS, _DOORS, _LOCKS], commands, _DOOR_EXAMPLE)
