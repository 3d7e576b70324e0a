"""The child's side of a collection: every game under way, each with its own generators' state."""

import copy
import random
import re
import sys
from typing import Any

import nltk
import numpy as np

from mulligan.arguments import parameters
from mulligan.envs.base import EngineError, Scene
from mulligan.errors import explain
from mulligan.inputs import InputError, load_object, unknown


class Host:
    def __init__(self, adapter: str) -> None:
        nltk.download = lambda *names, **how: False  # Word games would fetch at every start.
        sys.set_int_max_str_digits(0)  # A huge number is a bad move, and must not crash a game.
        self._adapter = load_object(adapter)
        self._games: dict[int, tuple[Any, Any]] = {}
        self._generated: dict[str, tuple[Any, Any]] = {}

    def do(self, method: str, *arguments: Any) -> Any:
        """A fault is returned, since to raise it would end the other games too."""
        try:
            return getattr(self, method)(*arguments)
        except (InputError, EngineError) as error:
            return error
        except Exception as error:
            return EngineError(f"The game failed: {explain(error)}")

    def playable(self) -> dict[str, dict[str, Any]]:
        """The options that each id stands for."""
        specs = self._adapter.registry.items()
        return {id: spec.kwargs for id, spec in specs if not self._adapter.refusal(id)}

    def require(self, id: str, options: dict[str, Any]) -> None:
        if id not in self._adapter.registry:
            raise unknown("game", id, self.playable())
        if refusal := self._adapter.refusal(id):
            raise InputError(f"{id} {refusal}. `mulligan envs {self._adapter.name}` lists others.")
        try:
            named, _ = parameters(load_object(self._adapter.registry[id].entry_point))
            if strangers := options.keys() - named:  # GEM's games would pass over them.
                raise unknown(f"{id} option", min(strangers), [*named, "first", "reward"])
            self.start(-1, id, options, 0)
        except Exception as error:
            if lacking := re.search(r"nltk\.download\('(\w+)'\)", str(error)):
                fault = f"needs NLTK's data. Fetch it: python -m nltk.downloader {lacking[1]}"
                raise InputError(f"{id} {fault}") from None
            raise InputError(f"Making {id} failed: {explain(error)}") from None

    def start(self, slot: int, id: str, options: dict[str, Any], seed: int) -> Any:
        """A game's class has `opening`, `act`, and the env's attributes as `traits`."""
        if (key := ascii([id, options, seed])) in self._generated:
            game, _ = self._games[slot] = copy.deepcopy(self._generated[key])
            return game.opening, game.traits
        random.seed(seed)
        np.random.seed(seed)
        game = self._adapter(id, options, seed)  # A new one, as some keep things across resets.
        self._games[slot] = game, _state()
        if "Sokoban" in id or "Sudoku" in id:  # These can take a minute to generate.
            self._generated[key] = copy.deepcopy(self._games[slot])
        return game.opening, game.traits

    def act(self, slot: int, action: str) -> Scene:
        if slot not in self._games:
            raise EngineError("The game was lost when its engine had to be started again.")
        game, (python_state, numpy_state) = self._games[slot]
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        scene: Scene = game.act(action)
        self._games[slot] = game, _state()
        return scene

    def forget(self, slot: int) -> None:
        self._games.pop(slot, None)


def _state() -> tuple[Any, Any]:
    return random.getstate(), np.random.get_state()
