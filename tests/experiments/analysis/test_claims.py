"""A finding claims only what its test has tested, and only of things that are alike."""

import json

import pytest
from endpoint import wander
from lab import in_turn
from results import run_of

import mulligan
from mulligan import Episode


def stream(folder, a, b, new_tasks=True, frozen=()):
    """Each arm has a word for each repeat, with a letter for each position."""
    episodes = [
        Episode(
            task=f"{n} {repeat * new_tasks}",
            arm=arm,
            repeat=repeat,
            position=n,
            won=x == "W",
            stage=stage,
            frozen=bool(frozen),
        )
        for arm, words in (("a", a), ("b", b))
        for repeat, word in enumerate(words, 1)
        for n, x in enumerate(word, 1)
        for stage in [1 + sum(n >= start for start in frozen[1:])]
    ]
    settings = {"trials": 1, "repeats": len(a)}
    return run_of(folder, episodes, settings=settings, across_tasks=["a"]).report()


def wins(count, of=100):
    return "W" * count + "L" * (of - count)


def imported(cli, tmp_path, lines, name="copy"):
    (tmp_path / "e.jsonl").write_text(
        lines if isinstance(lines, str) else "\n".join(map(json.dumps, lines))
    )
    cli("import", "e.jsonl", "--out", name)
    return mulligan.load(tmp_path / name).report()


@pytest.mark.parametrize("repeats", [5, 20])
def test_the_same_tasks_do_not_count_again_in_every_repeat(tmp_path, repeats):
    words = [wins(3, 10)] * repeats, [wins(0, 10)] * repeats
    [c] = (report := stream(tmp_path / "same", *words, new_tasks=False))["comparisons"]
    assert ("the tasks are too few" in report["finding"], c["to_settle"] > 10) == (True, True)
    assert (c["p"] >= 0.25, c["interval"][0] < 0) == (True, True)
    assert stream(tmp_path / "new", *words)["comparisons"][0]["significant"]


def test_repeats_that_agree_show_what_is_usual_and_not_the_mean(tmp_path):
    few, six = (stream(tmp_path / str(n), [wins(60)] * n, [wins(50)] * n) for n in (5, 6))
    assert (few["comparisons"][0]["p"], "too few" in few["finding"]) == (0.0625, True)
    assert (six["comparisons"][0]["claim"], six["comparisons"][0]["verdict"]) == (
        "more often",
        "ahead",
    )
    assert "more often ahead than behind against b" in six["finding"]
    assert "ahead in 6 and behind in 0). A rare repeat could" in six["finding"]
    assert "solved more" not in six["finding"] and "in a typical repeat" in six["finding"]


def test_a_gain_that_no_collapse_could_balance_is_claimed_of_the_mean(tmp_path):
    assert (
        "a solved more tasks than b" in stream(tmp_path, [wins(70)] * 6, [wins(10)] * 6)["finding"]
    )


@pytest.mark.parametrize(("repeats", "verdict"), [(5, "undecided"), (6, "alike")])
def test_about_as_many_needs_enough_repeats_too(tmp_path, repeats, verdict):
    [c] = stream(tmp_path, [wins(50)] * repeats, [wins(50)] * repeats)["comparisons"]
    assert c["verdict"] == verdict


def test_several_frozen_stages_are_corrected_together(tmp_path):
    report = stream(tmp_path, [wins(60) + wins(50)] * 6, [wins(50) * 2] * 6, frozen=[1, 101])
    [first], _ = (stage["comparisons"] for stage in report["stages"])
    assert (first["p"], first["p_holm"], first["significant"]) == (2 / 64, 4 / 64, False)
    assert first["to_settle"] >= 7
    assert report["finding"].startswith("In the frozen stage 1, the repeats are too few")


@pytest.mark.parametrize("new_tasks", [True, False])
def test_an_arms_own_interval_gains_from_repeats(tmp_path, new_tasks):
    words = [wins(5 + repeat % 2, 8) for repeat in range(10)]
    interval = stream(tmp_path, words, words, new_tasks)["arms"]["a"]["interval_by_trial"][0]
    assert interval == pytest.approx([0.58, 0.78], abs=0.01)


@pytest.mark.parametrize("fields", ["all", "older"])
def test_an_export_of_a_shared_memory_is_not_tested_by_task(lab, cli, tmp_path, fields):
    class Shared:
        def __init__(self):
            self.lessons = []

        def recall(self, episode):
            return self.lessons

        def remember(self, episode):
            self.lessons += filter(None, [episode.lesson])

    run = lab.run(memory=Shared, arms="Shared,retry")
    lines = cli("export", run.folder).stdout
    lines = (
        lines
        if fields == "all"
        else lines.replace('"shared_memory": true, ', "").replace(', "shared_memory": true', "")
    )
    assert "one repeat cannot tell" in run.report()["finding"].lower()
    assert imported(cli, tmp_path, lines)["finding"] == run.report()["finding"]


def test_an_export_of_independent_tasks_keeps_its_tests(lab, cli, tmp_path):
    (tmp_path / "l.toml").write_text('[[lesson]]\ntext = "Leave calmly."')
    run = lab.run(arms="reflexion,retry,swapped", library=tmp_path / "l.toml")
    copy = imported(cli, tmp_path, cli("export", run.folder).stdout)
    tests = ({c["b"]: (c["unit"], c["p"]) for c in r["comparisons"]} for r in (run.report(), copy))
    assert next(tests) == next(tests)


def test_a_step_limit_that_only_one_arm_states_is_no_difference(cli, tmp_path):
    lost = {"won": False, "steps": [{"action": "wait", "observation": "No."}]}
    lines = [lost | {"task": n, "arm": "a"} for n in range(6)]
    lines += [lost | {"task": n, "arm": "b", "max_steps": 50} for n in range(6)]
    assert imported(cli, tmp_path, lines)["comparisons"][0]["first_trial"] is None


@pytest.mark.parametrize("protocol", ["trials", "stream"])
def test_only_the_same_games_and_worlds_are_paired(cli, tmp_path, protocol):
    def play(name, env="oddhouse", **settings):
        settings |= {"tasks": 3, "trials": 1, "arms": "retry", "protocol": protocol}
        mulligan.run(env, **settings, out=tmp_path / name)

    def compared(*names):
        report = json.loads(cli("report", *names, "--json", "--out=t.tex").stdout)
        return report["finding"], report["comparisons"][0]["tasks"]

    play("five", repeats=5), play("two", repeats=2), play("elsewhere", seed=1)
    play("small", "household", max_steps=1, options={"size": 8})
    play("large", "household", max_steps=1), play("shuffled", "household", max_steps=1, seed=1)
    assert "in worlds 1 and 2 of" in compared("five", "two")[0]
    assert compared("large", "shuffled")[1] == 3
    for pair in (("two", "elsewhere"), ("small", "large")):
        finding, tasks = compared(*pair)
        assert ("they played different games" in finding, tasks) == (True, 0)
        assert "did not all play the same games" in (tmp_path / "t.tex").read_text()


ENV = """
from pathlib import Path
from mulligan.envs import Scene, TextEnv

class Safe(TextEnv):
    tasks, objective = ["safe"], "Open the safe."

    def __init__(self, codes: Path, log: Path | None = None):
        self.code, self.log = (codes if codes.is_file() else codes / "code.txt").read_text(), log
        log.touch()

    def start(self, task):
        return "A safe."

    def act(self, action):
        if self.log:
            with self.log.open("a") as log:
                log.write(action)
        return Scene("Click.", won=action == self.code, lost=action != self.code)
"""


@pytest.mark.parametrize("path", ["data/code.txt", "data"])
def test_an_edit_to_the_file_behind_an_option_is_noticed(lab, cli, tmp_path, path):
    (tmp_path / "safe.py").write_text(ENV)
    (tmp_path / "data").mkdir()
    (code := tmp_path / "data/code.txt").write_text("7")
    options = {"codes": tmp_path / path, "log": tmp_path / "data/log.txt"}
    run = lab.run(in_turn("Action: 5"), f"{tmp_path}/safe.py:Safe", options=options)
    assert lab.resume(lab.resume(run, trials=3), trials=4).stopped is None  # Its log is no change.
    code.write_text("5")
    with pytest.raises(mulligan.InputError, match=r"the file .*code\.txt"):
        lab.resume(run, trials=5)
    other = lab.run(in_turn("Action: 5"), f"{tmp_path}/safe.py:Safe", options=options)
    assert "different games" in cli("report", run.folder, other.folder).stdout
    assert "made in mid-run" in lab.resume(run, trials=5, accept_changes=True).report()["finding"]


@pytest.mark.parametrize("env", ["hotpotqa", "humaneval", "mbpp"])
def test_home_made_samples_do_not_pass_for_the_benchmark(lab, cli, tmp_path, env):
    options = {} if env == "hotpotqa" else {f"{env}.run_code": True}
    run = lab.run(in_turn("Action: finish[no]"), env, tasks={env: 1}, trials=1, options=options)
    cli("report", run.folder, "--out=t.tex", "--by=env")
    assert list(run.tasks) == list(run.report()["envs"]) == [f"{env}-samples"]
    assert "not the benchmark" in run.report()["finding"]
    assert "not the benchmark" in (tmp_path / "t.tex").read_text()
    assert f"1 of {env}-samples" in mulligan.dry_run(run.folder / "settings.toml")["summary"][0]


def test_a_log_that_skips_a_solved_task_still_counts_it(cli, tmp_path):
    solved = "#####\n\nEnvironment #0: Success\n\n#####\n"
    (tmp_path / "trial_1.log").write_text(
        solved + "Environment #1:\nA shed.\n> wait\nNo.\nSTATUS: FAIL\n"
    )
    cli("import", "trial_1.log", "--out", "run")
    [arm] = mulligan.load(tmp_path / "run").report()["arms"].values()
    assert (arm["solved_by_trial"][-1], arm["tasks"]) == (1, 2)


@pytest.mark.parametrize(
    "settings",
    [
        {"envs": "planning", "options": {"task_type": "logistics", "size": 8}},
        {"envs": "household", "options": {"size": 60}, "critique": True},
        {"envs": "household", "actor": "plan", "evaluator": "watch,model", "max_steps": 45},
        {"envs": "household", "arms": "last-episode,facts"},
    ],
    ids=["long observations", "a critic", "a plan and opinions", "long lessons"],
)
def test_a_run_that_solves_nothing_costs_no_more_than_its_dry_run_said(lab, settings):
    settings = {"tasks": 1, "trials": 2, "max_steps": 12} | settings
    said = mulligan.dry_run(**settings, model="m")["estimates"][-1]
    run = lab.run(lambda request: wander(request).replace("replan", "look"), **settings)
    paid = run.report()["tokens"]
    assert not any(episode.won for episode in run.episodes())
    assert paid["calls"] <= said["calls"]
    assert paid["total"] <= said["input"] + said["output"] <= 3 * paid["total"]
