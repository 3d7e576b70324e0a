import os
import signal
import sys

import pytest
from endpoint import error, wander
from keepers import keeper
from lab import DOORS, exported, in_turn

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")

SMALL = {"tasks": 4, "max_steps": 4, "arms": "reflexion,retry"}


@pytest.fixture(scope="module")
def cluster():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=2, worker_dashboard_address="127.0.0.1:0", **local
    ) as running:
        yield running


def test_a_cluster_plays_the_same_episodes_and_returns_their_calls(lab, cluster):
    here = lab.run(wander, [DOORS, "household"], **SMALL)
    there = lab.run(wander, [DOORS, "household"], cluster=cluster.scheduler_address, **SMALL)
    assert (exported(there), there.spend()) == (exported(here), here.spend())


def test_a_cluster_rewinds_and_its_run_is_forked_here(lab, cluster):
    settings = {"arms": "rewind", "actor": "tools", "trials": 4, "repeats": 2}
    here = lab.run(wander, **settings)
    there = lab.run(wander, cluster=cluster.scheduler_address, **settings)
    assert (exported(there), there.spend()) == (exported(here), here.spend())
    retry = next(episode for episode in there.episodes() if episode.replayed)
    assert there.exchanges(retry) == here.exchanges(retry)
    assert there.fork(retry, step=1, times=2) == here.fork(retry, step=1, times=2)


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="only Python 3.11 can be frozen by it")
def test_no_stack_is_sampled_while_an_episode_plays(lab, cluster, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import time, distributed\nclass A:\n def act(self, view):\n  time.sleep(0.1)\n"
        "  return str(distributed.get_worker().periodic_callbacks['profile'].is_running())\n"
    )
    actor = f"{tmp_path}/mine.py:A"
    episode = lab.once(None, actor=actor, max_steps=2, cluster=cluster.scheduler_address)
    assert episode.steps[-1].action == "False"


def test_budgets_are_checked_between_episodes(lab, cluster):
    address = cluster.scheduler_address
    run = lab.run(wander, "household", cluster=address, budget_calls=5, workers=1, **SMALL)
    assert ("budget" in run.stopped, 5 <= len(lab.requests) <= 8) == (True, True)


def test_a_final_fault_stops_the_run_and_keeps_the_calls_before_it(lab, cluster):
    script = in_turn("Action: knock", error(401, "no"))
    run = lab.run(script, tasks="attic", cluster=cluster.scheduler_address)
    assert "API key" in run.stopped
    [episode] = lab.resume(run, in_turn("Action: open red")).episodes()
    assert [step.action for step in episode.steps] == ["knock", "open red"]


def test_a_parts_table_goes_to_the_cluster_and_its_traceback_comes_back(lab, cluster, tmp_path):
    (tmp_path / "mine.py").write_text(
        "class A:\n def __init__(self, n): self.n = n\n"
        " def act(self, view): return ['knock'][len(view.history) // self.n]\n"
    )
    actor = {"use": f"{tmp_path}/mine.py:A", "n": 2}
    episode = lab.once(None, actor=actor, cluster=cluster.scheduler_address)
    assert (len(episode.steps), episode.reason[-17:]) == (2, "(mine.py, line 3)")
    assert "line 3, in act" in (lab.last.folder / "run.log").read_text()


def test_a_lost_worker_costs_only_its_episodes_in_flight(lab, cluster):
    def script(request):
        if len(lab.requests) == 6:
            os.kill(cluster.workers[0].pid, signal.SIGKILL)
        return wander(request)

    clean = exported(lab.run(wander, "household", **SMALL))
    assert (
        exported(lab.run(script, "household", cluster=cluster.scheduler_address, **SMALL)) == clean
    )


def test_a_cluster_plays_the_same_stream(lab, cluster):
    stages = [{"tasks": 4}, {"tasks": 3, "frozen": True}]
    settings = {"protocol": "stream", "trials": 1, "stage": stages, "repeats": 2, "max_steps": 4}
    settings |= {"arms": "relevant,ace,baseline,told", "embedding_model": "e"}
    here = lab.run(keeper, "oddhouse", **settings)
    there = lab.run(keeper, "oddhouse", cluster=cluster.scheduler_address, **settings)
    assert (there.stopped, exported(there), there.spend()) == (None, exported(here), here.spend())
