import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import pytest

import mulligan
from mulligan.envs.babyai import LEVELS
from mulligan.envs.registry import make_env
from mulligan.inputs import InputError

minigrid = pytest.importorskip("minigrid")

COMMANDS = ["turn left", "turn right", "go forward", "pick up", "drop", "toggle"]


def started(task, strict=True):
    env = make_env("babyai", {"levels": task.rpartition("-")[0]}, strict)
    return env, *env.reset(options={"task": task})


def test_what_the_player_is_told():
    env, text, info = started("GoToLocal-00000")
    assert (info["objective"], info["task_type"]) == ("Go to the green ball.", "GoToLocal")
    assert text.startswith("You face west and hold")
    assert "\n- a green ball, 3 ahead\n" in text
    assert text.endswith("\n- a wall, 6 ahead\n- a wall, 2 left")
    assert "- a green ball, 3 right\n" in env.step("turn left")[0]
    assert env.step("drop")[0].startswith("Nothing happens. You hold nothing.\n")
    *_, (text, reward, terminated, _, info) = map(env.step, ["turn right", *["go forward"] * 2])
    assert (reward, terminated, info["score"]) == (1, True, 1 - 0.9 * 5 / 64)


@pytest.mark.parametrize("level", ["MiniBossLevel", "PickupDistDebug", "KeyCorridorS3R1"])
def test_random_play_agrees_with_minigrid(level):
    for seed in range(6):
        rng, (env, _, info) = random.Random(seed), started(f"{level}-{seed:05d}")
        reference = gymnasium.make(f"BabyAI-{level}-v0")
        reference.reset(seed=seed)
        for _ in range(120):
            command, before = rng.choice(COMMANDS), info
            seen, reward, ended, cut, _ = reference.step(COMMANDS.index(command))
            text, _, terminated, truncated, info = env.step(command)
            assert (info["won"], terminated, truncated) == (reward > 0, ended, cut and not ended)
            if ended or cut:
                break
            assert info["rejected"] == (command not in before["admissible"])
            for kind in ("ball", "box", "key", "door"):
                count = (seen["image"][..., 0] == minigrid.core.constants.OBJECT_TO_IDX[kind]).sum()
                assert text.partition("\n")[2].count(kind) == count


def test_the_level_s_own_limit_truncates_and_nothing_wins_after_it():
    env, *_ = started("GoToLocal-00000")
    assert not any(env.step("dance")[3] for _ in range(70))
    assert [env.step("drop")[2:4] for _ in range(64)] == [(False, False)] * 63 + [(False, True)]
    assert [env.step("go forward")[1:4] for _ in range(2)] == [(0, False, True)] * 2


def test_a_strict_level_is_lost_by_the_wrong_object():
    env, *_ = started("PickupDistDebug-00000")
    rng, info, terminated = random.Random(1), {"admissible": ["turn left"]}, False
    while not terminated:
        command = "pick up" if "pick up" in info["admissible"] else rng.choice(COMMANDS[:3])
        text, _, terminated, truncated, info = env.step(command)
        assert not truncated
    assert (info["won"], "you have lost" in text) == (False, True)


def test_the_default_evaluator_lets_walkthroughs_win(tmp_path):
    options = {"levels": [*LEVELS, "BossLevel", "KeyCorridor", "OneRoomS20"]}
    env, routes = make_env("babyai", options), {}
    for task in env.unwrapped.tasks.take(16):
        text, info = env.reset(options={"task": task})
        routes[text, info["objective"]] = env.unwrapped.walkthrough()

    class Bot:
        def act(self, view):
            return routes[view.intro, view.objective][len(view.history)]

    longest = max(map(len, routes.values()))
    run = mulligan.run(
        envs="babyai", options=options, tasks=16, actor=Bot, max_steps=longest, out=tmp_path / "run"
    )
    assert [episode.won for episode in run.episodes()] == [True] * 16


def test_where_the_bot_fails_there_is_no_walkthrough():
    assert started("KeyInBox-00000")[0].unwrapped.walkthrough() is None


def test_a_bot_that_plans_for_ever_is_given_up_on(monkeypatch):
    """Minigrid 3.3's does in UnlockToUnlock, and later ones do not."""

    def replan(bot):
        for _ in range(100_000):
            bot.stack.append(bot.stack[-1])
        raise TimeoutError

    monkeypatch.setattr("minigrid.utils.baby_ai_bot.BabyAIBot.replan", replan)
    assert started("GoToLocal-00000")[0].unwrapped.walkthrough() is None


def test_a_seed_that_minigrid_never_finishes_gets_another_layout():
    assert started("SynthS5R2-01741")[1:] == started("SynthS5R2-01741")[1:]


def test_threads_play_what_one_does():
    def play(seed):
        env, *opening = started(f"MiniBossLevel-{seed:05d}")
        return opening, [env.step(command) for command in env.unwrapped.walkthrough()]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(play, range(8))) == list(map(play, range(8)))


def test_the_engine_prints_nothing():
    code = """import gymnasium, mulligan.envs
env = gymnasium.make("mulligan/BabyAI-v0", levels=["PutNextLocalS5N3"])
for seed in range(9): env.reset(seed=seed)"""
    assert subprocess.check_output([sys.executable, "-c", code], stderr=subprocess.STDOUT) == b""


def test_a_near_miss_is_repaired_but_never_to_another_object():
    env, *_ = started("GoToLocal-00000", strict=False)
    typed = ["Move forward.", "left", "pick up the red key", "Take the yellow key", "go to key"]
    sent = [env.step(command)[4].get("sent") for command in typed]
    assert sent == ["go forward", "turn left", None, "pick up", None]


def test_levels_are_named_loosely_and_a_wrong_name_is_explained():
    env = make_env("babyai", {"levels": "pickuploc, BabyAI-GoTo-v0", "first": 100})
    assert env.unwrapped.tasks.take(2) == ["GoTo-00100", "PickupLoc-00101"]
    with pytest.raises(InputError, match="Did you mean 'GoToLocal'"):
        make_env("babyai", {"levels": "GoToLokal"})


def test_it_follows_the_contract(cli):
    assert "follows the contract" in cli("check", "babyai").stdout


@pytest.mark.parametrize(("max_steps", "told"), [(None, 64), (5, 5), (100, 64)])
def test_the_prompt_states_the_one_limit_that_holds(lab, max_steps, told):
    settings = {"envs": "babyai", "tasks": "GoToLocal-00000", "max_steps": max_steps}
    episode = lab.once(lambda _: "Action: drop", **settings)
    sent = lab.requests[0]["messages"]
    assert re.findall(r"(\d+) (?:actions|moves|steps)", str(sent)) == [str(told)]
    assert (episode.max_steps, len(episode.steps)) == (told, told)
    assert mulligan.dry_run(**settings, model="m", base_url=lab.server.url)["prompt"] == sent
