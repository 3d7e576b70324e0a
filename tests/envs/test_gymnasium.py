import itertools

import gymnasium
import pytest
from broken_envs import Corridor
from gymnasium import wrappers
from gymnasium.utils.env_checker import check_env

from mulligan.envs.catalog import BUILT_IN
from mulligan.envs.registry import is_available, make_env

ID = "mulligan/HotpotQA-v0"
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


class Parrot(Corridor):
    def act(self, action):
        return action


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"vectorization_mode": "async"},
        {"vectorization_mode": "async", "vector_kwargs": {"context": "spawn"}},
    ],
)
def test_vector_envs_return_the_text_of_single_ones(arguments):
    actions = ["search[Tarn Island]", "finish[no]"]
    singles = [gymnasium.make(ID) for _ in actions]
    vector = gymnasium.make_vec(ID, 2, **arguments)
    try:
        first, _ = vector.reset(seed=[1, 2])
        second, *_ = vector.step(actions)
        third, *_ = vector.step(actions)
    finally:
        vector.close()
    assert first == tuple(env.reset(seed=seed)[0] for seed, env in enumerate(singles, 1))
    assert second == tuple(env.step(a)[0] for env, a in zip(singles, actions, strict=True))
    assert third[1] == singles[1].reset()[0] != first[1]


def test_any_string_survives_shared_memory():
    vector = gymnasium.vector.AsyncVectorEnv([Parrot] * 2, context="fork")
    try:
        vector.reset()
        for texts in (("猫" * 100_000, "a\0b\ud800"), ("", "x")):
            assert vector.step(texts)[0] == texts
    finally:
        vector.close()


def test_gymnasiums_checker_passes():
    check_env(gymnasium.make(ID).unwrapped)


def test_common_wrappers():
    env = gymnasium.make(ID, max_episode_steps=2)
    env = wrappers.TransformObservation(env, str.upper, env.observation_space)
    env = wrappers.TransformReward(env, lambda reward: reward - 1)
    env = wrappers.RecordEpisodeStatistics(env)
    env = wrappers.Autoreset(wrappers.FrameStackObservation(env, 2))
    (_, question), _ = env.reset()
    assert env.step("hm")[0][0] == question
    _, _, terminated, truncated, info = env.step("hm")
    assert (terminated, truncated, info["episode"]["r"]) == (False, True, -2)
    following = env.step("hm")[0][1]
    assert question != following == following.upper()


def first_of_each_episode(id, mode):
    """The task, observation and objective with which a vector's first env began each."""
    vector = gymnasium.make_vec(id, 2, mode, render_mode=None)
    try:
        texts, info = vector.reset(seed=3)
        starts, over = [(info["task"][0], texts[0], info["objective"][0])], False
        for _ in range(2000):
            texts, _, terminated, truncated, info = vector.step(["drop", "drop"])
            if over:
                starts.append((info["task"][0], texts[0], info["objective"][0]))
            if len(starts) == 3:
                break
            over = terminated[0] or truncated[0]
    finally:
        vector.close()
    return starts


@pytest.mark.parametrize("name", ["oddhouse", "household", "planning", "babyai", "hotpotqa"])
def test_a_trainer_meets_new_tasks_with_their_objectives(name):
    if not is_available(name):
        pytest.skip("needs its engine")
    starts = first_of_each_episode(BUILT_IN[name].id, "sync")
    assert [objective in text for _, text, objective in starts] == [True] * 3
    assert all(one[0] != other[0] for one, other in itertools.pairwise(starts))
    assert starts == first_of_each_episode(BUILT_IN[name].id, "async")


@pytest.mark.parametrize(("given", "limit"), [(None, 50), (3, 3), (70, 70)])
def test_the_step_limit_truncates(given, limit):
    env = gymnasium.make("mulligan/Oddhouse-v0", max_episode_steps=given)
    task = env.reset(seed=0)[1]["task"]
    assert [env.step("look")[3] for _ in range(limit)] == [False] * (limit - 1) + [True]
    assert len({task, *(env.reset()[1]["task"] for _ in range(30))}) == 31


def test_a_bare_reset_restarts_an_episode_under_way_and_a_task_that_was_named():
    env = gymnasium.make(ID)
    first, info = env.reset(seed=1)
    for _ in range(3):
        env.step("search[Tarn Island]")
    assert env.reset()[0] == first
    env.reset(options={"task": info["task"]})
    assert env.step("finish[no]")[2]
    assert env.reset()[0] == env.reset()[0] == first


@pytest.mark.parametrize(
    "name", ["mulligan.envs:mulligan/Oddhouse-v0", lambda: gymnasium.make("mulligan/Oddhouse-v0")]
)
def test_a_run_gets_the_plain_env_however_it_is_named(name):
    env = make_env(name)
    assert env.reset(seed=1) == make_env("oddhouse").reset(seed=1)
    assert not any(env.step("look")[3] for _ in range(60))
