"""The record of a run against the server's own log."""

import json

from endpoint import Response, completion, error, tool_call, wander
from lab import every_way, in_turn

PAGE = f"<html>{'Bad gateway. ' * 500}</html>"


@every_way
def test_every_attempt_is_on_record_as_the_server_received_it(lab, way):
    faults = {
        1: error(400, "Unsupported parameter: 'temperature'"),
        2: error(400, "System role not supported"),
        3: error(400, "max_tokens is too large: 8192"),
        5: error(429, "Slow down."),
        6: completion("Thought: I", "length"),
        8: Response(0),
        9: Response(502, PAGE),
        12: error(400, "Too long.", code="context_length_exceeded"),
    }

    def script(request):
        return faults.get(len(lab.server.bodies)) or wander(request)

    settings = {"tasks": 1, "max_steps": 8, "evaluator": "none", "budget_calls": 11}
    run = lab.resume(lab.run(script, "household", **settings | way), budget_calls=None)
    exchanges = [x for episode in run.episodes() for x in run.exchanges(episode)]
    assert [x.sent for x in exchanges] == lab.server.bodies
    assert [x.status for x in exchanges[:9]] == [400, 400, 400, 200, 429, 200, 200, None, 502]
    assert (exchanges[8].received, json.loads(exchanges[4].received)) == (PAGE, faults[5].body)
    assert run.report()["tokens"]["calls"] == len(exchanges) - 7  # Errors are free.


def test_a_request_that_was_never_made_is_not_listed(lab):
    episode = lab.once(in_turn("Action: knock"), max_steps=40, evaluator="none", context=1200)
    assert episode.steps[-1].forgotten
    assert [x.sent for x in lab.last.exchanges(episode)] == lab.server.bodies


def test_a_refusal_a_tool_call_and_a_long_body_are_kept_whole(lab):
    call = tool_call({"command": "open red"})
    script = in_turn(completion(None, refusal="I will not."), Response(200, PAGE), call)
    episode = lab.once(script, actor="tools")
    texts = [x.reply.text for x in lab.last.exchanges(episode)]
    assert texts == ["I will not.", PAGE, '{"command": "open red"}']
    assert json.loads(lab.last.exchanges(episode)[-1].received) == call.body


def test_a_message_marks_where_it_cuts_a_body(lab):
    assert lab.run(in_turn(Response(400, PAGE))).stopped.endswith("[...]")


@every_way
def test_the_viewer_shows_what_was_sent(lab, cli, tmp_path, way):
    run = lab.run(wander, "household", tasks=1, trials=1, max_steps=2, **way)
    cli("view", run.folder, "--out", "page.html")
    assert ("max_output_tokens" if "api" in way else "max_tokens") in (
        tmp_path / "page.html"
    ).read_text()
