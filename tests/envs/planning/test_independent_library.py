"""On seeded random walks, unified-planning offers the same commands and sees the same wins."""

import random

import pytest
from pddl_games import CROSSING, HARBOUR, VOYAGE, harbour

from mulligan.envs.planning import Planning

pytest.importorskip("unified_planning")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::DeprecationWarning:unified_planning"),
]


def compare(env, task, domain, problem, walks):
    """Each walk is some given commands and then a number of random ones. Returns the wins."""
    from unified_planning.engines import UPSequentialSimulator
    from unified_planning.io import PDDLReader

    theirs = PDDLReader().parse_problem_string(domain, problem)
    simulator, wins = UPSequentialSimulator(theirs, error_on_failed_checks=False), 0
    for seed, (given, steps) in enumerate(walks):
        rng, state = random.Random(seed), simulator.get_initial_state()
        info = env.reset(options={"task": task})[1]
        for step in range(len(given) + steps):
            if step < len(given):
                command = given[step]
            else:
                offered = simulator.get_applicable_actions(state)
                listed = [" ".join([action.name, *map(str, each)]) for action, each in offered]
                assert info["admissible"] == sorted(listed)
                command = rng.choice(info["admissible"])
            name, *objects = command.split()
            state = simulator.apply(state, theirs.action(name), [*map(theirs.object, objects)])
            info = env.step(command)[-1]
            assert info["won"] == simulator.is_goal(state)
            if info["won"]:
                wins += 1
                break
    return wins


def along(plan, steps):
    return [([], steps), (plan[: len(plan) // 2], steps), (plan, 0)]


@pytest.mark.parametrize("name", ["blocks", "gripper", "logistics", "rovers"])
def test_competition_domains(shared, name):
    env = Planning(folder := shared / "planning" / name)
    env.reset(options={"task": "task01"})
    texts = [(folder / f"{stem}.pddl").read_text() for stem in ("domain", "task01")]
    assert compare(env, "task01", *texts, along(env.walkthrough(), 20))


@pytest.mark.parametrize("task", Planning().tasks.take(4))
def test_built_in_domains(task):
    env = Planning(size=3)
    env.reset(options={"task": task})
    assert compare(env, task, *env.pddl_files(task), along(env.walkthrough(), 8))


def test_a_domain_with_every_feature(tmp_path):
    # The library has no `either`, and wants each type under a root that is not `object`.
    domain = HARBOUR.replace("(either crate barrel)", "cargo").replace("- object", "- thing")
    domain = domain.replace("(:types", "(:types cargo place - thing")
    walks = [(CROSSING[:length], 25) for length in range(len(CROSSING))]
    assert compare(Planning(harbour(tmp_path)), "voyage", domain, VOYAGE, walks)
