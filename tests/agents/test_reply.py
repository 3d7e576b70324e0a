import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mulligan.agents.reply import parse_reply, without_thinking


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("Action: go to desk 1\nObservation: You see a key 1.\nAction: take key 1", "go to desk 1"),
        ("go to desk 1\nObservation: You see a key 1.\nAction: take key 1", "go to desk 1"),
        ("Action: look Observation: You see a key 1.", "look"),
        ("> go to shelf 1", "go to shelf 1"),
        ("Sure!\n\nAction: look", "look"),
        ('**Action:** "Go to fridge 1."', "go to fridge 1"),
        ('```\n**Action:** "Go to fridge 1."\n```', "go to fridge 1"),
        ("**Action: go to fridge 1**", "go to fridge 1"),
        ("**Action**: `open fridge 1` to see inside", "open fridge 1"),
        ("Action:\n```text\ngo north\n```", "go north"),
        ("### Action\ngo north", "go north"),
        ("I should look around.\n```\nlook\n```", "look"),
        ("Thought: it is near. Action: go east", "go east"),
        ("Thought 3: next.\r\nAction 3: Search[Mr. Bean]\r\n", "search[Mr. Bean]"),
        ("Action: Finish[St. Louis (city)]", "finish[St. Louis (city)]"),
        ("ACTION: go to desk 1 (to find the mug)", "go to desk 1"),
        ("Action: go to\nAction Input: desk 1", "go to desk 1"),
        ("Action: New York", "New York"),
        ("Options:\n- go to bed 1\n- go to desk 1\nAction: go to desk 1", "go to desk 1"),
        ("Thought: my last action: open door failed.\nAction: look", "look"),
        ("<think>Action: go west</think>\nAction: go east", "go east"),
        ("maybe\nAction: go west\n</think>\nAction: go east", "go east"),
        ("Action: go east\n<think>or\nAction: go west", "go east"),
        ("<action>go east</action>", "go east"),
        ('```json\n{"thought": "t", "action": "go east"}\n```', "go east"),
        ("Action: think: where is it?\nOK.\nAction: look", "look"),
        ("<observation>\nA room.\n</observation>\nThought: x\nAction: look<|im_end|>", "look"),
        ("Go to fridge 1.", "go to fridge 1"),
        ("inventory", "inventory"),
        ("Previous Action: go north\nThought: back.\nAction: go south", "go south"),
        ("Thought: My last Action: go north failed.\nAction: go south", "go south"),
        ("Next action: I should head for the kitchen.\nAction: go north", "go north"),
        ("Thought: x. Action: go east\nObservation: A hall.\nAction: go west", "go east"),
        ("Action: go north<|endoftext|>Human: write", "go north"),
        ("Action: <action>go north</action>", "go north"),
        ("Action: \\boxed{go north}", "go north"),
        ("Action: **go** to desk 1", "go to desk 1"),
        ("Action: go to **desk 1**", "go to desk 1"),
        ("analysisI could try\nAction: open box 1\nbut no.assistantfinalAction: look", "look"),
        ("<|channel>thought\nAction: open box 1\nNo.<channel|>Action: look", "look"),
        ("finalAction: look", "look"),
        ("analysis of the room: it is dark.\nAction: look", "look"),
        ("Here is my thought process: it is dark.\nAction: look", "look"),
        ("<thought>\nAction: go west\nNo.</thought>\nAction: look", "look"),
        ("So I will play \\boxed{look}.", "look"),
        ("Not \\boxed{go west} but $\\boxed{\\text{go\\ east}}$", "go east"),
        ("\\boxed{go east}\nObservation: A hall.\n\\boxed{go west}", "go east"),
        ("Action: I will play \\boxed{look}.", "look"),
        ("Action: Finish[\\boxed{42}]", "finish[42]"),
        ("It must be there.\n<answer>New York</answer>", "New York"),
        ("I choose <|begin_of_box|>go east<|end_of_box|>.", "go east"),
        ('<tool_call>{"name": "act", "arguments": {"command": "look"}}</tool_call>', "look"),
        ("<thought>Or\nAction: go west\nNo.</thought>Action: look", "look"),
        ("<think>No <reasoning>x</reasoning>.\nAction: go west\n</think>Action: look", "look"),
        ('Thought: {"command": "go west"} did nothing.\nAction: look', "look"),
        ("Action: write \\boxed{5} on paper", "write \\boxed{5} on paper"),
        ("Action:\n$$\n\\boxed{look}\n$$", "look"),
        ("Action: <answer>\nlook\n</answer>", "look"),
        ("\\boxed{\\text{Action: look}}", "look"),
        ("Action: look<|observation|>", "look"),
        ("<parameter=thought>\nlook first\n</parameter><parameter=command>\nwait\n</", "wait"),
        ("analysisWe could\nAction: go west", ""),
        ("<response>I cannot help with that.</response>", ""),
        ("<think>Action: go west", ""),
        ("OK. Let's start.", ""),
        ("I cannot help with that.", ""),
        ("Thought: I am lost.", ""),
        ("Thought: done.\nAction: None", ""),
        ("Action:\nObservation: You see a key.", ""),
        ("1. go to desk 1\n2. take the mug", ""),
        ("", ""),
    ],
)
def test_the_first_action(reply, action):
    assert parse_reply(reply).action == action


def test_a_think_turn_is_a_thought_and_no_action():
    assert parse_reply("> think: find a bowl") == ("find a bowl", "")


def test_made_up_observations_stay_out_of_the_thought():
    reply = (
        "Observation: You see a key.\n**Thought:** Try the desk.\nAction: go to desk 1\nIt is bare."
    )
    assert parse_reply(reply) == ("Try the desk.", "go to desk 1")


def test_a_listed_command_keeps_its_own_spelling():
    assert parse_reply("Action: greet mr. b.", ["Greet Mr. B."]).action == "Greet Mr. B."
    assert parse_reply("Action: go north (to the kitchen)", ["go north"]).action == "go north"


@pytest.mark.parametrize(
    "reply",
    [
        "Thought: easy\nAction:\n```python\nCODE\n```\nHope that helps!",
        "Here it is:\n```\nCODE\n```",
        "```python\nCODE\n```\nFor example:\n```\n>>> f(1)\n```",
        "Action:\nCODE",
        "CODE",
        "Action: ```python\nCODE\n```",
        "<think>```\ndraft\n```</think>\n<answer>```python\nCODE\n```</answer>",
        "Here it is: <answer>\nCODE\n</answer>",
    ],
)
def test_an_action_of_several_lines(reply):
    code = "def f(x):\n    # Action: add one\n    return {'action': x + 1}"
    assert parse_reply(reply.replace("CODE", code), multiline=True).action == code


def test_an_action_gets_the_helpers_above_it_that_it_needs():
    needed = "import math as m\n\nTWO = 2\n\ndef root(y):\n    return m.sqrt(y) * TWO"
    code = "def f(x):\n    return root(x)  # A length."
    above = f"def root(y):\n    return 0\n{needed}\ndef f(x):\n    return 0\nassert f(1) == 0"
    above += "\nx = [1, 2, ...\nlength = (a, b]"
    reply = f"First:\n```python\n{above}\n```\nAction:\n```python\n{code}\n```"
    assert parse_reply(reply, multiline=True).action == f"{needed}\n\n{code}"


def test_marks_inside_code_or_a_lesson_are_text():
    code = 'ENDS = {"command": "<eos>"}, "[EOS]", "<|user|>"\ndef f():\n    return "<answer>"'
    assert parse_reply(f"```python\n{code}\n```", multiline=True).action == code
    assert without_thinking(lesson := "<answer>look</answer> was wrong.") == lesson


def test_real_completions_give_their_first_command(shared):
    for line in (shared / "traces/replies.jsonl").read_text().splitlines():
        reply = json.loads(line)["reply"]
        turns = [turn.strip() for turn in re.findall(r"^>(.*)", ">" + reply, re.MULTILINE)]
        first = next((turn for turn in turns if not turn.startswith("think")), "")
        assert parse_reply(reply).action == first.rstrip("."), reply


PIECES = ["Action:", "Thought:", "```", "\n", " ", "<think>", "</think>", "*", '"', "{", ">", "go"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=30).map("".join))
def test_any_reply_gives_at_most_one_line(reply):
    assert "\n" not in parse_reply(reply).action
    assert isinstance(parse_reply(reply, multiline=True).action, str)


@given(
    st.from_regex(r"(go to|open|take) [a-z]{3,8} [1-9]", fullmatch=True),
    st.sampled_from(["{}", "`{}`", "**{}**", '"{}."', "{}.", "[{}]", "\n```\n{}\n```"]),
    st.sampled_from(["Action: ", "**Action:** ", "> ", "- Action: ", "Next action: "]),
)
def test_decoration_never_changes_the_command(command, wrapping, label):
    assert parse_reply(f"Thought: hm.\n{label}{wrapping.format(command)}").action == command


# A whole turn of each family, as its own chat template has it.
TURNS = [
    "<think>DRAFT</think>MOVE<|im_end|>",
    "DRAFT\n</think>\n\nMOVE<\uff5cend▁of▁sentence\uff5c>",
    "<think>\nDRAFT\n</think>\n<answer>\nMOVE\n</answer>",
    "<think:opensource>DRAFT</think:opensource>MOVE",
    "DRAFT\n</think>\n\n<response>\nMOVE\n</response>",
    "<think>DRAFT</think><|begin_of_box|>MOVE<|end_of_box|><|user|>",
    "<ernie:think>DRAFT</ernie:think>MOVE<|ernie:im_end|>",
    "<seed:think>DRAFT</seed:think>MOVE<seed:eos>",
    "<mm:think>DRAFT</mm:think>MOVE",
    "<ifm|think>DRAFT</ifm|think>MOVE",
    "<ifm|think_faster>DRAFT</ifm|think_faster>MOVE",
    "[THINK]DRAFT[/THINK]MOVE</s>",
    "◁think▷DRAFT◁/think▷MOVE",
    "<|open|>think<|sep|>DRAFT<|close|>think<|sep|><|open|>response<|sep|>MOVE"
    "<|close|>response<|sep|><|close|>message<|sep|><|end_of_msg|>",
    "<|channel>thought\nDRAFT<channel|>MOVE<turn|>",
    "thought\nDRAFT<channel|>MOVE<eos>",
    "<|inner_prefix|>DRAFT<|inner_suffix|>MOVE<|assistant_end|>",
    "<|START_THINKING|>DRAFT<|END_THINKING|><|START_RESPONSE|>MOVE<|END_RESPONSE|>",
    "DRAFT<|END_THINKING|><|START_TEXT|>MOVE<|END_TEXT|>",
    "<|plamo:begin_think:plamo|>DRAFT<|plamo:end_think:plamo|>MOVE<|plamo:tag|>",
    "DRAFT<ctrl2>MOVE",
    "<ctrl0><ctrl1>DRAFT<ctrl2>MOVE",
    "<|begin_of_thought|>DRAFT<|end_of_thought|>\n<|begin_of_solution|>MOVE<|end_of_solution|>",
    "<|message_model|><|content_thinking|>DRAFT<|end_message|><|message_model|><|content_text|>"
    "MOVE<|end_message|><|content_model_end_sampling|>",
    " to=self<|message|>DRAFT<|eom|><|start|>assistant to=user<|message|>MOVE<|eot|>",
    " to=selfDRAFTassistant to=userMOVE",
    "<|channel|>analysis<|message|>DRAFT<|end|><|start|>assistant<|channel|>final<|message|>MOVE"
    "<|return|>",
    "<|start|>assistant<|channel|>analysis<|message|>DRAFT<|end|><|start|>assistant"
    "<|channel|>final <|constrain|>json<|message|>MOVE",
    "analysisDRAFTassistantfinalMOVE",
    "<thought>DRAFT</thought>MOVE",
    "Here is my thought process:\nDRAFT\nHere is my response:\nMOVE",
    "Here's my thought process: DRAFT Here's my response: MOVE",
]
FORMS = ["Action: X", "Thought: So.\nAction: X", "X", "I play \\boxed{X}.", '{"action": "X"}']
PROSE = st.text("abc XY.,\n", max_size=20)


@pytest.mark.parametrize("turn", TURNS)
@settings(max_examples=25)
@given(
    st.from_regex(r"(go to|open|take) [a-z]{3,8} [1-9]", fullmatch=True),
    st.sampled_from(FORMS),
    st.sampled_from(FORMS),
    PROSE,
    PROSE,
)
def test_a_decoy_in_the_reasoning_is_never_the_move(turn, command, form, decoy, before, after):
    move, draft = form.replace("X", command), f"{before}\n{decoy.replace('X', 'go west')}\n{after}"
    reply = turn.replace("DRAFT", draft).replace("MOVE", move)
    thought, action = parse_reply(reply, ["go west"])
    assert (action, without_thinking(reply)) == (command, move)
    assert "west" not in thought or ("<thought>" in turn and decoy == "X")  # Prose is a thought.


def test_markup_in_capitals_ends_no_turn():
    assert parse_reply("Action: type <S>old</S> new</s>").action == "type <S>old</S> new"
