from pathlib import Path

import gymnasium
import numpy as np
import pytest

import mulligan
from mulligan import InputError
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
        info = self.info | {"flag": "flag" in words}
        return action, float(pay), "end" in words, "cut" in words, info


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
        ({}, ["1 end"], True, True),
        ({}, ["-0.1", "0.2", "1 end"], True, True),
        ({}, ["-1 end"], False, True),
        ({}, ["5"], False, False),
        ({}, ["0.2", "0 end"], False, True),
        ({"info": {"won": True}}, ["0.4 end"], True, True),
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


@pytest.mark.parametrize(
    "actions", ["0.4 end", "5 end", "nan end", "0.4 cut", "1 cut", "1,1 end", "1,0 cut", "5,0 end"]
)
def test_no_other_reward_settles_an_episode(actions):
    with pytest.raises(InputError, match=r"win_reward=.*win_text=.*win_info="):
        play({}, actions.split(","))


QUIZ = """
import gymnasium

class Quiz(gymnasium.Env):
    def reset(self, *, seed=None, options=None):
        self.pay, self.turns = [0, 1, 0.4, 10][seed], 0
        return f"Question {seed}.", {}

    def step(self, action):
        self.turns += 1
        return "So.", self.pay * (self.turns == 2), self.turns == 2, False, {}
"""


def stopped_quiz(lab, **settings):
    (lab.folder / "quiz.py").write_text(QUIZ)
    usual = {"tasks": 4, "trials": 1, "workers": 1, "arms": "retry"}
    run = lab.run(lambda _: "Action: say", f"{lab.folder}/quiz.py:Quiz", **usual | settings)
    assert "-o win_reward=" in run.stopped
    assert not any(episode.broken for episode in run.episodes())
    return run


@pytest.mark.parametrize("settings", [{}, {"protocol": "stream"}, {"isolate": True}])
def test_a_run_that_cannot_tell_a_win_stops_and_goes_on_once_told(lab, cli, settings):
    run = stopped_quiz(lab, **settings)
    cli("resume", run.folder, status=1)
    cli("resume", run.folder, "-o", "win_reward=1")
    cli("resume", run.folder)  # It keeps the option.
    cli("verify", run.folder)
    won = {episode.task[-1] for episode in mulligan.load(run.folder).episodes() if episode.won}
    assert (won, len(lab.requests)) == ({"1", "3"}, 8)


def test_a_resume_refuses_an_option_that_would_change_what_is_stored(lab):
    run = stopped_quiz(lab)
    with pytest.raises(InputError, match=r"Changed since.*the win_reward of quiz"):
        lab.resume(run, options={"win_reward": 10})  # A reward of 1 is stored as a win.
    with pytest.raises(InputError, match="cannot change options"):
        lab.resume(run, options={"first": 10})


def test_reward_score_passes_the_envs_own_rewards():
    steps = play({"reward": "score", "win_text": "end"}, ["-2", "5 end", "7"])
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
