"""An env whose own text asks for a form gets that form, and no other env does."""

import json
import re

import pytest
from endpoint import text_of, tool_call
from lab import in_turn

from mulligan import View
from mulligan.agents.protocols import Turn
from mulligan.agents.reply import own_words, parse_reply
from mulligan.agents.reply.asked_forms import asked_forms
from mulligan.envs import Scene, TextEnv
from mulligan.envs.registry import make_env
from mulligan.experiments import loop
from mulligan.records import Episode

BOX = r"Put your guess in \boxed{}."
TAG = "Think in <think></think>, then reply with <answer>your guess</answer>."
BRACKETS = "To open a cell, send [reveal b2]."


def view_of(rules, history=(), listed=None, multiline=False):
    return View(rules, "", (), "A room.", history, listed, 9, multiline)


def read(rules, reply, listed=(), multiline=False):
    forms = asked_forms(view_of(rules, (), listed, multiline))
    return parse_reply(reply, listed, multiline, forms).action


@pytest.mark.parametrize(
    ("rules", "move"),
    [
        (BOX, r"\boxed{7}"),
        (BOX, r"\boxed{\frac{\sqrt{2}}{2}}"),
        (TAG, "<answer>New York.</answer>"),
        ("Wrap it in <move> tags.", "<move>e4</move>"),
        ("Format: <action>north</action>", "<action>north</action>"),
        (BRACKETS, "[reveal a1]"),
        ("Only a number in square brackets counts.", "[7]"),
        ("Valid moves: [Up], [Down]", "[Up]"),
        ("Choose '[Hit]' or '[Stand]'.", "[Hit]"),
        ("For example:\n- [A C] moves a disk", "[A B] [B C]"),
        ("[reveal b2] opens a cell.", "[reveal a1]"),
    ],
)
@pytest.mark.parametrize(
    "reply",
    [
        "Thought: It is near.\nAction: MOVE",
        "**Action:** `MOVE`",
        "Action: I will play MOVE.",
        "Action:\n```\nMOVE\n```",
        "Action: my best guess\n\nMOVE",
        "Action: MOVE\nObservation: No.\nAction: OTHER",
        "Thought: OTHER was wrong.\nAction: MOVE",
        "MOVE",
        "look at the board first\nSo I play **MOVE**.",
        "OTHER was wrong, so I try MOVE",
        "MOVE\nIt is better than OTHER was.",
        "<think>OTHER</think>MOVE",
        "JSON",
    ],
)
def test_the_env_gets_its_form(rules, move, reply):
    other = re.sub(r"(?=\]$|\}$|</)", "9", move)
    as_json = json.dumps({"thought": other, "action": move})
    reply = reply.replace("MOVE", move).replace("OTHER", other).replace("JSON", as_json)
    assert read(rules, reply) == move


@pytest.mark.parametrize(
    ("rules", "reply", "action"),
    [
        ("Walk about.", r"So \boxed{look}", "look"),
        ("Commands: go [place], take [thing].", "Action: [go north]", "go north"),
        ("Use search[entity] or finish <answer>.", "<answer>look</answer>", "look"),
        ("[Your score has gone up.]", "Action: [look]", "look"),
        (BRACKETS, r"\boxed{[reveal a1]}", "[reveal a1]"),
        (BRACKETS, "Action: search[Paris]", "search[Paris]"),
        (BOX, r"Thought: I owe a \boxed{5}." "\nAction: search five", "search five"),
        (BOX, r"Action: write \boxed{5} on paper", r"write \boxed{5} on paper"),
        (BOX, "Action: search five\n\\boxed{5}", "search five"),
        (BOX, "Action: guess 5\n\\boxed{5}", r"\boxed{5}"),
        ("Replace each part in square brackets: go [place]", "Action: [look]", "look"),
        (BOX, r"<answer>\boxed{5}</answer>", r"\boxed{5}"),
        (BOX, r'{"action": "\boxed{5}"}', r"\boxed{5}"),
        (BOX, r"I should use \boxed{}.", ""),
        (BOX, "Action: \\boxed{1 2\n3 4}", "\\boxed{1 2\n3 4}"),
    ],
)
def test_other_marks_come_off_and_other_commands_stay(rules, reply, action):
    assert read(rules, reply) == action


def test_a_listed_command_is_sent_as_it_is_listed():
    assert read(BRACKETS, "Action: [look]", ["look"]) == "look"
    assert read("Walk about.", "I go [UP] now.", ["[up]"]) == "[up]"


def test_a_form_round_several_lines():
    move = "<answer>\nx = [1]\ny = 2\n</answer>"
    for reply in (f"Here it is: {move}", f"Action:\n```\n{move}\n```", f"Action: {move}"):
        assert read(TAG, reply, multiline=True) == move


def test_a_later_observation_may_ask_and_an_echo_does_not():
    assert asked_forms(view_of("", [Turn("", "look", BOX)]))
    assert not asked_forms(view_of("", [Turn("", r"say \boxed{5}", r"You say \boxed{5}.")]))


def test_a_history_in_the_models_own_words_keeps_the_form():
    said = "Plan: guess.\nAction: <answer>7</answer>"
    assert own_words(f"{said}\nObservation: No.", forms=asked_forms(view_of(TAG))) == said


@pytest.mark.parametrize("name", ["oddhouse", "household", "planning", "hotpotqa"])
def test_no_built_in_env_asks_for_one(name):
    with make_env(name) as env:
        for task in env.unwrapped.tasks[:4]:
            info = loop.begin(env, episode := Episode(task=task))
            assert asked_forms(loop.view_of(episode, info)) == []


class Picky(TextEnv):
    def __init__(self, rules: str, move: str):
        self.rules, self.move = rules, move

    def start(self, task):
        return self.rules

    def act(self, action):
        return Scene("So.", won=action == self.move, lost=action != self.move)


@pytest.mark.parametrize("actor", ["react", "act", "cot", "plan", "tools", "enforced"])
@pytest.mark.parametrize(
    ("rules", "form"), [(BOX, r"\boxed{X}"), (TAG, "<answer>X</answer>"), (BRACKETS, "[X]")]
)
def test_every_actor_sends_it_in_a_strict_run(lab, actor, rules, form):
    move = form.replace("X", "7")
    script = {
        "act": in_turn(move),
        "plan": in_turn("1. Guess.", f"I guess {move}"),
        "tools": in_turn(tool_call({"thought": "So.", "command": move})),
        "enforced": in_turn(json.dumps({"thought": "So.", "action": move})),
    }.get(actor, in_turn(f"I guess {move}"))
    way = {"admissible": actor} if actor == "enforced" else {"actor": actor}
    options = {"rules": rules, "move": move}
    assert lab.once(script, envs=Picky, options=options, tasks=1, strict=True, **way).won
    assert f"a form such as {form.replace('X', '...')}" in text_of(lab.requests[0])


def test_a_planner_may_ask_for_a_new_plan_in_the_form(lab):
    class Patient(Picky):
        def act(self, action):
            return Scene("So.", won=action == self.move)

    script = in_turn("1. Guess.", "[1]", "[replan]", "1. Guess again.", "[7]")
    options = {"rules": BRACKETS, "move": "[7]"}
    episode = lab.once(script, envs=Patient, options=options, tasks=1, actor="plan")
    assert [step.action for step in episode.steps] == ["[1]", "[7]"]
