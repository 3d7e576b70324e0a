import math
import random
from fractions import Fraction

import pytest
from results import played, run_of
from scipy.stats import binom, binomtest, ttest_1samp

import mulligan
from mulligan.experiments.analysis.stats import sign_flip


def detectable(**settings):
    return mulligan.dry_run("oddhouse", **{"arms": "reflexion,retry"} | settings)["detectable"]


def mcnemar_power(tasks, only_a, only_b, alpha=0.05):
    """Summed over every outcome, with SciPy's test in place of ours."""
    return sum(
        binom.pmf(differ, tasks, only_a + only_b) * binom.pmf(a, differ, only_a / (only_a + only_b))
        for differ in range(1, tasks + 1)
        for a in range(differ + 1)
        if 2 * binom.cdf(min(a, differ - a), differ, 0.5) < alpha
    )


@pytest.mark.parametrize(("tasks", "others"), [(12, "retry"), (30, "retry,facts,told")])
def test_the_stated_power_is_the_exact_tests(tasks, others):
    [said] = detectable(tasks=tasks, arms=f"reflexion,{others}")
    high, alpha = 0.5 + said["difference"] / 2, 0.05 / len(others.split(","))
    assert said["power"] == pytest.approx(
        mcnemar_power(tasks, high**2, (1 - high) ** 2, alpha), abs=0.03
    )
    assert 0.8 <= said["power"] < 0.85


def test_with_repeats_it_is_the_share_of_simulated_runs_that_find_it():
    [said], rng = detectable(tasks=60, repeats=3), random.Random(7)
    high = 0.5 + said["difference"] / 2

    def task():
        return Fraction(sum((rng.random() < high) - (rng.random() > high) for _ in range(3)), 3)

    found = sum(sign_flip([task() for _ in range(60)]) < 0.05 for _ in range(600)) / 600
    assert found == pytest.approx(said["power"], abs=0.05)


def test_a_design_that_can_show_nothing_says_so(cli):
    assert binomtest(5, 5).pvalue > 0.05
    assert [said["difference"] for said in detectable(tasks=5)] == [None]
    said = cli("run", "oddhouse", "--protocol=stream", "--dry-run").stdout
    assert "no difference has a chance of 80% to be detected. Give --repeats 6." in said


def test_a_stream_is_planned_by_its_frozen_stage_and_its_repeats():
    stages = [{"tasks": 50}, {"tasks": 20, "frozen": True}]
    [said] = detectable(protocol="stream", arms="relevant,no-memory", stage=stages, repeats=6)
    assert (said["stage"], said["tasks"], said["unit"]) == (2, 20, "repeat")
    [by_task] = detectable(tasks=20, repeats=6)
    assert said["difference"] > by_task["difference"]


def test_the_command_prints_what_python_gives(cli):
    said = mulligan.dry_run("household", model="m", tasks=30, prices={"m": [1, 2]})
    printed = cli(
        "run", "household", "--model=m", "--tasks=30", "--prices=m=1,2", "--dry-run"
    ).stdout
    assert said["prompt"][0]["content"] in printed
    assert "{calls:,} calls, {input:,} input tokens".format(**said["estimates"][1]) in printed
    assert f"detected is {100 * said['detectable'][0]['difference']:.0f} points" in printed


def test_an_undecided_report_says_how_many_tasks_would_settle_it(tmp_path):
    a, b = "W " * 6 + "LL " * 14, "LL " * 6 + "W " + "LL " * 13
    report = run_of(tmp_path / "run", played("a", a) + played("b", b)).report()
    needed = report["comparisons"][0]["to_settle"]
    assert mcnemar_power(needed, 6 / 20, 1 / 20) == pytest.approx(0.8, abs=0.03)
    assert report["notes"][0].endswith(f"a needs about {needed} tasks against b.")


@pytest.mark.parametrize("b", ["LL " * 10, "W " * 10], ids=["decided", "no difference"])
def test_nothing_is_asked_for_where_nothing_is_to_be_settled(tmp_path, b):
    report = run_of(tmp_path / "run", played("a", "W " * 10) + played("b", b)).report()
    assert report["comparisons"][0]["to_settle"] is None
    assert not any("settle" in note for note in report["notes"])


def test_where_tasks_share_a_memory_it_is_repeats_that_would_settle_it(tmp_path):
    episodes = []
    for repeat, wins in enumerate([50, 20, 44], 1):
        episodes += played("a", "W " * wins + "LL " * (60 - wins), repeat=repeat)
        episodes += played("b", "W " * 30 + "LL " * 30, repeat=repeat)
    run = run_of(tmp_path / "run", episodes, across_tasks={"a": True})
    needed, rng = run.report()["comparisons"][0]["to_settle"], random.Random(7)
    draws = [[rng.gauss(8, math.sqrt(252)) for _ in range(needed)] for _ in range(1000)]
    by_signs = [binomtest(sum(lead > 0 for lead in draw), needed).pvalue for draw in draws[:300]]
    assert sum(p < 0.05 for p in by_signs) / 300 >= 0.75
    assert (ttest_1samp(draws, 0, axis=1).pvalue < 0.05).mean() >= 0.8
