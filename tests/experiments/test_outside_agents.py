"""Commands that play through MCP."""

import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import products
import psutil
import pytest
from endpoint import wander
from hypothesis import given
from hypothesis import strategies as st
from lab import DOORS, exported
from signals import signalled_after

import mulligan
from mulligan.memory import folder

pytest.importorskip("mcp")
SCRIPT = str(Path(products.__file__).with_name("outside_agent.py"))
STREAM = {"protocol": "stream", "trials": 1}
confined = pytest.mark.skipif(
    sys.platform != "linux" or "MULLIGAN_SANDBOX" in os.environ, reason="needs bubblewrap"
)
pytestmark = pytest.mark.usefixtures("agents_on_any_system")


def agent(*habits, **settings):
    return {"use": "agent", "command": [sys.executable, SCRIPT, *habits], **settings}


def by_seed(request):
    return ("go to hall", "look")[request["seed"] % 2]


def log_of(run):
    return (run.folder / "run.log").read_text()


def notes_of(episode):
    return [lesson.split("\n")[1:-1] for lesson in episode.lessons]


def running(mark):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", mark]]


def test_its_folder_is_carried_along_a_stream_and_frozen_with_a_stage(lab, cli):
    arms = {"arms": ["kept", "control"], "arm": {"kept": {}, "control": {"actor": {"keep": False}}}}
    stages = [{"tasks": 2}, {"tasks": 2, "frozen": True}]
    run = lab.run(envs="oddhouse", **STREAM, **arms, actor=agent(), stage=stages, max_steps=1)
    held = {arm: sorted(map(notes_of, run.episodes(arm=arm))) for arm in arms["arms"]}
    assert held == {"kept": [[], [["lost"]], *[[["lost"] * 2]] * 2], "control": [[]] * 4}
    assert cli("lessons", run.folder, "--at", 1).stdout.count("lost") == 1
    assert "8 of 8 episodes came out the same" in cli("verify", run.folder).stdout
    assert not lab.requests


def test_a_binary_file_is_shown_by_its_size(lab, cli):
    actor = agent("=>Path('store.db').write_bytes(bytes(range(250)) * 5)")
    run = lab.run(envs="oddhouse", **STREAM, actor=actor, arms="agent", tasks=1, max_steps=1)
    assert 'binary file "store.db": 1,250 bytes' in cli("lessons", run.folder).stdout


def test_each_task_has_a_folder_for_its_trials(lab, cli):
    run = lab.run(actor=agent(), tasks=2, arms="reflexion,retry", trials=3)
    played = [(e.trial, e.outcome, notes_of(e)) for e in run.episodes(arm="agent")]
    assert played == [(1, "lost", []), (2, "lost", [["lost"]]), (3, "won", [["lost"] * 2])] * 2
    assert [e.outcome for e in run.episodes(arm="retry")] == ["lost"] * 6
    assert "6 lessons" in cli("lessons", run.folder, "--arm", "agent").stdout


def test_it_is_told_the_rules_and_the_ending_and_nothing_that_names_the_run(lab, monkeypatch):
    monkeypatch.setenv("REAL_KEY", "the-real-key-123")
    show = "=>print(dict(os.environ), os.getcwd())"
    settings = {"api_key_env": "REAL_KEY", "seed": 987654, "max_steps": 2, "trials": 1, "tasks": 1}
    run = lab.run(envs="oddhouse", actor=agent(show), **settings)
    [episode], seen = run.episodes(), log_of(run).partition(" said:")[2]
    told = episode.instructions, episode.objective, episode.steps[-1].observation, episode.reason
    assert all(" ".join(text.split()) in " ".join(seen.split()) for text in told)
    assert len(episode.steps) == 2 and episode.outcome == "out_of_steps"
    hidden = "987654", episode.world, episode.task, run.folder, lab.server.url, "REAL_KEY", "[key]"
    assert not [text for text in map(str, hidden) if text in seen]


def test_its_world_is_no_small_number_and_is_the_same_in_a_rerun(lab, monkeypatch, tmp_path):
    def world(run):
        return next(run.episodes()).world

    settings = {"envs": "oddhouse", "actor": agent(), "tasks": 1, "trials": 1, "max_steps": 1}
    first = lab.run(**settings)
    assert world(first) == world(lab.run(**settings)) > 10**9
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "another user"))
    assert world(lab.run(**settings)) != world(first)
    assert world(mulligan.run(first.folder / "settings.toml", out=tmp_path / "b")) == world(first)
    plain = lab.run(wander, **settings | {"actor": "react"})
    with pytest.raises(mulligan.InputError, match="small numbers"):
        lab.resume(plain, arm={"late": {"actor": agent()}})


def test_the_evaluator_stops_it(lab):
    repeats = "=>[tool('act', command='look') for _ in range(20)]; sys.exit()"
    episode = lab.once(str, envs="oddhouse", tasks=1, actor=agent(repeats), evaluator="paper")
    assert episode.outcome == "loop" and len(episode.steps) < 6


@pytest.mark.parametrize(
    ("habit", "outcome", "reason"),
    [
        ("1 / 0", "error", "status 1. ZeroDivisionError"),
        ("raise ExceptionGroup('', [KeyError(7)])", "error", "status 1. KeyError: 7"),
        ("time.sleep(600)", "error", "in 2 s (--timeout)"),
        ("NOTES.write_bytes(bytes(17 << 20)); sys.exit()", "error", "may hold 16 MB"),
        ("sys.exit()", "lost", "quit before"),
        ("[ask('Again?') for _ in range(999)]", "out_of_steps", "all its 110 calls"),
    ],
)
def test_one_that_fails_costs_one_episode(lab, cli, habit, outcome, reason):
    settings = {"timeout": 2 if "sleep" in habit else 60, "trials": 1, "max_steps": 1}
    actor = agent(f"attic=>print('My last words'); {habit}")
    run = lab.run(lambda request: "No.", actor=actor, tasks="attic,cellar", **settings)
    attic, cellar = run.episodes()
    assert (attic.outcome, len(cellar.steps)) == (outcome, 1) and reason in attic.reason
    assert "\n    My last words" in log_of(run)
    cli("view", run.folder, "--out", "page.html")


def test_waiting_for_the_model_is_not_its_time(lab):
    lab.server.latency = 0.8
    assert not lab.once(str, actor=agent("=>list(map(ask, 'abc'))"), timeout=2).broken


def test_a_resume_can_give_it_more_time(lab):
    settings = STREAM | {"arm": {"slow": {"actor": agent("cellar=>time.sleep(3)")}}}
    run = lab.run(str, **settings, tasks="attic,cellar", max_steps=1, timeout=2)
    assert list(run.arms) == ["slow", "no-memory"] and any(e.broken for e in run.episodes())
    assert [e.broken for e in lab.resume(run, timeout=60).episodes(arm="slow")] == [False] * 2


def test_one_that_never_plays_is_pointed_out(lab):
    run = lab.run(actor={"use": "agent", "command": ["true"]}, tasks=1, trials=1)
    assert "quit before it called look or act" in str(run.notes)


def test_a_dry_run_does_not_call_it_free(lab, cli, tmp_path):
    (tmp_path / "a.toml").write_text('envs = ["oddhouse"]\nactor = {use="agent", command=["true"]}')
    said = cli("run", tmp_path / "a.toml", "--model=m", "--base-url", lab.server.url, "--dry-run")
    assert "Not counted: the calls that agent will make" in said.stdout


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", [True, False])
def test_a_killed_run_leaves_no_process_and_resumes_for_nothing(lab, tmp_path, sandbox):
    mark = f"600.{os.getpid()}"
    actor = agent("asks", f"=>daemon('sleep', '{mark}')", sandbox=sandbox)
    settings = STREAM | {"envs": "oddhouse", "tasks": 2, "max_steps": 3}
    whole = lab.run(by_seed, **settings, actor=actor)
    assert not running(mark)
    calls, file = len(lab.requests), whole.folder / "settings.toml"
    signalled_after(lab.server, 5, signal.SIGKILL, "run", file, "--out", tmp_path / "killed")
    deadline = time.monotonic() + 20
    while running(mark):
        assert time.monotonic() < deadline
    time.sleep(1)  # Its prompts tell the time.
    assert exported(mulligan.resume(tmp_path / "killed")) == exported(whole)
    assert len(lab.requests) == 2 * calls + 1


def test_a_budget_stops_the_run_and_not_the_agent(lab):
    settings = {"envs": "oddhouse", "tasks": 1, "trials": 1, "max_steps": 3, "actor": agent("asks")}
    run = lab.run(by_seed, **settings, budget_calls=2)
    assert "budget" in run.stopped and not list(run.episodes())
    [episode] = lab.resume(run, budget_calls=9).episodes()
    assert len(episode.steps) == 3 and len(lab.requests) == 1
    run.fork(episode, step=1, action="go to study")
    [fork] = mulligan.load(run.folder).forks()
    assert [step.action for step in fork.steps[:2]] == [episode.steps[0].action, "go to study"]
    assert "> go to study" in str(lab.requests[-1])


@confined
def test_the_sandbox_keeps_it_from_files_and_servers(lab, tmp_path):
    (secret := tmp_path / "answers.txt").write_text("The answers")
    tries = f"""=>
for attempt in (lambda: open({str(secret)!r}), lambda: post({lab.server.url!r}, {{}})):
    try: attempt()
    except OSError: print("It failed.")
os.symlink({str(secret)!r}, "link")"""
    episode = lab.once(str, actor=agent(tries))
    assert log_of(lab.last).count("\n    It failed.") == 2 and not lab.requests
    assert [edit["name"] for edit in episode.edits] == ["notes.txt"]
    with pytest.raises(mulligan.InputError, match="would hold the answers"):
        lab.once(str, actor=agent(reads=[tmp_path]))


def test_with_no_sandbox_it_starts_only_if_asked(cli, tmp_path, monkeypatch):
    mark = tmp_path / "started"
    command = json.dumps([sys.executable, "-c", f"open({str(mark)!r}, 'w')"])
    (tmp_path / "a.toml").write_text(f'actor = {{ use = "agent", command = {command} }}')
    run = "run", "a.toml", "oddhouse", "--tasks", 1, "--trials", 1, "--out"
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("MULLIGAN_SANDBOX", "none")
    cli(*run, "asked")
    assert "has all the user's rights" in " ".join(cli("report", "asked").stdout.split())
    mark.unlink()
    monkeypatch.delenv("MULLIGAN_SANDBOX")
    for refused in ((*run, "unasked"), ("verify", "asked")):
        assert "MULLIGAN_SANDBOX=none" in cli(*refused, status=2).stderr
    assert not mark.exists() and not (tmp_path / "unasked").exists()


def test_a_command_is_found_from_its_settings_file_and_a_change_is_noticed(lab, tmp_path):
    (home := tmp_path / "my agents").mkdir()
    shutil.copy(SCRIPT, home / "habits.py")
    (home / "main.py").write_text("import habits\nhabits.main()\n")
    command = json.dumps(f"{sys.executable} main.py")
    (home / "s.toml").write_text(f'actor = {{ use = "agent", command = {command} }}')
    run = mulligan.run(home / "s.toml", DOORS, tasks=1, trials=1, out=tmp_path / "run")
    assert [episode.outcome for episode in run.episodes()] == ["lost"]
    (home / "habits.py").write_text("")
    with pytest.raises(mulligan.InputError, match=r"the source of .*habits\.py"):
        mulligan.resume(run.folder, trials=2)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"actor": "agent"}, "asks for 'command'"),
        ({"actor": agent() | {"command": ["no-such-program"]}}, "no program on the PATH"),
        ({"actor": agent() | {"command": [sys.executable, "gone.py"]}}, "there is no gone.py"),
        ({"actor": agent(variables=["NOT_SET"])}, "NOT_SET, which is not set"),
        ({"actor": agent(), "batch": 2, **STREAM}, "overwrite each other"),
        ({"arm": {"a": {"actor": agent(keep=True), "memory": "recent"}}}, "folder is its memory"),
        ({"memory": "folder"}, "Only an outside agent"),
    ],
)
def test_what_could_not_play_is_refused(lab, settings, said):
    with pytest.raises(mulligan.InputError, match=said):
        lab.run(**settings)


NAMES = st.text(st.characters(exclude_characters="/\0", exclude_categories=["Cs"]), max_size=9)


@given(st.dictionaries(NAMES, st.binary() | st.text().map(str.encode) | st.none(), max_size=4))
def test_a_folder_comes_back_as_it_was(tmp_path_factory, contents):
    def listed(top):
        found = top.rglob("*")
        return {
            p.relative_to(top): (p.is_file() and p.read_bytes(), p.stat().st_mode) for p in found
        }

    first, second = tmp_path_factory.mktemp("first"), tmp_path_factory.mktemp("second")
    for number, (name, data) in enumerate(contents.items()):
        (path := first / f"{number % 2}" / f"{number}{name}").parent.mkdir(exist_ok=True)
        path.mkdir() if data is None else path.write_bytes(data)
        path.chmod(0o755 if data is None or number % 3 else 0o644)
    folder.write(second, folder.among(folder.read(first).values()))
    assert listed(second) == listed(first)
