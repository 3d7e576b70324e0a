import json
import random
import shutil
import signal
import sqlite3
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from endpoint import Endpoint, Response, completion, error, wander
from lab import DOORS, as_flags, exported, in_turn, learner, two_ways
from signals import signalled_after, spawn

import mulligan

SMALL = {"envs": "household", "tasks": 6, "max_steps": 5, "trials": 3, "arms": "reflexion,retry"}
FLAGS = ["household", "--tasks=6", "--max-steps=5", "--trials=3", "--arms=reflexion,retry"]
FAULTS = [
    error(429, "slow down", {"retry-after-ms": "5"}),
    error(500, "oops"),
    Response(0),
    Response(200, "<html>"),
    completion(None),
]


@pytest.mark.slow
@two_ways
def test_faults_and_ten_kills_end_in_the_same_episodes(lab, tmp_path, way):
    clean = exported(lab.run(wander, **SMALL | way))
    needed, rng, answered = len(lab.requests), random.Random(0), []

    def flaky(request):
        if rng.random() < 0.2:
            return rng.choice(FAULTS)
        answered.append(request)
        return wander(request)

    lab.server.script, out = flaky, tmp_path / "killed"
    arguments = [
        "run",
        *FLAGS,
        *as_flags(way),
        "--model=m",
        "--base-url",
        lab.server.url,
        "--workers=3",
        "--out",
        out,
    ]
    for moment in random.Random(1).choices(range(2, 14), k=10):
        assert signalled_after(lab.server, moment, signal.SIGKILL, *arguments)[0] == -signal.SIGKILL
        assert mulligan.load(out).stopped
        arguments = ["resume", out]
    assert exported(mulligan.resume(out)) == clean
    assert needed <= len(answered) <= needed + 10 * 3


@pytest.mark.slow
@two_ways
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_waits_for_calls_in_flight_and_repeats_none(lab, tmp_path, number, way):
    clean = exported(lab.run(wander, **SMALL | way))
    needed, out = len(lab.requests), tmp_path / "stopped"
    with Endpoint(latency=0.1) as first:
        arguments = ["run", *FLAGS, "--model=m", "--base-url", first.url, "--out", out]
        status, said = signalled_after(first, 20, number, *arguments, *as_flags(way))
    assert (status, f"mulligan resume {out}" in said) == (1, True)
    run = lab.resume(mulligan.load(out), base_url=lab.server.url, workers=2)
    assert exported(run) == clean
    assert len(first.requests) + len(lab.requests) == needed


@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_loses_nothing_stored(lab, tmp_path):
    resource = pytest.importorskip("resource")
    clean = exported(lab.run(wander, **SMALL))
    needed, out = len(lab.requests), tmp_path / "full"
    process = spawn(
        *["run", *FLAGS, "--model=m", "--base-url", lab.server.url, "--out", out],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
        stderr=subprocess.PIPE,
        text=True,
    )
    said = process.communicate()[1]
    assert (process.returncode, "Cannot write" in said, "Traceback" in said) == (1, True, False)
    assert exported(mulligan.resume(out)) == clean
    assert len(lab.requests) <= 2 * needed + 8


def test_more_trials_and_tasks_give_what_one_run_would_have(lab):
    whole = exported(lab.run(wander, **SMALL))
    needed = len(lab.requests)
    part = lab.run(wander, **SMALL | {"tasks": 4, "trials": 1})
    paid = len(lab.requests)
    assert exported(lab.resume(part, tasks=6, trials=3)) == whole
    assert paid + len(lab.requests) == needed
    assert (lab.resume(part).stopped, lab.requests) == (None, [])


@two_ways
def test_a_budget_of_calls_is_exact_and_covers_the_whole_run(lab, way):
    clean = exported(lab.run(wander, **SMALL | way))
    run = lab.run(wander, budget_calls=25, **SMALL | way)
    assert (len(lab.requests), "budget" in run.stopped) == (25, True)
    lab.resume(run, budget_calls=30)
    assert len(lab.requests) == 5
    assert exported(lab.resume(run, budget_calls=None)) == clean


@pytest.mark.parametrize(
    ("budget", "calls"),
    [
        ({"budget_tokens": 3000}, 3),
        ({"budget_cost": 1.0}, 4),
        ({"budget_cost": 0.007, "prices": {"m": [2, 10, 1]}}, 3),
    ],
)
def test_budgets_of_tokens_and_cost(lab, budget, calls):
    cached = {"prompt_tokens_details": {"cached_tokens": 500}}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "cost": 0.3, **cached}
    run = lab.run(in_turn(completion("Action: knock", usage=usage)), workers=1, **budget)
    assert (len(lab.requests), "budget" in run.stopped) == (calls, True)


def test_a_budget_that_cannot_be_measured_stops_the_run_until_prices_are_given(lab):
    run = lab.run(budget_cost=5, workers=1)
    assert "--prices" in run.stopped
    assert lab.resume(run, prices={"m": "1,2"}).stopped is None
    assert not any(s.unknown_cost for roles in run.spend().values() for s in roles.values())


def test_no_stale_reply_is_replayed_into_an_env_that_varies(lab):
    envs = DOORS.replace("Doors", "Fickle")
    run = lab.run(in_turn("Action: knock"), envs, tasks="attic", trials=1, budget_calls=3)
    [episode] = lab.resume(run, in_turn("Action: open red"), budget_calls=None).episodes()
    assert [step.action for step in episode.steps] == ["knock", "open red"]


def test_a_changed_game_is_named_and_needs_consent(lab, tmp_path):
    file = Path(shutil.copy(DOORS.rpartition(":")[0], tmp_path))
    run = lab.run(envs=f"{file}:Doors", trials=1)
    file.write_text(file.read_text().replace("Daylight", "Moonlight"))
    with pytest.raises(mulligan.InputError, match=r"games of worlds.py:Doors \(attic"):
        lab.resume(run, trials=2)
    assert run.settings["trials"] == 1
    assert "Changed while" in lab.resume(run, trials=2, accept_changes=True).notes[0]


def test_a_changed_prompt_is_named_and_the_stored_one_is_kept(lab, tmp_path):
    (folder := tmp_path / "prompts").mkdir()
    (folder / "react.jinja").write_text("OLD WORDS")
    run = lab.run(prompts=folder, trials=1)
    (folder / "react.jinja").write_text("NEW WORDS")
    assert "react.jinja has changed" in lab.resume(run, trials=2).notes[0]
    assert "OLD WORDS" in json.dumps(lab.requests[-1])
    assert "the prompt react.jinja" in lab.resume(run, arms="retry", accept_changes=True).notes[-1]
    assert "NEW WORDS" in json.dumps(lab.requests[-1])


def test_a_prompt_that_is_always_refused_blocks_no_resume(lab):
    def script(request):
        return error(400, "Risky.") if "the barn" in str(request) else "Action: open blue"

    run = lab.resume(lab.run(script, tasks="attic", arms="retry"), tasks="barn", workers=1)
    assert len(list(lab.resume(run, trials=4, workers=1).episodes(task="attic"))) == 4
    assert "1 episode broke" in run.stopped


def test_an_episode_that_did_not_fit_is_played_with_a_larger_context(lab):
    run = lab.run(tasks="attic", context=256)
    assert "does not fit" in next(run.episodes()).reason
    assert lab.resume(run, context="none").stopped is None


def test_a_mistyped_price_is_mended_for_all_calls(lab):
    def cost(run):
        return run.report()["tokens"]["cost"]

    run = lab.run(prices={"m": [2500, 10_000]})
    assert cost(run) == pytest.approx(1000 * cost(lab.resume(run, prices={"m": [2.5, 10]})))


def test_a_cost_budget_needs_a_price_for_every_model(lab):
    run = lab.run(reflector_model="big", prices={"m": [1, 1]}, budget_cost=5, workers=1)
    assert "cost of big" in run.stopped


def test_a_resume_reads_all_of_a_settings_file(lab, cli, tmp_path):
    run = lab.run(trials=1)
    (tmp_path / "more.toml").write_text("trials = 2\nbudget_calls = 6\n[arm.short]\nwindow = 1\n")
    assert "budget of 6 calls" in cli("resume", run.folder, "more.toml", status=1).stderr
    assert (list(run.arms), run.settings["trials"]) == (["reflexion", "short"], 2)


@pytest.mark.parametrize("change", [{"window": 1}, {"model": "other"}, {"trials": 1}, {"seed": 2}])
def test_a_resume_cannot_change_the_experiment(lab, change):
    with pytest.raises(mulligan.InputError, match=next(iter(change))):
        lab.resume(lab.run(), **change)


def test_a_resume_follows_the_address_in_the_environment(lab, monkeypatch):
    with Endpoint(learner) as first:
        monkeypatch.setenv("OPENAI_BASE_URL", first.url)
        run = lab.run(base_url=None, trials=1)
    monkeypatch.setenv("OPENAI_BASE_URL", lab.server.url)
    assert lab.resume(run, trials=2).stopped is None


def test_a_run_can_be_read_but_not_written_while_it_goes(lab, cli, tmp_path):
    seen = Counter()

    def script(request):
        if len(lab.requests) == 5:
            seen["episodes"] = len(cli("export", "live").stdout.splitlines())
            seen["refused"] = "Another process" in cli("resume", "live", status=2).stderr
        return learner(request)

    assert lab.run(script, workers=1, out=tmp_path / "live").stopped is None
    assert seen["episodes"] > 0
    assert seen["refused"]


def test_a_newer_format_is_refused(lab, cli):
    run = lab.run()
    sqlite3.connect(run.folder / "run.sqlite").execute("PRAGMA user_version = 99").close()
    assert "Upgrade Mulligan" in cli("report", run.folder, status=2).stderr
