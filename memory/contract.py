"""What a memory does, and what it declares about itself.

One is built for each arm and repeat. Beside what any part may ask for, its constructor may name
`entries` (a store that the run saves), `embed` (texts to vectors), `folder` (an empty one), and
`base_url` with `api_key` (the proxy). If it has `end_stage()`, that is called after it has
remembered the last episode of a stream's stage, and `close()` when the run is done with it.
"""

import math
from collections.abc import Callable, Sequence
from typing import Literal, Protocol

from pydantic import BaseModel, PositiveInt, ValidationError

from mulligan.agents.protocols import Actor
from mulligan.inputs import InputError
from mulligan.memory.entries import Entry
from mulligan.records import Episode

MOST_TOKENS = 1_000_000  # In one recall. It is the size of a memory whose source has no limit.
Source = Literal["lessons", "window", "transcript", "secrets", "files", "folder", "theory"]


class Memory(Protocol):
    def recall(self, episode: Episode) -> Sequence[str | Entry]:
        """What to tell the actor. The episode has its opening, and no steps yet."""

    def remember(self, episode: Episode) -> None:
        """Shown every finished episode with its lesson, wins included."""


class Traits(BaseModel, frozen=True, defer_build=True):
    """A memory's class has an attribute for each of these in which it differs from the default."""

    per_task: bool = False  # It keeps tasks apart, so they may advance independently.
    starts_empty: bool = False  # It recalls nothing at any task's trial 1.
    recalls_from: Source = "lessons"
    reads_lessons: bool | Literal["to retry"] = True  # Else no reflector is paid for.
    ranks: bool = True  # It finds its entries through the run's ranker.
    reads_wins: bool = False  # It needs a lesson after a win too.
    learning_trials: PositiveInt | None = None  # That it needs of each task in a stream.
    donor_task: Literal["own", "other"] | None = None  # Whose lessons it reads in the donor arm.
    recall_tokens: PositiveInt = 2000  # Its own size, where the run sets no `window_tokens`.
    drops_oldest: bool = False  # A limit takes from the start of what it recalls, not the end.
    needs_embeddings: bool = False  # Through the proxy.
    needs_package: str | None = None  # To import.
    # For the estimate of cost: its calls to its model, and how many lessons' worth it recalls.
    calls_an_episode: float = 1  # With 0, it is known to cost nothing.
    own_prompt_tokens: int = 0  # In each, beside the episode.
    lessons_recalled: float = math.inf
    # Given a task's failed trials, how many of the last one's steps the next starts with.
    steps_to_copy: Callable[..., int] | None = None
    # Given a way to build the actor on a model, the model, the episode and its room for recall in
    # tokens, the actor that plays. It is a static method, since play may be in another process.
    equip: Callable[..., Actor] | None = None

    @classmethod
    def of(cls, memory: object) -> "Traits":
        """Of a class or an object."""
        try:
            return cls(**{n: getattr(memory, n) for n in cls.model_fields if hasattr(memory, n)})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"A memory's {problem['loc'][0]}: {problem['msg']}.") from None
