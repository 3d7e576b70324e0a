from pathlib import Path

import gymnasium
import numpy as np
import pytest

from mulligan.envs.registry import make_env

GUESS = Path(__file__).parents[2] / "examples/envs/guess.py"


class Echo(gymnasium.Env):
    """Says the action back, pays what it names, and ends at `end`."""

    def __init__(self, info=None):
        self.info = info or {}

    def reset(self, *, seed=None, options=None):
        return f"Seed {seed}.", self.info

    def step(self, action):
        pay, *words = action.split()
        return action, float(pay), "end" in words, False, self.info | {"flag": "flag" in words}


def play(options, actions):
    env = make_env(Echo, options)
    env.reset()
    return [env.step(action) for action in actions]


def test_a_task_is_a_seed_whatever_the_runs_seed():
    env = make_env(Echo, {"first": 40, "objective": "Echo.", "instructions": "Talk."})
    text, info = env.reset(seed=5, options={"task": env.unwrapped.tasks[2]})
    assert (text, info["objective"], info["instructions"]) == ("Seed 42.", "Echo.", "Talk.")


@pytest.mark.parametrize(
    ("options", "actions", "won", "terminated"),
    [
        ({}, ["5 end"], True, True),
        ({}, ["5"], False, False),
        ({}, ["5", "0 end"], False, True),
        ({"info": {"won": False}}, ["5 end"], False, True),
        ({"win_reward": 1}, ["0.1"] * 10, True, True),
        ({"win_reward": 1}, ["0.5 end"], False, True),
        ({"win_text": "hooray"}, ["0 hooray"], True, True),
        ({"win_info": "flag"}, ["0 flag"], True, True),
        ({"win_info": "flag", "win_text": "hooray"}, ["1 flag end"], False, True),
    ],
)
def test_what_wins(options, actions, won, terminated):
    steps = play(options, actions)
    assert (steps[-1][4]["won"], steps[-1][2]) == (won, terminated)
    assert sum(step[1] for step in steps) == won


def test_reward_score_passes_the_envs_own_rewards():
    steps = play({"reward": "score"}, ["-2", "5 end", "7"])
    assert [step[1] for step in steps] == [-2, 5, 0]


def test_contract_keys_pass_and_namesakes_do_not():
    given = {"admissible": ["b", "a"], "score": np.int64(3), "state": np.zeros(2), "secret": 1}
    info = play({"info": given}, ["0"])[0][4]
    assert (info["admissible"], info["score"]) == (["a", "b"], 3)
    assert not {"state", "secret"} & info.keys()


def test_its_own_step_limit_is_a_truncation():
    env = make_env(f"{GUESS}:Guess-v0")
    for _ in range(2):
        env.reset()
        ends = [env.step("99")[2:4] for _ in range(5)]
        assert ends == [(False, False)] * 4 + [(False, True)]


def test_its_tasks_count_only_if_it_starts_the_one_asked_for():
    class Deaf(Echo):
        tasks = ("b", "a")

    class Obliging(Deaf):
        def reset(self, *, seed=None, options=None):
            return options["task"], options

    assert make_env(Deaf).unwrapped.tasks[0] == "seed-00000"
    assert make_env(Obliging).reset(options={"task": "b"})[0] == "b"
