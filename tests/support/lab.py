"""Runs against the scripted server, in one line."""

import itertools
from pathlib import Path

import pytest
from endpoint import Endpoint, is_reflection, text_of

import mulligan

DOORS = f"{Path(__file__).with_name('worlds.py')}:Doors"


def task_of(request):
    return text_of(request).split("Leave the ")[1].split(".")[0]


def learner(request):
    """Opens the wrong door until it is given a lesson written for its own task."""
    task = task_of(request)
    if is_reflection(request):
        return f"LESSON-{task}: the blue door is a pit. Plan: open red."
    door = "red" if f"LESSON-{task}" in text_of(request) else "blue"
    return f"Thought: I pick a door.\nAction: open {door}"


def in_turn(*replies):
    """A script that gives these replies in order, and then the last one for ever."""
    queue = itertools.chain(replies, itertools.repeat(replies[-1]))
    return lambda request: next(queue)


def exported(run):
    return [episode.to_dict() for episode in run.episodes()]


# The ways of talking to a server, which must all stand the same faults.
WAYS = {
    "react": {},
    "tools": {"actor": "tools"},
    "responses": {"api": "responses"},
    "tools over responses": {"actor": "tools", "api": "responses"},
}
every_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
# For long tests: between them, these two have both kinds of move and both APIs.
_ENDS = ["react", "tools over responses"]
two_ways = pytest.mark.parametrize("way", [WAYS[name] for name in _ENDS], ids=_ENDS)


def as_flags(settings):
    return [f"--{name}={value}" for name, value in settings.items()]


class Lab:
    def __init__(self, server, folder):
        self.server, self.folder, self._count = server, folder, itertools.count()

    def run(self, script=learner, envs=DOORS, **settings):
        self.server.script = script
        self.server.requests.clear()
        self.server.bodies.clear()
        out = self.folder / f"run-{next(self._count)}"
        defaults = {"model": "m", "base_url": self.server.url, "trials": 2, "out": out}
        return mulligan.run(envs, **defaults | settings)

    def once(self, script, **settings):
        """The one episode of one task."""
        self.last = self.run(script, **{"tasks": "attic", "trials": 1} | settings)
        return next(self.last.episodes(), None)

    def resume(self, run, script=None, **settings):
        self.server.script = script or self.server.script
        self.server.requests.clear()
        return mulligan.resume(run.folder, **settings)

    @property
    def requests(self):
        return self.server.requests

    @property
    def reflections(self):
        return [text_of(request) for request in self.requests if is_reflection(request)]


@pytest.fixture
def lab(tmp_path):
    with Endpoint() as server:
        yield Lab(server, tmp_path)
