"""A user's env with one secret."""

from mulligan.envs import Scene, TextEnv

KEYS = ["tin", "iron", "bone"]


class Locks(TextEnv):
    def __init__(self, world: int = 1):
        self.key = KEYS[world % 3]
        self.secrets = {"lock/gate": f"A gate opens with {self.key}."}

    def start(self, task):
        self.objective = f"Open gate {self.tasks.number(task)}."
        commands = [f"turn {key}" for key in KEYS]
        return Scene("A gate.", admissible=commands, secrets=["lock/gate"], floor=1 / 3)

    def act(self, action):
        if action == f"turn {self.key}":
            return Scene("It swings.", won=True)
        return Scene("The key snaps.", lost=True, broke="lock/gate")
