"""Arms with one planted fault each, and an env with secrets that has no ideal learner."""

import random
from dataclasses import replace
from pathlib import Path

from mulligan.agents.baseline import RuleActor
from mulligan.envs import Scene, TextEnv

FILLER = "Look before you leap."
METALS, KEYS = ["brass", "iron", "tin", "zinc"], ["bone key", "glass key", "oak key"]


class Sound:
    """It keeps every episode whole, and gives them all."""

    reads_lessons, ranks, calls_an_episode, recall_tokens = False, False, 0, 1_000_000

    def __init__(self, entries):
        self.entries = entries

    def recall(self, episode):
        return list(self.entries)

    def remember(self, episode):
        self.entries.add("\n".join([episode.opening, *(s.observation for s in episode.steps)]))


class WritesNothing(Sound):
    def recall(self, episode):
        return self.entries.latest(5)

    def remember(self, episode):
        self.entries.add(f"Be more careful than in {episode.task}.")


class NeverRecalls(Sound):
    def recall(self, episode):
        return []


class Buries(Sound):
    def recall(self, episode):
        return [*self.entries, *[FILLER] * 20]


class Reader(RuleActor):
    """The env's rule-based player. It overlooks its lessons under filler, and else by chance."""

    def __init__(self, seed, env_baseline, overlooks: float = 0):
        super().__init__(seed, env_baseline)
        self.reads = random.Random(f"reads {seed}").random() >= overlooks

    def act(self, view):
        reads = self.reads and FILLER not in view.lessons
        return super().act(view if reads else replace(view, lessons=()))


class Locksmith:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def act(self, view):
        metal, said = view.objective.split()[2], " ".join(view.lessons)
        fitting = [key for key in KEYS if f"{key} opens the {metal}" in said]
        left = [key for key in KEYS if f"{key} jams the {metal}" not in said]
        return self.rng.choice(fitting or left or KEYS)


class Metals(TextEnv):
    baseline = Locksmith

    def __init__(self, world: int = 1, says_which: bool = True):
        rng, self.says_which = random.Random(world), says_which
        self.keys = {metal: rng.choice(KEYS) for metal in METALS}
        self.secrets = {m: f"Only the {key} opens the {m} lock." for m, key in self.keys.items()}

    def start(self, task):
        self.metal = self.rng.choice(METALS)
        self.objective = f"Open the {self.metal} lock."
        return Scene("A locked door.", admissible=KEYS, secrets=[self.metal], floor=1 / 3)

    def act(self, action):
        if action == self.keys[self.metal]:
            return Scene(f"The {action} opens the {self.metal} lock.", won=True)
        broke = self.metal if self.says_which else None
        return Scene(f"The {action} jams the {self.metal} lock.", lost=True, broke=broke)


class PlainMetals(Metals):
    baseline = None


def part(name):
    return f"{Path(__file__)}:{name}"


def faults(overlooks=0):
    """Each arm is named after the cause that it must be given."""
    reader = {"use": part("Reader"), "overlooks": overlooks}
    return {
        "not_written": {"memory": part("WritesNothing"), "actor": reader},
        "not_recalled": {"memory": part("NeverRecalls"), "actor": reader},
        "drowned": {"memory": part("Buries"), "actor": reader},
        "player": {"memory": part("Sound"), "actor": reader | {"overlooks": 1}},
    }
