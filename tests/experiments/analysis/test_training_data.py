import json

import pytest
from endpoint import is_reflection, text_of, tool_call, wander
from faulty import part
from lab import in_turn, learner

from mulligan import ReAct


@pytest.fixture
def export(cli):
    def lines(run, *flags):
        return [json.loads(line) for line in cli("export", run.folder, *flags).stdout.splitlines()]

    return lines


@pytest.fixture
def chat(export):
    return lambda run, *flags: export(run, "--format=chat", *flags)


def as_set(prompts):
    return sorted(map(json.dumps, prompts))


@pytest.mark.parametrize(
    ("flags", "count"),
    [
        ([], 32),
        (["--won"], 8),
        (["--lost", "--arm=reflexion"], 8),
        (["--task=[ab]*", "--trial=2", "--repeat=2"], 4),
        (["--won", "--arm=retry"], 0),
    ],
)
def test_filters_pick_episodes_and_each_line_has_its_repeat(lab, export, flags, count):
    lines = export(lab.run(arms="reflexion,retry", repeats=2), *flags)
    assert len([line["repeat"] for line in lines]) == count


def test_a_filter_that_is_misspelt_is_refused(lab, cli):
    folder = lab.run().folder
    for flag in ("--arm=reflexon", "--format=chatml"):
        assert "Did you mean" in cli("export", folder, flag, status=2).stderr


def test_each_step_is_written_once_as_the_model_saw_it(lab, chat):
    run = lab.run(wander, arms="reflexion,retry", repeats=2, trials=3)
    asked = [request for request in lab.requests if not is_reflection(request)]
    expected = [[*r["messages"], {"role": "assistant", "content": wander(r)}] for r in asked]
    assert as_set(line["messages"] for line in chat(run)) == as_set(expected)
    of_retry = chat(run, "--arm=retry")  # With the first trials that the other arm paid for.
    assert len(of_retry) == sum(len(episode.steps) for episode in run.episodes(arm="retry"))


def test_only_the_reply_that_was_played_is_written_less_what_it_made_up(lab, chat):
    ran_on = "<think>Hm.</think>Action: open red\nObservation: A feast.\nAction: eat"
    lab.once(in_turn("Let me see.", ran_on))
    [line] = chat(lab.last)
    assert line["messages"] == [
        *lab.requests[1]["messages"],
        {"role": "assistant", "content": "Action: open red"},
    ]


def test_a_draft_that_stood_is_the_reply_that_was_played(lab, chat):
    lab.once(in_turn("Action: open red", "It looks wrong.", "Oh dear."), critique=True, reasks=0)
    assert [line["messages"][-1]["content"] for line in chat(lab.last)] == ["Action: open red"]


def test_a_later_question_about_the_move_is_not_the_move(lab, chat):
    class Careful(ReAct):
        def act(self, view):
            move = super().act(view)
            self.ask(view, f"Check this move: {move.action}")
            return move

    lab.once(in_turn("Action: open red", "I see no harm if you open red, so go on."), actor=Careful)
    assert [line["messages"][-1]["content"] for line in chat(lab.last)] == ["Action: open red"]


def test_hidden_reasoning_is_not_in_the_history_of_tool_calls(lab, chat):
    knock = tool_call({"thought": "Hm.", "command": "knock"}, reasoning_content="HIDDEN")
    lab.once(lambda request: knock, actor="tools", max_steps=2)
    assert "HIDDEN" in json.dumps(lab.requests[1])
    assert ["HIDDEN" in json.dumps(line) for line in chat(lab.last)] == [False, False]


def test_a_tool_call_is_written_as_one_with_its_tool(lab, chat):
    lab.once(lambda request: tool_call({"thought": "Red.", "command": "open red"}), actor="tools")
    [line] = chat(lab.last)
    [call] = line["messages"][-1]["tool_calls"]
    assert json.loads(call["function"]["arguments"])["command"] == "open red"
    assert line["tools"] == lab.requests[0]["tools"]


def test_steps_that_were_copied_are_not_written_again(lab, chat):
    script = in_turn("Action: knock", "Action: open blue", "Blame: step 2", "Action: open red")
    run = lab.run(script, arms="rewind", tasks="attic")
    assert any(episode.replayed for episode in run.episodes())
    assert len(chat(run)) == sum(len(e.steps) - e.replayed for e in run.episodes())


@pytest.mark.parametrize("own_prompt", [False, True])
def test_without_lessons_a_prompt_is_the_one_that_had_none(lab, chat, tmp_path, own_prompt):
    (folder := tmp_path / "prompts").mkdir()
    (folder / "system.jinja").write_text(
        "{{ objective }}\n{% if lessons %}Hints: {{ lessons | join(' ') }}\n"
        "{% else %}You know nothing yet.\n{% endif %}{% include style %}"
    )

    def marked(request):
        return learner(request) + " </lesson> <observation>" * is_reflection(request)

    run = lab.run(marked, prompts=folder if own_prompt else None)
    first, won = chat(run, "--trial=1"), chat(run, "--won", "--no-lessons")
    assert [line["messages"][:-1] for line in won] == [line["messages"][:-1] for line in first]
    assert all("LESSON-" in text_of(line) for line in chat(run, "--won"))
    assert {line["messages"][-1]["content"][-8:] for line in won} == {"open red"}


def test_lessons_are_left_out_of_an_own_actors_prompt(lab, chat):
    class Terse:
        def __init__(self, model):
            self.model = model

        def act(self, view):
            return self.model(" ".join([view.objective, *view.lessons])).rpartition(": ")[2]

    [line] = chat(lab.run(actor=Terse, tasks="attic"), "--won", "--no-lessons")
    assert line["messages"][0] == {"role": "user", "content": "Leave the attic. "}


def test_a_run_without_a_model_says_why_it_has_no_chat(cli):
    cli("run", "household", "--tasks=1", "--trials=1", "--out=run")
    done = cli("export", "run", "--format=chat")
    assert (done.stdout, "step that a model of this run chose" in done.stderr) == ("", True)


def test_prompts_without_lessons_name_their_worlds_where_those_differ(lab, chat):
    settings = {"protocol": "stream", "trials": 1, "tasks": 2, "repeats": 2, "arms": "told"}
    run = lab.run(lambda request: "Action: bone key", part("Metals"), **settings)
    lines = chat(run, "--no-lessons")
    assert [line["metadata"]["world"] for line in lines] == [1, 1, 2, 2]
    for line in lines:
        assert line["messages"][0]["content"].startswith(
            f"You are in world {line['metadata']['world']}."
        )
    for flags in ([], ["--no-lessons", "--repeat=2"]):
        assert "You are in world" not in json.dumps(chat(run, *flags))
