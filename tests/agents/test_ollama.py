"""Against a real Ollama: MULLIGAN_OLLAMA=http://127.0.0.1:11434/v1, with any model as `smol`.

It must have its usual context of 4,096 tokens, to which it cuts a longer prompt without a word.
"""

import os

import pytest
from worlds import Doors

import mulligan

SERVER = os.environ.get("MULLIGAN_OLLAMA")
CONTEXT = 4096
MOVE = {"type": "object", "properties": {"action": {"enum": ["knock"]}}, "required": ["action"]}
KNOCK = {"type": "json_schema", "json_schema": {"name": "move", "schema": MOVE}}

pytestmark = pytest.mark.skipif(not SERVER, reason="needs Ollama: set MULLIGAN_OLLAMA")


class Wordy(Doors):
    """Each step is some 700 tokens."""

    def act(self, action):
        scene = super().act(action)
        scene.text += "".join(f" Echo {number} rolls down the hall." for number in range(70))
        return scene


class Knocker:
    def act(self, view):
        return "knock"


def play(tmp_path, envs, role, **settings):
    """The first episode, and the answers of the role that were used."""
    settings = {"tasks": 1, "workers": 1, "timeout": 1200, "output_cap": 500} | settings
    run = mulligan.run(envs, model="smol", base_url=SERVER, out=tmp_path / "run", **settings)
    assert run.stopped is None
    episode = next(run.episodes())
    used = [x for x in run.exchanges(episode) if x.role == role and not x.reply.fault]
    for exchange in used:
        usage, size = exchange.reply.usage, len(str(exchange.sent["messages"]))
        assert size / 6 < usage.input < CONTEXT - usage.output
    return run, episode, used


def test_a_reflection_over_the_window_is_fitted_with_no_context_given(tmp_path):
    _, episode, [reflection] = play(
        tmp_path, Wordy, "reflector", actor=Knocker, trials=2, max_steps=9
    )
    assert sum(len(step.observation) for step in episode.steps) > 4 * CONTEXT
    assert episode.lesson and episode.objective in str(reflection.sent["messages"])


def test_an_episode_over_the_window_forgets_its_oldest_steps(tmp_path):
    knocking = {"extra": {"response_format": KNOCK}, "actor": "act"}
    _, episode, used = play(tmp_path, Wordy, "actor", trials=1, max_steps=8, **knocking)
    assert (len(used), episode.steps[-1].forgotten > 0) == (8, True)


def test_a_run_is_verified_and_resumed_without_a_call(tmp_path, cli):
    run, _, used = play(tmp_path, "household", "actor", trials=1, max_steps=2)
    assert used
    cli("verify", run.folder)
    calls = run.report()["tokens"]["calls"]
    assert mulligan.resume(run.folder).report()["tokens"]["calls"] == calls
