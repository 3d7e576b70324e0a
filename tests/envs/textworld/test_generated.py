import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import gymnasium
import psutil
import pytest
from gymnasium.utils.env_checker import check_env

from mulligan.envs import EngineError, Repair
from mulligan.envs.textworld import Coins, Cooking, Quest, Treasure
from mulligan.inputs import InputError

pytestmark = pytest.mark.slow

TASK = "seed-00000"


def play_to_the_end(env, task=TASK):
    trace = [env.reset(options={"task": task})]
    return trace + [env.step(command) for command in env.walkthrough()]


@pytest.mark.parametrize(
    ("kind", "options", "objective", "goal"),
    [
        (Coins, {"level": 103}, "Find the coin and take it.", "you hold the coin"),
        (Treasure, {"level": 12}, "and take it.", "you hold the"),
        (Quest, {}, "is locked with the type K latchkey.", "the type K box is locked"),
        (Cooking, {"recipe": 1, "go": 6}, "enjoy your meal!", "you hold the meal"),
    ],
)
def test_a_walkthrough_wins_and_the_text_is_clean(kind, options, objective, goal):
    with closing(kind(**options)) as env:
        intro, info = env.reset()
        assert info["objective"].endswith(objective)
        assert intro.startswith(info["objective"] + "\n-= ")
        assert not {"north", "south", "east", "west"} & set(info["objective"].split())
        assert env.step("goal")[0] == info["objective"]
        assert "Action: " in info["instructions"]
        assert goal in " ".join(env.unmet())

        _, *steps = play_to_the_end(env)
        texts, rewards, ends, _, infos = zip(*steps, strict=True)
        assert rewards == (0,) * (len(steps) - 1) + (1,)
        assert ends == tuple(map(bool, rewards))
        assert not any(info["rejected"] for info in infos)
        assert infos[-1]["won"] and infos[-1]["score"] == info["max_score"]
        assert env.unmet() == []
        assert not any(sign in intro + "".join(texts) for sign in ("$$", ">", "[", "=-0", "UNDO"))


def test_cooking_twice_loses_and_keeps_the_score():
    with closing(Cooking(recipe=1, go=6, reward="score")) as env:
        env.reset()
        moves = env.walkthrough()
        cook = next(at for at, move in enumerate(moves) if move.startswith("cook"))
        assert sum(env.step(move)[1] for move in moves[: cook + 1]) == 2
        text, reward, ended, _, info = env.step(moves[cook])
        assert "You lost" in text
        assert (reward, ended, info["won"], info["score"]) == (0, True, False, 2)


def test_gymnasium_accepts_it_and_runs_it_in_worker_processes():
    with gymnasium.make("mulligan/TextWorldCoins-v0", level=103) as env:
        env.unwrapped.tasks = [TASK]
        check_env(env.unwrapped)
        intro, _ = env.reset()
    options = {"vector_kwargs": {"shared_memory": False}, "level": 103}
    with closing(gymnasium.make_vec("mulligan/TextWorldCoins-v0", 2, "async", **options)) as envs:
        assert envs.reset()[0] == (intro, intro)


def test_threads_remake_a_damaged_game_and_play_it_alike(cache, tmp_path, monkeypatch, capsys):
    def trace(_):
        with closing(Coins(level=103)) as env:
            return play_to_the_end(env)

    expected = trace(0)
    for file in shutil.copytree(cache, tmp_path / "copy").rglob("*.zip"):
        file.write_bytes(file.read_bytes()[:5000])
    monkeypatch.setenv("MULLIGAN_CACHE", str(tmp_path / "copy"))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(trace, range(4))) == [expected] * 4  # The fingerprint too.
    Coins(level=103).prepare([TASK])
    assert capsys.readouterr() == ("", "")


def test_a_dead_interpreter_breaks_one_episode_only():
    with closing(Coins(level=103)) as env:
        others = set(psutil.Process().children(recursive=True))
        start = env.reset()
        ours = set(psutil.Process().children(recursive=True)) - others
        for worker in [process for process in ours if not process.children()]:
            worker.kill()
        for _ in range(2):
            with pytest.raises(EngineError):
                env.step("look")
        assert env.reset() == start
    assert set(psutil.Process().children(recursive=True)) <= others


def test_near_misses_are_repaired():
    with Repair(Coins(level=103)) as env:
        _, info = env.reset()
        move = info["admissible"][0]
        *_, info = env.step(move.replace("go ", "Head\u00a0to the "))
        assert (info["sent"], info["rejected"]) == (move, False)


def test_the_player_s_process_never_imports_the_engine():
    script = """
import sys
from mulligan.envs.textworld import Coins
Coins(level=103).reset()
assert not {"textworld", "jericho"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (Coins, {"level": 0}, "level must be a whole number from 1 to 300"),
        (Coins, {"level": 151}, "from 1 to 150, or from 201 to 233"),
        (Treasure, {"level": "3"}, "from 1 to 30, not '3'"),
        (Cooking, {"recipe": 2, "take": 3}, "take must be a whole number from 0 to 2"),
        (Cooking, {"go": 5}, "one of 1, 6, 9, 12"),
        (Cooking, {"cut": "no"}, "cut must be one of True, False"),
        (Quest, {"quest_length": 99}, "from 1 to 15"),
    ],
)
def test_bad_options_are_refused_at_once(kind, options, message):
    with pytest.raises(InputError, match=message):
        kind(**options)


def test_an_unusable_cache_names_the_fix(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MULLIGAN_CACHE", str(tmp_path / "file"))
    with pytest.raises(InputError, match="Set MULLIGAN_CACHE"):
        Coins().reset()
