"""What every world says in the same words, and reading that back."""

import re
from collections.abc import Sequence

EPILOGUE = (
    "Your tasks follow one another in one world, so what is hidden carries over. Only experience "
    "can show it: common sense and the order of the commands are no guide. Where you do not know, "
    "guess. A move cannot be taken back. Now and then a task opens with a notice that states what "
    "to play. It overrules everything else for that one task, and says nothing about any other."
)
NOTICE = "Just this once, whatever usually holds, play"
STEP = "So far you have played"
CHOSE = "You played"
RIGHT = "the right play was"
WON, LOST = "You have won.", "You have lost."
GUESS = "My best guess is"
REFUSED = "You cannot do that now. Choose from"


def line(lead: str, commands: Sequence[str], joint: str = ", then ") -> str:
    listed = joint.join(f'"{command}"' for command in commands)
    return f"{lead} {listed}."


def commands_after(lead: str, text: str) -> list[str]:
    """Those of the first such line."""
    found = re.search(rf'{lead} ("[^"]+"(?:, then "[^"]+")*)\.', text)
    return re.findall(r'"([^"]+)"', found[1]) if found else []


def tasks_in(text: str) -> list[str]:
    """The text cut after each ending."""
    return re.findall(rf"(?s).*?(?:{WON}|{LOST})", text) if WON in text or LOST in text else []
