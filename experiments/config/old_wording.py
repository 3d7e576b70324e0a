"""The instructions of built-in envs as Mulligan 0.1 worded them, so that its runs go on unchanged.

A run stores a checksum of each task's instructions, which says whether it began with these.
"""

import re
import zlib
from collections.abc import Collection

# A regular expression for what a later release says, and what stood in its place.
_REWORDED = {
    # Households and ALFWorld.
    r"refused too\.\n- Some receptacles stand at the same spot\..*": (
        "refused too, and some receptacles stand at the same spot."
    ),
    r"Thought: (?:It is closed, so I open it|Here is the \w+|This is where it belongs)\.\n": "",
    r"Thought: That takes one command, with it in my hand\.\n": "",
    # HotpotQA.
    r"It must match the expected one word for word.*": (
        "It must match exactly, so keep it as short as it can be: a name, a number, a few words, "
        "yes or no."
    ),
    # ScienceWorld.
    r'Going to a room does not describe it.*\n\n"connect" joins terminals.*\n\n': "",
    r"Now I can go in\.": "I can go in and see what is there.",
    r"\nThought: That showed me nothing of the room\.\nAction: look around": "",
}


def checksum(instructions: str) -> int:
    return zlib.crc32(ascii(instructions).encode())


def as_begun(instructions: str, checksums: Collection[int]) -> str:
    """The old wording if the run began with it, and else today's."""
    if not checksums or checksum(instructions) in checksums:
        return instructions
    old = instructions
    for new, before in _REWORDED.items():
        old = re.sub(new, before, old)
    return old if checksum(old) in checksums else instructions
