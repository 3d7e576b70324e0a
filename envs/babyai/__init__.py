"""BabyAI (Chevalier-Boisvert et al., 2019) in words. A task is a level and a seed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mulligan.envs.babyai import words
from mulligan.envs.base import Reward, Scene, TextEnv, short_hash
from mulligan.envs.catalog import missing_engine
from mulligan.envs.tasks import Seeds
from mulligan.inputs import InputError

if TYPE_CHECKING:
    from mulligan.envs.babyai.engine import Level

# Five kinds of mission that can be done within 50 steps.
LEVELS = ("GoToLocal", "OpenDoorsOrderN4", "PickupLoc", "PutNextLocal", "UnlockLocal")


class BabyAI(TextEnv):
    instructions = words.INSTRUCTIONS
    max_score = 1

    def __init__(
        self,
        levels: Sequence[str] = LEVELS,
        first: int = 0,
        reward: Reward = "sparse",
    ) -> None:
        super().__init__(reward)
        if lacking := missing_engine(__name__):
            raise InputError(f"babyai needs {lacking}")
        from mulligan.envs.babyai import engine

        names = engine.level_names([levels] if isinstance(levels, str) else levels)
        self.tasks = Seeds(names, first, count=max(20, len(names)))

    def task_type(self, task: str) -> str:
        return Seeds.type_of(task)

    def start(self, task: str) -> Scene:
        self._level = level = self._new_level(task)
        self.objective, self.turn_limit = f"{level.mission.capitalize()}.", level.step_limit
        scene = self._show("")
        whole = [level.mission, self.turn_limit, scene.text, level.state]
        self.fingerprint = short_hash(ascii(whole))
        return scene

    def act(self, action: str) -> Scene:
        level, command = self._level, action.strip()
        if command not in words.COMMANDS:
            return self._show(words.UNKNOWN, rejected=True)
        before, state = level.sight(), level.state
        level.play(command)  # One that does nothing still counts, and can still lose.
        text = words.outcome(command, before)
        if level.won or level.lost:
            ending = "You have done it." if level.won else "That was a mistake, and you have lost."
            return self._show(f"{text} {ending}", rejected=False)
        if level.out_of_steps:
            text += f" {words.OUT_OF_STEPS}"
        return self._show(text, rejected=level.state == state)

    def repair(self, action: str) -> str:
        return words.meant(action, self._level.sight()) if self.task else action

    def walkthrough(self) -> list[str] | None:
        return self._new_level(self.task).played_by_the_bot() if self.task else None

    def _new_level(self, task: str) -> "Level":
        from mulligan.envs.babyai.engine import Level

        return Level(self.task_type(task), Seeds.number(task))

    def _show(self, news: str, rejected: bool | None = None) -> Scene:
        level, sight = self._level, self._level.sight()
        text = f"{news}\n{words.describe(sight)}".lstrip()
        admissible = [command for command in words.COMMANDS if not words.obstacle(command, sight)]
        scene = Scene(text, level.won, level.lost, admissible, rejected, level.score, level.state)
        scene.truncated = level.out_of_steps
        return scene
