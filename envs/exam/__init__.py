"""Eight small worlds, each of which tests one ability of a memory."""

from mulligan.envs.base import Reward
from mulligan.envs.catalog import ABILITIES
from mulligan.envs.exam.names import Names
from mulligan.envs.exam.world import World
from mulligan.envs.ideal.theory import Question
from mulligan.inputs import load_object, unknown
from mulligan.records import USUAL_LEVEL

__all__ = ["Exam", "Names", "Question", "World"]


class Exam(World):
    """It turns into the world of that `ability`."""

    def __init__(
        self,
        ability: str = "capacity",
        level: int = USUAL_LEVEL,
        world: int = 1,
        reward: Reward = "sparse",
    ) -> None:
        if ability not in ABILITIES:
            raise unknown("ability", str(ability), ABILITIES)
        self.__class__ = kind = load_object(ABILITIES[ability])
        kind.__init__(self, level, world, reward)

    @classmethod
    def kinds(cls) -> list[type[World]]:
        return [load_object(where) for where in ABILITIES.values()]
