"""A run can be moved, checked and mended, and nothing that it has finished is paid for again."""

import contextlib
import itertools
import shutil
import sqlite3
from pathlib import Path

import pytest
from endpoint import text_of
from keepers import keeper
from lab import exported, learner

import mulligan

STREAM = {"envs": "pinned:Halls", "protocol": "stream", "trials": 1, "tasks": 6}
GAME = """
from pathlib import Path
from helper_of_gates import WALL
from mulligan.envs import Scene, TextEnv

class Gates(TextEnv):
    tasks = ["attic", "barn"]

    def __init__(self, door: Path):
        self.door = door.read_text()

    def start(self, task):
        self.objective = f"Leave the {task}."
        return WALL

    def act(self, action):
        return Scene("Click.", won=action == self.door, lost=action != self.door)

class Notes:
    per_task, lessons = True, []

    def recall(self, episode):
        return self.lessons

    def remember(self, episode):
        self.lessons = [*self.lessons, *filter(None, [episode.lesson])]
"""


@pytest.fixture
def project(tmp_path, lab, cli):
    (folder := tmp_path / "project").mkdir()
    (folder / "game.py").write_text(GAME)
    (folder / "helper_of_gates.py").write_text('WALL = "A wall."')
    (folder / "door.txt").write_text("open red")
    lab.server.script = learner
    flags = "-o", "door=project/door.txt", "--memory=project/game.py:Notes", "--trials=1"
    address = "--model=m", f"--base-url={lab.server.url}"
    cli("run", "project/game.py:Gates", *flags, *address, "--out=project/runs/a")
    return folder


def test_a_run_moves_with_its_project(project, cli, tmp_path):
    assert str(tmp_path) not in (project / "runs/a/settings.toml").read_text()
    project.rename(tmp_path / "moved")
    assert "2 of 2 episodes" in cli("verify", "moved/runs/a").stdout
    assert "Changed" not in cli("resume", "moved/runs/a", "--trials=2").stderr
    cli("fork", "moved/runs/a", "--task=barn", "--step=0")
    cli("run", "moved/runs/a/settings.toml", "--out=again")


def test_a_run_that_has_left_its_code_behind_uses_its_copy_if_that_is_trusted(
    project, cli, tmp_path
):
    shutil.move(project / "runs/a", tmp_path / "sent")
    for file in project.glob("*.py"):
        file.unlink()
    for command in ("verify", "resume"):
        assert "add --trust" in cli(command, "sent", status=2).stderr
        cli(command, "sent", "--trust")
    assert "add --trust" in cli("resume", "sent", status=2).stderr
    assert "add --trust" in cli("run", "sent/settings.toml", status=2).stderr
    (settings := tmp_path / "sent/settings.toml").write_text(
        "trust = true\n" + settings.read_text()
    )
    assert "cannot vouch" in cli("run", "sent/settings.toml", status=2).stderr
    cli("report", "sent")


@pytest.mark.parametrize(("mended", "status"), [("pass", 0), ("self.lessons = ['Hm.']", 2)])
def test_a_bug_can_be_mended_if_that_changes_nothing_played(project, cli, lab, mended, status):
    def remembering(line):
        source = GAME + f"        if episode.trial == 2:\n            {line}\n"
        (project / "game.py").write_text(source.replace("== 2", "> 0") if "Hm" in line else source)

    remembering("1 / 0")
    flags = "-o", "door=project/door.txt", "--memory=project/game.py:Notes", "--workers=1"
    said = cli(
        "run",
        "project/game.py:Gates",
        *flags,
        "--model=m",
        f"--base-url={lab.server.url}",
        "--out=b",
        status=1,
    )
    assert "ZeroDivisionError" in said.stderr and "Go on with: mulligan resume b\n" in said.stderr
    remembering(mended)
    assert "mid-run" not in cli("resume", "b", status=status).stdout


@pytest.mark.parametrize(
    "settings",
    [
        {"arms": "reflexion,retry,placebo,swapped,rewind", "trials": 3, "critique": True},
        STREAM | {"arms": "ace,expel,relevant", "embedding_model": "e", "feedback": "model"},
        STREAM | {"arms": "cheatsheet,no-memory", "budget_calls": 17},
    ],
    ids=["trials", "stream", "stopped"],
)
def test_verify_needs_no_endpoint_and_leaves_the_run_alone(lab, cli, settings):
    run = lab.run(keeper, **settings, max_steps=3)
    before, count = (run.folder / "run.sqlite").read_bytes(), len(exported(run))
    lab.requests.clear()
    assert f"{count} of {count} episodes" in cli("verify", run.folder).stdout
    assert ((run.folder / "run.sqlite").read_bytes(), lab.requests) == (before, [])


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE episodes SET record = json_set(record, '$.won', json('true'), '$.outcome', 'won')",
        "UPDATE calls SET reply = replace(reply, 'open blue', 'open red')",
        "DELETE FROM calls WHERE trial = 2",
    ],
)
def test_verify_finds_a_result_that_the_replies_do_not_give(lab, cli, sql):
    run = lab.run()
    with sqlite3.connect(run.folder / "run.sqlite") as db:
        db.execute(sql)
    assert "attic, reflexion, trial" in cli("verify", run.folder, status=1).stdout


class Dated:
    """Its prompt and its entries are never the same twice."""

    reads_lessons, clock, calls = False, itertools.count(), 1

    def __init__(self, entries, model):
        self.entries, self.model = entries, model

    def recall(self, episode):
        return list(self.entries)

    def remember(self, episode):
        for _ in range(self.calls):
            self.entries.add(f"{self.model(f'Today is {next(self.clock)}.')} {next(self.clock)}")


def test_a_memory_whose_prompts_have_changed_is_not_asked_about_the_past_again(lab, monkeypatch):
    def script(request):
        return text_of(request) if "Today is" in text_of(request)[:8] else learner(request)

    run = lab.run(script, **STREAM, memory=Dated, budget_calls=8)
    changes = run.changes("Dated", 1)
    monkeypatch.setattr(Dated, "calls", 2)
    lab.resume(run, memory=Dated, budget_calls=None)
    assert (len(changes), run.changes("Dated", 1)[:4], len(lab.requests)) == (4, changes, 2 * 3)
    told = [episode.lessons for episode in run.episodes()]
    assert told[4] == [change["text"] for _, [change] in changes]


def test_more_tasks_are_refused_where_they_would_change_a_memorys_past(lab):
    with pytest.raises(mulligan.InputError, match="change its past"):
        lab.resume(lab.run(arms="recent", tasks=2), tasks=4)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--tasks=100000", "--repeats=1000"], "at most 1,000,000"),
        (["--tasks=100000", "--repeats=1000", "--protocol=stream"], "at most 1,000,000"),
        (["--library=/dev/zero"], "is a device"),
        (["--arms=memrl", "--model=m", "--frozen-memory=m.toml"], "must be a finite number"),
    ],
)
def test_what_would_fill_the_machine_or_spoil_a_ranking_is_refused(cli, tmp_path, flags, said):
    (tmp_path / "m.toml").write_text('[[entry]]\ntext = "a"\ncounters = { utility = nan }')
    assert said in cli("run", "oddhouse", *flags, status=2).stderr
    assert not Path(tmp_path, "runs").exists()


def test_a_run_is_verified_wherever_its_budget_stopped_it(lab, cli):
    settings = {"tasks": 5, "batch": 2, "max_steps": 3, "arms": "recent,reflexion,retry"}
    run = lab.run(keeper, "household", **settings, budget_calls=16)
    for budget in (28, 40, 52):
        cli("verify", lab.resume(run, budget_calls=budget).folder)


def test_a_swapped_arm_is_verified_after_tasks_were_added(cli):
    cli("run", "oddhouse", "--tasks=3", "--trials=2", "--arms=reflexion,swapped", "--out=run")
    cli("resume", "run", "--tasks=6")
    assert "22 of 22" in cli("verify", "run").stdout


def test_an_episode_that_was_taken_out_is_missed(lab, cli):
    run = lab.run(tasks=2, trials=2)
    with contextlib.closing(sqlite3.connect(run.folder / "run.sqlite")) as db, db:
        db.execute("DELETE FROM episodes WHERE trial = 2")
    assert "lacks it" in cli("verify", run.folder, status=1).stdout
