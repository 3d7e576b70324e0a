"""A fork's name says how it was asked for. So equal forks have equal names, and are played once."""

import re
from typing import NamedTuple

_NAME = re.compile(
    r"step (\d+)(?:, as (.+?))?(?:, lessons (\w+))?(?:, action (\w+))?(?:, version (\w+))?"
    r"(, uncut)?, time (\d+)",
    re.S,
)


class Asked(NamedTuple):
    after: int  # The steps copied.
    arm: str  # Each of these is empty where the fork is like its parent.
    lessons: str  # Digests.
    action: str
    version: str
    uncut: bool

    def name(self, time: int) -> str:
        changes = zip(("as", "lessons", "action", "version"), self[1:5], strict=True)
        words = [f"step {self.after}", *(f"{what} {how}" for what, how in changes if how)]
        return ", ".join([*words, *["uncut"] * self.uncut, f"time {time}"])


def read_name(name: str) -> tuple[Asked, int]:
    """How it was asked for, and which time it is. An imported fork may have any name."""
    if not (found := _NAME.fullmatch(name)):
        raise ValueError(name)
    after, arm, lessons, action, version, uncut, time = found.groups("")
    return Asked(int(after), arm, lessons, action, version, bool(uncut)), int(time)
