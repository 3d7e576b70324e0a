import socket
import threading

import pytest
from endpoint import Endpoint, Response, completion, error, is_reflection
from lab import DOORS, in_turn, learner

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
def test_a_passing_fault_is_retried_unchanged_and_costs_no_step(lab, fault):
    episode = lab.once(in_turn(fault, WIN))
    assert [(step.action, step.reasks) for step in episode.steps] == [("open red", 0)]
    first, second = ((request["messages"], request["seed"]) for request in lab.requests)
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


def test_a_stop_string_inside_the_thinking_is_not_blamed_on_the_agent(lab):
    episode = lab.once(lambda r: "<think>Last time" if "stop" in r else f"<think>x</think>{WIN}")
    assert [(step.action, step.reasks) for step in episode.steps] == [("open red", 0)]


def test_an_arm_at_another_address_does_not_get_the_runs_key(lab, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with Endpoint(learner) as other:
        lab.run(arm={"local": {"base_url": other.url}}, tasks="attic")
    assert (set(other.keys), set(lab.server.keys)) == ({"Bearer none"}, {f"Bearer {KEY}"})


def test_a_gateway_gets_the_custom_headers_and_not_the_openai_account(lab, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: memory\nX-Url: a:b")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    lab.once(in_turn(WIN))
    sent = [lab.server.headers[name] for name in ("X-Team", "X-Url", "OpenAI-Organization")]
    assert sent == ["memory", "a:b", None]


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
        (error(404, "The model `m` does not exist"), "no such model"),
        (error(400, "Something nobody has heard of"), "nobody has heard of"),
    ],
)
def test_a_final_fault_costs_one_request(lab, monkeypatch, capsys, fault, cause):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    run = lab.run(in_turn(fault))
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
    ("field", "refusal"),
    [
        ("stop", error(400, "Not with this model.", code="unsupported_parameter", param="stop")),
        ("temperature", error(400, "`temperature` is deprecated for this model.")),
        (
            "seed",
            Response(400, [{"error": {"message": 'Unknown name "seed": Cannot find field.'}}]),
        ),
        ("max_tokens", error(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")),
    ],
)
def test_a_refused_parameter_is_dropped_once_and_recorded(lab, field, refusal):
    run = lab.run(lambda request: refusal if field in request else learner(request))
    assert sum(field in request for request in lab.requests) == 1
    assert {"max_tokens", "max_completion_tokens"} & set(lab.requests[-1])
    assert run.stopped is None
    assert any(f"refused the parameter {field}" in note for note in run.notes)


@pytest.mark.parametrize(
    "said",
    [
        "This model's maximum context length is 4096 tokens. However, you requested 8600 tokens "
        "(408 in the messages, 8192 in the completion).",
        "max_tokens is too large: 8192. This model supports at most 4096 completion tokens.",
    ],
)
def test_a_cap_that_does_not_fit_is_lowered(lab, said):
    assert lab.once(lambda r: error(400, said) if r["max_tokens"] > 4096 else WIN).won
    assert len(lab.requests) == 2


@pytest.mark.parametrize(
    "overflow",
    [
        error(400, "Too long.", code="context_length_exceeded"),
        error(400, "Too long.", type="exceed_context_size_error"),
        error(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        error(400, "input length and `max_tokens` exceed context limit"),
        Response(400, [{"error": {"message": "The input token count (9) exceeds the maximum"}}]),
    ],
)
def test_each_servers_overflow_is_known(lab, overflow):
    episode = lab.once(in_turn(*["Action: knock"] * 4, overflow, WIN), evaluator="none")
    assert (episode.won, episode.steps[-1].forgotten) == (True, 2)


@pytest.mark.parametrize(
    "fault",
    [
        completion("Action: open red", "length", {"prompt_tokens": 5, "completion_tokens": 8192}),
        completion(None, "content_filter"),
        error(400, "Blocked.", code="content_filter"),
        error(403, "Your input was flagged by moderation"),
    ],
)
def test_a_cut_or_filtered_reply_is_an_error_and_never_a_loss(lab, fault):
    run = lab.run(lambda r: fault if "Leave the barn" in str(r) else learner(r))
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


def test_silent_truncation_is_warned_of(lab):
    lab.once(in_turn("Action: knock"), max_steps=20, evaluator="none")
    assert lab.last.notes == []
    stuck = completion("Action: knock", usage={"prompt_tokens": 300, "completion_tokens": 3})
    lab.once(in_turn(stuck), max_steps=20, evaluator="none")
    assert "cutting them silently" in lab.last.notes[0]
