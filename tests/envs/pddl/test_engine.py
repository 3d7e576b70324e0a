import copy
import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from pddl_games import DOMAIN, PROBLEM, WALKTHROUGH, grammar, replay, started, works

from mulligan.envs.base import Repair
from mulligan.envs.household import Household
from mulligan.envs.pddl import PddlFiles
from mulligan.inputs import InputError


@pytest.fixture
def env(tmp_path):
    return started(tmp_path, works())


def test_only_the_winning_step_is_rewarded(env):
    steps = [env.step(command) for command in WALKTHROUGH]
    assert [step[1:3] for step in steps] == [(0, False)] * 9 + [(1, True)]
    assert env.objective == "build the machine."


@pytest.mark.parametrize("command", ["", "Start", "stop", "stay", "start\nstop", "x" * 5000, "\0"])
def test_a_refused_command_changes_nothing(env, command):
    before = env.reset()[1]
    observation, *_, info = env.step(command)
    assert (observation, info["rejected"]) == ("Nothing happens.", True)
    assert (info["state"], info["admissible"]) == (before["state"], before["admissible"])


def test_state_follows_the_situation_and_not_the_way_there(env):
    def state(*commands):
        info = env.reset()[1]
        return [info, *(env.step(command)[-1] for command in commands)][-1]["state"]

    assert state() == state("survey") == state(" start ", "stop") != state("start")
    assert state() == state("lift gear 2", "drop gear 2") != state("lift gear 2")
    assert state("lift gear 2", "lift bolt 1") == state("lift bolt 1", "lift gear 2")


def test_other_processes_see_the_same_game_and_can_continue_it(env):
    env.step("lift gear 2")
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).step('walk to hall 1'))"
    printed = subprocess.check_output(
        [sys.executable, "-c", script],
        input=pickle.dumps(env),
        env=os.environ | {"PYTHONHASHSEED": "7"},
    )
    assert printed.decode().strip() == str(env.step("walk to hall 1"))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_mid_episode_goes_its_own_way(env, clone):
    env.step(WALKTHROUGH[0])
    twin = clone(env)
    played = [env.step(command) for command in ["survey", *WALKTHROUGH[1:]]]
    assert [twin.step(command) for command in ["survey", *WALKTHROUGH[1:]]] == played
    assert twin.reset() == env.reset()


def test_threads_do_not_disturb_each_other():
    def play(task):
        env = Household()
        env.reset(options={"task": task})
        return replay(env, task, env.walkthrough())

    tasks, interval = Household().tasks, sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(play, tasks)) == list(map(play, tasks))
    finally:
        sys.setswitchinterval(interval)


def test_the_faults_of_the_reference_are_not_copied(tmp_path):
    unreachable = "(door yard_bar_a yard_bar_a)"
    dump = "(forall (?q - part) (when (has ?q) (and (not (has ?q)) (lies ?q ?r))))"
    source = works(
        pddl_domain=DOMAIN.replace("(and (not (has ?p)) (lies ?p ?r))", dump),
        pddl_problem=PROBLEM.replace("bolt_bar_a", "rivet").replace("(power)", unreachable),
        grammar=grammar({"gears": [{"rhs": "a; b | <c> }: [{q.name | lies(q:part, r:room)}]"}]}),
    )
    env = started(tmp_path, source)
    env.step("lift rivet")
    env.step("drop rivet")
    assert env.step("survey")[0] == "  a; b | <c> }: gear 2, gear 1 & rivet"


def test_forall_in_a_goal_and_commands_that_change_with_the_state(tmp_path):
    goal = "(:goal (forall (?g - gear) (has ?g))))"
    switch = [{"condition": "has(p:part)", "rhs": "elbow"}, {"rhs": "press"}]
    source = works(
        pddl_problem=PROBLEM[: PROBLEM.index("(:goal")] + goal,
        grammar=grammar({"how": switch}, {"start": ("#how# the switch", "It hums.")}),
    )
    env = started(tmp_path, source)
    assert "press the switch" in env.reset()[1]["admissible"]
    assert "elbow the switch" in env.step("lift gear 2")[-1]["admissible"]
    assert [env.step(command)[2] for command in ["walk to hall 1", "lift gear 1"]] == [False, True]


def test_unmet_names_what_is_left(env):
    for command in WALKTHROUGH[:6]:
        env.step(command)
    assert env.unmet() == ["power", "yard 1 is rang", "the bolt joins the gear, the gear"]
    for command in WALKTHROUGH[6:]:
        env.step(command)
    assert env.unmet() == []


def test_a_file_may_bring_instructions_and_a_walkthrough(tmp_path):
    env = started(tmp_path, works(instructions="Mind the paint.", walkthrough=WALKTHROUGH))
    instructions = env.reset()[1]["instructions"]
    assert instructions.startswith("Mind the paint.")
    assert "  fasten (gear) to (gear) with (bolt)\n" in instructions
    assert env.walkthrough() == WALKTHROUGH


def test_repair_respects_a_games_own_words(tmp_path):
    actions = {"drop": ("put {p} on floor", "On."), "paint": ("put {p} in {c}", "In.")}
    source = works(grammar=grammar(None, actions), pddl_problem=PROBLEM.replace("bolt_bar_", ""))
    env = Repair(started(tmp_path, source))
    assert env.step("lift")[-1]["rejected"]
    assert env.step("Lift a.")[-1]["sent"] == "lift a"
    assert env.step("put a in floor")[-1]["rejected"]
    assert env.step("place a onto the floor")[-1]["sent"] == "put a on floor"


def test_a_folder_is_a_set_of_tasks(tmp_path):
    for name in ["b/game.tw-pddl", "a.v2.tw-pddl", "._a.tw-pddl", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(works()))
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    env = PddlFiles(tmp_path)
    assert env.tasks == ["a.v2", "b"]
    (tmp_path / "b/game.tw-pddl").write_text("{}")
    with pytest.raises(InputError, match=r"b.game\.tw-pddl"):
        env.prepare(env.tasks)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_fingerprint_follows_the_game_and_not_how_it_was_saved(env, tmp_path, encoding):
    file, first = tmp_path / "works.tw-pddl", env.reset()
    typed = json.dumps(works(), indent=2).replace("\\n  (", "\n  (").replace("\n", "\r\n")
    file.write_bytes(typed.encode(encoding))
    assert env.reset() == first
    file.write_text(json.dumps(works(pddl_problem=PROBLEM.replace("(power)", ""))))
    assert env.reset()[1]["fingerprint"] != first[1]["fingerprint"]
