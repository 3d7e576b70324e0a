"""A poor player, whose long episodes make forks worth searching."""

import random


class Dawdler:
    """It wanders about Oddhouse, and does chores in any order and any way."""

    def __init__(self, seed):
        self.rng = random.Random(seed)

    def act(self, view):
        chores = [c for c in view.admissible if not c.startswith(("go to", "look", "use"))]
        return self.rng.choice(chores if chores and self.rng.random() < 0.8 else view.admissible)
