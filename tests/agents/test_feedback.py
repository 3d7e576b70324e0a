"""What reaches the reflector, and who has a say in the lesson."""

import io
import json

import pytest
from endpoint import is_reflection, text_of
from lab import in_turn, learner

import mulligan

FAIL = ["Action: fly away", "Action: open blue"]


def test_the_reflector_gets_rules_episode_evidence_and_window(lab):
    lab.run(in_turn(*FAIL, "FIRST", *FAIL, "SECOND", "Action: open red"), tasks="attic", trials=3)
    second = lab.reflections[1]
    for text in ("Open the right door.", "Leave the attic.", "A pit under", "<lesson>\nFIRST"):
        assert text in second
    assert "no effect: fly away" in second
    assert "without a win" in second
    assert "Older lessons get dropped" in second
    assert "SECRET" not in second
    assert "UNMET" not in second


def test_evidence_and_carrying_forward_can_be_turned_off(lab):
    script = in_turn(*FAIL, "FIRST", *FAIL, "SECOND", "Action: open red")
    lab.run(script, tasks="attic", trials=3, evidence=False, carry_forward=False)
    assert "<verdict>\nThe attempt failed.\n</verdict>" in lab.reflections[1]
    assert "Older lessons" not in lab.reflections[1]


def test_a_reasoning_models_thinking_is_not_the_lesson(lab):
    run = lab.run(in_turn("Action: open blue", "<think>hm</think>\nOpen red."), tasks="attic")
    assert next(run.episodes()).lesson == "Open red."


@pytest.mark.parametrize(
    ("lessons", "reason"),
    [
        (["Open the green door.", "Take the crowbar 2 first."], "crowbar 2"),
        (["Open the green door.", "Open the green door."], "what an earlier one said"),
    ],
)
def test_a_bad_lesson_goes_back_once_with_the_reason(lab, lessons, reason):
    replies = iter([*lessons, lessons[1] + " Really."])
    script = lambda r: next(replies, "Too many.") if is_reflection(r) else "Action: open blue"  # noqa: E731
    run = lab.run(script, tasks="attic", trials=3, check_lessons=True)
    assert len(lab.reflections) == 3
    assert reason in lab.reflections[2].rpartition(lessons[1])[2]
    assert [e.lesson for e in run.episodes()] == [lessons[0], lessons[1] + " Really.", None]


def test_a_lesson_on_what_worked(lab):
    run = lab.run(tasks="attic", reflect_on_wins=True)
    assert "Worked:" in lab.reflections[1]
    assert [(e.won, bool(e.lesson)) for e in run.episodes()] == [(False, True), (True, True)]


def test_a_demonstration_reaches_only_its_own_task(lab, tmp_path):
    steps = [{"action": "open red", "observation": "DEMO daylight"}]
    (file := tmp_path / "demo.jsonl").write_text(
        json.dumps({"task": "barn", "won": True, "steps": steps})
    )
    lab.run(demonstrations=file)
    [shown] = [text for text in lab.reflections if "DEMO daylight" in text]
    assert "Leave the barn" in shown
    assert "did differently" in shown


def test_a_demonstration_of_another_game_is_refused(lab, cli):
    cli("play", "household", "--task", "clean-00002", "--out", "mine.jsonl", input="look\n")
    given = {
        "envs": "household",
        "tasks": "clean-00002",
        "demonstrations": lab.folder / "mine.jsonl",
    }
    with pytest.raises(mulligan.InputError, match="another game"):
        lab.run(options={"size": 40}, **given)


@pytest.mark.parametrize(
    ("typed", "lessons", "author"),
    [
        ("", ["Mine."], "model"),
        ("try red", ["Mine.\nAdvice from a person: try red"], "model and person"),
        ("= only red", ["only red"], "person"),
        ("-", [], "person"),
    ],
)
def test_a_person_has_the_last_word_and_it_survives_resume(
    lab, monkeypatch, typed, lessons, author
):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    run = lab.run(in_turn("Action: open blue", "Mine."), tasks="attic", person=True, budget_calls=2)
    assert "person's answer" in run.stopped
    monkeypatch.setattr("sys.stdin", io.StringIO(typed + "\n"))
    assert "budget" in lab.resume(run).stopped
    first, second = lab.resume(run, in_turn("Action: open red"), budget_calls=None).episodes()
    assert (first.lesson_author, second.lessons, len(lab.requests)) == (author, lessons, 1)
    assert run.report()["arms"]["reflexion"]["audit"]["ungrounded"] == 0


@pytest.mark.parametrize("opinion", ["STUCK", "DONE"])
def test_a_models_opinion_is_never_a_win(lab, opinion):
    opinions = iter(["Reason: fine\nVerdict: CONTINUE", f"Reason: KNOCKS\n**Verdict:** {opinion}"])

    def script(request):
        if "You are the referee" in text_of(request):
            return next(opinions, "No idea.")
        return learner(request) if is_reflection(request) else "Action: knock"

    run = lab.run(script, tasks="attic", evaluator="progress,model", max_steps=12)
    first, second = run.episodes()
    assert (first.outcome, first.opinion, first.won, len(first.steps)) == ("stall", True, False, 10)
    assert "KNOCKS" in lab.reflections[0]
    assert second.outcome == "out_of_steps"
    assert [x.step for x in run.exchanges(first) if x.role == "evaluator"] == [5, 10]


def test_a_nudge_reaches_the_actor_before_the_cut(lab):
    episode = lab.once(in_turn("Action: fly"), nudge=True)
    [note] = [step.note for step in episode.steps if step.note]
    assert note in text_of(lab.requests[-1])
    assert episode.outcome == "loop"


def test_the_reflector_knows_the_step_limit_and_is_not_pointed_at_a_losss_last_step(lab):
    lab.run(in_turn(*FAIL, "A lesson.", "Action: open red"), tasks="attic", max_steps=7)
    assert "fit within 7 actions" in lab.reflections[0]
    assert "The steps that show it" not in lab.reflections[0]
    lab.run(in_turn("Action: sing"), tasks="attic", evaluator="repeat")
    assert "The steps that show it: 1, 2." in lab.reflections[0]


@pytest.mark.parametrize("env", ["household", "hotpotqa", "oddhouse"])
def test_every_request_states_the_objective_once(lab, env):
    settings = {"tasks": 1, "max_steps": 5, "critique": True, "evaluator": "model"}
    run = lab.run(in_turn("Action: look"), env, **settings)
    episode = next(run.episodes())
    objective = episode.objective.removeprefix("Answer the question: ")
    assert {x.role for x in run.exchanges(episode)} == {"actor", "critic", "evaluator", "reflector"}
    texts = [text_of(request).replace(episode.instructions, "") for request in lab.requests]
    assert {text.count(objective) for text in texts} == {1}


def test_a_plain_loss_blames_no_step_and_the_plan_must_fit(lab):
    lab.run(in_turn("Action: knock", "Action: open blue"), tasks="attic", max_steps=7)
    [prompt] = lab.reflections
    assert ("fit within 7 actions" in prompt, "steps that show it" in prompt) == (True, False)
    assert all(f"\n{part}: " in prompt for part in ("Seen", "Suspected", "Ruled out", "Plan"))
