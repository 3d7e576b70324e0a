"""The `oddhouse` env: the house, and the secrets that judge what is done in it."""

import math
from typing import Literal

from mulligan.envs.base import Reward, Scene, TextEnv, short_hash
from mulligan.envs.oddhouse.baseline import Apprentice
from mulligan.envs.oddhouse.errands import make_errand, task_types
from mulligan.envs.oddhouse.house import House
from mulligan.envs.oddhouse.instructions import INSTRUCTIONS, LOST, STARTLED, WON
from mulligan.envs.oddhouse.secrets import MOST_SECRETS, Secret, draw
from mulligan.envs.oddhouse.theory import THEORY, HouseRules
from mulligan.envs.tasks import Seeds
from mulligan.inputs import InputError, unknown


class Oddhouse(TextEnv):
    """`world` seeds the secrets, and `changed` of them are then drawn again, to another way."""

    baseline = Apprentice

    def __init__(
        self,
        world: int = 1,
        secrets: int = 12,
        clues: Literal["plain", "late"] = "plain",
        changed: int = 0,
        first: int = 0,
        reward: Reward = "sparse",
    ) -> None:
        super().__init__(reward)
        if not 2 <= secrets <= MOST_SECRETS:
            raise InputError(f"The option secrets must be from 2 to {MOST_SECRETS}, not {secrets}.")
        if not 0 <= changed <= secrets:
            raise InputError(
                f"The option changed must be from 0 to {secrets}, the secrets' number."
            )
        if clues not in INSTRUCTIONS:
            raise unknown("clues", str(clues), INSTRUCTIONS)
        self._safe, self._late = draw(world, secrets, changed), clues == "late"
        self.secrets = {secret.id: secret.rule(way) for secret, way in self._safe.items()}
        self.tasks, self.instructions = Seeds(task_types(secrets), first), INSTRUCTIONS[clues]
        self.fingerprint = short_hash(ascii([clues, self.secrets]))

    @classmethod
    def theory(cls, instructions: str) -> HouseRules:
        return THEORY

    def start(self, task: str) -> Scene:
        errand = make_errand(task, len(self._safe))
        self._house, self.objective = House(errand), errand.objective
        self._broken: set[Secret] = set()
        scene, needed = self._scene_of(self._house.describe()), errand.secrets.values()
        scene.secrets = [secret.id for secret in needed]
        scene.floor = 1 / math.prod(len(secret.sort.ways) for secret in needed)
        return scene

    def act(self, action: str) -> Scene:
        house, command = self._house, " ".join(action.lower().split())
        if (reply := house.play(command)) is None:
            return self._scene_of(house.refusal(command), rejected=True)
        scene = self._scene_of(reply, rejected=False)
        match house.chosen:
            case (secret, way) if way != self._safe[secret]:
                scene.broke, scene.mistake = secret.id, way.name
                self._broken.add(secret)
        if self._broken and (house.rung or not self._late):
            startled = [] if house.rung else [STARTLED.format(thing=house.errand.thing)]
            signs = sorted(secret.sign for secret in self._broken)  # Not in the order of the steps.
            scene.text, scene.lost = f"{reply}\n{' '.join([*startled, *signs, LOST])}", True
        elif house.rung:
            scene.text, scene.won = f"{reply}\n{WON}", True
        return scene

    def repair(self, action: str) -> str:
        return self._house.nearest(action) if self.task else action

    def walkthrough(self) -> list[str] | None:
        if not self.task:
            return None
        house, commands = House(make_errand(self.task, len(self._safe))), []
        while not house.rung:
            commands.append(house.next_move(self._safe)[0])
            house.play(commands[-1])
        return commands

    def unmet(self) -> list[str]:
        spoilt = [f"the {self._house.errand.thing} unharmed"] if self._broken else []
        return self._house.unmet() + spoilt

    def _scene_of(self, text: str, rejected: bool | None = None) -> Scene:
        house = self._house
        return Scene(text, admissible=list(house.moves()), rejected=rejected, state=house.state)
