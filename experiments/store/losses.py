"""A stream's losses, as `why` sorted them."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from mulligan.records import Key

LossCause = Literal["first_contact", "not_written", "not_recalled", "drowned", "player", "unknown"]
CAUSES: tuple[LossCause, ...] = get_args(LossCause)
# What a test's forks get: entries about the secret that the episode was given, or that its memory
# held or had removed, or all that it was given, or the secret itself.
Given = Literal["recalled", "entries", "removed", "lessons", "secret"]


@dataclass(frozen=True)
class ForkTest:
    given: Given
    lessons: str  # Their digest, as the forks' names have it.
    passed: int
    times: int


@dataclass(frozen=True)
class Loss:
    key: Key
    cause: LossCause
    # The ids of the entries that came from the episodes which met the secret, the likeliest first.
    # If it wins with a few of them, they are only those.
    recalled: list[int] = field(default_factory=list)
    unrecalled: list[int] = field(default_factory=list)
    tests: list[ForkTest] = field(default_factory=list)
    removed: list[int] = field(default_factory=list)  # Those no longer held, if it wins with them.


@dataclass(frozen=True)
class SortedLosses:
    arm: str
    only: dict[str, str | int]  # The env, repeat or trial that was asked for.
    total: int
    losses: list[Loss]  # Every first contact, and a sample of the rest.
