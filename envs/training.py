"""What `gymnasium.make` gives: a built-in env as a trainer expects one."""

from typing import Any

import gymnasium

from mulligan.envs.base import Info, TextEnv, step_limit
from mulligan.envs.catalog import BUILT_IN
from mulligan.envs.tasks import Seeds
from mulligan.inputs import InputError, load_object

_SEEDS = 1_000_000  # A generated env's next task is one of so many.


def make(name: str, render_mode: str | None = None, **options: Any) -> Any:
    if render_mode is not None:
        raise InputError(f"{name} has no render modes: its observations are text. Pass None.")
    return load_object(BUILT_IN[name].entry_point)(**options)


class ForTraining(gymnasium.Wrapper[str, str, str, str], gymnasium.utils.RecordConstructorArgs):
    """Moves on to new tasks, limits the steps, and puts the objective in the first observation."""

    for_training = True  # A run does these things itself, and so switches this off.

    def __init__(self, env: gymnasium.Env[str, str]) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._limits: dict[str, int] = {}
        self._limit = self._steps = 0
        self._is_named = self._is_under_way = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, Info]:
        if not self.for_training:
            return self.env.reset(seed=seed, options=options)
        named = (options or {}).get("task") is not None
        if named or seed is not None:
            self._is_named = named
        elif not (self._is_named or self._is_under_way):
            options = {"task": self._next_task()}
        text, info = self.env.reset(seed=seed, options=options)
        if info["task"] not in self._limits:
            self._limits[info["task"]] = step_limit(self.env, info)
            text, info = self.env.reset()
        self._limit, self._steps, self._is_under_way = self._limits[info["task"]], 0, False
        if info["objective"] not in text:
            text = f"{text}\n\nObjective: {info['objective']}"
        return text, info

    def step(self, action: str) -> tuple[str, Any, bool, bool, Info]:
        text, reward, terminated, truncated, info = self.env.step(action)
        self._steps += 1
        # Gymnasium's own `max_episode_steps` takes the place of the env's limit.
        if self.for_training and not (self.spec and self.spec.max_episode_steps):
            truncated |= self._steps >= self._limit and not terminated
        self._is_under_way = not (terminated or truncated)
        return text, reward, terminated, truncated, info

    def _next_task(self) -> str | None:
        env = self.unwrapped
        assert isinstance(env, TextEnv)
        if env.task is None:
            return None  # Its first one.
        if isinstance(env.tasks, Seeds):
            number = env.tasks.first + int(env.np_random.integers(_SEEDS))
            return Seeds(env.tasks.types, number, count=1)[0]
        others = [task for task in env.tasks if task != env.task] or [env.task]
        return others[env.np_random.integers(len(others))]
