"""What real servers do besides answering: they cut prompts, refuse some, and bill for caches."""

import json
import os
import re

import pytest
from caching import CachingServer
from endpoint import Endpoint, Response, completion, error, is_reflection, text_of
from keepers import form_of, keeper, vectors
from lab import exported, in_turn, learner
from worlds import Doors

STREAM = {"envs": "pinned:Halls", "protocol": "stream", "trials": 1, "tasks": 4}
WIN = "Action: open red"


class Wordy(Doors):
    def act(self, action):
        scene = super().act(action)
        scene.text += " It rolls on." * 40
        return scene


def cutting(window, **more):
    """As Ollama does: the oldest messages go, and then all but the last half of the window."""

    def script(request):
        sizes = [len(message["content"]) // 4 for message in request["messages"]]
        while sum(sizes) > window and len(sizes) > 2:
            del sizes[1]
        read = sum(sizes) if sum(sizes) <= window else window // 2
        whole = "whole" if len(sizes) == len(request["messages"]) and read == sum(sizes) else "CUT"
        text = (
            f"A {whole} lesson." if is_reflection(request) else f"Thought: {whole}\nAction: knock"
        )
        said = completion(text, usage={"prompt_tokens": read, "completion_tokens": 9})
        return Response(body=said.body | more)

    return script


def test_no_lesson_or_move_comes_from_a_prompt_that_ollama_would_cut(lab):
    lab.server.pages["/api/ps"] = {"models": [{"name": "m:latest", "context_length": 2000}]}
    run = lab.run(cutting(2000, system_fingerprint="fp_ollama"), Wordy, tasks=1, max_steps=30)
    assert run.stopped is None and "CUT" not in str(exported(run))
    assert next(run.episodes()).lesson == "A whole lesson."


def test_a_cut_is_seen_in_the_usage_alone_and_asked_for_again(lab):
    run = lab.run(cutting(2000), Wordy, tasks=1, max_steps=30)
    first, second = run.episodes()
    assert (first.lesson, first.steps[-1].forgotten > 0) == ("A whole lesson.", True)
    # A first cut of a few words cannot be told from a prompt that has few tokens.
    assert sum(step.thought == "CUT" for step in first.steps + second.steps) <= 1
    cut = [x for x in run.exchanges(first) if x.reply.fault == "perhaps cut"]
    assert cut and run.report()["tokens"]["calls"] == len(lab.requests)
    lab.resume(run)
    assert lab.requests == []


def test_a_reflector_of_its_own_is_seen_to_be_cut_at_its_first_call(lab):
    with Endpoint(cutting(2048)) as other:
        own = {"reflector_model": "r", "reflector_base_url": other.url, "max_steps": 30}
        run = lab.run(in_turn("Action: knock"), Wordy, tasks=1, **own)
    assert next(run.episodes()).lesson == "A whole lesson."


def thai(request):
    text = text_of(request)
    lesson = "ควรตรวจสอบสถานที่อื่นตามลำดับ " * 60
    tokens = sum(sign.isascii() for sign in text) // 4 + sum(not s.isascii() for s in text) // 6
    return lesson if is_reflection(request) else "Action: knock", tokens


def without_cached(request, sent=[""]):  # noqa: B006
    cached = len(os.path.commonprefix([sent[0], text_of(request)]))  # noqa: RUF071
    sent[0] = text_of(request)
    return "Action: knock", (len(sent[0]) - cached) // 4 + 300


@pytest.mark.parametrize("counting", [thai, without_cached, lambda _: ("Action: knock", 256)])
def test_few_tokens_in_a_prompt_that_was_read_whole_change_nothing(lab, counting):
    def script(request):
        said, tokens = counting(request)
        return completion(said, usage={"prompt_tokens": tokens, "completion_tokens": 9})

    settings = {"tasks": 1, "trials": 2, "max_steps": 12, "reflector_model": "r"}
    plain = lab.run(lambda request: counting(request)[0], Wordy, **settings)
    run = lab.run(script, Wordy, **settings)
    faults = [x.reply.fault for episode in run.episodes() for x in run.exchanges(episode)]
    assert (exported(run), 0 < faults.count("probe") < 7) == (exported(plain), True)


@pytest.mark.parametrize("arm", ["recent", "ace"])
@pytest.mark.parametrize("refusal", [error(400, "No."), error(403, "Blocked by a guardrail.")])
def test_a_first_prompt_that_a_model_refuses_costs_that_one_update(lab, arm, refusal):
    asked = []

    def script(request):
        asked.extend([text_of(request)] if request["model"] == "r" else [])
        return refusal if asked and text_of(request) == asked[0] else keeper(request)

    run = lab.run(script, **STREAM, arms=f"{arm},no-memory", reflector_model="r", max_steps=2)
    assert run.stopped is None
    assert [bool(e.lessons) for e in run.episodes(arm=arm)].count(False) == 2


@pytest.mark.parametrize("told_by", ["the user", "an error", "ollama"])
def test_what_is_recalled_fits_the_context(lab, cli, told_by):
    def script(request):
        if len(text_of(request)) > 3072 * 3:
            return error(400, "This model's maximum context length is 4096 tokens.")
        said = re.sub(r"Note \d+", lambda note: note[0] + " and more" * 100, keeper(request))
        usage = {"prompt_tokens": len(text_of(request)) // 4, "completion_tokens": 9}
        return Response(body=completion(said, usage=usage).body | {"system_fingerprint": mark})

    lab.server.pages["/api/ps"] = {"models": [{"name": "m", "context_length": 4096}]}
    mark, stated = f"fp_{told_by}", 4096 if told_by == "the user" else None
    settings = STREAM | {"envs": "oddhouse", "tasks": 14, "max_steps": 2}
    run = lab.run(script, **settings, arms="ace", context=stated, output_cap=900, budget_calls=31)
    paid = [json.dumps(request) for request in lab.requests]
    lab.resume(run, budget_calls=None)
    assert not {*paid} & {json.dumps(request) for request in lab.requests}
    cli("verify", run.folder)
    assert (run.stopped, run.report()["arms"]["ace"]["memory"]["bad_replies"] <= 1) == (None, True)
    assert all(episode.lessons for episode in run.episodes() if episode.position > 1)


def test_no_stop_string_is_sent_until_a_model_runs_on_and_none_to_one_that_reasons(lab):
    draft = "Action: open blue\nObservation: no."
    episode = lab.once(lambda r: "Action: open blue" if "stop" in r else f"{draft}</think>{WIN}")
    assert episode.won
    lab.once(in_turn("Action: knock", "Action: knock\nObservation: Rats.", WIN))
    assert ["stop" in request for request in lab.requests] == [False, False, True]


def test_a_500_from_the_models_own_output_is_tried_with_another_seed(lab):
    assert lab.once(in_turn(error(500, "error parsing tool call"), error(500, "oops"), WIN)).won
    first, second, third = (request["seed"] for request in lab.requests)
    assert first != second == third


def test_a_402_that_passes_is_waited_out(lab):
    busy = error(
        402, "Wait.", {"Retry-After": "0"}, metadata={"reason": "in_flight_budget_exhausted"}
    )
    assert lab.once(in_turn(busy, WIN)).won


@pytest.mark.parametrize("status", [413, 429])
def test_a_request_over_the_limit_for_a_minute_gets_a_lower_cap(lab, status):
    def script(request):
        asked = request["max_tokens"] + 500
        said = f"Request too large on tokens per minute (TPM): Limit 6000, Requested {asked}"
        return error(status, said) if request["max_tokens"] > 5500 else "Action: knock"

    episode = lab.once(script, max_steps=3)
    assert (len(lab.requests), episode.steps[-1].forgotten) == (4, 0)


@pytest.mark.parametrize("arm", ["memrl", "recent"])
def test_a_prompt_that_is_always_refused_costs_that_one_update(lab, arm):
    def script(request):
        learns = form_of(request) or is_reflection(request)
        is_it = learns and "You are in the hall-00002" in text_of(request)
        return error(400, "Invalid prompt.") if is_it else keeper(request, learner)

    run = lab.run(script, **STREAM, arms=[arm, "no-memory"])
    assert (run.stopped, len(exported(run))) == (None, 8)
    assert run.report()["arms"][arm]["memory"]["entries"] == 3
    lab.resume(run)
    assert lab.requests == []


def test_other_trouble_holds_only_its_own_stream(lab):
    def script(request):
        is_it = form_of(request) and "You are in the hall-00002" in text_of(request)
        return error(503, "Down.") if is_it else keeper(request, learner)

    settings = STREAM | {"arms": "memrl,no-memory", "repeats": 2, "retries": 0}
    whole = exported(lab.run(lambda request: keeper(request, learner), **settings))
    run = lab.run(script, **settings)
    assert "The memory of memrl failed" in run.stopped
    assert [len([*run.episodes(arm="no-memory")]), len([*run.episodes(repeat=2)])] == [8, 8]
    assert exported(lab.resume(run, lambda request: keeper(request, learner))) == whole


def test_an_embedding_of_another_size_is_asked_for_again_and_never_kept(lab, tmp_path):
    def script(request):
        if "input" in request and sum("input" in r for r in lab.requests) == 2:
            return Response(body={"data": [{"embedding": [1, 2]} for _ in request["input"]]})
        return keeper(request, learner)

    settings = STREAM | {"arms": "relevant", "embedding_model": "e", "cache": tmp_path / "cache"}
    run = lab.run(script, **settings)
    assert (run.stopped, exported(lab.run(**settings)), lab.requests) == (None, exported(run), [])


def test_a_refused_batch_is_split_and_a_long_text_is_shortened(lab):
    class Embedder:
        reads_lessons = False

        def __init__(self, embed):
            self.embed = embed

        def recall(self, episode):
            return [str(len(self.embed([*map(str, range(25)), "long " * 900])))]

        def remember(self, episode):
            pass

    def script(request):
        if len(request.get("input", ())) > 10:
            return error(400, "batch size is invalid, it should not be larger than 10")
        if any(len(text) > 2000 for text in request.get("input", ())):
            return error(500, "input is too large to process. increase the physical batch size")
        return vectors(request) if "input" in request else WIN

    assert lab.once(script, memory=Embedder, embedding_model="e").lessons == ["26"]


@pytest.mark.parametrize("new_rule", [False, True])
def test_the_prompt_cache_is_hit_under_either_rule_and_its_writes_are_priced(lab, new_rule):
    server = CachingServer(lambda request: "Action: look", new_rule)
    settings = {"envs": "household", "tasks": 1, "max_steps": 30, "prices": {"m": [1, 0, 0.1]}}
    lab.once(server, **settings, options={"size": 40})
    assert server.bill < 1.2 * server.perfect
    assert any("prompt_cache_options" in request for request in lab.requests) == new_rule
    assert lab.last.report()["tokens"]["cost"] == pytest.approx(server.bill / 1e6)
    lab.resume(lab.last, prices={"m": [2, 0, 0.2]})
    assert lab.last.report()["tokens"]["cost"] == pytest.approx(2 * server.bill / 1e6)


def test_breakpoints_that_a_server_refuses_are_given_up(lab):
    server = CachingServer(lambda request: "Action: knock", new_rule=True)
    episode = lab.once(
        lambda r: error(400, "No.") if "prompt_cache_options" in r else server(r), max_steps=3
    )
    assert (episode.outcome, len(lab.requests)) == ("out_of_steps", 4)


def test_arms_pay_once_for_the_same_request(lab):
    run = lab.run(keeper, **STREAM, arms="recent,relevant,exprag,memrl,no-memory", max_steps=3)
    sent = [json.dumps(request) for request in lab.requests]
    assert len(sent) == len(set(sent)) == run.report()["tokens"]["calls"]
    assert run.report()["from_cache"]["calls"] > 0
    alone = lab.run(keeper, **STREAM, arms="relevant", max_steps=3).report()["arms"]["relevant"]
    assert run.report()["arms"]["relevant"]["tokens"] == alone["tokens"]


def test_judge_asks_each_server_for_itself_and_within_a_budget(lab, cli):
    run = lab.run(in_turn("Action: knock"), trials=1, max_steps=11)
    flags = "judge", run.folder, "--evaluator=model", "--model=m", "--json"
    for verdict, cut in (("stuck", 5), ("continue", None)):
        with Endpoint(in_turn(f"Verdict: {verdict}")) as server:
            said = cli(*flags, f"--base-url={server.url}", "--budget-calls=2", status=2).stderr
            assert ("budget of 2 calls" in said, len(server.requests)) == (True, 2)
            assert json.loads(cli(*flags, f"--base-url={server.url}").stdout)["cuts"] == [cut] * 4
