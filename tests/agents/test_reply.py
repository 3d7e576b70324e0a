import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mulligan.agents.reply import parse_reply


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
    ],
)
def test_an_action_of_several_lines(reply):
    code = "def f(x):\n    # Action: add one\n    return {'action': x + 1}"
    assert parse_reply(reply.replace("CODE", code), multiline=True).action == code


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
