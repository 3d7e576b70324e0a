import json
import sqlite3
from collections import Counter

import pytest
from endpoint import is_reflection, text_of, wander
from lab import DOORS, exported, in_turn, learner, task_of

import mulligan

FRAGILE = DOORS.replace("Doors", "Fragile")


def test_a_lesson_reaches_its_own_next_trial_and_no_other_task(lab):
    run = lab.run(trials=5)
    assert [(e.trial, e.outcome) for e in run.episodes(task="barn")] == [(1, "lost"), (2, "won")]
    holders = [r for r in lab.requests if "LESSON-barn" in text_of(r)]
    assert [task_of(request) for request in holders] == ["barn"]
    assert "LESSON-barn" in holders[0]["messages"][0]["content"]
    assert (len(lab.requests), run.stopped) == (12, None)
    assert run.report()["arms"]["reflexion"]["solved_by_trial"] == [0, 4, 4, 4, 4]


def test_the_window_slides_and_nothing_is_paid_for_after_the_last_trial(lab):
    numbers = iter(range(1, 9))
    script = lambda r: f"L{next(numbers)}" if is_reflection(r) else "Action: open blue"  # noqa: E731
    run = lab.run(script, tasks="attic", trials=4, window=2)
    assert [e.lessons for e in run.episodes()] == [[], ["L1"], ["L1", "L2"], ["L2", "L3"]]
    assert len(lab.reflections) == 3


def test_the_window_keeps_to_its_token_budget(lab):
    lesson = "START " + "word " * 200 + "END"
    script = lambda r: lesson if is_reflection(r) else "Action: open blue"  # noqa: E731
    *_, last = lab.run(script, tasks="attic", trials=3, window_tokens=50).episodes()
    [kept] = last.lessons
    assert (len(kept) <= 150, kept[:5], kept[-3:]) == (True, "START", "END")


def test_a_window_of_zero_writes_no_lessons(lab):
    run = lab.run(window=0)
    assert (lab.reflections, any(episode.won for episode in run.episodes())) == ([], False)


def test_the_seed_decides_the_episodes_and_the_workers_do_not(lab):
    def play(**settings):
        arms = "reflexion,retry,swapped"
        return exported(lab.run(wander, "household", tasks=4, max_steps=4, arms=arms, **settings))

    assert play(workers=1) == play(workers=16) != play(seed=1)


def test_repeats_and_trials_get_seeds_of_their_own(lab):
    lab.run(tasks="attic", arms="retry", repeats=2, trials=3)
    assert len({request["seed"] for request in lab.requests}) == 6


def test_exact_requests_are_stored_in_space_that_grows_with_steps(lab):
    def stored_characters(steps):
        episode = lab.once(in_turn("Action: knock"), max_steps=steps, evaluator="none")
        exchanges = lab.last.exchanges(episode)
        assert [x.request["messages"] for x in exchanges] == [r["messages"] for r in lab.requests]
        assert [x.step for x in exchanges] == list(range(1, steps + 1))
        with sqlite3.connect(lab.last.folder / "run.sqlite") as db:
            return db.execute("SELECT sum(length(tail)) FROM calls").fetchone()[0]

    assert stored_characters(80) < 4.2 * stored_characters(20)


@pytest.mark.parametrize(("how", "reason"), [("raise", "engine died"), ("hang", "no answer")])
def test_a_broken_engine_costs_its_own_episode_only(lab, monkeypatch, how, reason):
    monkeypatch.setenv("FRAGILE", how)
    run = lab.run(in_turn("Action: knock"), FRAGILE, max_steps=4, trials=1, engine_timeout=1)
    assert Counter(e.outcome for e in run.episodes()) == {"out_of_steps": 3, "error": 1}
    assert reason in next(run.episodes(task="barn")).reason
    monkeypatch.delenv("FRAGILE")
    assert {episode.outcome for episode in lab.resume(run).episodes()} == {"out_of_steps"}
    assert len(lab.requests) == 1


def test_an_existing_run_is_never_overwritten(lab):
    run = lab.run()
    before = exported(run)
    with pytest.raises(mulligan.InputError, match="already holds a run"):
        lab.run(out=run.folder)
    assert exported(mulligan.load(run.folder)) == before


def test_one_run_spans_envs_and_routes_their_options(lab):
    tasks = ["attic", "*-00102"]
    run = lab.run(wander, [DOORS, "household"], tasks=tasks, options={"first": 100}, max_steps=1)
    assert [len(ids) for ids in run.tasks.values()] == [1, 1]
    assert list(run.tasks) == ["worlds.py:Doors", "household"]


def test_the_bare_command_shows_lessons_turning_losses_into_wins(cli, tmp_path):
    done = cli("run")
    [folder] = (tmp_path / "runs").iterdir()
    arms = json.loads(cli("report", folder, "--json").stdout)["arms"]
    assert arms["reflexion"]["solved_by_trial"][-1] > arms["retry"]["solved_by_trial"][-1]
    assert list(arms) == ["reflexion", "retry", "told"]
    assert done.stdout.startswith("By trial 5, reflexion solved more tasks than retry")
    assert "rule-based baseline" in done.stdout
    assert "mulligan view" in done.stdout


def test_the_command_with_a_model(cli, lab):
    lab.server.script = learner
    flags = ["--model", "m", "--base-url", lab.server.url, "--trials", 2, "--tasks", "attic,b*"]
    done = cli(
        "run", DOORS, *flags, "--no-evidence", "--extra", "top_k=5", "--verbose", "--out", "r"
    )
    assert "> open red" in done.stderr
    assert lab.requests[0]["top_k"] == 5
    episodes = [json.loads(line) for line in cli("export", "r").stdout.splitlines()]
    assert [(e["task"], e["won"]) for e in episodes] == [
        (task, won) for task in ("attic", "barn") for won in (False, True)
    ]
    assert "LESSON-barn" in cli("lessons", "r").stdout


def test_a_dry_run_prints_the_real_first_prompt_and_calls_nobody(cli, lab, tmp_path):
    flags = ["--model", "m", "--base-url", lab.server.url, "--tasks", "attic", "--max-steps", 10]
    printed = cli("run", DOORS, *flags, "--trials", 2, "--prices", "m=1000,0", "--dry-run").stdout
    assert (lab.requests, list(tmp_path.iterdir())) == ([], [])
    assert "ever solved or cut: 21 calls" in printed
    lab.once(learner, max_steps=10)
    assert all(message["content"] in printed for message in lab.requests[0]["messages"])


def test_the_baseline_says_when_a_model_is_needed(cli):
    assert "a model is needed" in cli("run", "hotpotqa", status=2).stderr


def test_the_papers_preset_lists_how_the_run_differs(lab):
    run = lab.run(wander, "household", tasks=1, preset="paper", trials=1, arms="reflexion,retry")
    assert lab.requests[0]["temperature"] == 0
    assert "<commands>\n" not in text_of(lab.requests[0])
    report = json.dumps(run.report())
    assert "The setting trials is 1; the paper's is 12." in report
    assert "134 valid_unseen" in report


def test_show_says_why_an_imported_episode_failed(cli, tmp_path):
    (tmp_path / "old.txt").write_text("A room.\n" + "> look\nA room.\n" * 15 + "STATUS: FAIL\n")
    cli("import", "old.txt", "--out", "old")
    shown = cli("show", "old").stdout
    assert "finds a loop" in shown
    assert "script stopped" not in shown


def test_a_crash_while_playing_is_one_line(cli, monkeypatch):
    monkeypatch.setenv("FRAGILE", "raise")
    done = cli("play", FRAGILE, "--task", "barn", input="knock\n" * 3, status=1)
    assert "the engine died (worlds.py, line" in done.stdout
