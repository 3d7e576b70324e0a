import re
import shlex
import socket
import threading
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from endpoint import Endpoint, Response, completion, error, is_reflection
from lab import DOORS, every_way, in_turn, learner, two_ways

import mulligan

WIN = "Action: open red"
KEY = "sk-very-secret-key-0123456789"


@pytest.mark.parametrize(
    "fault",
    [
        error(429, "slow down"),
        error(500, "oops"),
        error(503, "Loading model"),
        Response(502, "<html>Bad gateway</html>"),
        Response(0),
        Response(200, "<html>Welcome</html>"),
        Response(200, '{"choices": [{"mess'),
        Response(200, {"choices": None, "error": {"code": 502, "message": "provider failed"}}),
        Response(200, {"choices": []}),
        Response(200, []),
        completion("Action: open bl", finish="insufficient_system_resource"),
        completion(None, reasoning="Action: open blue"),
    ],
)
@every_way
def test_a_transient_fault_is_retried_unchanged_and_costs_no_step(lab, fault, way):
    episode = lab.once(in_turn(fault, WIN), **way)
    assert [(step.action, step.reasks) for step in episode.steps] == [("open red", 0)]
    first, second = ((request["messages"], request.get("seed")) for request in lab.requests)
    assert first == second


@pytest.mark.parametrize("finish", ["length", "content_filter"])
def test_a_seed_that_gave_a_spoilt_reply_is_never_paid_for_again(lab, finish):
    assert lab.once(in_turn(completion("Action: open blue", finish))).outcome == "error"
    seeds = {request["seed"] for request in lab.requests}
    [episode] = lab.resume(lab.last, in_turn(WIN)).episodes()
    assert [(step.action, step.reasks) for step in episode.steps] == [("open red", 0)]
    assert len(seeds | {lab.requests[0]["seed"]}) == 4


def test_a_prompt_that_leaves_no_room_for_the_reply_is_cut(lab):
    cramped = completion("Thought: I", "length", {"prompt_tokens": 4090, "completion_tokens": 6})
    script = lambda r: cramped if len(r["messages"]) > 12 else "Action: knock"  # noqa: E731
    episode = lab.once(script, max_steps=12, evaluator="none")
    assert (episode.outcome, episode.steps[-1].forgotten > 0) == ("out_of_steps", True)


@pytest.mark.parametrize(
    ("opens", "closes"),
    [
        ("<think>", "</think>"),
        ("analysis We could", "assistantfinal"),
        ("Here is my thought process:", "Here is my response:"),
    ],
)
def test_a_stop_string_inside_the_thinking_is_not_blamed_on_the_agent(lab, opens, closes):
    draft = f"{opens}\nAction: open blue"
    episode = lab.once(lambda r: draft if "stop" in r else f"{draft}\nObservation:{closes}{WIN}")
    assert [(step.action, step.reasks) for step in episode.steps] == [("open red", 0)]


def test_an_arm_at_another_address_does_not_get_the_runs_key(lab, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", lab.server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with Endpoint(learner) as other:
        lab.run(arm={"local": {"base_url": other.url}}, tasks="attic")
    assert (set(other.keys), set(lab.server.keys)) == ({"Bearer none"}, {f"Bearer {KEY}"})


def test_a_key_of_letters_is_kept_out_of_an_error_in_a_200(lab, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", lab.server.url)
    monkeypatch.setenv("OPENAI_API_KEY", key := "verysecretletters")
    run = lab.run(in_turn(Response(200, {"error": {"code": 401, "message": f"Bad key {key}"}})))
    assert "Bad key [key]" in run.stopped
    assert not any(key.encode() in file.read_bytes() for file in run.folder.iterdir())


def test_a_gateway_gets_the_custom_headers_and_not_the_openai_account(lab, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: memory\nX-Url: a:b")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "project-1")
    lab.once(in_turn(WIN))
    names = "X-Team", "X-Url", "OpenAI-Organization", "OpenAI-Project"
    assert [lab.server.headers[name] for name in names] == ["memory", "a:b", None, None]


def test_timed_out_calls_are_paid_for_and_name_the_setting(lab):
    run = lab.run(lambda r: threading.Event().wait(1) or WIN, timeout=0.1, budget_calls=3)
    tokens = run.report()["tokens"]
    assert (len(lab.requests), tokens["calls"], tokens["total"]) == (3, 3, None)
    assert "--timeout" in run.stopped


def test_the_timeout_is_for_the_whole_call(lab):
    trickle = replace(completion("Action: open blue"), drip=100)
    episode = lab.once(in_turn(trickle, WIN), timeout=1)
    assert [x.reply.fault for x in lab.last.exchanges(episode)] == ["timed out", None]
    assert episode.won


def back_soon(server, script):
    """Takes the server down, and gives its successor, which is up a moment later."""
    server.__exit__()
    successor = Future()
    start = lambda: Endpoint(script, port=urlsplit(server.url).port).__enter__()  # noqa: E731
    threading.Timer(0.5, lambda: successor.set_result(start())).start()
    return successor


def test_an_outage_before_another_models_first_call_is_waited_out(tmp_path):
    successors = []

    def script(request):
        if len(server.requests) == 5:
            successors.append(back_soon(server, learner))
        return "Action: knock"

    server = Endpoint(script).__enter__()
    settings = {"tasks": "attic", "trials": 2, "max_steps": 5, "reflector_model": "big"}
    run = mulligan.run(DOORS, model="m", base_url=server.url, out=tmp_path / "r", **settings)
    successors[0].result().__exit__()
    assert (run.stopped, [episode.won for episode in run.episodes()]) == (None, [False, True])


def test_an_outage_at_a_resume_is_waited_out_or_stops_the_run_as_an_outage(tmp_path):
    server = Endpoint(learner).__enter__()
    run = mulligan.run(DOORS, model="m", base_url=server.url, out=tmp_path / "r", trials=1)
    successor = back_soon(server, learner)
    assert mulligan.resume(run.folder, trials=2).stopped is None
    successor.result().__exit__()
    stopped = mulligan.resume(run.folder, arms="retry", retries=1).stopped
    assert ("answered before" in stopped, "Check the base URL" in stopped) == (True, False)
    assert not any(episode.broken for episode in run.episodes())


def test_a_limit_on_tokens_a_minute_names_the_cap(lab):
    refusal = error(429, "Request too large on tokens per min (TPM): Limit 8000, Requested 8600")
    assert "--output-cap" in lab.run(in_turn(refusal), retries=0).stopped


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"cost": 0.05, "is_byok": True}, 1.05),
        ({"cost": 0}, 1),
        ({"cost": 1, "is_byok": False}, 1),
        ({"cost": 1}, 1),
    ],
)
def test_an_upstream_cost_counts_where_the_key_is_the_users_own(lab, usage, cost):
    lab.once(
        in_turn(completion(WIN, usage=usage | {"cost_details": {"upstream_inference_cost": 1}}))
    )
    assert lab.last.report()["tokens"]["cost"] == cost


def test_the_manuals_flag_for_ollama_turns_thinking_off(lab, cli):
    manual = (Path(__file__).parents[2] / "docs/models.md").read_text()
    [flag] = re.findall(r"^\| Ollama .*`(--extra .*?)`", manual, re.MULTILINE)
    small = ["--base-url", lab.server.url, "--tasks=1", "--trials=1", "--max-steps=2"]
    cli("run", "household", "--model=m", *shlex.split(flag), *small)
    assert {request["reasoning_effort"] for request in lab.requests} == {"none"}


def test_a_silent_server_is_timed_out(lab):
    def script(request):
        if len(lab.requests) == 1:
            threading.Event().wait(3)
            return "Action: open blue"
        return WIN

    assert lab.once(script, timeout=1).won


def test_retry_after_holds_back_every_worker(lab):
    lab.server.latency = 0.05
    replies = iter(["Action: knock"] * 4 + [error(429, "slow down", {"Retry-After": "1"})])
    run = lab.run(lambda r: next(replies, "Action: knock"), trials=1, max_steps=6, evaluator="none")
    refused, later = lab.server.times[4], lab.server.times[5:]
    assert sum(time < refused + 1 for time in later) <= 6  # Those already on their way.
    assert [len(episode.steps) for episode in run.episodes()] == [6] * 4


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (error(401, f"Incorrect API key provided: {KEY}"), "refused the API key"),
        (error(403, "Forbidden"), "refused the API key"),
        (Response(400, [{"error": {"message": "API key not valid."}}]), "refused the API key"),
        (error(402, "Insufficient credits"), "no credit"),
        (error(429, "You exceeded your quota", code="insufficient_quota"), "no credit"),
        (Response(200, {"error": {"code": 402, "message": "Pay up"}}), "no credit"),
        (error(400, "Budget has been exceeded! Current cost: 2.6, Max budget: 2.5"), "no credit"),
        (error(429, "Over the team's limit.", type="budget_exceeded"), "no credit"),
        (error(400, "You have reached your specified API usage limits."), "no credit"),
        (error(400, "You have reached your specified workspace API usage limits."), "no credit"),
        (error(404, "The model `m` does not exist"), "no such model"),
        (error(400, "Something nobody has heard of"), "nobody has heard of"),
    ],
)
@two_ways
def test_a_final_fault_costs_one_request(lab, monkeypatch, capsys, fault, cause, way):
    monkeypatch.setenv("OPENAI_BASE_URL", lab.server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    run = lab.run(in_turn(fault), **way)
    said = capsys.readouterr().err
    assert (len(lab.requests), list(run.episodes())) == (1, [])
    assert cause in run.stopped
    assert f"mulligan resume {run.folder}" in said
    assert KEY not in said
    assert not any(KEY.encode() in file.read_bytes() for file in run.folder.iterdir())
    assert lab.resume(run, learner, model="right").stopped is None


def test_nothing_listening_stops_at_once_and_wait_waits(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    run = mulligan.run(DOORS, model="m", base_url=f"http://127.0.0.1:{port}/v1", out=tmp_path / "r")
    assert "--wait" in run.stopped
    servers = []
    threading.Timer(1.5, lambda: servers.append(Endpoint(learner, port=port).__enter__())).start()
    assert mulligan.resume(run.folder, wait=True).stopped is None
    servers[0].__exit__()


@pytest.mark.parametrize(
    "fault",
    [
        completion("Action: open red", "length", {"prompt_tokens": 5, "completion_tokens": 8192}),
        error(400, "Could not finish the message because max_tokens or model output limit was hit"),
        completion(None, "content_filter"),
        completion(None, refusal="I will not."),
        error(400, "Blocked.", code="content_filter"),
        error(403, "Your input was flagged by moderation"),
    ],
)
@two_ways
def test_a_cut_or_filtered_reply_is_an_error_and_never_a_loss(lab, fault, way):
    run = lab.run(lambda r: fault if "Leave the barn" in str(r) else learner(r), **way)
    [broken] = run.episodes(task="barn")
    assert (broken.outcome, broken.steps, broken.lesson) == ("error", [], None)
    assert sum(episode.won for episode in run.episodes()) == 3
    assert "1 episode broke" in run.stopped
    assert [e.outcome for e in lab.resume(run, learner).episodes(task="barn")] == ["lost", "won"]


def test_a_dead_endpoint_stops_the_run_rather_than_break_every_episode(lab):
    run = lab.run(
        in_turn("Action: look", error(500, "down")), envs="household", retries=0, workers=1
    )
    assert "in a row broke" in run.stopped
    assert [episode.outcome for episode in run.episodes()] == ["error"] * 4


def test_the_reflector_has_its_own_endpoint_and_never_gets_the_actors_key(lab, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", lab.server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OTHER_KEY", "other")
    extra = {"chat_template_kwargs": {"enable_thinking": False}}
    with Endpoint(learner) as other:
        own = {"reflector_model": "big", "reflector_base_url": other.url, "tasks": "attic"}
        lab.run(extra=extra, **own)
        lab.run(extra=extra, reflector_api_key_env="OTHER_KEY", **own)
    assert other.keys == ["Bearer none", "Bearer other"]
    assert all(is_reflection(r) and r["model"] == "big" for r in other.requests)
    assert "chat_template_kwargs" not in other.requests[0]
    assert set(lab.server.keys) == {f"Bearer {KEY}"}
    assert lab.requests[0]["chat_template_kwargs"] == {"enable_thinking": False}


def test_usage_is_kept_as_reported_and_unknown_is_not_zero(lab):
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": 10,
        "total_tokens": 150,
        "prompt_tokens_details": {"cached_tokens": 60},
        "cost": 0.25,
    }
    episode = lab.once(in_turn(completion("Action: knock", usage=usage), completion(WIN)))
    assert [exchange.reply.usage for exchange in lab.last.exchanges(episode)] == [
        mulligan.Usage(input=100, cached=60, output=50, cost=0.25),
        mulligan.Usage(),
    ]
