import json
import random
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import pytest
from endpoint import error, text_of, wander
from lab import DOORS, exported, in_turn, learner, two_ways
from signals import signalled_after

import mulligan
from mulligan.envs.catalog import BUILT_IN
from mulligan.envs.registry import is_available

HOUSE = {"envs": "household", "tasks": 1, "trials": 2, "max_steps": 6}


def played(episode):
    """Without what only a parent or only a fork has."""
    record = episode if isinstance(episode, dict) else episode.to_dict()
    apart = ("fork", "replayed", "lesson", "lesson_author", "blamed", "shared_from")
    return {name: value for name, value in record.items() if name not in apart}


def player(request):
    """A function of its request that can play any env, and write a plan."""
    text = text_of(request)
    rng = random.Random(f"{request.get('seed')}{text}")
    if "reply with the plan alone" in text:
        return f"1. Plan {rng.random()}"
    if "fenced block" in text:
        return f"Action:\n```python\ndef nothing():\n    return {rng.random()}\n```"
    return f"Action: search[{rng.random()}]" if "finish[" in text else wander(request)


@pytest.mark.parametrize("env", BUILT_IN)
@pytest.mark.slow
def test_an_unchanged_fork_is_its_parent_in_every_env(lab, request, env):
    if not is_available(env):
        pytest.skip(f"needs the engine of {env}")
    options = {"run_code": True} if env in ("humaneval", "mbpp") else {}
    if env == "alfworld":
        options = {"data": request.getfixturevalue("shared") / "alfworld"}
    run = lab.run(player, env, options=options, tasks=1, trials=1, max_steps=6)
    [parent], asked = run.episodes(), list(lab.requests)
    step = len(parent.steps) // 2
    [fork] = run.fork(parent, step=step)["episodes"]
    assert (played(fork), fork["replayed"]) == (played(parent), step)
    assert lab.requests[len(asked) :] == asked[step:]


class Whimsical:
    """It has a random state, and a count of its own."""

    def __init__(self, seed):
        self.rng = random.Random(seed)

    def act(self, view):
        self.moves = self.moves + 1 if view.history else 1
        return mulligan.Move(self.rng.choice(view.admissible), f"Move {self.moves}.")


@pytest.mark.parametrize(
    "settings",
    [
        {"actor": "plan", "critique": True},
        {"actor": "tools", "api": "responses"},
        {"actor": "rules"},
        {"actor": Whimsical},
        {"evaluator": "model", "max_steps": 11},
        {"context": 2600, "admissible": "hidden", "max_steps": 14, "evaluator": "none"},
        {"nudge": True, "patience": 1, "max_steps": 12},
        {"protocol": "stream", "arms": "recent", "tasks": 2, "repeats": 2},
        {"arms": "retry,reflexion", "trials": 1},
    ],
)
def test_an_unchanged_fork_is_its_parent_at_every_step(lab, settings):
    run = lab.run(player, **HOUSE | settings)
    *_, parent = run.episodes(arm=[*run.arms][-1])
    assert parent.steps[-1].forgotten or "context" not in settings
    again = {"actor": Whimsical} if settings.get("actor") is Whimsical else {}
    for step in range(len(parent.steps) + 1):
        lab.requests.clear()
        [fork] = run.fork(parent, step=step, **again)["episodes"]
        later = [x for x in run.exchanges(parent) if x.step > step]
        assert (played(fork), len(lab.requests)) == (played(parent), len(later))


def test_a_stream_of_worlds_is_forked_in_the_parents_own_world(tmp_path):
    run = mulligan.run("oddhouse", protocol="stream", tasks=3, repeats=2, out=tmp_path / "run")
    for parent in run.episodes(arm="relevant", repeat=2):
        assert played(run.fork(parent, step=2)["episodes"][0]) == played(parent)


@pytest.mark.parametrize(
    "settings", [{}, {"actor": "rules", "envs": "oddhouse"}, {"actor": Whimsical}]
)
def test_further_times_have_seeds_of_their_own(lab, settings):
    run = lab.run(wander, **HOUSE | {"trials": 1, "max_steps": 12} | settings)
    [parent] = run.episodes()
    forks = run.fork(step=1, times=8, **{k: v for k, v in settings.items() if v is Whimsical})
    forks = forks["episodes"]
    assert len(forks) == 8
    assert all(fork["steps"][0] == parent.steps[0].to_dict() for fork in forks)
    assert len({json.dumps(fork["steps"]) for fork in forks}) > 2


@pytest.mark.parametrize(
    ("change", "lessons", "actions"),
    [
        (["--trial=2"], 1, ["open red"]),
        (["--without-lesson=1"], 0, ["open blue"]),
        (["--trial=1", "--lesson=LESSON-attic"], 1, ["open red"]),
        (["--action=knock"], 1, ["knock", "open red"]),
        (["--as=retry"], 0, ["open blue"]),
        (["--arm=retry", "--as=reflexion"], 1, ["open red"]),
    ],
)
def test_one_change(lab, cli, change, lessons, actions):
    run = lab.run(arms="reflexion,retry")
    result = json.loads(
        cli("fork", run.folder, "--task=att", "--step=0", "--times=2", "--json", *change).stdout
    )
    assert (result["times"], result["wins"]) == (2, 2 * (actions[-1] == "open red"))
    for fork in result["episodes"]:
        assert (len(fork["lessons"]), [s["action"] for s in fork["steps"]]) == (lessons, actions)


def test_another_player_sees_the_copied_steps_as_its_own(lab):
    run = lab.run(
        in_turn("Thought: Hello?\nAction: knock"),
        tasks="attic",
        trials=1,
        max_steps=4,
        arms="reflexion",
        arm={"big": {"model": "big", "actor": "tools", "max_steps": 1}},
    )
    lab.requests.clear()
    lab.server.script = in_turn("Action: open red")
    [fork] = run.fork(step=2, as_arm="big")["episodes"]
    [request] = lab.requests
    assert (fork["won"], fork["model"], request["model"]) == (True, "big", "big")
    assert [m["role"] for m in request["messages"][2:]] == ["assistant", "tool"] * 2
    assert "Hello?" in json.dumps(request)


def test_forks_are_stored_apart_and_paid_for_once(lab, cli, tmp_path):
    run = lab.run(wander, **HOUSE)
    before, episodes, paid = run.report(), exported(run), len(lab.requests)
    said = cli("fork", run.folder, "--step=2", "--times=3").stdout
    calls = len(lab.requests)
    assert "Won 0 of 3: 0% (95% interval 0% to 56%)." in said
    assert (cli("fork", run.folder, "--step=2", "--times=3").stdout, len(lab.requests)) == (
        said,
        calls,
    )
    after = run.report()
    assert ({**after, "tokens": None}, exported(run)) == ({**before, "tokens": None}, episodes)
    assert (after["tokens"]["calls"], after["tokens"]["by_role"]["forks"]["calls"]) == (
        calls,
        calls - paid,
    )
    assert [x.step for x in run.exchanges(next(run.forks()))] == [3, 4, 5, 6]
    assert not any(fork.lesson for fork in run.forks())
    (tmp_path / "all.jsonl").write_text(cli("export", run.folder, "--forks").stdout)
    cli("import", "all.jsonl", "--out", "copy")
    copy = mulligan.load(tmp_path / "copy")
    assert (exported(copy), list(copy.forks())) == (episodes, list(run.forks()))
    assert exported(lab.resume(run)) == episodes


@two_ways
@pytest.mark.parametrize("then", ["the same command", "resume"])
@pytest.mark.slow
def test_forks_keep_to_the_budget_and_go_on_without_paying_again(lab, cli, way, then):
    whole = lab.run(wander, **HOUSE | way).fork(step=2, times=4)
    needed, run = len(lab.requests), lab.run(wander, budget_calls=20, **HOUSE | way)
    command = "fork", run.folder, "--step=2", "--times=4"
    done = cli(*command, status=1)
    assert (len(lab.requests), done.stdout, run.stopped) == (20, "", None)
    assert "again with --budget-calls MORE" in done.stderr
    cli(*(("resume", run.folder) if then == "resume" else command), "--budget-calls=none")
    assert ([f.to_dict() for f in run.forks()], len(lab.requests)) == (whole["episodes"], needed)


def test_a_resume_with_other_work_leaves_forks_alone_and_none_stops_the_run(lab):
    run = lab.run(tasks="attic", trials=1, budget_calls=3)
    assert "budget" in run.fork(step=0, times=50)["stopped"]
    assert (lab.resume(run).stopped, lab.requests) == (None, [])
    assert (lab.resume(run, trials=2, budget_calls=None).stopped, len(lab.requests)) == (None, 2)


def test_forks_of_other_code_are_not_mixed_with_these(lab, cli, tmp_path):
    def plays(door):
        file.write_text(f"class Mine:\n    def act(self, view):\n        return 'open {door}'\n")

    def wins(*flags):
        done = cli("fork", run.folder, "--step=0", "--times=2", "--json", *flags)
        return json.loads(done.stdout)["wins"]

    file = tmp_path / "mine.py"
    plays("blue")
    arms = {name: {"actor": f"{file}:Mine"} for name in ("played", "unplayed")}
    run = lab.run(tasks="attic", trials=1, arm=arms, arms="played")
    assert (wins(), wins("--as=unplayed")) == (0, 0)
    plays("red")
    assert (wins("--accept-changes"), wins("--accept-changes", "--as=unplayed")) == (2, 2)
    plays("blue")
    assert (wins(), wins("--as=unplayed"), len(list(run.forks()))) == (0, 0, 8)


def test_a_refused_action_is_pointed_out(lab, cli):
    said = cli("fork", lab.run(tasks=1).folder, "--step=0", "--action=opn red").stdout
    assert 'refused "opn red"' in said


def test_a_kill_costs_only_the_call_in_flight(lab):
    whole = lab.run(wander, **HOUSE).fork(step=1, times=3)
    needed, run = len(lab.requests), lab.run(wander, **HOUSE)
    command = "fork", run.folder, "--step=1", "--times=3", "--workers=1"
    signalled_after(lab.server, 8, signal.SIGKILL, *command)
    assert run.fork(step=1, times=3) == whole
    assert len(lab.requests) <= needed + 1


def test_a_fork_that_breaks_is_no_loss_and_is_played_again(lab):
    run = lab.run(tasks="attic")
    lab.server.script = in_turn(error(400, "Blocked.", code="content_filter"), "Action: open red")
    result = run.fork(step=0, times=3, workers=1)
    assert (result["times"], result["wins"], result["interval"]) == (2, 2, None)
    assert ("1 of the forks broke" in result["stopped"], run.fork(step=0, times=3)["wins"]) == (
        True,
        3,
    )


def test_an_env_that_does_not_replay_is_refused_at_its_step(lab, cli):
    run = lab.run(in_turn("Action: knock"), DOORS.replace("Doors", "Fickle"), tasks=1, max_steps=3)
    lab.requests.clear()
    for command in (["fork", "--step=2"], ["why"]):
        assert "the same at step 1. Its observation" in cli(*command, run.folder, status=2).stderr
    assert (lab.requests, list(run.forks())) == ([], [])


def test_a_changed_game_names_its_step_or_needs_consent(lab, tmp_path):
    file = Path(shutil.copy(DOORS.rpartition(":")[0], tmp_path))
    run = lab.run(in_turn("Action: knock", "Action: open blue"), f"{file}:Doors", tasks=1, trials=1)
    file.write_text(file.read_text().replace("A pit", "A well"))
    with pytest.raises(mulligan.InputError, match=r'at step 2.*"A pit.*"A well'):
        run.fork(step=2)
    with pytest.raises(mulligan.InputError, match="Changed since the run began: the games"):
        run.fork(step=1)
    assert "A well" in str(run.fork(step=1, accept_changes=True))


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"step": 2}, "from 0 to 1"),
        ({"step": -1}, "from 0 to 1"),
        ({"step": 1, "action": "knock"}, "from 0 to 0"),
        ({"action": " "}, "takes a command"),
        ({"lesson": ""}, "takes the text"),
        ({"without_lesson": 0}, "Choose from 1 to 1"),
        ({"without_lesson": 1, "trial": 1}, "given none"),
        ({"times": 0}, "from 1 to 1,000"),
        ({"trial": 3}, "no trial 3"),
        ({"as_arm": "tolld"}, "Did you mean 'told'"),
        ({"as_arm": "told"}, "no secrets"),
        ({"as_arm": "ace"}, "--arms ace"),
        ({"window": 1}, "cannot change window"),
        ({"trials": 9}, "cannot change trials"),
        ({"action": 3}, "takes a command"),
    ],
)
def test_a_wrong_call_is_refused_for_free(lab, wrong, said):
    run = lab.run(learner, tasks="attic")
    lab.requests.clear()
    with pytest.raises(mulligan.InputError, match=said):
        run.fork(**{"step": 0} | wrong)
    assert lab.requests == []


def test_only_a_runs_own_episodes_can_be_forked(lab, cli, tmp_path):
    run = lab.run(tasks="attic")
    with pytest.raises(mulligan.InputError, match="Fork its parent"):
        run.fork(replace(next(run.episodes()), fork="step 0, time 1"), step=0)
    (tmp_path / "e.jsonl").write_text(cli("export", run.folder).stdout)
    cli("import", "e.jsonl", "--out", "imported")
    assert "imported episodes" in cli("why", "imported", status=2).stderr
