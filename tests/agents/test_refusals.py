"""What servers say when they refuse a part of a request, in their own words."""

import pytest
from endpoint import Response, error, text_of
from lab import every_way, in_turn, learner

KNOCK, WIN = "Action: knock", "Action: open red"
RUNS_ON = "\n<observation>"  # Only then is a stop string sent.


@pytest.mark.parametrize(
    ("field", "refusal"),
    [
        ("stop", error(400, "Not with this model.", code="unsupported_parameter", param="stop")),
        ("stop", error(400, "Argument not supported on this model: stop")),
        ("stop", error(400, "This model doesn't support the stopSequences field.")),
        ("stop", error(400, "Unrecognized request argument supplied: stop")),
        ("temperature", error(400, "`temperature` is deprecated for this model.")),
        ("temperature", error(400, "Unsupported value: 'temperature' does not support 0.7.")),
        ("temperature", error(400, "invalid temperature: only 1 is allowed for this model")),
        (
            "seed",
            Response(400, [{"error": {"message": 'Unknown name "seed": Cannot find field.'}}]),
        ),
        ("seed", error(400, "seed: Extra inputs are not permitted")),
        ("seed", error(400, "Parameter 'seed' is currently not supported")),
        ("seed", error(400, "seed is an unsupported parameter")),
        ("seed", error(400, "Additional properties are not allowed ('seed' was unexpected)")),
        ("temperature", error(400, "Only temperature=1 is supported")),
        ("seed", error(400, "property 'seed' is unsupported")),
        ("seed", error(400, "bedrock does not support parameters: ['seed'], for model=m")),
        ("seed", Response(422, {"detail": [{"loc": ["body", "seed"], "input": {"stop": "x"}}]})),
        ("max_tokens", error(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")),
    ],
)
def test_a_refused_parameter_is_dropped_once_and_recorded(lab, field, refusal):
    run = lab.run(
        lambda request: refusal if field in request else learner(request) + RUNS_ON, workers=1
    )
    assert sum(field in request for request in lab.requests) == 1
    assert {"max_tokens", "max_completion_tokens"} & set(lab.requests[-1])
    assert run.stopped is None
    assert [f"refused the parameter {field}" in note for note in run.notes] == [True]


@pytest.mark.parametrize(
    "said",
    [
        "Invalid prompt: please stop asking about the temperature of the stove.",
        "Bad role at messages[1]. Input: {'temperature': 0.7, 'seed': 4, 'stop': ['x']}",
        "The upstream had to stop.",
    ],
)
def test_a_mere_mention_drops_nothing(lab, said):
    run = lab.run(in_turn(error(400, said), WIN))
    assert (len(lab.requests), run.notes, said[:12] in run.stopped) == (1, [], True)


def test_what_was_accepted_is_never_dropped(lab):
    refusal = error(400, "Unsupported parameter: 'temperature'", param="temperature")
    run = lab.run(in_turn(KNOCK, refusal, WIN), workers=1, trials=1)
    assert all(request["temperature"] == 0.7 for request in lab.requests)
    assert sorted(episode.outcome for episode in run.episodes()) == ["error", "won", "won", "won"]


class Fitful:
    def __init__(self, model):
        self.model = model

    def act(self, view):
        return [self.model("Move.", temperature=t) for t in (1.5, 0, None)][-1]


def test_a_temperature_that_a_part_asked_for_is_not_given_up(lab):
    refusal = error(400, "temperature: range: 0..1")
    lab.once(lambda r: refusal if r["temperature"] > 1 else "open red", actor=Fitful)
    assert [request["temperature"] for request in lab.requests] == [1.5]
    assert "refuses this run's temperature" in lab.last.stopped


def test_a_cap_of_the_users_own_keeps_its_size(lab):
    renamed = error(400, "Unsupported parameter: 'max_tokens'")
    lab.once(lambda r: renamed if "max_tokens" in r else WIN, extra={"max_tokens": 200})
    assert lab.requests[-1]["max_completion_tokens"] == 200
    too_high = error(400, "max_tokens=9000 cannot be greater than max_model_len=4096")
    run = lab.run(in_turn(too_high), extra={"max_tokens": 9000})
    assert (len(lab.requests), "max_model_len" in run.stopped) == (1, True)


@pytest.mark.parametrize(
    "forced",
    [
        error(400, "deepseek-reasoner does not support this tool_choice"),
        error(400, "tool_choice 'required' is incompatible with thinking enabled"),
        error(404, "No endpoints found that support the provided 'tool_choice' value."),
    ],
)
def test_a_forced_tool_call_may_be_dropped_but_never_the_tool(lab, forced):
    assert lab.once(lambda r: forced if "tool_choice" in r else WIN, actor="tools").won
    run = lab.run(in_turn(error(400, "m does not support tools", param="tools")), actor="tools")
    assert (len(lab.requests), "does not support tools" in run.stopped) == (1, True)


@every_way
@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "System role not supported"),
        error(500, "Jinja Exception: System role not supported"),
        error(
            400, "Unsupported value: 'messages[0].role' does not support 'system' with this model"
        ),
        error(400, "Developer instruction is not enabled for models/gemma-3-27b-it"),
        error(400, "Conversation roles must alternate user/assistant/user/assistant/..."),
    ],
)
def test_with_no_system_role_its_text_leads_the_first_user_message(lab, refusal, way):
    def script(request):
        roles = [message["role"] for message in request["messages"]]
        return refusal if "system" in roles else learner(request)

    run = lab.run(script, tasks="attic", **way)
    refused, accepted, *_ = lab.requests
    assert (len(lab.requests), run.stopped, "no system role" in run.notes[0]) == (4, None, True)
    system, user = (message["content"] for message in refused["messages"])
    assert accepted["messages"] == [{"role": "user", "content": f"{system}\n\n{user}"}]


@pytest.mark.parametrize(
    "said",
    [
        "This model's maximum context length is 4096 tokens. However, you requested 8600 tokens "
        "(408 in the messages, 8192 in the completion).",
        "Requested token count exceeds the model's maximum context length of 8192 tokens. You "
        "requested a total of 8600 tokens: 408 tokens from the input messages and 8192 tokens for "
        "the completion.",
        "You passed 408 input tokens and requested 8192 output tokens. However, the model's "
        "context length is only 8192 tokens, resulting in a maximum input length of 0 tokens.",
        "max_tokens=8192 cannot be greater than max_model_len=max_total_tokens=4096. Please "
        "request fewer output tokens.",
        "max_tokens cannot be greater than max_model_len",
        "max_tokens is too large: 8192. This model supports at most 4096 completion tokens.",
        "Range of max_tokens should be [1, 4096]",
        "max_tokens must be between 1 and 4096",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 4096]",
    ],
)
def test_a_cap_that_does_not_fit_is_lowered(lab, said):
    assert lab.once(lambda r: error(400, said) if r["max_tokens"] > 4096 else WIN).won
    assert len(lab.requests) == 2


@every_way
@pytest.mark.parametrize(
    "overflow",
    [
        error(400, "Too long.", code="context_length_exceeded"),
        error(400, "Too long.", type="exceed_context_size_error"),
        error(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        error(400, "input length and `max_tokens` exceed context limit"),
        Response(400, [{"error": {"message": "The input token count (9) exceeds the maximum"}}]),
        error(
            400, "The input (9000 tokens) is longer than the model's context length (8192 tokens)"
        ),
        error(400, "Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens)."),
        error(400, "This model's maximum context length is 8192 tokens. Your prompt has 9000."),
        error(400, "It exceeds the model's maximum context length of 65536: 60000 and 8192 more."),
        error(400, "You passed 60000 and asked for 8192. The context length is only 65536 tokens."),
    ],
)
def test_a_full_context_is_cut_and_keeps_its_cap(lab, overflow, way):
    episode = lab.once(in_turn(*[KNOCK] * 4, overflow, WIN), evaluator="none", **way)
    assert (episode.won, episode.steps[-1].forgotten) == (True, 2)
    assert ("number 2 " in text_of(lab.requests[-1]), 8192 in lab.requests[-1].values()) == (
        False,
        True,
    )
