"""Who asks. Each role's calls are numbered, seeded and billed apart."""

from enum import StrEnum


class Role(StrEnum):
    ACTOR = "actor"
    CRITIC = "critic"
    EVALUATOR = "evaluator"
    REFLECTOR = "reflector"
    MEMORY = "memory"
    JUDGE = "judge"  # Says for a memory whether an episode was won.
    EMBEDDING = "embedding"
    LIBRARY = "library"
    PERSON = "person"


# These calls are part of the play, and so of a shared first trial.
PLAYING_ROLES = (Role.ACTOR, Role.CRITIC, Role.EVALUATOR)
