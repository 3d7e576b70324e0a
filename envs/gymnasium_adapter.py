"""Fits any Gymnasium env with string observations and actions to the contract."""

from collections.abc import Sequence
from typing import Any

import gymnasium

from mulligan.envs.base import Info, Reward, Scene, TextEnv, class_patience, stated_secrets
from mulligan.envs.tasks import Seeds
from mulligan.inputs import InputError


class GymnasiumAdapter(TextEnv):
    """Its tasks are seeds. The `win_` options say what wins, or else `info["won"]` does."""

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        /,
        instructions: str = "",
        objective: str = "",
        win_reward: float | None = None,
        win_text: str | None = None,
        win_info: str | None = None,
        first: int = 0,
        reward: Reward = "sparse",
    ) -> None:
        super().__init__(reward)
        self.env = env
        self._instructions, self._objective = instructions, objective
        self._win_reward, self._win_text, self._win_info = win_reward, win_text, win_info
        self.tasks = self._own_tasks() or Seeds(first=first)
        space = getattr(env, "observation_space", None)
        if type(space).__module__.startswith("gymnasium.") and not hasattr(space, "characters"):
            self.start(self.tasks[0])  # Probably no text env: find out before a run begins.

    def _own_tasks(self) -> list[str]:
        """The env's `tasks`, if it really starts the one asked for."""
        tasks = getattr(self.env.unwrapped, "tasks", None)
        if not (isinstance(tasks, Sequence) and tasks and all(isinstance(t, str) for t in tasks)):
            return []
        _, info = self._reset(seed=0, options={"task": tasks[-1]})
        return sorted(tasks) if info.get("task") == tasks[-1] else []

    def start(self, task: str) -> Scene:
        if isinstance(self.tasks, Seeds):
            text, info = self._reset(seed=Seeds.number(task))
        else:
            text, info = self._reset(seed=0, options={"task": task})
        self.instructions = self._instructions or info.get("instructions", "")
        self.objective = self._objective or info.get("objective", "")
        self.multiline, self.max_score = info.get("multiline", False), info.get("max_score")
        self.fingerprint = info.get("fingerprint", self.fingerprint)
        self.step_limit = info.get("step_limit")
        self.turn_limit = self.env.spec.max_episode_steps if self.env.spec else None
        self._type, self._rewards = info.get("task_type"), list[float]()
        scene = _scene(text, info, won=False, lost=False)
        if needed := stated_secrets(self.env, info):
            self.secrets = {str(id): s for id, s in self.env.get_wrapper_attr("secrets").items()}
            scene.secrets, scene.floor = list(needed), info.get("floor")
        return scene

    def act(self, action: str) -> Scene:
        text, reward, terminated, truncated, info = self._unpack(
            self.env.step(action), "step", "observation, reward, terminated, truncated, info"
        )
        self._rewards.append(float(reward))
        won = self._is_win(text, bool(terminated), bool(truncated), info)
        scene = _scene(text, info, won=won, lost=bool(terminated) and not won)
        scene.truncated = bool(truncated)
        if self._has_secrets and info.get("broke") is not None:
            scene.broke, scene.mistake = str(info["broke"]), info.get("mistake")
        return scene

    def _is_win(self, text: str, terminated: bool, truncated: bool, info: Info) -> bool:
        tests = []
        if self._win_reward is not None:
            tests.append(sum(self._rewards) >= self._win_reward - 1e-9)  # Ten 0.1s are short of 1.
        if self._win_text is not None:
            tests.append(self._win_text in text)
        if self._win_info is not None:
            tests.append(bool(info.get(self._win_info)))
        if tests:
            return all(tests)
        if "won" in info or not (terminated or truncated):
            return bool(info.get("won"))
        *earlier, last = self._rewards
        # A 1 that is also paid along the way is no sign of a win, nor its absence of a loss.
        if max(earlier, default=0) < 1 and (last <= 0 or (last == 1 and terminated)):
            return last == 1
        raise InputError(
            f"{type(self.env.unwrapped).__name__} ended an episode with a reward of {last:g}, and "
            f'{sum(self._rewards):g} in all. With no info["won"], that may or may not be a win. '
            "Say what wins by adding -o win_reward=TOTAL, -o win_text=TEXT or -o win_info=KEY."
        )

    def reset(self, **arguments: Any) -> tuple[str, Info]:
        text, info = super().reset(**arguments)
        return text, info | ({"task_type": self._type} if self._type else {})

    def step(self, action: str) -> tuple[str, float, bool, bool, Info]:
        played = len(self._rewards) if self.task else 0
        text, reward, terminated, truncated, info = super().step(action)
        reward = sum(self._rewards[played:], 0.0) if self.reward == "score" else reward
        return text, reward, terminated, truncated, info

    def walkthrough(self) -> list[str] | None:
        known = getattr(self.env.unwrapped, "walkthrough", None)
        return known() if callable(known) else None

    def close(self) -> None:
        self.env.close()

    def _stated_patience(self) -> int | None:
        return class_patience(type(self.env.unwrapped))

    def _reset(self, **arguments: Any) -> tuple[Any, ...]:
        return self._unpack(self.env.reset(**arguments), "reset", "observation, info")

    def _unpack(self, result: Any, method: str, form: str) -> tuple[Any, ...]:
        name = type(self.env.unwrapped).__name__
        sized = isinstance(result, tuple | list) and len(result) == len(form.split())
        if not sized or not isinstance(result[-1], dict):
            raise InputError(f"{name}.{method} must return ({form}), with info a dict.")
        if not isinstance(result[0], str):
            raise InputError(
                f"{name} gave an observation of type {type(result[0]).__name__}, not str. "
                "Wrap it so that its observations and actions are strings."
            )
        return tuple(result)


def _scene(text: str, info: Info, won: bool, lost: bool) -> Scene:
    # Other envs use these common words for other things, so only the contract's types pass.
    def known(key: str, kinds: Any) -> Any:
        value: Any = info.get(key)
        value = value.tolist() if hasattr(value, "tolist") else value  # From NumPy's types.
        return value if isinstance(value, kinds) else None

    admissible = known("admissible", list | tuple | set | frozenset)
    rejected, correct = known("rejected", bool), known("correct", bool)
    score, state = known("score", int | float), known("state", str)
    return Scene(str(text), won, lost, admissible, rejected, score, state, correct)
