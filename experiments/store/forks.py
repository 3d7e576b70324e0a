"""What makes a fork. Equal forks have equal names, and so are played once."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

from mulligan.records import Key


class ForkParameters(NamedTuple):
    """What is stored beside a fork. Each text is empty where it is like its parent."""

    after: int  # The steps copied.
    arm: str
    lessons: str  # A digest, as the next two are.
    action: str
    version: str
    uncut: bool
    time: int

    @property
    def name(self) -> str:
        changes = {"as": self.arm, "lessons": self.lessons, "action": self.action}
        changes["version"] = self.version
        words = [f"step {self.after}", *(f"{what} {how}" for what, how in changes.items() if how)]
        return ", ".join([*words, *(["uncut"] if self.uncut else []), f"time {self.time}"])


@dataclass(frozen=True)
class Fork:
    """One that is asked for. Each None stands for what the parent had."""

    parent: Key
    steps: int
    arm: str | None = None  # Whose player goes on.
    lessons: list[str] | None = None
    action: str | None = None
    uncut: bool = False  # No evaluator may end it.
    draw: int = 1
    version: str | None = None  # Of its code and game, unless they are those the run began with.

    @property
    def parameters(self) -> ForkParameters:
        changes = self.arm or "", digest(self.lessons), digest(self.action), self.version or ""
        return ForkParameters(self.steps, *changes, self.uncut, self.draw)

    @property
    def key(self) -> Key:
        return self.parent._replace(fork=self.parameters.name)


def digest(value: object) -> str:
    return "" if value is None else hashlib.sha256(ascii(value).encode()).hexdigest()[:10]
