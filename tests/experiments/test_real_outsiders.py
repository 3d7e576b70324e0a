"""The real mem0ai and the real OpenAI Agents SDK take the exam, against a scripted server."""

import os
import signal
import socket
import sys
from pathlib import Path

import pytest
from lab import exported
from products import EXAMPLES, Counting
from signals import signalled_after

import mulligan

pytestmark = pytest.mark.slow


def exam_of(lab, *file, **settings):
    lab.server.script = server = Counting()
    small = {"abilities": "advice", "level": 1, "model": "m", "base_url": lab.server.url}
    run = mulligan.exam(*file, **small, **settings, out=lab.folder / "whole")
    used = run.report()["tokens"]
    assert not run.stopped
    assert (used["calls"], used["total"]) == (len(server.used), sum(server.used))
    return run


def test_mem0(lab, cli, monkeypatch):
    monkeypatch.setenv("HOME", str(home := lab.folder / "home"))
    monkeypatch.setenv("OPENROUTER_API_KEY", "none")  # It would then call that, unseen.
    monkeypatch.setenv("OPENROUTER_API_BASE", "http://127.0.0.1:9/v1")
    if not any(Path(folder, "mem0").is_dir() for folder in sys.path):
        pytest.skip("needs the extra mem0")
    hosts, look_up = set(), socket.getaddrinfo

    def only_here(host, *more, **how):
        hosts.add(host)
        assert host == "127.0.0.1"
        return look_up(host, *more, **how)

    monkeypatch.setattr(socket, "getaddrinfo", only_here)
    whole = exam_of(lab, arms="mem0,history", embedding_model="e", repeats=2, tasks=7)
    assert hosts == {"127.0.0.1"} and not (home / ".mem0").exists()
    assert all(len(e.recalled) == e.position - 1 for e in whole.episodes(arm="mem0"))
    assert set(whole.report()["exam"]) >= {"mem0", "history"}
    saved = cli("lessons", whole.folder, "--arm", "mem0", "--at", 3, "--out", "saved.toml").stdout
    assert "3 entries" in saved

    calls, out = len(lab.requests), lab.folder / "killed"
    again = "run", whole.folder / "settings.toml", "--out", out, "--workers", 1
    signalled_after(lab.server, calls // 2, signal.SIGKILL, *again)
    from mem0.configs import prompts

    monkeypatch.setattr(prompts, "_resolve_dates", lambda *given: ["2040-02-03"] * 2)
    assert exported(mulligan.resume(out)) == exported(whole)
    assert len(lab.requests) == 2 * calls + 1 and "2040-02-03" in str(lab.requests[-9:])

    settings = {"arms": "mem0", "embedding_model": "e", "protocol": "stream", "trials": 1}
    settings |= {"frozen_memory": lab.folder / "saved.toml", "overlap": True, "tasks": 1}
    [episode] = lab.run(Counting(), "exam:advice", **settings).episodes()
    assert len(episode.lessons) == 3


def test_an_agent_of_the_agents_sdk(lab, monkeypatch, agents_on_any_system):
    pytest.importorskip("mcp")
    if not any(Path(folder, "agents", "mcp").is_dir() for folder in sys.path):
        pytest.skip("needs the group frameworks")
    assert len((EXAMPLES / "note_taker.py").read_text().splitlines()) < 50
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    file = EXAMPLES / "note_taker.toml"
    run = exam_of(lab, file, arms="notebook,history", repeats=1, tasks=2)
    first, second = run.episodes(arm="notebook")
    assert first.steps[-1].observation[:60] in second.lessons[0]
    notes = [m["content"] for r in lab.requests for m in r["messages"][3:4] if m["role"] == "tool"]
    assert any(first.steps[-1].observation[:60] in text for text in notes)
