"""Tiny envs whose right answers are known, for tests of the loop."""

import os
import time

from mulligan.envs import Scene, TextEnv

DOORS = ["blue", "green", "red"]


class Doors(TextEnv):
    """Only the red door wins. A wrong one loses at once, and knocking passes the time."""

    instructions = "Open the right door."
    tasks = ("attic", "barn", "cellar", "dairy")

    def start(self, task):
        self.objective, self.knocks = f"Leave the {task}.", 0
        return self.scene(f"You are in the {task}. There is a blue, a green and a red door.")

    def act(self, action):
        if action == "knock":
            self.knocks += 1
            return self.scene(f"Knock number {self.knocks} echoes around the {self.task}.")
        if action not in [f"open {door}" for door in DOORS]:
            return self.scene("Nothing happens.", rejected=True)
        won = action == "open red"
        return self.scene(
            "Daylight." if won else f"A pit under the {self.task}.", won=won, lost=not won
        )

    def scene(self, text, **facts):
        commands = ["knock", *(f"open {door}" for door in DOORS)]
        return Scene(text, admissible=commands, state=f"SECRET-{self.knocks}", **facts)

    def unmet(self):
        return ["UNMET-GOAL"]


class Fragile(Doors):
    """In the barn the third knock breaks the engine, for as long as $FRAGILE says how."""

    def act(self, action):
        if self.task == "barn" and self.knocks == 2:
            if os.environ.get("FRAGILE") == "hang":
                time.sleep(5)
            elif os.environ.get("FRAGILE") == "raise":
                raise OSError("the engine died")
        return super().act(action)


class Fickle(Doors):
    """Never says the same thing twice."""

    def act(self, action):
        scene = super().act(action)
        scene.text += f" ({os.urandom(4).hex()})"
        return scene
