"""Once this package is installed, `mulligan envs` lists `bridges`."""

from mulligan.envs import Scene, TextEnv

MOVES = ["cross left", "cross right"]


class Bridges(TextEnv):
    objective = "Reach the far side of the marsh."
    instructions = "From each island two bridges lead on, and one of them is rotten."

    def __init__(self, islands: int = 3):
        self.islands = islands

    def start(self, task):
        self.sound, self.at = self.rng.choices(MOVES, k=self.islands), 0
        return self.scene("You stand on the bank.")

    def act(self, action):
        if action not in MOVES:
            return self.scene("You can only cross left or cross right.", rejected=True)
        if action != self.sound[self.at]:
            return Scene("The bridge gives way.", lost=True)
        self.at += 1
        return self.scene(f"You reach island {self.at}.", won=self.at == self.islands)

    def walkthrough(self):
        return self.sound

    def scene(self, text, **facts):
        return Scene(text, admissible=MOVES, state=f"island {self.at}", **facts)
