import json

import pytest
from endpoint import Response, completion, error, text_of, tool_call
from lab import in_turn

import mulligan

KNOCK = tool_call({"thought": "Anyone there?", "command": "knock"}, id="first")
WIN = tool_call({"thought": "Red.", "command": "open red"}, id="last")


def test_calls_and_results_stay_as_such_in_the_history(lab):
    episode = lab.once(in_turn(KNOCK, WIN), actor="tools")
    assert [(s.thought, s.action) for s in episode.steps] == [
        ("Anyone there?", "knock"),
        ("Red.", "open red"),
    ]
    [tool], (*_, call, result) = lab.requests[1]["tools"], lab.requests[1]["messages"]
    assert list(tool["function"]["parameters"]["properties"]) == ["thought", "command"]
    assert call == KNOCK.body["choices"][0]["message"]
    assert (result["role"], result["tool_call_id"]) == ("tool", "first")
    assert result["content"].startswith("<observation>\nKnock number 1")
    assert (len(lab.requests), lab.last.notes) == (2, [])


def test_what_a_server_wants_back_goes_back_and_only_the_first_call_is_played(lab):
    both = tool_call({"command": "knock"}, id="", text="Hm.", reasoning_content="Let me see.")
    calls = both.body["choices"][0]["message"]["tool_calls"]
    calls[0]["extra_content"] = {"google": {"thought_signature": "SIGNED"}}
    calls += WIN.body["choices"][0]["message"]["tool_calls"]
    episode = lab.once(in_turn(both, both, WIN), actor="tools")
    assert [(step.thought, step.action) for step in episode.steps[:2]] == [("Hm.", "knock")] * 2
    said, results = (lab.requests[-1]["messages"][first::2] for first in (2, 3))
    assert all(m["reasoning_content"] == "Let me see." and "SIGNED" in str(m) for m in said)
    ids = [call["id"] for message in said for call in message["tool_calls"]]
    assert ids == [result["tool_call_id"] for result in results]
    assert [(len(id), id.isalnum()) for id in set(ids)] == [(9, True)] * 2


@pytest.mark.parametrize(
    "bad",
    [
        tool_call('{"command": "open bl'),
        tool_call({"command": "open blue"}, name="search"),
        tool_call({"command": 3}),
        tool_call("[]"),
        completion("I would rather not."),
    ],
)
def test_a_call_with_no_command_is_asked_again_and_forgotten(lab, bad):
    episode = lab.once(in_turn(KNOCK, bad, KNOCK, WIN), actor="tools")
    assert [step.reasks for step in episode.steps] == [0, 1, 0]
    assert "Call the tool `act`" in lab.requests[2]["messages"][-1]["content"]
    assert [m["role"] for m in lab.requests[3]["messages"][2:]] == ["assistant", "tool"] * 2


def test_a_move_in_text_is_played_and_the_run_says_so(lab):
    assert lab.once(in_turn("Action: knock", WIN), actor="tools").won
    [call] = lab.requests[1]["messages"][2]["tool_calls"]
    assert json.loads(call["function"]["arguments"])["command"] == "knock"
    assert "in text where a tool call was required" in lab.last.notes[0]


def test_enforced_commands_are_the_tools_choices(lab):
    episode = lab.once(
        in_turn(tool_call({"command": "fly"}), WIN), actor="tools", admissible="enforced"
    )
    command = lab.requests[0]["tools"][0]["function"]["parameters"]["properties"]["command"]
    assert (command["enum"][0], "response_format" in lab.requests[0]) == ("knock", False)
    assert [(step.action, step.reasks) for step in episode.steps] == [("open red", 1)]


@pytest.mark.parametrize("form", ["CODE", "```python\nCODE\n```"])
def test_a_program_is_a_command(lab, form):
    code = 'def ordinal(number):\n    return {"action": f"{number}th"}["action"]'
    script = in_turn(tool_call({"command": form.replace("CODE", code)}))
    settings = {"envs": "humaneval", "options": {"run_code": True}, "tasks": "sample/ordinal"}
    assert lab.once(script, actor="tools", **settings).steps[0].action == code


def test_a_tool_call_that_nobody_asked_for_is_no_outage(lab):
    episode = lab.once(in_turn(tool_call({"command": "ls"}, name="exec")), max_steps=1)
    assert [(step.action, step.reasks) for step in episode.steps] == [("", 2)]
    assert len(lab.requests) == 3


@pytest.mark.parametrize(
    "arguments",
    ['{"thought": "a\nb", "command": "knock"}', json.dumps('{"command": "Action: knock"}')],
)
def test_loose_arguments_are_read_and_go_back_as_json(lab, arguments):
    assert lab.once(in_turn(tool_call(arguments), WIN), actor="tools").steps[0].action == "knock"
    [call] = lab.requests[1]["messages"][2]["tool_calls"]
    assert "knock" in json.loads(call["function"]["arguments"])["command"]


class Asker:
    def __init__(self, model):
        self.model = model

    def act(self, view):
        self.model("Muse on it.", temperature=0)
        said = self.model("Pick.", tools=[{"name": "pick", "parameters": {"type": "object"}}])
        assert json.loads(said) == json.loads(said.tool_calls[0]["function"]["arguments"])
        return json.loads(said)["command"]


def test_a_part_gives_a_temperature_and_tools_for_one_call(lab):
    lab.once(in_turn("Hm.", KNOCK, "Hm.", WIN), actor=Asker, budget_calls=2)
    assert [(r["temperature"], "tools" in r) for r in lab.requests] == [(0, False), (0.7, True)]
    assert lab.requests[1]["tools"][0]["function"]["name"] == "pick"
    [episode] = lab.resume(lab.last, actor=Asker, budget_calls=None).episodes()
    assert (episode.won, len(lab.requests)) == (True, 2)


class Parted:
    def __init__(self, model):
        self.model = model

    def act(self, view):
        asked = {"role": "user", "content": [{"type": "text", "text": "Move."}]}
        return self.model([{"role": "system", "content": "Play."}, asked])


def test_content_in_parts_is_fitted_to_the_api_and_the_server(lab):
    script = in_turn(error(400, "System role not supported"), completion("open red"))
    assert lab.once(script, actor=Parted, api="responses").won
    parts = [{"type": "input_text", "text": text} for text in ("Play.", "Move.")]
    assert lab.server.bodies[-1]["input"] == [{"type": "message", "role": "user", "content": parts}]


def output(*items, **more):
    return Response(body={"status": "completed", "output": list(items), **more})


def message(text, **more):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **more}


def test_a_response_is_read_with_its_usage_and_nothing_is_stored(lab):
    usage = {
        **{"input_tokens": 90, "input_tokens_details": {"cached_tokens": 64}},
        **{"output_tokens": 30, "output_tokens_details": {"reasoning_tokens": 20}},
    }
    thinking = {"type": "reasoning", "summary": [{"text": "Action: open blue"}]}
    aside = message("Action: open green", phase="commentary")
    episode = lab.once(
        in_turn(output(thinking, aside, message("Action: open red"), usage=usage)), api="responses"
    )
    [exchange] = lab.last.exchanges(episode)
    assert (episode.won, exchange.reply.reasoning) == (True, "Action: open blue")
    assert exchange.reply.usage == mulligan.Usage(90, 64, 30, 20)
    assert {**exchange.sent, "input": []} == {
        **{"model": "m", "input": [], "store": False},
        **{"max_output_tokens": 8192, "temperature": 0.7},
    }


def test_reasoning_items_go_back_with_their_call_even_after_a_resume(lab):
    sealed = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SEALED"}
    unstored = {"type": "reasoning", "id": "rs_2", "summary": []}
    call = {"type": "function_call", "call_id": "c", "name": "act"}
    call["arguments"] = '{"command": "knock"}'
    first = output(sealed | {"status": None}, unstored, call | {"id": "fc_1"})
    lab.once(in_turn(first), actor="tools", api="responses", budget_calls=1)
    lab.resume(lab.last, in_turn(WIN), budget_calls=None)
    *_, reasoning, made, result = (body := lab.server.bodies[-1])["input"]
    assert (reasoning, made, result["call_id"]) == (sealed, call, "c")
    assert (body["tools"][0]["name"], body["include"]) == ("act", ["reasoning.encrypted_content"])


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (output(message("Action: open bl"), usage={"output_tokens": 8192}), "cut short"),
        (output({"type": "reasoning", "summary": []}, status="incomplete"), "cut short"),
        (output(status="failed", error={"code": "server_error", "message": "Oops."}), "no answer"),
        (output(message("Action: open blue"), status="in_progress"), "no answer"),
        (Response(body={"output": [None, 3, {"type": "message", "content": "x"}]}), "no answer"),
    ],
)
def test_a_response_that_is_not_whole_is_never_played(lab, reply, fault):
    episode = lab.once(in_turn(reply, "Action: open red"), api="responses")
    assert [x.reply.fault for x in lab.last.exchanges(episode)] == [fault, None]
    assert episode.won


def test_a_schema_and_a_reflector_with_another_api(lab):
    said = '{"thought": "t", "action": "open blue"}'
    lab.run(
        in_turn(said), tasks="attic", api="responses", reflector_api="chat", admissible="enforced"
    )
    assert ["input" in body for body in lab.server.bodies] == [True, False, True]
    assert (
        "open red"
        in lab.server.bodies[0]["text"]["format"]["schema"]["properties"]["action"]["enum"]
    )
    assert "open blue" in text_of(lab.requests[1])
