import ipaddress

import psutil
import pytest

from mulligan.envs.registry import is_available, make_env

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not is_available("scienceworld"), reason="needs ScienceWorld"),
]
TASK = {"task": "lifespan-longest-lived/0093"}


def jvms():
    return [p for p in psutil.Process().children(recursive=True) if p.name() == "java"]


@pytest.mark.parametrize(("split", "count"), [("train", 3592), ("dev", 1796), ("test", 1819)])
def test_the_official_splits_are_listed_without_starting_java(split, count):
    assert len(make_env("scienceworld", {"split": split}).unwrapped.tasks) == count
    assert not jvms()


def test_one_private_jvm_replays_wins_loses_and_closes():
    with make_env("scienceworld") as env:
        first = env.reset(options=TASK)
        (jvm,) = jvms()
        (listener,) = (c.laddr.ip for c in jvm.net_connections() if c.status == "LISTEN")
        assert ipaddress.ip_address(listener.removeprefix("::ffff:")).is_loopback
        assert env.step("xyzzy\ud800")[4]["rejected"]
        assert env.unwrapped.unmet()
        _, reward, terminated, _, info = env.step("focus on air")
        assert (reward, terminated, info["won"]) == (0, True, False)
        assert env.reset() == first
        assert sum(env.step(action)[1] for action in env.unwrapped.walkthrough()) == 1
        assert (env.unwrapped.unmet(), jvms()) == ([], [jvm])
    assert not jvm.is_running() or jvm.status() == psutil.STATUS_ZOMBIE or not jvm.wait(5)


def test_easy_and_another_simplification_both_apply():
    with make_env("scienceworld", {"simplifications": "easy,openContainers"}) as env:
        for task, can_connect in (("boil/0021", False), ("power-component/0015", True)):
            env.reset(options={"task": task})
            assert env.step("teleport to kitchen")[0] == "You teleport to the kitchen."
            room = env.step("look around")[0]
            assert "The fridge door is open" in room and "hallway (that is open)" in room
            assert env.step("connect agent to air")[4]["rejected"] != can_connect
