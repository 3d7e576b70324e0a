"""All that the player reads and types."""

import re
from typing import NamedTuple

# In the order of Minigrid's actions.
COMMANDS = ("turn left", "turn right", "go forward", "pick up", "drop", "toggle")
UNKNOWN = f"That is no command. Use one of: {', '.join(COMMANDS)}."
OUT_OF_STEPS = "The level's moves are used up."

INSTRUCTIONS = """\
You stand on a grid of squares. Its rooms hold balls, boxes and keys, and are joined by doors.

Commands, each typed exactly so and with no name after it:
turn left | turn right  Turn a quarter circle on the spot.
go forward  Move one square. Walls, objects and doors that are not open block the way.
pick up  Take the object that is 1 ahead. You can hold one object at a time.
drop  Put what you hold on the empty square that is 1 ahead.
toggle  Open or close the door that is 1 ahead. A locked door opens only while you hold the key \
of its colour. Toggling a box destroys it, and leaves what was inside, if anything.

You see 6 squares ahead and 3 to each side, but not behind you, nor through walls or shut doors. \
Turn to look around. Places are counted in squares from where you now stand and face: "2 ahead \
and 1 left" becomes "1 ahead and 2 right" when you turn left. Of the walls, you are told only \
those straight ahead, left and right.

What a mission means:
- "Go to" a thing: have it 1 ahead, and not to a side.
- "Open" a door: toggle it open. If it is open already, close it and open it again.
- "Put X next to Y": drop X on a square that shares a side with Y's. A diagonal does not count.
- "A ball" is any that fits. "On your left", "on your right", "in front of you" and "behind you" \
mean anywhere on that side in the first room, as you stood at the start.
- "X, then Y" and "Y after you X" both need X first. "X and Y" may be done in either order. You \
are not told when a part is done.
- In a few levels, opening the wrong door or picking up the wrong object loses at once.

Example. Mission: pick up the grey key.
<observation>
You face north and hold nothing. You see:
- a grey key, 1 ahead and 2 right
- a wall, 4 ahead
</observation>
Thought: One step brings me level with the key.
Action: go forward
<observation>
You go forward.
You face north and hold nothing. You see:
- a grey key, 2 right
- a wall, 3 ahead
</observation>
Thought: I turn to face it. Then one step makes it 1 ahead, and I can pick it up.
Action: turn right"""

_OTHER_WORDS = {
    r"(?:rotate )?left": "turn left",
    r"(?:rotate )?right": "turn right",
    r"(?:(?:move|step|walk|go) )?(?:forwards?|ahead)": "go forward",
    r"pickup|take": "pick up",
    r"put down": "drop",
}


class Thing(NamedTuple):
    kind: str
    colour: str
    door: str = ""  # Open, closed or locked.

    @property
    def name(self) -> str:
        return self.kind if self.kind == "wall" else f"{self.colour} {self.kind}"

    def __str__(self) -> str:
        return f"{'an' if self.door == 'open' else 'a'} {f'{self.door} {self.name}'.strip()}"


class Sight(NamedTuple):
    facing: str
    things: dict[tuple[int, int], Thing]  # By the squares ahead, and to the right.
    held: Thing | None

    @property
    def front(self) -> Thing | None:
        return self.things.get((1, 0))


def describe(sight: Sight) -> str:
    nearest = sorted(sight.things, key=lambda at: (at[0] + abs(at[1]), at))
    lines = [f"- {t}, {_place(*at)}" for at in nearest if (t := sight.things[at]).kind != "wall"]
    for ahead, right in ((1, 0), (0, -1), (0, 1)):
        for at in ((ahead * n, right * n) for n in range(1, 7)):
            thing = sight.things.get(at)
            if thing and thing.kind == "wall":
                lines.append(f"- {thing}, {_place(*at)}")
            if thing and (thing.kind == "wall" or thing.door in ("closed", "locked")):
                break
    seen = "\n".join(["You see:", *lines]) if lines else "You see only floor."
    return f"You face {sight.facing} and hold {sight.held or 'nothing'}. {seen}"


def _place(ahead: int, right: int) -> str:
    side = f"{abs(right)} {'right' if right > 0 else 'left'}"
    if ahead and right:
        return f"{ahead} ahead and {side}"
    return f"{ahead} ahead" if ahead else side


def obstacle(command: str, sight: Sight) -> str | None:
    """Why the command would do nothing, if so."""
    front, held = sight.front, sight.held
    if command == "drop" and not held:
        return "You hold nothing."
    if front and (command == "drop" or (command == "go forward" and front.door != "open")):
        return f"The {front.name} is in the way."
    if command == "pick up" and (not front or front.kind in ("wall", "door")):
        return "There is no object 1 ahead."
    if command == "pick up" and held:
        return f"You already hold {held}."
    if command != "toggle":
        return None
    if not front or front.kind not in ("door", "box"):
        return "There is no door or box 1 ahead."
    if front.door == "locked" and held != Thing("key", front.colour):
        return f"It is locked, and you hold no {front.colour} key."
    return None


def outcome(command: str, before: Sight) -> str:
    front = before.front
    if why := obstacle(command, before):
        return f"Nothing happens. {why}"
    if command == "toggle" and front:
        verb = "destroy" if front.kind == "box" else "close" if front.door == "open" else "open"
        return f"You {verb} the {front.name}."
    thing = {"pick up": front, "drop": before.held}.get(command)
    return f"You {command} the {thing.name}." if thing else f"You {command}."


def meant(action: str, sight: Sight) -> str:
    """A command in other words, or one that names the very thing that it would act on."""
    said = " ".join(action.lower().replace("_", " ").rstrip(". ").split())
    front = sight.front
    named = {"pick ?up|take": ("pick up", front), "drop|put down": ("drop", sight.held)}
    if front:
        named["toggle|close" if front.door == "open" else "toggle|open|unlock"] = ("toggle", front)
    for verbs, (command, thing) in named.items():
        name = thing and f"(?:the |an? )?(?:{thing.door} )?(?:{thing.colour} )?{thing.kind}"
        if name and re.fullmatch(f"(?:{verbs}) {name}", said):
            return command
    others = (command for form, command in _OTHER_WORDS.items() if re.fullmatch(form, said))
    return said if said in COMMANDS else next(others, action)
