import json
import random

import pytest
from endpoint import is_reflection, text_of
from lab import in_turn

import mulligan


@pytest.mark.parametrize("actor", ["rules", "dawdler:Dawdler"])
def test_the_point_of_no_return_is_the_first_step_that_broke_a_secret(tmp_path, actor):
    settings = {"options": {"clues": "late"}, "evaluator": "none", "max_steps": 200, "trials": 1}
    arms = {"mine": {"actor": actor}}
    run = mulligan.run("oddhouse", tasks=10, arm=arms, arms="mine", out=tmp_path / "r", **settings)
    losses = [episode for episode in run.episodes() if any(step.broke for step in episode.steps)]
    assert len(losses) > 5
    for episode in losses:
        before = len(list(run.forks()))
        result = run.why(episode, as_arm="told", times=2)
        first = next(number for number, step in enumerate(episode.steps, 1) if step.broke)
        forks = len(list(run.forks())) - before
        assert (result["decisive_step"], result["lessons"]) == (first, [])
        assert forks <= result["most_forks"] == 2 * len(episode.steps).bit_length()


def test_it_says_its_cost_first_and_how_sure_it_is(cli, tmp_path):
    run = mulligan.run("oddhouse", options={"clues": "late"}, tasks=1, out=tmp_path / "r")
    command = "why", run.folder, "--trial=1", "--as=told"
    assert cli(*command, "--dry-run").stderr == "This plays at most 32 forks, and calls no model.\n"
    assert list(run.forks()) == []
    assert "is perhaps step 2" in cli(*command, "--times=2").stdout
    said = cli(*command).stdout
    assert all(words in said for words in ("return is step 2", "8 of 8 forks won", "not a model"))


def test_it_says_so_when_no_fork_wins(lab, cli):
    run = lab.run(in_turn(*["Action: knock"] * 2, "Action: open blue"), tasks=1, trials=1)
    spent = run.report()["tokens"]["total"]
    done = cli("why", run.folder, "--times=3", "--json")
    assert f"about 18 calls, {6 * spent:,} tokens" in done.stderr
    result = json.loads(done.stdout)
    assert (result["decisive_step"], "No fork won" in result["finding"]) == (None, True)


def test_another_arms_cost_is_its_own(lab, cli):
    arms = {"big": {"model": "big", "critique": True}}
    run = lab.run(tasks=1, trials=1, arm=arms, prices={"m": [1, 1], "big": [500, 500]})
    cost = run.report()["arms"]["big"]["tokens"]["cost"]
    said = cli("why", run.folder, "--as=big", "--times=2", "--dry-run").stderr
    assert ("about 6 calls" in said, f"a cost of {2 * cost:,.4f}" in said) == (True, True)


def test_a_cut_is_not_put_down_to_the_move(lab):
    run = lab.run(
        in_turn(*["Action: knock"] * 2, "Action: open red"), tasks=1, trials=1, evaluator="repeat"
    )
    result = run.why()
    assert (result["sure"], "The evaluator cut the episode at step 2" in result["finding"]) == (
        False,
        True,
    )


def reader(needs):
    """It writes a lesson a trial, and wins at trial 4, or after that with what it `needs`."""

    def script(request):
        text = text_of(request)
        if is_reflection(request):
            return f"NOTE-{text.count('NOTE-') + 1}"
        has = {n for n in (1, 2, 3) if f"NOTE-{n}" in text}
        return "Action: open red" if len(has) == 3 or needs(has) else "Action: open blue"

    return script


@pytest.mark.parametrize(
    ("needs", "mattered", "said"),
    [
        (lambda has: 2 in has, [False, True, False], "Lesson 2 mattered"),
        (bool, [False] * 3, "mattered together"),
        (lambda has: True, [False] * 3, "No lesson was shown to matter"),
    ],
)
def test_the_lessons_that_won(lab, cli, needs, mattered, said):
    run = lab.run(reader(lambda has: False), tasks=1, trials=4)
    lab.server.script = reader(needs)
    result = run.why()
    assert [(x["text"], x["mattered"]) for x in result["lessons"]] == [
        (f"NOTE-{n}", mattered[n - 1]) for n in (1, 2, 3)
    ]
    assert (result["decisive_step"], said in cli("why", run.folder).stdout) == (None, True)
    assert not any(lesson["mattered"] for lesson in run.why(times=2)["lessons"])


def test_a_lucky_win_is_not_put_down_to_its_lessons(lab):
    def gambler(request):
        lucky = random.Random(f"{request['seed']}{text_of(request)}").random() < 0.3
        return (
            "Be careful."
            if is_reflection(request)
            else f"Action: open {'red' if lucky else 'blue'}"
        )

    run = lab.run(gambler, trials=3, repeats=3)
    wins = [episode for episode in run.episodes() if episode.won and episode.lessons]
    results = [run.why(episode) for episode in wins]
    assert len(wins) > 2
    assert not any(lesson["mattered"] for result in results for lesson in result["lessons"])
    assert not any(fork.fork.endswith("time 1") for fork in run.forks())
