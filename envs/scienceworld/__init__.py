"""ScienceWorld (Wang et al., 2022). A task's id is its name and variation, as in `boil/0021`."""

import importlib.metadata
from collections.abc import Sequence
from typing import Literal

from mulligan.envs.base import Reward, Scene, TextEnv
from mulligan.envs.catalog import missing_engine
from mulligan.envs.process.child import Child
from mulligan.inputs import InputError, unknown

INSTRUCTIONS = """\
You carry out a science task in a house with a kitchen, a workshop, a greenhouse and other rooms.

Commands:
look around | look at X | look in X | read X | inventory | task
open X | close X | go to ROOM (its door must be open)
pick up X | put down X | move X to Y | pour X in Y | dunk X in Y | mix X | eat X | flush X
activate X | deactivate X | use X on Y | connect X to Y | disconnect X
wait (ten turns) | wait1 (one turn)
focus on X

Going to a room does not describe it, so "look around" when you arrive.

"connect" joins terminals, as in "connect battery anode to red wire terminal 1". A wire has \
terminal 1 and terminal 2. A battery, and a part such as a bulb or a motor, has an anode and a \
cathode, and polarity matters: lead the battery's anode to the part's cathode, and its cathode to \
the part's anode.

"focus on" gives your answer. Use it only on what the task tells you to focus on: anything else \
loses at once. If the game lists numbered readings of a command, reply with the number alone.

Example. Task: focus on a metal thing in the kitchen.
Thought: The door is closed.
Action: open door to kitchen
<observation>
The door is now open.
</observation>
Thought: Now I can go in.
Action: go to kitchen
<observation>
You move to the kitchen.
</observation>
Thought: That showed me nothing of the room.
Action: look around"""

# Listed here so that naming the tasks starts no JVM.
VARIATIONS = {
    "boil": 30,
    "change-the-state-of-matter-of": 30,
    "chemistry-mix": 32,
    "chemistry-mix-paint-secondary-color": 36,
    "chemistry-mix-paint-tertiary-color": 36,
    "find-animal": 300,
    "find-living-thing": 300,
    "find-non-living-thing": 300,
    "find-plant": 300,
    "freeze": 30,
    "grow-fruit": 126,
    "grow-plant": 126,
    "identify-life-stages-1": 14,
    "identify-life-stages-2": 10,
    "inclined-plane-determine-angle": 168,
    "inclined-plane-friction-named-surfaces": 1386,
    "inclined-plane-friction-unnamed-surfaces": 162,
    "lifespan-longest-lived": 125,
    "lifespan-longest-lived-then-shortest-lived": 125,
    "lifespan-shortest-lived": 125,
    "measure-melting-point-known-substance": 436,
    "measure-melting-point-unknown-substance": 300,
    "melt": 30,
    "mendelian-genetics-known-plant": 120,
    "mendelian-genetics-unknown-plant": 480,
    "power-component": 20,
    "power-component-renewable-vs-nonrenewable-energy": 20,
    "test-conductivity": 900,
    "test-conductivity-of-unknown-substances": 600,
    "use-thermometer": 540,
}

Simplification = Literal[
    "easy", "openContainers", "openDoors", "selfWateringFlowerPots", "teleportAction"
]
_REFUSALS = ("No known action matches", "Unknown action")


class ScienceWorld(TextEnv):
    """It lists no admissible commands: a room has about a thousand."""

    instructions = INSTRUCTIONS
    max_score = 100
    max_open = 4  # Each is a JVM.

    def __init__(
        self,
        split: Literal["train", "dev", "test", "all"] = "test",
        simplifications: Sequence[Simplification] = (),
        reward: Reward = "sparse",
    ) -> None:
        super().__init__(reward)
        if lacking := missing_engine(__name__):
            raise InputError(f"scienceworld needs {lacking}")
        self.tasks = sorted(
            f"{name}/{variation:04d}"
            for name, count in VARIATIONS.items()
            for variation in _variations(count, split)
        )
        if {"easy", "teleportAction"}.intersection(simplifications):
            self.instructions = INSTRUCTIONS.replace("be open)", "be open) | teleport to ROOM")
        chosen = ",".join(sorted(simplifications))
        self.fingerprint = f"{importlib.metadata.version('scienceworld')} {chosen}".strip()
        self._engine = Child(f"{__name__}.engine:Simulator", chosen, deadline=120)

    def task_type(self, task: str) -> str:
        return task.partition("/")[0]

    def start(self, task: str) -> Scene:
        name, _, variation = task.partition("/")
        self.objective = self._engine.call("load", name, int(variation))
        return self.act("look around")

    def act(self, action: str) -> Scene:
        command = action[:1000].encode(errors="replace").decode()  # Java takes no lone surrogate.
        text, score, completed = self._engine.call("step", command)
        won = score >= 100
        lost = not won and (completed or score < 0)
        return Scene(text, won=won, lost=lost, score=score, rejected=text.startswith(_REFUSALS))

    def walkthrough(self) -> list[str] | None:
        return self._engine.call("gold_path", deadline=900) or None

    def unmet(self) -> list[str]:
        if not self._engine.running:
            return []
        required = self._engine.call("goals").partition("Unordered and Optional")[0]
        rows = (line.split("\t") for line in required.splitlines())
        return [row[-1] for row in rows if len(row) > 1 and row[1] == "false"]

    def close(self) -> None:
        self._engine.close()


def _variations(count: int, split: str) -> range:
    quarter = count // 4
    splits = {
        "train": range(2 * quarter),
        "dev": range(2 * quarter, 3 * quarter),
        "test": range(3 * quarter, count),
        "all": range(count),
    }
    if split not in splits:
        raise unknown("split", str(split), splits)
    return splits[split]
