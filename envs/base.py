"""The env contract, as a base class: a subclass writes `start` and `act`."""

import contextlib
import hashlib
import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, Literal

import gymnasium

from mulligan.envs.spaces import AnyText
from mulligan.envs.tasks import Seeds
from mulligan.errors import PlainError
from mulligan.inputs import InputError, unknown
from mulligan.records import USUAL_STEPS

Info = dict[str, Any]
Reward = Literal["sparse", "score"]

WIN_OPTIONS = ("win_reward", "win_text", "win_info")  # They judge a game, and do not change it.


class EngineError(RuntimeError, PlainError):
    """The engine hung or died. That breaks the episode; the next `reset` starts a new engine."""


@dataclass(slots=True)
class Scene:
    """What the world shows after `start` or `act`. Leave out what the engine does not know."""

    text: str
    won: bool = False
    lost: bool = False
    admissible: Sequence[str] | None = None
    rejected: bool | None = None  # The game refused the command.
    score: float | None = None
    state: str | None = None  # Equal for equal situations, in every process. Never shown to agents.
    correct: bool | None = None  # The truth, where `won` is only what the agent may know.
    # In a world with secrets. No agent is shown any of these.
    secrets: Sequence[str] | None = None  # At the start: the ids of those that the task turns on.
    floor: float | None = None  # At the start: the best chance of a player who knows none of them.
    broke: str | None = None  # The id of the one that this step broke.
    mistake: str | None = None  # How, in words that are the same in any task. Else the command.
    truncated: bool = False  # The game's own turns are used up.


class TextEnv(gymnasium.Env[str, str]):
    """A text world. `start` may set the attributes below for the task that it starts."""

    metadata = {"render_modes": []}  # noqa: RUF012

    tasks: Sequence[str] = Seeds()  # Sorted ids of a fixed set, or seeds without end.
    objective: str = ""
    instructions: str = ""  # The rules, the commands and an example, for the model.
    max_score: float | None = None
    fingerprint: str | None = None  # Changes when the game does.
    multiline: bool = False  # Actions span lines.
    step_limit: int | None = None  # For a run that gives no `max_steps`.
    turn_limit: int | None = None  # The game ends after so many steps, whatever `max_steps` is.
    counts_turns: bool = False  # By rules of its own, so the player is not told `turn_limit`.
    max_open: int | None = None  # The most instances that a run keeps open at once.
    patience: int | None = None  # The default evaluator's. It is read from the class.
    secrets: Mapping[str, str] = MappingProxyType({})  # A sentence for each id.
    in_order: bool = False  # A run plays its tasks in the order of their ids, from the first.
    baseline: type | None = None  # A rule-based player of its own. It is read from the class.

    task: str | None = None
    rng: random.Random  # Seeded from the task's id at each reset.
    reward: str = "sparse"
    _has_secrets = False

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        # Here, so that a subclass need not remember to call `super().__init__()`.
        env = super().__new__(cls)
        env.observation_space, env.action_space = AnyText(), AnyText()
        return env

    def __init__(self, reward: Reward = "sparse") -> None:
        if reward not in ("sparse", "score"):
            raise unknown("reward", str(reward), ["sparse", "score"])
        self.reward = reward

    def start(self, task: str) -> Scene | str:
        """Begin the task afresh."""
        raise NotImplementedError(f"{type(self).__name__} needs a start(task) method.")

    def act(self, action: str) -> Scene | str:
        """Play one command, which may be any string."""
        raise NotImplementedError(f"{type(self).__name__} needs an act(action) method.")

    def task_type(self, task: str) -> str | None:
        """The kind of task, for sampling and reports. Must not need to load the game."""
        several = isinstance(self.tasks, Seeds) and len(self.tasks.types) > 1
        return Seeds.type_of(task) if several else None

    def prepare(self, tasks: Sequence[str]) -> None:
        """Do slow one-off work, such as compiling games, before a run plays these tasks."""

    def unplayable(self, tasks: Sequence[str]) -> dict[str, str]:
        """Why no player could be judged on some of these tasks. A run leaves those out."""
        return {}

    def repair(self, action: str) -> str:
        """The command that a near miss stands for, now. Only the `Repair` wrapper asks."""
        return action

    def walkthrough(self) -> list[str] | None:
        """Commands that win the current task from its start, if known. Never shown to agents."""
        return None

    def unmet(self) -> list[str]:
        """The goal's conditions that do not hold now, in words. Never shown to agents."""
        return []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, Info]:
        super().reset(seed=seed)
        self.task = task = self._pick_task(seed, (options or {}).get("task"))
        self.rng = random.Random(task)
        self._scene = scene = _as_scene(self.start(task))
        self._has_secrets = scene.secrets is not None
        at_reset = {
            "instructions": self.instructions,
            "task_type": self.task_type(task),
            "multiline": self.multiline,
            "fingerprint": self.fingerprint,
            "step_limit": self.step_limit or self.turn_limit,
            "turn_limit": self.turn_limit,
            "counts_turns": self.counts_turns,
        }
        return scene.text, self._info(scene) | {k: v for k, v in at_reset.items() if v}

    def step(self, action: str) -> tuple[str, float, bool, bool, Info]:
        if self.task is None:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        before = self._scene
        if before.won or before.lost or before.truncated:
            over = replace(before, rejected=True, broke=None, mistake=None)
            return "The game is over.", 0.0, *_ending(over), self._info(over)
        scene = _as_scene(self.act(action))
        if scene.rejected and scene.state is None:  # A refused command changes nothing.
            scene = replace(scene, state=before.state)
        self._scene = scene
        reward = float(scene.won)
        if self.reward == "score" and scene.score is not None:
            reward = float(scene.score - (before.score or 0))
        return scene.text, reward, *_ending(scene), self._info(scene)

    def _stated_patience(self) -> int | None:
        return class_patience(type(self))

    def _pick_task(self, seed: int | None, asked: str | None) -> str:
        if not self.tasks:
            raise InputError(f"{type(self).__name__} has no tasks.")
        if asked is not None:
            if asked not in self.tasks:
                raise unknown("task", str(asked), self.tasks)
            return asked
        if seed is not None:
            return self.tasks[int(self.np_random.integers(len(self.tasks)))]
        return self.task or self.tasks[0]

    def _info(self, scene: Scene) -> Info:
        info: Info = {"task": self.task, "objective": self.objective, "won": scene.won}
        if scene.admissible is not None:
            info["admissible"] = sorted(scene.admissible)
        if self.max_score is not None:
            info["max_score"] = self.max_score
        if scene.secrets is not None:
            info["secrets"] = list(scene.secrets)
        elif self._has_secrets:
            info["broke"] = None
        for name in ("rejected", "score", "state", "correct", "floor", "broke", "mistake"):
            if (value := getattr(scene, name)) is not None:
                info[name] = value
        return info


def short_hash(content: str | bytes) -> str:
    """For a fingerprint or a state."""
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:16]


def check_range(option: str, value: float, low: int, high: int, whole: bool = True) -> None:
    if type(value) not in ((int,) if whole else (int, float)) or not low <= value <= high:
        kind = "a whole number" if whole else "a number"
        raise InputError(f"The option {option} must be {kind} from {low} to {high}, not {value!r}.")


def class_patience(kind: object) -> int | None:
    """Only a class can state it: a game may set `self.patience` for a purpose of its own."""
    patience = getattr(kind, "patience", None)
    return patience if type(patience) is int and patience > 0 else None


def class_baseline(kind: object) -> type | None:
    """An env may have an attribute of that name for a purpose of its own."""
    player = getattr(kind, "baseline", None)
    return player if isinstance(player, type) and hasattr(player, "act") else None


def stated_secrets(env: gymnasium.Env[Any, Any], info: Info) -> dict[str, str]:
    """The task's secrets, given its reset's info. An env may use the word for something else."""
    if not isinstance(ids := info.get("secrets"), list | tuple | set | frozenset):
        return {}
    every = getattr(env.unwrapped, "secrets", None)
    if not isinstance(every, Mapping):
        return {}
    ordered = ids if isinstance(ids, Sequence) else sorted(ids, key=str)
    return {str(id): str(every[id]) for id in ordered if isinstance(id, str | int) and id in every}


def step_limit(env: gymnasium.Env[str, str], info: Info) -> int:
    """Of the task that has begun: the env's own, or the usual one if its known solution fits.

    The task must be begun again, since finding a solution may have played it.
    """
    if stated := info.get("step_limit"):
        return int(stated)
    with contextlib.suppress(Exception):  # An env can be played without one.
        solution = len(env.get_wrapper_attr("walkthrough")() or ())
        return max(USUAL_STEPS, 10 * math.ceil(solution * 12 / 100))  # With a fifth to spare.
    return USUAL_STEPS


def _as_scene(shown: Scene | str) -> Scene:
    return shown if isinstance(shown, Scene) else Scene(shown)


def _ending(scene: Scene) -> tuple[bool, bool]:
    """Gymnasium's `terminated` and `truncated`."""
    terminated = bool(scene.won or scene.lost)
    return terminated, scene.truncated and not terminated


class Repair(gymnasium.Wrapper[str, str, str, str]):
    """Sends the command that a near miss stands for, and records it in `info["sent"]`."""

    def step(self, action: str) -> tuple[str, Any, bool, bool, Info]:
        sent = self.env.get_wrapper_attr("repair")(action)
        observation, reward, terminated, truncated, info = self.env.step(sent)
        if sent != action:
            info["sent"] = sent
        return observation, reward, terminated, truncated, info
