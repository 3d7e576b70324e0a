"""Against a real server: MULLIGAN_SERVER=http://127.0.0.1:8080/v1, serving any model as `small`.

A small model wins nothing. These show that every way of calling it works end to end.
"""

import json
import os
from pathlib import Path

import pytest
from lab import DOORS

import mulligan

SERVER = os.environ.get("MULLIGAN_SERVER")
MEMORY = f"{Path(__file__).parents[2]}/examples/house_rules.py:HouseRules"

pytestmark = pytest.mark.skipif(not SERVER, reason="needs a model server: set MULLIGAN_SERVER")


def play(tmp_path, envs=DOORS, **settings):
    defaults = {"tasks": 1, "trials": 1, "max_steps": 1, "reasks": 1, "output_cap": 400}
    # Or a tiny model runs on up to the cap. Token 2 ends a turn of SmolLM2.
    defaults["extra"] = {"repeat_penalty": 1.1, "logit_bias": {"2": 4}}
    run = mulligan.run(
        envs, model="small", base_url=SERVER, out=tmp_path / "run", **defaults | settings
    )
    assert run.stopped is None
    exchanges = [
        x for episode in run.episodes() for x in run.exchanges(episode) if not x.reply.fault
    ]
    assert all(exchange.reply.usage.input for exchange in exchanges)
    return run, {exchange.role for exchange in exchanges}


def test_two_trials_with_a_reflection_on_a_real_game(tmp_path):
    run, _ = play(tmp_path, "textworld-coins", trials=2, max_steps=2, admissible="enforced")
    first, second = run.episodes()
    assert second.lessons == [first.lesson]
    assert all(step.action and not step.rejected for step in first.steps + second.steps)
    system = run.exchanges(second)[0].request["messages"][0]["content"]
    assert all(piece in system for piece in first.lesson.split("<"))  # Its tags are escaped.


class Knocker:
    def act(self, view):
        return "knock"


class Winner:
    def act(self, view):
        return "open red"


FAILING = {"actor": Knocker, "trials": 2}


@pytest.mark.parametrize(
    ("settings", "role"),
    [
        ({"actor": "react"}, "actor"),
        ({"actor": "act"}, "actor"),
        ({"actor": "cot"}, "actor"),
        ({"actor": "plan"}, "actor"),
        ({"actor": "plan", "critique": True}, "critic"),
        ({"actor": "cot", "critique": True, "admissible": "enforced"}, "critic"),
        ({"actor": Knocker, "evaluator": "model", "max_steps": 5}, "evaluator"),
        ({**FAILING, "check_lessons": True}, "reflector"),
        ({**FAILING, "memory": MEMORY}, "memory"),
        ({"actor": Winner, "reflect_on_wins": True}, "reflector"),
    ],
)
def test_each_model_driven_option(tmp_path, settings, role):
    assert role in play(tmp_path, **settings)[1]


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("actor", ["react", "tools"])
def test_each_way_of_asking_and_a_fork(tmp_path, api, actor):
    """The tool is called only if the server's chat template has tools. Else the run says so."""
    run, roles = play(tmp_path, api=api, actor=actor, trials=2, max_steps=2, evaluator="none")
    first = next(run.episodes())
    exchanges = run.exchanges(first)
    assert all(x.sent and x.status == 200 for x in exchanges)
    assert ("reflector" in roles) != first.won
    called = any(x.reply.message for x in exchanges) or "a tool call was required" in str(run.notes)
    assert called == (actor == "tools")
    [fork] = run.fork(first, step=1)["episodes"]
    assert fork["steps"][0] == first.steps[0].to_dict()


def test_a_demonstration(tmp_path):
    shown = {"task": "attic", "won": True, "steps": [{"action": "open red", "observation": "Out."}]}
    (file := tmp_path / "demo.jsonl").write_text(json.dumps(shown))
    assert "reflector" in play(tmp_path, tasks="attic", demonstrations=file, **FAILING)[1]


def test_learning_a_library(tmp_path):
    assert "library" in play(tmp_path, actor=Winner, library=tmp_path / "l.toml", learn=True)[1]


def test_a_small_models_replies_never_stop_a_stream(tmp_path):
    arms = "relevant,cheatsheet,ace,memrl"
    run, roles = play(tmp_path, actor=Knocker, protocol="stream", tasks=2, arms=arms)
    assert (roles, len(run.keys())) == ({"reflector", "memory"}, 8)
