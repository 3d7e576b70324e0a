import gymnasium
import pytest
from broken_envs import Corridor
from gymnasium import wrappers
from gymnasium.utils.env_checker import check_env

import mulligan.envs  # noqa: F401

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
    assert third[1] == first[1]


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
    assert env.step("hm")[0][1] == question == question.upper()
