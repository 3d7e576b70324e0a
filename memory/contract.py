"""What a memory does, and what it declares about itself.

One is built for each arm and repeat. Beside what any part may ask for, its constructor may name
`entries` (a store that the run saves) and `embed` (texts to vectors).
"""

from collections.abc import Callable, Sequence
from typing import Literal, Protocol

from pydantic import BaseModel, PositiveInt, ValidationError

from mulligan.inputs import InputError
from mulligan.memory.entries import Entry
from mulligan.records import Episode


class Memory(Protocol):
    def recall(self, episode: Episode) -> Sequence[str | Entry]:
        """What to tell the actor. The episode has its task and objective, and no steps yet."""

    def remember(self, episode: Episode) -> None:
        """Shown every finished episode with its lesson, wins included."""


class Traits(BaseModel, frozen=True, defer_build=True):
    """A memory's class has an attribute for each of these in which it differs from the default."""

    per_task: bool = False  # It keeps tasks apart, so they may advance independently.
    starts_empty: bool = False  # It recalls nothing at any task's trial 1.
    recalls_from: Literal["lessons", "window", "transcript", "secrets"] = "lessons"
    reads_lessons: bool | Literal["to retry"] = True  # Else no reflector is paid for.
    ranks: bool = True  # It finds its entries through the run's ranker.
    reads_wins: bool = False  # It needs a lesson after a win too.
    learning_trials: PositiveInt | None = None  # That it needs of each task in a stream.
    donor_task: Literal["own", "other"] | None = None  # Whose lessons it reads in the donor arm.
    calls_an_episode: float = 1  # To its model, for the estimate of cost.
    # Given a task's failed trials, how many of the last one's steps the next starts with.
    steps_to_copy: Callable[..., int] | None = None

    @classmethod
    def of(cls, memory: object) -> "Traits":
        """Of a class or an object."""
        try:
            return cls(**{n: getattr(memory, n) for n in cls.model_fields if hasattr(memory, n)})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"A memory's {problem['loc'][0]}: {problem['msg']}.") from None
