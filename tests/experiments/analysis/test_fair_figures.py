"""Shared memories, stopped runs and samples: cases where right arithmetic could mislead."""

import csv
import functools
import json
import random

import pinned
import pytest
from endpoint import Response, completion, is_reflection
from lab import in_turn, learner
from results import played, run_of
from scipy import stats
from stored import store_run
from worlds import Doors

import mulligan
from mulligan.experiments.planning.plan import seeded_order


def repeats(arm, wins, tasks=100):
    return [
        episode
        for repeat, won in enumerate(wins, 1)
        for episode in played(arm, "W " * won + "L " * (tasks - won), repeat=repeat)
    ]


def shared(folder, ours, theirs, **meta):
    meta.setdefault("across_tasks", ["a"])
    settings = {"trials": 1, "repeats": len(ours), "memory": "mine.py:Mine"}
    return run_of(folder, repeats("a", ours) + repeats("b", theirs), settings=settings, **meta)


def test_tasks_that_share_a_memory_are_tested_by_repeat(tmp_path):
    report = shared(tmp_path, [90, 85, 20], [50] * 3).report()
    [c], reference = report["comparisons"], stats.ttest_1samp([0.4, 0.35, -0.3], 0)
    assert (c["unit"], c["repeats"], c["significant"]) == ("repeat", 3, False)
    assert (c["p"] >= reference.pvalue, c["difference"]) == (True, pytest.approx(0.15))
    assert c["interval"] == pytest.approx([reference.confidence_interval().low, 1], abs=0.02)
    assert "repeats are too few" in report["finding"] and "interval" not in report["finding"]
    a, b = (arm["interval_by_trial"][0] for arm in report["arms"].values())
    assert (a, b) == ([0, 1], pytest.approx([0.4, 0.6], abs=0.01))


@pytest.mark.parametrize(
    ("ours", "theirs", "significant"), [(80, 10, True), (10, 90, True), (20, 50, False)]
)
def test_three_repeats_do_where_no_luck_could_balance_them(tmp_path, ours, theirs, significant):
    [c] = shared(tmp_path, [ours] * 3, [theirs] * 3).report()["comparisons"]
    assert (c["significant"], c["claim"] == "mean" or not significant) == (significant, True)


def test_one_repeat_gives_the_difference_and_no_p_in_every_form(cli, tmp_path):
    report = shared(tmp_path / "run", [90], [50]).report()
    [c] = report["comparisons"]
    assert [c[key] for key in ("difference", "p", "p_holm", "interval")] == [0.4, None, None, None]
    assert "one repeat cannot tell" in report["finding"]
    assert "For a test, give --repeats 6." in cli("report", "run").stdout
    assert "repeat (1)" in cli("report", "run", "--full").stdout
    cli("report", "run", "--out", "r.csv")
    row = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))[1]
    assert (row["paired_unit"], row["paired_p"]) == ("repeat", "")
    cli("view", "run", "--out", "r.html", "--limit", 1)
    assert "needs repeats" in (tmp_path / "r.html").read_text()


def test_a_run_records_which_memories_are_shared(lab):
    own = {
        "diary": {"memory": "pinned:Diary"},
        "jotter": {"memory": "pinned:Notes"},
        "partial": {"memory": functools.partial(pinned.Notes)},
        "control": {"memory": "placebo", "donor_arm": "diary"},
    }
    report = lab.run(in_turn("Action: open blue"), arm=own, repeats=2).report()
    units = {c["b"]: c["unit"] for c in report["comparisons"]}
    assert units == {"diary": "repeat", "jotter": "task", "partial": "task", "control": "repeat"}


def test_a_repeat_that_is_half_done_is_no_unit(tmp_path):
    tasks = {"maze": [f"t{n:03d}" for n in range(100)]}
    done = {task for _, task in seeded_order(tasks, 0, 3)[:50]}
    slow = [e for e in repeats("b", [50] * 3) if e.repeat < 3 or e.task in done]
    meta = {"settings": {"trials": 1, "repeats": 3}, "across_tasks": {"a": True}}
    [c] = run_of(tmp_path, repeats("a", [60, 70, 0]) + slow, **meta).report()["comparisons"]
    assert (c["repeats"], c["difference"]) == (2, pytest.approx(0.15))


def test_a_frozen_library_leaves_tasks_independent_and_the_finding_is_about_it(lab, tmp_path):
    (library := tmp_path / "library.toml").write_text('[[lesson]]\ntext = "Leave at once."\n')
    report = lab.run(library=library, arms="reflexion,no-library").report()
    assert report["comparisons"][0]["unit"] == "task"
    assert "It holds for this one library." in report["finding"]


def in_order(arm, results, count):
    """Results for the first tasks of the seeded order; a dash is a task that has not begun."""
    tasks = {"maze": [f"t{n:03d}" for n in range(count)]}
    order = [task for _, task in seeded_order(tasks, 0, 1)]
    episodes = [e for e in played(arm, results.replace("-", "E")) if e.outcome != "error"]
    for episode in episodes:
        episode.task = order[int(episode.task[1:])]
    return episodes, tasks


def test_a_stopped_run_rests_on_the_stretch_that_is_complete(tmp_path):
    a, tasks = in_order("a", "W LL LL LW LL LL LW -", 8)
    b, _ = in_order("b", "W LL LL L LW - LW -", 8)
    report = run_of(tmp_path, a + b, tasks=tasks, settings={"workers": 2}).report()
    late, [c] = report["arms"]["b"], report["comparisons"]
    assert (late["known_by_trial"], late["solved_by_trial"], late["unfinished"]) == (
        [5, 3],
        [1, 1],
        5,
    )
    assert (c["tasks"], c["difference"], report["arms"]["a"]["tasks"]) == (3, 0, 7)
    assert "rests on the tasks finished so far" in report["finding"]


def test_wins_that_finished_first_are_not_given_as_a_share(tmp_path):
    episodes, tasks = in_order("a", "W W W W W - W W - W W -", 12)
    report = run_of(tmp_path, episodes, tasks=tasks, settings={"trials": 1}).report()
    assert (report["arms"]["a"]["tasks"], "100%" in report["finding"]) == (0, False)


def test_a_budget_spent_on_a_model_that_ignores_its_prompt_finds_nothing(lab):
    def script(request):
        wins = random.Random(request["seed"]).random() < 0.15
        return (
            "A lesson." if is_reflection(request) else f"Action: {'open red' if wins else 'knock'}"
        )

    settings = {"arms": "reflexion,placebo", "tasks": 80, "max_steps": 4, "budget_calls": 350}
    [c] = lab.run(script, "pinned:Halls", workers=4, **settings).report()["comparisons"]
    assert (20 < c["tasks"] < 80, c["difference"]) == (True, 0)


def test_many_arms_that_are_alike_say_what_is_ruled_out(tmp_path):
    episodes = [e for n, arm in enumerate("abc") for e in repeats(arm, [500 + n], tasks=1000)]
    finding = run_of(tmp_path, episodes, settings={"trials": 1}).report()["finding"]
    assert "as many tasks as b (p = 1) and c (p = 1). A difference of over 1 point" in finding
    assert "too few" not in finding


@pytest.fixture
def questions(tmp_path):
    def question(n):
        kind = "comparison" if n < 15 else "bridge"
        return {
            "_id": f"{kind}{n}",
            "type": kind,
            "question": "?",
            "answer": "x",
            "context": [["A", ["B."]]],
        }

    (file := tmp_path / "questions.json").write_text(json.dumps([question(n) for n in range(100)]))
    return {"envs": "hotpotqa", "options": {"data": file}, "trials": 1, "max_steps": 1}


def rare(run):
    return sum(task.startswith("comparison") for task in run.tasks["hotpotqa"])


def test_a_number_of_tasks_is_drawn_in_proportion_and_can_grow(lab, questions):
    runs = [lab.run(in_turn("Action: x"), tasks=20, seed=seed, **questions) for seed in range(3)]
    assert [rare(run) for run in runs] == [3, 3, 3]
    assert len({tuple(run.tasks["hotpotqa"]) for run in runs}) == 3
    grown = lab.resume(runs[0], tasks=40)
    assert (len(grown.tasks["hotpotqa"]), rare(grown)) == (40, 6)
    assert not any("evenly" in note for note in grown.report()["notes"])


def test_an_even_sample_is_named_and_a_resume_keeps_it(lab, questions):
    run = lab.run(in_turn("Action: x"), tasks=20, sample="even", **questions)
    assert (rare(run), any("sample = even" in note for note in run.report()["notes"])) == (10, True)
    assert (rare(lab.resume(run, tasks=24)), len(lab.requests)) == (12, 4)


def test_a_settings_file_without_its_sample_line_has_todays_defaults(lab, questions, tmp_path):
    run = lab.run(in_turn("Action: x"), tasks=20, **questions)
    file = run.folder / "settings.toml"
    file.write_text(file.read_text().replace('sample = "proportional"\n', ""))
    assert "sample =" not in file.read_text()
    again = mulligan.run(file, out=tmp_path / "again")
    assert (again.tasks, again.settings["patience"]) == (run.tasks, None)


def test_one_reply_without_usage_leaves_a_lower_bound(lab, cli):
    win = completion("Action: open red", usage={"prompt_tokens": 900, "completion_tokens": 100})
    run = lab.run(in_turn(Response(200, "junk"), win), prices={"m": [1000, 1000]})
    tokens = run.report()["tokens"]
    assert (tokens["cost"], tokens["cost_at_least"], tokens["input_at_least"]) == (None, 4, 3600)
    assert "at least 4,000; calls: 5; cost: at least 4.00." in cli("report", run.folder).stdout


def test_the_report_identifies_prompts(lab, cli, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/react.jinja").write_text("Be brief.")
    run = lab.run(arm={"mine": {"prompts": tmp_path / "mine"}}, arms="reflexion,retry,mine")
    usual, same, own = (arm["prompts"] for arm in run.report()["arms"].values())
    assert (usual == same, usual["replaced"], own["replaced"]) == (True, [], ["react"])
    assert usual["digest"] != own["digest"]
    said = cli("report", run.folder, "--full").stdout
    assert f"{own['digest']} (built in but for react) in mine" in said


class Mending(Doors):
    def repair(self, action):
        return action.upper()


def test_the_report_counts_repairs_and_cuts(lab):
    settings = {"tasks": 2, "trials": 1, "evaluator": "progress"}
    report = lab.run(in_turn("Action: wait"), [Mending, "household"], **settings).report()
    notes = "\n".join(report["notes"])
    assert report["arms"]["reflexion"]["repaired_steps"] == 2 * 20
    assert "reached the game: 40 in reflexion" in notes
    assert "stopped 4 episodes" in report["finding"]


def test_an_evaluator_that_calls_its_cut_a_loss_is_counted(lab):
    class Harsh:
        def evaluate(self, episode):
            return mulligan.Verdict("lost", "Enough.")

    cut = lab.run(in_turn("Action: knock"), evaluator=Harsh).report()["arms"]["reflexion"]
    uncut = lab.run(learner, evaluator=Harsh).report()["arms"]["reflexion"]
    assert (cut["ended_by_evaluator"], uncut["ended_by_evaluator"]) == (8, 0)


@pytest.mark.parametrize("outcome", ["lost", "out_of_steps"])
def test_such_a_cut_is_still_one_to_judge_and_after_an_export(lab, cli, tmp_path, outcome):
    class Harsh:
        def evaluate(self, episode):
            return mulligan.Verdict(outcome, "Enough.")

    run = lab.run(in_turn("Action: knock"), evaluator=Harsh)
    (tmp_path / "cut.jsonl").write_text(cli("export", run.folder).stdout)
    cli("import", "cut.jsonl", "--out", "copy")
    assert mulligan.load(tmp_path / "copy").report()["arms"]["reflexion"]["ended_by_evaluator"] == 8
    for source in (run.folder, "cut.jsonl", "copy"):
        assert "8 of these 8 episodes were already cut" in cli("judge", source, status=2).stderr


def test_another_programs_reason_for_a_loss_is_no_cut(cli, tmp_path):
    steps = [{"action": "jump", "observation": "You fall."}]
    record = {"won": False, "outcome": "lost", "reason": "Died.", "max_steps": 9, "steps": steps}
    (tmp_path / "theirs.jsonl").write_text(json.dumps(record))
    assert json.loads(cli("judge", "theirs.jsonl", "--json").stdout)["lost_steps"] == 1


def test_an_import_s_uneven_repeats_all_count_in_a_comparison(tmp_path):
    often = [
        e for n, word in enumerate(["W L", "L L", "L W"], 1) for e in played("a", word, repeat=n)
    ]
    report = store_run(tmp_path / "run", often + played("b", "W E")).report()
    [comparison] = report["comparisons"]
    assert (comparison["tasks"], comparison["errors"]) == (1, 1)
    assert (comparison["solved_a"], comparison["solved_b"]) == (pytest.approx(1 / 3), 1)


def test_an_error_in_one_repeat_of_an_import_costs_the_other_arm_nothing(tmp_path):
    firsts = played("a", "W " * 8) + played("b", "L " * 8)
    seconds = played("a", "E " * 8, repeat=2) + played("b", "W " * 8, repeat=2)
    [comparison] = store_run(tmp_path / "run", firsts + seconds).report()["comparisons"]
    assert (comparison["solved_a"], comparison["solved_b"], comparison["repeats"]) == (8, 4, 2)
