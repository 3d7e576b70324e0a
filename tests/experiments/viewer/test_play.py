import json

import pytest
from stored import store_run

from mulligan.records import Episode, Step

ENV = """
from mulligan.envs.base import Scene, TextEnv

class Stairs(TextEnv):
    tasks = ["cellar", "tower"]
    objective = "Reach the top."

    def __init__(self, height=2, multiline=False):
        self.height, self.multiline = height, multiline

    def start(self, task):
        self.floor = 0
        return Scene(f"The {task}.", admissible=["up"])

    def act(self, action):
        self.floor += action == "up"
        return Scene(f"Floor {self.floor}.", won=self.floor == self.height, admissible=["up"])

    def repair(self, action):
        return action.lower()

    def unmet(self):
        return ["you are at the top"]
"""


@pytest.fixture(autouse=True)
def stairs(tmp_path):
    (tmp_path / "stairs.py").write_text(ENV)


def saved(tmp_path):
    return json.loads((tmp_path / "mine.jsonl").read_text())


def stored_run(tmp_path, *steps):
    episode = Episode(env="stairs", task="tower", steps=list(steps), outcome="stall")
    meta = {"envs": {"stairs": {"name": "stairs.py:Stairs", "options": {"height": 3}}}}
    return store_run(tmp_path / "run", [episode], **meta).folder


def test_a_person_wins_and_the_saved_episode_can_be_imported(cli, tmp_path):
    typed = "/commands\n\nUP\r\nup\n"
    done = cli("play", "stairs.py:Stairs", "--task", "tow", "--out", "mine.jsonl", input=typed)
    assert "won after 2 steps" in done.stdout and "\n  up\n" in done.stdout
    assert (saved(tmp_path)["task"], saved(tmp_path)["steps"][0]["sent"]) == ("tower", "up")
    cli("import", "mine.jsonl", "--out", "imported")
    assert "exists" in cli("play", "stairs.py:Stairs", "--out", "mine.jsonl", status=2).stderr


def test_stopping_keeps_what_was_played(cli, tmp_path):
    arguments = ["-o", "multiline=true", "--out", "mine.jsonl"]
    done = cli("play", "stairs.py:Stairs", *arguments, input="if x:\n  y\n.\n")
    assert "Goal still unmet: you are at the top" in done.stdout
    assert [step["action"] for step in saved(tmp_path)["steps"]] == ["if x:\n  y"]
    assert saved(tmp_path)["won"] is False


def test_taking_over_replays_what_the_game_got(cli, tmp_path):
    steps = Step("UP", "Floor 0."), Step("Up", "Floor 1.", sent="up"), Step("up", "Floor 2.")
    run = stored_run(tmp_path, *steps)
    done = cli("play", run, "--step", "2", "--out", "mine.jsonl", input="up\nup\n")
    assert done.stderr == "" and saved(tmp_path)["won"]
    assert [step["action"] for step in saved(tmp_path)["steps"]] == ["UP", "Up", "up", "up"]


def test_a_replay_that_differs_says_where(cli, tmp_path):
    run = stored_run(tmp_path, Step("up", "Floor 1."), Step("up", "Roof."), Step("wait", "Sky."))
    [warning] = cli("play", run).stderr.splitlines()
    assert "differs from step 2" in warning and "Roof." in warning
