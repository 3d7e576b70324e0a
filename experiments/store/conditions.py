"""What a run knows about an arm that its episodes do not show. An export carries it."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, Field


@dataclass
class Lack:
    """What an arm went without: in so many `episodes`, `of` those that should have had it."""

    what: Literal[
        "moves", "replies", "lessons", "library", "variation", "parameter", "own_play", "same_games"
    ]
    episodes: int = 0
    of: int = 0


class Conditions(BaseModel, extra="forbid", defer_build=True):
    lack: Lack | None = None
    # The share of its tasks that a file had learnt on.
    overlap: Annotated[float, Field(ge=0, le=1)] = 0
    cannot_vary: bool = False
    has_changed: bool = False
    sample_envs: list[str] = []
