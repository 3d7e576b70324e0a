"""The one-player games of other people's collections, named as `gem:ID` and `textarena:ID`.

Their games seed and draw from the global generators, print, and set up logging. So all the games
of a collection live in one child process, which gives each its own generators' state.
"""

import itertools
import re
import threading
from typing import Any, ClassVar

from mulligan.envs.base import Reward, TextEnv, short_hash
from mulligan.envs.process.child import Child
from mulligan.envs.tasks import Seeds


class Engine:
    """A collection's process, which all threads share. It starts when it is first asked."""

    def __init__(self, adapter: str) -> None:
        self._child = Child(f"{__name__}.host:Host", f"{__name__}.{adapter}", deadline=600)
        self._lock = threading.Lock()

    def ask(self, method: str, *arguments: Any) -> Any:
        with self._lock:
            answer = self._child.call("do", method, *arguments)
        if isinstance(answer, Exception):
            raise answer
        return answer


_slots = itertools.count()


class CollectionEnv(TextEnv):
    """Task number n is the game with the seed n. Other `options` go to the game's constructor."""

    engine: ClassVar[Engine]

    def __init__(
        self, game: str, first: int = 0, reward: Reward = "sparse", **options: Any
    ) -> None:
        super().__init__(reward)
        self.tasks, self._slot = Seeds(first=first), next(_slots)
        self._game, self._options = game, options
        self.engine.ask("require", game, options)

    def start(self, task: str) -> Any:
        given = self._game, self._options, Seeds.number(task)
        scene, traits = self.engine.ask("start", self._slot, *given)
        vars(self).update(traits)
        self.fingerprint = short_hash(ascii([scene.text, self.turn_limit]))
        return scene

    def act(self, action: str) -> Any:
        return self.engine.ask("act", self._slot, action)

    def close(self) -> None:
        if self.task:
            self.task = None
            self.engine.ask("forget", self._slot)


class Gem(CollectionEnv):
    engine = Engine("gem_games:GemGame")
    instructions = "Write each action inside \\boxed{...}. An action without it ends the game."

    def repair(self, action: str) -> str:
        boxed = action if "\\boxed" in action else f"\\boxed{{{action}}}"
        return re.sub(r"\\boxed\{\\text\w*(\{[^{}]*\})\}", r"\\boxed\1", boxed)


class TextArena(CollectionEnv):
    engine = Engine("textarena_games:TextArenaGame")
    instructions = "Write each action in square brackets. Two invalid ones in a row end the game."
