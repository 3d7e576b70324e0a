import contextlib
import itertools
import json
import signal
import sqlite3
import time

import pytest
from endpoint import Endpoint, completion, error, wander
from keepers import keeper
from lab import DOORS, exported, in_turn, learner, two_ways
from signals import signalled_after, spawn

import mulligan
from mulligan import InputError

TWINS = {"sweep": {"window": [2, 3]}, "trials": 3}  # Nothing sets these two apart before trial 4.


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "kept" / "calls.sqlite"


def never_the_same():
    """As a real server is: a request that is made twice gets two replies."""
    count = itertools.count()
    return lambda request: f"Thought: Reply {next(count)}.\nAction: open blue"


def distinct(requests):
    return len({json.dumps(request, sort_keys=True) for request in requests})


@two_ways
def test_a_rerun_makes_no_call_and_plays_the_same(lab, cache, way):
    first = lab.run(wander, cache=cache, prices={"m": [1, 2]}, **way)
    paid = len(lab.requests)
    second = lab.run(wander, cache=cache, prices={"m": [2, 4]}, budget_calls=0, **way)
    assert (lab.requests, second.stopped, exported(second)) == ([], None, exported(first))
    before, after = first.report(), second.report()
    assert (before["tokens"]["calls"], before["from_cache"]["calls"]) == (paid, 0)
    assert (after["tokens"]["calls"], after["tokens"]["cost"]) == (0, 0)
    used = after["arms"]["reflexion"]["tokens"]
    assert used["total"] == after["from_cache"]["total"] == before["tokens"]["total"]
    assert used["cost"] == pytest.approx(2 * before["tokens"]["cost"])
    assert {(x.from_cache, x.sent) for x in second.exchanges(next(second.episodes()))} == {
        (True, None)
    }


def test_twins_in_flight_are_asked_once_and_used_by_both_arms(lab, cache, cli):
    lab.server.latency = 0.02
    run = lab.run(never_the_same(), cache=cache, workers=16, **TWINS)
    assert len(lab.requests) == distinct(lab.requests) == 4 * 5
    report = run.report()
    assert [arm["tokens"]["calls"] for arm in report["arms"].values()] == [20, 20]
    assert (report["tokens"]["calls"], report["from_cache"]["calls"]) == (20, 16)
    assert "Calls from the cache: " in cli("report", run.folder).stdout
    assert list(cache.with_name("calls.sqlite-locks").iterdir()) == []


def test_repeats_and_trials_stay_distinct_where_the_server_refuses_seeds(lab, cache):
    reply = never_the_same()

    def seedless(request):
        return error(400, "Unsupported parameter: 'seed'") if "seed" in request else reply(request)

    settings = {"cache": cache, "arms": "retry", "repeats": 3, "tasks": 1}
    first = lab.run(seedless, **settings)
    assert len({episode.steps[0].thought for episode in first.episodes()}) == 6
    second = lab.run(seedless, **settings)
    assert (lab.requests, exported(second)) == ([], exported(first))
    assert second.notes == first.notes != []


@pytest.mark.parametrize(
    "change",
    [
        {"model": "other"},
        {"temperature": 0.2},
        {"seed": 1},
        {"extra": {"top_p": 0.5}},
        {"output_cap": 100},
        {"api": "responses"},
        {"admissible": "hidden"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_another_body_is_another_call(lab, cache, change):
    lab.once(learner, cache=cache)
    lab.once(learner, cache=cache, **change)
    assert len(lab.requests) == 1


def test_another_path_or_route_is_another_call_and_another_local_port_is_not(
    lab, cache, monkeypatch
):
    lab.once(learner, cache=cache)
    with Endpoint(learner) as other:
        lab.once(learner, cache=cache, base_url=other.url)
        assert other.requests == []
        lab.once(learner, cache=cache, base_url=f"{other.url}/other")
        for headers in ("X-Provider: a", "X-Provider: a\nX-Api-Key: 1", "X-Provider: b"):
            monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", headers)
            lab.once(learner, cache=cache, base_url=other.url)
        assert len(other.requests) == 3
        lab.once(learner, cache=cache, sweep={"base_url": [lab.server.url, other.url]})
        assert (len(lab.requests), len(other.requests)) == (1, 4)


@pytest.mark.parametrize("broken", [completion("Action: open red", "length"), error(400, "No.")])
def test_a_broken_reply_is_never_kept(lab, cache, broken):
    lab.once(lambda request: broken, cache=cache)
    assert lab.once(learner, cache=cache).steps[0].action == "open blue"
    assert len(lab.requests) == 1


def test_a_reply_that_took_several_tries_is_kept_for_the_call(lab, cache):
    cut = completion("Half a thou", "length", {"prompt_tokens": 500, "completion_tokens": 900})
    first = lab.once(in_turn(error(500, "Oops."), cut, "Action: open red"), cache=cache)
    used = lab.last.report()["arms"]["reflexion"]["tokens"]
    assert (lab.once(learner, cache=cache), lab.requests) == (first, [])
    assert (lab.last.report()["arms"]["reflexion"]["tokens"], used["calls"]) == (used, 2)
    assert b"Half a thou" not in cache.read_bytes()


def test_one_runs_prices_are_not_anothers(lab, cache):
    lab.run(cache=cache, prices={"m": [1000, 1000]})
    assert lab.run(cache=cache).report()["from_cache"]["cost"] is None


def test_a_memorys_calls_and_embeddings_are_kept_too(lab, cache):
    settings = {"protocol": "stream", "arms": "ace,relevant", "embedding_model": "e", "trials": 1}
    first = lab.run(lambda request: keeper(request, learner), cache=cache, **settings)
    assert {"memory", "embedding"} < set(first.report()["tokens"]["by_role"])
    assert (exported(lab.run(cache=cache, **settings)), lab.requests) == (exported(first), [])


def test_a_budget_counts_only_what_was_paid_after_a_resume_too(lab, cache):
    lab.run(cache=cache, trials=1)
    run = lab.run(cache=cache, budget_calls=2)
    assert len(lab.requests) == 2
    assert (lab.resume(run, budget_calls=8).stopped, len(lab.requests)) == (None, 6)


def arguments(lab, cache, out):
    flags = [f"--base-url={lab.server.url}", f"--cache={cache}", "--repeats=2", "--trials=3"]
    return "run", DOORS, "--model=m", *flags, "--out", out


@pytest.mark.slow
def test_two_processes_share_a_cache_and_pay_once(lab, cache, tmp_path):
    reply, outs = never_the_same(), [tmp_path / "a", tmp_path / "b"]

    def once_both_have_begun(request):
        while not all((out / "settings.toml").exists() for out in outs):
            time.sleep(0.01)
        return reply(request)

    lab.server.script, lab.server.latency = once_both_have_begun, 0.02
    processes = [spawn(*arguments(lab, cache, out)) for out in outs]
    assert [process.wait() for process in processes] == [0, 0]
    a, b = map(mulligan.load, outs)
    assert exported(a) == exported(b)
    paid = sum(run.report()["tokens"]["calls"] for run in (a, b))
    assert paid == len(lab.requests) == distinct(lab.requests) == 40


@pytest.mark.slow
def test_kills_leave_it_whole_and_hold_nothing_up(lab, cache, tmp_path):
    for number, calls in enumerate([1, 9, 13]):
        killed = arguments(lab, cache, tmp_path / f"killed-{number}")
        assert signalled_after(lab.server, calls, signal.SIGKILL, *killed, "--workers=2")[0] < 0
    with contextlib.closing(sqlite3.connect(cache)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        [kept] = db.execute("SELECT count(*) FROM replies").fetchone()
    run = lab.run(wander, cache=cache, repeats=2, trials=3)
    assert run.report()["from_cache"]["calls"] == kept >= 23 - 3 * 2
    assert exported(run) == exported(lab.run(wander, repeats=2, trials=3))


def test_a_file_that_is_no_cache_is_refused_and_left_alone(lab, tmp_path):
    (text := tmp_path / "notes.txt").write_text("My notes, which must not be lost.")
    other = lab.run().folder / "run.sqlite"
    before = other.read_bytes()
    for wrong in (text, other, tmp_path):
        with pytest.raises(InputError, match="Give --cache another file"):
            lab.run(cache=wrong, out=tmp_path / "never")
    assert (lab.requests, (tmp_path / "never").exists()) == ([], False)
    assert (other.read_bytes(), text.read_text()[:8]) == (before, "My notes")


def test_it_is_made_only_when_needed_and_may_be_in_the_runs_folder(lab, cache):
    mulligan.dry_run(DOORS, model="m", cache=cache)
    assert not cache.parent.exists()
    run = lab.run(cache=cache, out=cache.parent, trials=1)
    assert lab.resume(run, trials=2, cache="none").report()["tokens"]["calls"] == 12
    lab.run(cache=cache)
    assert len(lab.requests) == 8
