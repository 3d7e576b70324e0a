import json
import random

import pytest
from results import played, run_of
from stored import store_run

from mulligan.agents.protocols import Reply, Usage
from mulligan.experiments.reports.blocks import as_data
from mulligan.experiments.reports.report import Report
from mulligan.experiments.store.calls import Call
from mulligan.inputs import InputError
from mulligan.records import Key, Step


@pytest.fixture
def report(tmp_path):
    def build(episodes, calls=(), **meta):
        figures = run_of(
            tmp_path / str(len(list(tmp_path.iterdir()))), episodes, calls, **meta
        ).report()
        return json.loads(json.dumps(figures, allow_nan=False))

    return build


def pick(record, keys):
    return tuple(record[key] for key in keys.split())


def test_the_reflexion_authors_results(cli, shared):
    cli("import", shared / "paper/trials.jsonl", "--out", "run")
    found = json.loads(cli("report", "run", "--json").stdout)
    reflexion, retry = found["arms"].values()
    assert reflexion["solved_by_trial"][:7] == [84, 103, 111, 113, 117, 118, 123]
    assert retry["solved_by_trial"] == [84, 94, 97, 98, 100, 101, 101]
    [comparison] = found["comparisons"]
    assert pick(comparison, "a b trial only_a only_b") == ("reflexion", "retry", 7, 23, 1)
    assert comparison["p"] == pytest.approx(3e-6, rel=0.01)
    assert reflexion["audit"]["repeats"] >= 21
    assert pick(reflexion["audit"], "lessons unknown") == (200, 200)


def test_three_wins_in_ten_come_with_their_interval(report):
    found = report(played("a", "W " * 3 + "L " * 7), settings={"trials": 1})
    assert found["arms"]["a"]["interval_by_trial"] == [pytest.approx([0.11, 0.60], abs=0.005)]
    assert "3 of 10 tasks (95% interval 11% to 60%)" in found["finding"]


def test_findings_with_holms_correction(report):
    a, b = played("a", "LW " * 6), played("b", "LL " * 6)
    assert report(a + b)["finding"].startswith(
        "By trial 2, a solved more tasks than b (6 against 0"
    )
    assert "b solved fewer tasks than a" in report(b + a)["finding"]
    found = report(a + b + played("c", "LW " * 6))
    assert pick(found["comparisons"][0], "p p_holm significant") == (0.03125, 0.0625, False)
    assert "too few to tell a from b" in found["finding"]
    alike = report(played("a", "W " * 99) + played("b", "W " * 99))
    assert "about as many" in alike["finding"]


def test_an_error_is_no_loss_and_leaves_both_sides(report):
    found = report(played("a", "W LW LW E") + played("b", "W LL LE E"))
    b, [comparison] = found["arms"]["b"], found["comparisons"]
    assert pick(b, "tasks errors unfinished known_by_trial") == (2, 2, 0, [3, 2])
    assert pick(comparison, "tasks only_a errors errors_could_change") == (2, 1, 2, False)
    assert any("would not change the finding" in note for note in found["notes"])


def test_errors_that_could_change_the_finding_are_in_it(report):
    found = report(played("a", "LW " * 6 + "LL") + played("b", "LL " * 6 + "LE"))
    assert pick(found["comparisons"][0], "significant errors_could_change") == (True, True)
    assert "The tasks with errors could change that." in found["finding"]


def test_a_run_with_nothing_played(report):
    found = report([], arms={"a": {}, "b": {}}, tasks={"maze": ["t"]})
    assert pick(found["arms"]["a"], "tasks unfinished") == (0, 1)
    assert "too few to tell" in found["finding"]


def test_arms_are_tested_at_the_smaller_limit(report):
    arms = {"a": {"trials": 3}, "b": {"trials": 2}}
    [c] = report(played("a", "LLW LW") + played("b", "LL LL"), arms=arms)["comparisons"]
    assert pick(c, "trial only_a differences") == (2, 1, {"trials": [3, 2]})


def test_an_import_that_solved_everything_has_no_limit(tmp_path):
    found = store_run(tmp_path, played("a", "W LW") + played("b", "LLLW LLLL")).report()
    assert pick(found["comparisons"][0], "trial only_a") == (4, 1)
    assert found["tokens"] is None


def test_repeats_count_each_task_once(report):
    episodes = []
    for repeat, b in enumerate(["LL LL LL", "LL LW LL", "LL LW LE"], 1):
        episodes += played("a", "LW LW LW", repeat=repeat) + played("b", b, repeat=repeat)
    found = report(episodes, settings={"repeats": 3})
    assert found["arms"]["b"]["solved_by_trial"] == [0, pytest.approx(2 / 3)]
    [c] = found["comparisons"]
    assert pick(c, "test tasks only_a p") == ("sign-flip", 3, 3, 0.25)
    assert c["difference"] == pytest.approx((1 + 1 / 3 + 1) / 3)


@pytest.mark.slow
def test_arms_that_do_not_differ_are_seldom_significant(report):
    def luck(rng):
        return " ".join(rng.choice(["LW", "LL"]) for _ in range(25))

    rng = random.Random(0)
    episodes = [e for n in range(200) for arm in "ab" for e in played(arm, luck(rng), env=str(n))]
    sections = report(episodes)["envs"].values()
    assert len(sections) == 200
    assert 0 < sum(section["comparisons"][0]["significant"] for section in sections) <= 16


def test_each_env_and_type_apart_and_together(report):
    episodes = played("a", "W LL", task_type="easy") + played(
        "a", "LL", env="cave", task_type="hard"
    )
    found = report(episodes)
    assert [env["arms"]["a"]["tasks"] for env in found["envs"].values()] == [2, 1]
    types = found["arms"]["a"]["by_type"]
    assert {k: pick(t, "solved tasks") for k, t in types.items()} == {
        "easy": (1, 2),
        "hard": (0, 1),
    }


def test_the_latest_answer_counts_so_a_curve_can_fall(report):
    episodes = played("a", "LW LL LL")
    for episode, correct in zip(episodes, [True, False, True, None, False, False], strict=True):
        episode.correct = correct
    arm = report(episodes)["arms"]["a"]
    assert pick(arm, "solved_by_trial visible_by_trial") == ([2, 1], [0, 1])


def test_steps_and_score(report):
    lost, won, broken = played("a", "LW E", max_score=4)
    lost.steps = [Step("x", "", rejected=True, reasks=2), Step("y", "", sent="z", rejected=False)]
    won.steps = [Step("x", "", rejected=False, score=1), Step("y", "", rejected=False, score=3)]
    broken.steps = [Step("x", "", rejected=True)]
    arm = report([lost, won, broken])["arms"]["a"]
    assert pick(arm, "steps_to_win score rejected repaired reasked") == (2, 0.75, 0.25, 0.25, 0.25)
    assert arm["verdicts"] == {"lost": 1, "won": 1, "error": 1}


def call(arm, trial, role, *usage):
    key = Key("maze", "t000", arm, 1, trial)
    return Call(key, role, 1, 1, "m", "", "", 0, "", Reply("", Usage(*usage)))


def test_a_shared_first_trial_counts_in_each_arm_and_once_in_all(report):
    episodes = played("a", "LW") + played("b", "LL")
    episodes[2].shared_from = "a"
    calls = [call("a", 1, "actor", 100, 40, 10), call("a", 1, "reflector", 50, 0, 5)]
    calls += [call("a", 2, "actor", 200, 0, 20), call("b", 2, "actor", 300, None, 30)]
    found = report(episodes, calls)
    a, b = (arm["tokens"] for arm in found["arms"].values())
    assert pick(a, "total cached by_trial per_task_solved") == (385, 40, [110, 385], 385)
    assert pick(b, "total cached by_trial per_task_solved") == (440, None, [110, 440], None)
    assert [a["by_role"]["reflector"]["total"], list(b["by_role"])] == [55, ["actor"]]
    assert pick(found["tokens"], "total calls cost") == (715, 4, None)


def test_unknown_usage_is_not_zero(report):
    calls = [call("a", 1, "actor", 100, 0, 10), call("a", 2, "actor")]
    tokens = report(played("a", "LW"), calls)["arms"]["a"]["tokens"]
    assert pick(tokens, "total at_least by_trial per_task_solved") == (None, 110, None, None)


def test_trial_one_is_tested_only_where_the_arms_differ_in_it(report):
    def arm(name, results, steps):
        return played(name, results, max_steps=9, steps=[Step("x", "")] * steps)

    assert (
        report(arm("a", "W " * 7, 4) + arm("b", "W " * 7, 4))["comparisons"][0]["first_trial"]
        is None
    )
    [c] = report(arm("a", "W " * 7, 4) + arm("b", "W " * 6 + "LL", 5))["comparisons"]
    assert pick(c["first_trial"], "only_a only_b p") == (1, 0, 1)
    assert pick(c["first_trial"]["steps"], "a b p") == pytest.approx((4, (6 * 5 + 9) / 7, 2 / 2**7))


def test_the_audit_is_summed_and_the_baseline_labelled(report):
    steps = [Step("open box 1", "You see a key 1.")]
    episodes = played("a", "LLLW", steps=steps, model="rule-based baseline")
    for episode, lesson in zip(
        episodes, ["Open box 2.", "Open box 2.", "Open box 1."], strict=False
    ):
        episode.lesson = lesson
    found = report(episodes, settings={"trials": 4})
    keys = "lessons ungrounded repeats followed_when_won followed_when_lost"
    assert pick(found["arms"]["a"]["audit"], keys) == (3, 2, 1, 1, 0)
    assert found["finding"].endswith("The rule-based baseline played, and no model.")


def test_several_runs_are_paired_by_task_and_their_differences_named(tmp_path):
    def run(name, results, window):
        meta = {"prompts": {"actor": name}, "fingerprints": {"maze": {"t000": name}}}
        settings = {"window": window, "workers": window, "seed": 0}
        return run_of(tmp_path / name, played("a", results), settings=settings, **meta)

    old, new = run("old", "LL LL W", 1), run("new", "LW LL", 3)
    [c] = as_data(Report([old, new]))["comparisons"]
    assert pick(c, "a b tasks only_b") == ("old/a", "new/a", 2, 1)
    named = {"window", "prompt actor", "tasks that the other lacks", "games of 1 maze tasks"}
    assert set(c["differences"]) == named
    with pytest.raises(InputError, match="given twice"):
        Report([old, old])
