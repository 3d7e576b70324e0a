"""What a user is told when their code, their env or their disk fails."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from lab import DOORS, exported, in_turn
from worlds import Doors

import mulligan

ACTOR = """import json

def parse(text):
    return json.loads(text)

class Mine:
    def act(self, view):
        return parse("{")
"""
ENVS = f"""
import os, runpy, sqlite3, time

Doors = runpy.run_path({DOORS.rpartition(":")[0]!r})["Doors"]

class Deadly(Doors):
    def act(self, action):
        if self.task == "barn":
            os._exit(3)
        if self.task == "cellar":
            time.sleep(60)
        if self.task == "dairy":
            {{}}["key"]
        return super().act(action)

class Bound(Doors):
    def __init__(self):
        self.db = sqlite3.connect(":memory:")  # It refuses any other thread.

    def unmet(self):
        return [self.db.execute("SELECT 'the red door'").fetchone()[0]]
"""


@pytest.fixture
def mine(tmp_path):
    (file := tmp_path / "mine.py").write_text(ACTOR + ENVS)
    return file


def test_an_error_names_your_deepest_line_and_the_log_has_all_of_it(lab, mine, capsys):
    episode = lab.once(None, actor=f"{mine}:Mine")
    assert episode.reason.startswith("JSONDecodeError")
    assert episode.reason.endswith("(mine.py, line 4)")
    log = (lab.last.folder / "run.log").read_text()
    assert all(part in log for part in ("attic", "Traceback", "line 8, in act", "decoder.py"))
    assert f"tracebacks are in {lab.last.folder}/run.log" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["evaluator", "reflector", "memory"])
def test_every_kind_of_part_has_its_errors_logged_without_keys(lab, monkeypatch, kind):
    class Leaky:
        def evaluate(self, episode):
            raise ValueError(f"{os.environ['MY_API_KEY']}\x1b[2J")

        reflect = recall = remember = evaluate

    monkeypatch.setenv("MY_API_KEY", "hunter2-hunter2")
    run = lab.run(in_turn("Action: knock"), max_steps=2, tasks="attic", **{kind: Leaky})
    log = (run.folder / "run.log").read_text()
    assert ("ValueError: [key]\\x1b[2J" in log, "hunter2" in log) == (True, False)
    assert "test_errors.py, line" in list(run.episodes())[-1].reason


def test_debug_raises_the_first_error_and_is_not_kept(lab, mine, tmp_path):
    with pytest.raises(json.JSONDecodeError) as raised:
        lab.run(actor=f"{mine}:Mine", debug=True, workers=1, out=tmp_path / "run")
    assert "parse" in [entry.name for entry in raised.traceback]
    run = mulligan.load(tmp_path / "run")
    assert ("mine.py, line 4" in run.stopped, exported(run)) == (True, [])
    assert "4 episodes broke" in lab.resume(run).stopped


def test_an_evaluator_that_returns_false_silences_no_other(lab):
    class Falsy:
        def evaluate(self, episode):
            return False

    class Truthy:
        def evaluate(self, episode):
            return True

    assert lab.once(in_turn("Action: wait"), evaluator=[Falsy, "repeat"]).outcome == "loop"
    assert "must return a Verdict" in lab.once(in_turn("Action: wait"), evaluator=Truthy).reason


class Cold(Doors):
    failures = 0

    def start(self, task):
        if task == "barn" and Cold.failures:
            Cold.failures -= 1
            raise OSError("not warmed up")
        return super().start(task)


def test_a_failed_first_reset_is_an_error_and_no_task_is_played_blind(lab, monkeypatch):
    clean = exported(lab.run(envs=Cold, arms="reflexion,retry"))
    monkeypatch.setattr(Cold, "failures", 1)
    run = lab.run(envs=Cold, arms="reflexion,retry")
    assert ["not warmed up" in e.reason for e in run.episodes(task="barn")] == [True, True]
    assert "in start" in (run.folder / "run.log").read_text()
    assert exported(lab.resume(run)) == clean


def test_unmet_is_called_on_the_envs_own_thread(lab, mine):
    assert lab.once(in_turn("Action: open blue"), envs=f"{mine}:Bound").unmet == ["the red door"]


def test_an_isolated_env_that_dies_hangs_or_raises_costs_one_episode(lab, mine):
    run = lab.run(envs=f"{mine}:Deadly", isolate=True, engine_timeout=1, workers=2)
    assert Counter(episode.outcome for episode in run.episodes()) == {
        "error": 3,
        "lost": 1,
        "won": 1,
    }
    barn, cellar, dairy = (e.reason for e in run.episodes() if e.outcome == "error")
    assert ("exit status 3" in barn, "no answer in 1 s" in cellar) == (True, True)
    assert dairy.startswith("KeyError: 'key' (mine.py, line")
    assert '{}["key"]' in (run.folder / "run.log").read_text()


def test_an_isolated_env_plays_the_same_episodes(lab):
    def play(**settings):
        return exported(
            lab.run(envs=[DOORS, "household"], model=None, tasks=2, workers=1, **settings)
        )

    assert play(options={"isolate": True}) == play()


def test_an_env_that_a_child_cannot_import_is_not_isolated(lab):
    with pytest.raises(mulligan.InputError, match="file of its own"):
        lab.run(envs=lambda: Doors(), isolate=True)


def test_a_run_that_its_env_killed_is_resumed_in_isolation(cli, mine):
    cli("run", f"{mine}:Deadly", "--tasks", "attic,barn", "--out", "run", status=3)
    assert "add --isolate" in cli("resume", "run", status=3).stderr
    assert "exit status 3" in cli("resume", "run", "--isolate", status=1).stderr


@pytest.mark.parametrize("room", [0, 300, 30_000])
def test_a_resume_on_a_full_disk_says_so_and_loses_nothing(lab, room):
    resource = pytest.importorskip("resource")
    run = lab.run(trials=1)
    before = exported(run), (run.folder / "settings.toml").read_text()
    done = subprocess.run(
        [Path(sys.executable).with_name("mulligan"), "resume", run.folder, "--trials=2"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # Or it would leave truncated files.
        capture_output=True,
        text=True,
    )
    assert ("Cannot write" in done.stderr, "Traceback" in done.stderr) == (True, False)
    assert done.returncode == 2
    assert (exported(run), (run.folder / "settings.toml").read_text()) == before
    assert lab.resume(run, trials=2).stopped is None
