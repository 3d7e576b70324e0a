"""TextWorld's four generators. The options keep the names that `tw-make` gives them."""

from collections.abc import Sequence
from typing import Any, Literal

from mulligan.envs.base import EngineError, Reward, check_range
from mulligan.envs.process.child import Child
from mulligan.envs.tasks import Seeds
from mulligan.envs.textworld import cache, instructions
from mulligan.envs.textworld.env import StoryEnv
from mulligan.inputs import InputError


class Generated(StoryEnv):
    def __init__(self, kind: str, first: int, reward: Reward, **settings: Any) -> None:
        self.tasks = Seeds(first=first)
        self._kind, self._settings = kind, settings
        super().__init__(reward)

    def game(self, task: str) -> cache.Game:
        return cache.fetch(self._order(task), self._maker)

    def prepare(self, tasks: Sequence[str]) -> None:
        cache.fetch_all([self._order(task) for task in tasks], "Compiling")

    def _order(self, task: str) -> cache.Order:
        key = (self._kind, self._settings, Seeds.number(task))

        def make(maker: Child) -> cache.Game:
            try:
                description, story = maker.call("generate", *key)
            except EngineError as error:
                raise InputError(f"TextWorld could not make {task}: {error}") from None
            if isinstance(description, str):
                raise InputError(f"TextWorld could not make {task}: {description}. Shorten it.")
            return cache.Game(story, description)

        return cache.Order(key, make)


class Cooking(Generated):
    """Find the cookbook, gather and prepare its ingredients, and eat the meal."""

    def __init__(
        self,
        recipe: int = 3,
        take: int | None = None,
        go: int = 12,
        open: bool = True,
        cook: bool = True,
        cut: bool = True,
        drop: bool = False,
        split: Literal["train", "valid", "test"] | None = None,
        first: int = 0,
        reward: Reward = "sparse",
    ) -> None:
        take = recipe if take is None else take
        check_range("recipe", recipe, 1, 5)
        check_range("take", take, 0, recipe)
        _choose("go", go, [1, 6, 9, 12])
        _choose("split", split, ["train", "valid", "test", None])
        skills = {"open": open, "cook": cook, "cut": cut, "drop": drop}
        for name, value in skills.items():
            _choose(name, value, [True, False])
        settings = {"recipe": recipe, "take": take, "go": go, "split": split, **skills}
        super().__init__("cooking", first, reward, **settings)
        self.instructions = instructions.cooking(limited_hands=drop)


class Coins(Generated):
    """Walk a maze of empty rooms to the one with the coin."""

    instructions = instructions.COINS

    def __init__(self, level: int = 128, first: int = 0, reward: Reward = "sparse") -> None:
        check_range("level", level, 1, 300)
        dead_ends, length = divmod(level - 1, 100)
        if (dead_ends + 1) * (length + 1) > 100:
            raise InputError(
                f"Level {level} has more than the 100 rooms that a story file holds. "
                "Choose a level from 1 to 150, or from 201 to 233."
            )
        super().__init__("coins", first, reward, level=level)


class Treasure(Generated):
    """Fetch the object that the objective names, and leave the decoy alone."""

    instructions = instructions.TREASURE

    def __init__(self, level: int = 15, first: int = 0, reward: Reward = "sparse") -> None:
        check_range("level", level, 1, 30)
        super().__init__("treasure", first, reward, level=level)


class Quest(Generated):
    """Carry out a random chain of actions, of which the objective names only the last."""

    instructions = instructions.QUEST

    def __init__(
        self,
        world_size: int = 5,
        nb_objects: int = 10,
        quest_length: int = 5,
        only_last_action: bool = True,
        first: int = 0,
        reward: Reward = "sparse",
    ) -> None:
        _choose("only_last_action", only_last_action, [True, False])
        check_range("world_size", world_size, 1, 30)
        check_range("nb_objects", nb_objects, 0, 50)
        check_range("quest_length", quest_length, 1, 15)
        sizes = {"world_size": world_size, "nb_objects": nb_objects, "quest_length": quest_length}
        super().__init__("quest", first, reward, only_last_action=only_last_action, **sizes)


def _choose(name: str, value: Any, choices: list[Any]) -> None:
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        listed = ", ".join(map(str, choices))
        raise InputError(f"The option {name} must be one of {listed}, not {value!r}.")
