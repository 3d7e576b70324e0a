"""A sound env, and copies of it with one fault each."""

import itertools
import os
import random
import signal
import time
from typing import ClassVar

import gymnasium

from mulligan.envs import Scene, TextEnv


class Corridor(TextEnv):
    objective, instructions = "Reach room 3.", "Go east or west."

    def start(self, task):
        self.room = 0
        return self.scene()

    def act(self, action):
        if action not in self.moves():
            return self.scene("You can't do that.", rejected=True)
        self.room += 1 if action == "go east" else -1
        return self.scene(rejected=False)

    def moves(self):
        return ["go east", "go west"] if self.room else ["go east"]

    def scene(self, text=None, **facts):
        known = {"admissible": self.moves(), "state": str(self.room), "won": self.room == 3}
        return Scene(text or f"Room {self.room}.", **known | facts)


class RefusesTersely(Corridor):
    """Sound too: a refusal need not repeat the state."""

    def act(self, action):
        return super().act(action) if action in self.moves() else Scene("No.", rejected=True)


class CountsItsSteps(Corridor):
    def start(self, task):
        self.steps = itertools.count()
        return super().start(task)

    def scene(self, text=None, **facts):
        return super().scene(text, state=f"{self.room} {next(self.steps)}", **facts)


class ForgetsToReturn(Corridor):
    def act(self, action):
        super().act(action)


class StateIsANumber(Corridor):
    def scene(self, text=None, **facts):
        return super().scene(text, state=self.room, **facts)


class UnsortedTasks(Corridor):
    tasks = ("b", "a")


class NoTasks(Corridor):
    tasks = ()


class GlobalDice(Corridor):
    def start(self, task):
        self.room = 0
        return self.scene(f"A sign reads {random.random()}.")


class RemembersLastEpisode(Corridor):
    visits = 0

    def act(self, action):
        self.visits += 1
        scene = super().act(action)
        scene.text += f" Visit {self.visits}."
        return scene


class SharesItsRoom(Corridor):
    shared: ClassVar = {}
    room = property(lambda self: self.shared["room"], lambda self, v: self.shared.update(room=v))


class ShowsASet(Corridor):
    def start(self, task):
        self.room = 0
        return self.scene(", ".join({"key", "lamp", "rope", "map", "coin", "egg"}))


class HoldsALock(Corridor):
    def __init__(self):
        if os.environ.setdefault("LOCK_HOLDER", str(os.getpid())) != str(os.getpid()):
            raise OSError("The lock is taken.")


class NeedsTheMainThread(Corridor):
    def start(self, task):
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        return super().start(task)


class PaysForEveryStep(Corridor):
    def step(self, action):
        text, reward, *rest = super().step(action)
        return text, reward + 0.1, *rest


class WalkthroughFallsShort(Corridor):
    def walkthrough(self):
        return ["go east"]


class NeedsTwoWords(Corridor):
    def act(self, action):
        _verb, _direction = action.split()
        return super().act(action)


class HangsOnNothing(Corridor):
    def act(self, action):
        while not action:
            time.sleep(1)
        return super().act(action)


class DiesOnNul(Corridor):
    def act(self, action):
        return os._exit(3) if "\0" in action else super().act(action)


class OffersAWall(Corridor):
    def scene(self, text=None, **facts):
        return super().scene(text, admissible=[*self.moves(), "go north"], **facts)


class QuietlyOffersAWall(OffersAWall):
    def scene(self, text=None, **facts):
        return super().scene(text)


class Plain(gymnasium.Env):
    """Speaks the contract without the base class."""

    def reset(self, *, seed=None, options=None):
        self.room = 0
        return "Room 0.", self.info()

    def step(self, action):
        self.room += action == "go east"
        return f"Room {self.room}.", float(self.room == 3), self.room == 3, False, self.info()

    def info(self):
        return {"task": "only", "won": self.room == 3, "admissible": ["go east"]}


class OldStep(Plain):
    def step(self, action):
        text, reward, done, _, info = super().step(action)
        return text, reward, done, info


class RewardIsNaN(Plain):
    def step(self, action):
        text, _, *rest = super().step(action)
        return text, float("nan"), *rest


class WinsWithoutEnding(Plain):
    def step(self, action):
        text, reward, _, *rest = super().step(action)
        return text, reward, False, *rest


class IgnoresItsSeed(Plain):
    counter = itertools.count()

    def reset(self, *, seed=None, options=None):
        return f"Game {next(self.counter)}.", super().reset()[1]
