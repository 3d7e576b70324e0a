"""Our engine says what ALFWorld's own said, byte for byte."""

import gzip
import json
from pathlib import Path

import pytest
from pddl_games import replay, started, works

from mulligan.envs.alfworld import ALFWorld
from mulligan.envs.household import Household


def read(path):
    with gzip.open(path) as lines:
        return list(map(json.loads, lines))


RECORDED = read(Path(__file__).with_name("reference.jsonl.gz"))  # See support/record_reference.py.


@pytest.mark.parametrize("walk", RECORDED, ids=[walk["task"] for walk in RECORDED])
def test_our_own_games(walk, tmp_path):
    env = started(tmp_path, works()) if walk["task"] == "works" else Household(size=6)
    assert replay(env, walk["task"], walk["commands"]) == walk["turns"]


@pytest.mark.parametrize("wording", ["alfworld", "alfworld-old-wording"])
def test_alfworld_games(shared, wording):
    env, walks = ALFWorld(shared / wording), read(shared / "transcripts" / f"{wording}.jsonl.gz")
    assert len(env.tasks) == 134
    assert len(walks) >= 20
    for walk in walks:
        said = [[turn["observation"], turn["admissible"], turn["won"]] for turn in walk["turns"]]
        commands = [turn["command"] for turn in walk["turns"][1:]]
        assert replay(env, walk["task"], commands) == said, walk["task"]
