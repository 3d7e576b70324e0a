"""Parts with clients of their own, behind the proxy."""

import contextlib
import json
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import openai
import products
import pytest
from endpoint import completion, error, tool_call
from hypothesis import given
from hypothesis import strategies as st
from lab import DOORS, exported
from products import Counting, Diary, Fickle
from signals import signalled_after

import mulligan

STREAM = {"protocol": "stream", "trials": 1, "arms": ["Diary"], "memory": Diary}
HELLO = [{"role": "user", "content": "Hello"}]
FUNCTION = {"name": "count", "parameters": {"type": "object", "properties": {}}}


def as_actor(lab, use, script, **settings):
    """What `use(client)` gives, as an actor's one move is being chosen."""
    found = []

    class Client:
        def __init__(self, base_url, api_key):
            self.client = openai.OpenAI(base_url=base_url, api_key=api_key, max_retries=0)

        def act(self, view):
            found.append(use(self.client))
            return "open red"

    lab.once(script, actor=Client, debug=True, **settings)
    return found[0]


def post(client, path, body, key=None):
    headers = {"Authorization": f"Bearer {key or client.api_key}"}
    try:
        with urllib.request.urlopen(
            urllib.request.Request(f"{client.base_url}{path}", body, headers)
        ):
            return 200
    except urllib.error.HTTPError as refusal:
        return refusal.code


def by_chat(client, stream):
    tools = [{"type": "function", "function": FUNCTION | {"strict": True}}]
    messages = list(HELLO)
    for _ in range(2):
        asked = {"model": "other", "messages": messages, "tools": tools, "seed": 1}
        if stream:
            with client.chat.completions.stream(
                **asked, stream_options={"include_usage": True}
            ) as s:
                reply = s.get_final_completion()
        else:
            reply = client.chat.completions.create(**asked)
        for call in (message := reply.choices[0].message).tool_calls or ():
            messages += [message.model_dump(include={"role", "content", "tool_calls"})]
            messages += [{"role": "tool", "tool_call_id": call.id, "content": call.function.name}]
    return message.content, reply.usage.total_tokens


def by_responses(client, stream):
    items = list(HELLO)
    for _ in range(2):
        asked = {"model": "other", "input": items, "tools": [{"type": "function", **FUNCTION}]}
        if stream:
            with client.responses.stream(**asked) as events:
                reply = events.get_final_response()
        else:
            reply = client.responses.create(**asked)
        for call in (item for item in reply.output if item.type == "function_call"):
            items += [call.model_dump(exclude_none=True)]
            items += [
                {"type": "function_call_output", "call_id": call.call_id, "output": call.name}
            ]
    return reply.output_text, reply.usage.total_tokens


def counts_then_answers(request):
    if (last := request["messages"][-1])["role"] != "tool":
        return tool_call({}, "count", reasoning_content="Let me count.")
    return completion(
        f"I did {last['content']}.", usage={"prompt_tokens": 7, "completion_tokens": 2}
    )


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("ask", [by_chat, by_responses])
def test_either_api_is_served_from_either(lab, monkeypatch, ask, stream, api):
    monkeypatch.setenv("REAL_KEY", "the-real-key-123")
    keys = []

    def use(client):
        keys.append(client.api_key)
        return ask(client, stream)

    said = as_actor(lab, use, counts_then_answers, api=api, api_key_env="REAL_KEY")
    assert said == ("I did count.", 9)
    assert [request["model"] for request in lab.requests] == ["m", "m"]
    assert set(lab.server.keys) == {"Bearer the-real-key-123"} and "the-real-key-123" not in keys
    assert lab.last.report()["tokens"]["by_role"]["actor"]["total"] == 119
    if api == "chat":
        assert len({1, *(request["seed"] for request in lab.requests)}) == 3
        assert lab.requests[1]["messages"][1]["reasoning_content"] == "Let me count."


@pytest.mark.parametrize("form", ["float", openai.omit])
def test_embeddings_are_the_runs(lab, form):
    def use(client):
        reply = client.embeddings.create(model="other", input=["a", "a a"], encoding_format=form)
        return [sum(item.embedding) for item in reply.data]

    assert as_actor(lab, use, products.model, embedding_model="e") == [1, 2]
    assert lab.requests == [{"model": "e", "input": ["a", "a a"]}]


def test_a_form_of_reply_and_a_temperature_are_passed_on(lab):
    asked = {"response_format": {"type": "json_object"}, "temperature": 0.1}
    as_actor(lab, lambda c: c.chat.completions.create(model="x", messages=HELLO, **asked), str)
    assert lab.requests[0].items() >= asked.items()


def test_what_cannot_be_served_is_refused_and_costs_nothing(lab):
    def use(client):
        chat = {"messages": HELLO}
        bodies = [
            ("chat/completions", chat | {"n": 2}),
            ("responses", {"input": "Hello", "previous_response_id": "resp_1"}),
            ("responses", {"input": "Hello", "tools": [{"type": "web_search"}]}),
            ("embeddings", {"input": [[1, 2]]}),
        ]
        statuses = [post(client, path, json.dumps(body).encode()) for path, body in bodies]
        statuses += [post(client, "responses", b"[" * 100_000)]
        return [*statuses, post(client, "chat/completions", json.dumps(chat).encode(), "another")]

    assert as_actor(lab, use, str, embedding_model="e") == [400] * 5 + [401]
    assert not lab.requests
    assert "Only function tools are served" in (lab.last.folder / "run.log").read_text()


def test_no_body_breaks_the_proxy(lab):
    names = "messages input role content type text tools function name tool_calls id stop".split()
    words = st.sampled_from(["user", "tool", "function", "message", "function_call", "text"])
    values = st.recursive(
        words | st.none() | st.integers(),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(names), inner),
        max_leaves=8,
    )
    items = st.lists(st.fixed_dictionaries({"role": words, "content": values}) | values, max_size=2)

    def use(client):
        @given(items, st.dictionaries(st.sampled_from(names), values, max_size=1))
        def check(listed, more):
            body = json.dumps({"messages": listed, "input": listed} | more).encode()
            for path in ("chat/completions", "responses", "embeddings"):
                assert post(client, path, body) in (200, 400)

        check()

    def script(request):
        return products.model(request) if "messages" not in request else completion("Hello")

    as_actor(lab, use, script, embedding_model="e")


def test_a_memorys_own_calls_are_counted_cached_and_kept_apart(lab, tmp_path):
    settings = STREAM | {"repeats": 2, "cache": tmp_path / "cache"}
    run = lab.run(server := Counting(), **settings)
    used = run.report()["tokens"]
    assert (used["calls"], used["total"]) == (len(server.used), sum(server.used))
    episodes = list(run.episodes())
    assert used["by_role"]["memory"]["calls"] == 2 * len(episodes)
    assert all(len(episode.lessons) == episode.position - 1 for episode in episodes)
    assert exported(lab.run(products.model, **settings)) == exported(run) and not lab.requests


def test_a_budget_stops_a_memory_that_hides_its_errors(lab):
    class Quiet(Diary):
        def remember(self, episode):
            with contextlib.suppress(Exception):
                super().remember(episode)

    settings = STREAM | {"memory": Quiet, "arms": ["Quiet"], "max_steps": 1}
    whole, calls = lab.run(products.model, **settings), len(lab.requests)
    run = lab.run(products.model, **settings, budget_calls=2)
    assert len(lab.requests) == 2 and "budget" in run.stopped
    assert exported(lab.resume(run, budget_calls=100, memory=Quiet)) == exported(whole)
    assert len(lab.requests) == calls - 2


def test_a_prompt_that_is_refused_is_a_bad_reply_and_no_failure(lab):
    def script(request):
        is_filtered = "Sum up" in str(request)
        return error(400, "content_filter") if is_filtered else products.model(request)

    run = lab.run(script, **STREAM)
    assert not run.stopped
    assert run.report()["arms"]["Diary"]["memory"]["bad_replies"] == len(list(run.episodes()))


def test_a_resume_stops_if_the_memory_comes_back_otherwise(lab, monkeypatch):
    run = lab.run(products.model, **STREAM | {"memory": Fickle, "arms": ["Fickle"]}, budget_calls=7)
    monkeypatch.setenv("TODAY", "2031-04-06")
    run = lab.resume(run, budget_calls=100, memory=Fickle)
    assert "is not as it was" in run.stopped and not lab.requests
    run = lab.resume(run, memory=Fickle, accept_changes=True)
    assert not run.stopped and "what Fickle recalls" in (run.folder / "run.log").read_text()


@pytest.mark.slow
def test_after_a_kill_on_another_day_only_calls_in_flight_are_repeated(lab, monkeypatch, tmp_path):
    memory = f"{products.__file__}:Diary"
    whole = lab.run(products.model, **STREAM | {"memory": memory}, max_steps=1)
    calls, out = len(lab.requests), tmp_path / "killed"
    flags = ["--protocol=stream", f"--memory={memory}", "--max-steps=1", f"--out={out}"]
    flags += ["--model=m", f"--base-url={lab.server.url}"]
    signalled_after(lab.server, 6, signal.SIGKILL, "run", DOORS, *flags)
    monkeypatch.setenv("TODAY", "2031-05-17")
    assert exported(mulligan.resume(out)) == exported(whole)
    assert 0 < len(lab.requests) - 2 * calls <= 2


def test_calls_that_differ_only_by_a_date_get_their_own_replies_in_any_order(lab):
    days = ["4 May 2031", "5 May 2031", "6 May 2031"]

    class Dated(Diary):
        def remember(self, episode):
            said = {day: self.client.responses.create(input=day).output_text for day in days}
            self.file.write_text(str(sorted(said.items())))

    settings = STREAM | {"memory": Dated, "arms": ["Dated"], "max_steps": 1}
    run = lab.run(lambda request: f"Action: {request['seed']}", **settings, budget_calls=5)
    days.reverse()
    assert not lab.resume(run, budget_calls=100, memory=Dated).stopped


@pytest.mark.parametrize(("stored", "order"), [(1, "654"), (2, "645"), (2, "654")])
def test_a_reply_that_went_to_a_like_call_is_never_learnt_from(lab, stored, order):
    days, learnt = [f"{day} May 2031" for day in "456"], []

    class Dated(Diary):
        def remember(self, episode):
            learnt.append({d: self.client.responses.create(input=d).output_text for d in days})

    def echo(request):
        return said if (said := request["messages"][-1]["content"]) in days else "Action: wait"

    settings = STREAM | {"memory": Dated, "arms": ["Dated"], "max_steps": 1, "workers": 1}
    run = lab.run(echo, **settings, budget_calls=1 + stored)  # It stops between two days.
    days[:] = [f"{day} May 2031" for day in order]
    assert "in another order" in lab.resume(run, budget_calls=100, memory=Dated).stopped
    assert not learnt
    assert not lab.resume(run, memory=Dated).stopped
    assert learnt == [{day: day for day in days}] * 4
    assert len(lab.requests) == 3 * (1 + len(days))  # The first task was all replayed.


def test_a_client_that_gives_up_and_asks_again_pays_once(lab):
    def use(client):
        impatient = client.with_options(timeout=0.3, max_retries=9)
        return impatient.chat.completions.create(model="m", messages=HELLO)

    lab.server.latency = 0.6
    as_actor(lab, use, lambda request: "Fine.")
    assert len(lab.requests) == 1


def test_a_memory_that_works_in_the_background_holds_only_its_own_stream(lab):
    made = []

    class Busy(Diary):
        def recall(self, episode):
            made.append(self)
            return ["A note."]

    def script(request):  # While the actor waits, it is not the memory's turn.
        with contextlib.suppress(openai.BadRequestError):
            made and made.pop().client.responses.create(input="Late")
        return products.model(request)

    settings = STREAM | {"memory": Busy, "arms": ["Busy", "no-memory"], "workers": 1}
    run = lab.run(script, **settings, max_steps=1, tasks=2)
    assert "memory of Busy called the proxy out of its turn" in run.stopped
    assert len(list(run.episodes(arm="no-memory"))) == 2


def test_a_memory_is_closed_and_its_folder_removed(lab):
    folders, closed = [], []

    class Tidy(Diary):
        def __init__(self, base_url, api_key, folder):
            super().__init__(base_url, api_key, folder)
            folders.append(folder)

        def close(self):
            closed.append(self.file.exists())

    lab.run(products.model, **STREAM | {"memory": Tidy, "arms": ["Tidy"]}, repeats=2, max_steps=1)
    assert closed == [True, True] and len(set(folders)) == 2
    assert not any(map(Path.exists, folders))


def test_a_memory_that_asks_for_no_model_has_an_unknown_cost(lab):
    class Own:
        reads_lessons = False

        def recall(self, episode):
            return ["Open red."]

        def remember(self, episode):
            pass

    class Free(Own):
        calls_an_episode = 0

    report = lab.run(**STREAM | {"memory": None, "arms": [Own, Free]}).report()
    own, free = report["arms"]["Own"], report["arms"]["Free"]
    assert own["memory"]["spent"] is own["tokens"]["total"] is report["tokens"]["total"] is None
    assert own["tokens"]["at_least"] == free["tokens"]["total"] > free["memory"]["spent"] == 0


def test_a_run_that_needs_no_proxy_starts_no_server(tmp_path):
    code = "import mulligan, sys; mulligan.run('oddhouse', tasks=1); exit('uvicorn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0


def test_an_actor_sees_how_its_episode_ended(lab):
    ends = []

    class Watcher:
        def act(self, view):
            return "open blue"

        def end_episode(self, episode):
            ends.append((episode.outcome, episode.steps[-1].observation, episode.steps[-1].state))

    last = lab.once(str, actor=Watcher).steps[-1].observation
    lab.once(str, actor=Watcher, feedback="none")
    assert ends == [("lost", last, None), (None, last, None)]
