import itertools
import re

import pytest
from endpoint import is_reflection, text_of, wander
from lab import DOORS, exported, in_turn, two_ways

import mulligan
from mulligan.agents.baseline import RuleReflector
from mulligan.envs.oddhouse import Oddhouse


def trials_of(run, arm="rewind"):
    return [
        list(trials) for _, trials in itertools.groupby(run.episodes(arm=arm), lambda e: e.task)
    ]


@pytest.mark.parametrize("clues", ["plain", "late"])
def test_a_retry_starts_just_before_the_step_that_broke_a_secret(tmp_path, clues):
    settings = {"options": {"clues": clues}, "arms": "reflexion,rewind", "tasks": 15}
    run = mulligan.run("oddhouse", **settings, out=tmp_path / "run")
    for failed, retry in (pair for trials in trials_of(run) for pair in itertools.pairwise(trials)):
        first = next(number for number, step in enumerate(failed.steps, 1) if step.broke)
        assert (failed.blamed, retry.replayed, retry.lessons[-1]) == (
            first,
            first - 1,
            failed.lesson,
        )
        assert retry.steps[: first - 1] == failed.steps[: first - 1]
    report = run.report()
    usual, rewind = report["arms"].values()
    assert (rewind["solved_by_trial"][-1], rewind["secrets"]["repeated"]) == (15, 0)
    assert rewind["steps"] == sum(len(e.steps) - e.replayed for e in run.episodes(arm="rewind"))
    assert rewind["steps_per_task_solved"] < usual["steps_per_task_solved"]
    assert any("cannot be compared" in note for note in report["notes"])
    assert not any(episode.blamed for episode in run.episodes(arm="reflexion"))


class Unjust:
    """Its lessons are right, and it blames the step that it is told to."""

    def __init__(self, step: int = 0):
        self.step = step

    def reflect(self, episode):
        text = RuleReflector(env_baseline=Oddhouse.baseline).reflect(episode).text
        return mulligan.Lesson(text, "unjust", self.step or len(episode.steps))


@pytest.mark.parametrize("step", [0, 7, 99, -3])
def test_a_wrong_blame_cannot_trap_it(tmp_path, step):
    settings = {"options": {"clues": "late"}, "reflector": {"use": Unjust, "step": step}}
    run = mulligan.run(
        "oddhouse", **settings, arms="rewind", tasks=15, trials=8, out=tmp_path / "r"
    )
    assert all(trials[-1].won for trials in trials_of(run))


def test_it_goes_back_when_every_new_try_at_one_place_has_failed(lab):
    tries = itertools.count()

    def script(request):
        if is_reflection(request):
            return "Try another.\n**Blame:** Step 5"
        return "Action: knock" if len(request["messages"]) < 10 else f"Action: hum {next(tries)}"

    run = lab.run(script, tasks=1, trials=6, max_steps=5, arms="rewind")
    assert [episode.replayed for episode in run.episodes()] == [0, 4, 4, 2, 0, 0]
    assert {(len(e.steps), e.lesson) for e in run.episodes()} == {(5, "Try another."), (5, None)}
    assert run.report()["tokens"]["by_role"]["actor"]["calls"] == 5 + 1 + 1 + 3 + 5 + 5
    assert "from 1 to 5" in lab.reflections[0]
    assert "very beginning" not in lab.reflections[0]


@pytest.mark.parametrize(
    "blame",
    ["Blame: step 2.", "Blame: step **2**", "Blame: #2", "Blame:\nstep 2", "Blame: steps 2-3"],
)
def test_the_blame_is_taken_out_of_the_lesson_and_no_more(lab, blame):
    script = lambda r: f"I knocked. {blame} Plan: red." if is_reflection(r) else "Action: knock"  # noqa: E731
    first, second = lab.run(script, tasks=1, max_steps=3, arms="rewind").episodes()
    assert (first.lesson.split(), second.replayed) == ("I knocked. Plan: red.".split(), 1)


def test_a_blame_that_is_no_number_is_never_stored():
    with pytest.raises(TypeError, match="integer"):
        mulligan.Lesson("text", "mine", "3")


def test_a_planner_plans_again_with_its_lesson_and_its_forks_do_the_same(lab):
    def script(request):
        text = text_of(request)
        if is_reflection(request):
            return "Knock less.\nBlame: step 3"
        return f"1. Plan {request['seed']}" if "the plan alone" in text else "Action: knock"

    run = lab.run(script, tasks=1, trials=2, max_steps=4, arms="rewind", actor="plan")
    _, retry = run.episodes()
    assert [step.thought.startswith("Plan:") for step in retry.steps] == [True, False, True, False]
    for step in (2, 3):
        assert run.fork(step=step)["episodes"][0]["steps"] == retry.to_dict()["steps"]
    assert not run.fork(step=1)["unchanged"]


def blaming(request):
    said = wander(request)
    return (
        f"{said}\nBlame: step {len(text_of(request)) % 5 + 2}" if is_reflection(request) else said
    )


@two_ways
@pytest.mark.slow
def test_it_resumes_and_can_be_forked_like_any_arm(lab, way):
    settings = {"envs": "household", "tasks": 3, "trials": 4, "max_steps": 6} | way
    whole = exported(lab.run(blaming, arms="retry,rewind", **settings))
    needed = len(lab.requests)
    run = lab.run(blaming, arms="retry,rewind", budget_calls=50, workers=1, **settings)
    assert (exported(lab.resume(run, budget_calls=None)), len(lab.requests)) == (whole, needed - 50)
    for parent in run.episodes(arm="rewind", trial=4):
        for step in (parent.replayed, parent.replayed + 1):
            [fork] = run.fork(parent, step=step)["episodes"]
            assert fork["steps"] == parent.to_dict()["steps"]


def test_the_report_gives_calls_and_tokens_for_each_solved_task(lab, cli):
    script = in_turn(
        *["Action: knock"] * 2, "Action: open blue", "No blame given.", "Action: open red"
    )
    run = lab.run(script, tasks=1, arms="rewind")
    tokens = run.report()["arms"]["rewind"]["tokens"]
    assert (tokens["calls_per_task_solved"], tokens["per_task_solved"]) == (5, tokens["total"])
    assert re.search(
        r"For each task solved\n.*\n.*\nrewind +4 +5 ", cli("report", run.folder, "--full").stdout
    )
    assert "Copied the first 2 steps of trial 1" in cli("show", run.folder).stdout


def test_an_env_that_cannot_be_rewound_gives_an_error_and_no_loss(lab):
    script = in_turn("Action: knock", "Action: open blue")
    run = lab.run(script, DOORS.replace("Doors", "Fickle"), tasks=1, arms="rewind")
    _, second = run.episodes()
    assert (second.outcome, "the same at step 1" in second.reason) == ("error", True)
