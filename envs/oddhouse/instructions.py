"""What a player is told. It is the same in every world, and its example does no chore."""

WON = '"That will do," she says, and from her that is a great deal. You have won.'
LOST = "It is spoilt past mending. You have lost."
STARTLED = "The whole house draws in its breath, and you look at the {thing}."

_RULES = """\
You are the new help at Oddhouse, with one errand to run. It is won when the thing is on its \
shelf, you have rung for the housekeeper, and she finds it unharmed.

The house has secrets. Each chore can be done in two or three ways, of which exactly one is safe, \
and any other spoils the thing for good. Which one depends on a kind (a material, a pattern, a \
room) and never on the single thing, so it holds for every errand with that kind. Nothing shows it \
beforehand, and common sense is no guide: where you do not know, guess. {clues}

An errand has only the chores that it names:
- Waking a room: see to its clock, lamp and shutters, all three. What matters is which comes \
first, and that depends on the room.
- Washing, in the scullery: what matters is the brush, and that depends on the material. Gilt \
things are exceptions: each material has one brush for its gilt things, and a different one for \
the rest.
- Marking, in the study: both stamp and label. What matters is their order, and that depends on \
the pattern.
- Carrying up to the gallery, from the hall: what matters is the staircase, and that depends on \
the material.
- Shelving beside a stuffed animal: what matters is which one, and that depends on the pattern.

Commands:
go to ROOM (any room downstairs, from any other) | use east stairs | use west stairs | look
wind clock | light lamp | open shutters
take THING | wash THING with ash brush (or elm, or oak) | stamp THING | label THING
put THING on shelf | put THING beside hare | put THING beside owl
ring bell

THING is one word, such as jug. An example, from the start of another errand:
<observation>
The hall smells of beeswax and rain. Doors stand open on every side.
</observation>
Thought: I am to fetch a ladle from the attic, so I go there.
Action: go to attic
<observation>
The attic is wide awake. Its cabinet stands open, and in it is the ladle.
</observation>
Thought: This room needs no waking, so I can take it.
Action: take ladle
<observation>
You lift out the ladle.
</observation>"""

INSTRUCTIONS = {
    "plain": _RULES.format(clues="Harm shows at once, and ends the game."),
    "late": _RULES.format(
        clues="Harm does not show until the housekeeper looks. She then finds one sign for each "
        "chore that did harm, and none for those that did not."
    ),
}
