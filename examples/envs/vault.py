"""A whole env. Try `mulligan check vault.py:Vault`."""

from mulligan.envs import Scene, TextEnv

LEVERS = ["pull blue", "pull green", "pull red"]


class Vault(TextEnv):
    objective = "Open the vault."
    instructions = "Pull the three levers in the right order. A wrong one seals the vault."

    def start(self, task):
        self.order, self.pulled = self.rng.sample(LEVERS, 3), 0
        return Scene("A vault with a blue, a green and a red lever.", admissible=LEVERS)

    def act(self, action):
        if action not in LEVERS:
            return Scene("You can only pull a lever.", admissible=LEVERS, rejected=True)
        if action != self.order[self.pulled]:
            return Scene("The vault seals itself.", lost=True)
        self.pulled += 1
        return Scene(f"Bolt {self.pulled} slides back.", admissible=LEVERS, won=self.pulled == 3)
