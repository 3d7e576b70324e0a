import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pddl_games import replay

from mulligan.envs.base import Repair
from mulligan.envs.household import Household
from mulligan.envs.pddl import PddlFiles
from mulligan.inputs import InputError


@settings(max_examples=200)
@given(st.integers(0, 10**8), st.integers(4, 40), st.floats(0, 4), st.floats(0, 1))
def test_every_task_can_be_won_and_none_is_won_already(first, size, clutter, closed):
    env = Household(size, clutter, closed, first=first)
    [task] = env.tasks.take(1)
    assert not env.reset(options={"task": task})[1]["won"]
    assert env.unmet()
    steps = [env.step(command) for command in env.walkthrough()]
    assert [step[2] for step in steps] == [False] * (len(steps) - 1) + [True]
    assert not any(step[-1]["rejected"] for step in steps)
    assert env.unmet() == []


def tour(**options):
    env = Household(**options)
    commands = [c for c in env.reset()[1]["admissible"] if c.startswith("go to")]
    return [env.step(command)[0] for command in commands]


def test_the_options_set_the_difficulty():
    assert [len(tour(size=size)) for size in (4, 200)] == [4, 200]
    assert not any("closed" in seen for seen in tour(closed=0))
    assert not any("is open" in seen for seen in tour(closed=1))
    few, many = ("".join(tour(size=10, closed=0, clutter=c)).count(" a ") for c in (0, 5))
    assert many - few == 50


@pytest.mark.parametrize(
    "options",
    [{"size": 3}, {"size": 8.5}, {"clutter": "lots"}, {"closed": 80}, {"closed": float("nan")}],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=f"The option {next(iter(options))} must be"):
        Household(**options)


def test_one_type_of_task_can_be_chosen():
    env = Household(task_type="heat")
    assert {env.task_type(task) for task in env.tasks} == {"heat"}
    with pytest.raises(InputError, match="Did you mean 'heat'"):
        Household(task_type="heet")


@pytest.mark.parametrize("task", Household().tasks.take(6))
def test_the_example_is_of_the_tasks_type_and_from_another_room(task):
    observation, info = Household().reset(options={"task": task})
    verb = {"place": "move", "two": "move", "examine": "use"}.get(info["task_type"])
    assert f"\nAction: {verb or info['task_type']} " in info["instructions"]
    assert observation not in info["instructions"]


def test_a_task_saved_as_a_file_plays_the_same(tmp_path):
    env, task = Household(), "cool-00004"
    (tmp_path / "mine.tw-pddl").write_text(env.game_file(task))
    env.reset(options={"task": task})
    commands = env.walkthrough()
    assert replay(PddlFiles(tmp_path), "mine", commands) == replay(env, task, commands)


def about_to_place():
    env = Household()
    env.reset(options={"task": "clean-00002"})
    *before, last = env.walkthrough()
    for command in before:
        env.step(command)
    return Repair(env), last, *re.fullmatch(r"move (\w+ \d+) to (\w+ \d+)", last).groups()


@pytest.mark.parametrize(
    "typed",
    [
        "put {} in/on {}",
        "put the {} into the {}",
        "Put {} on {}.",
        "MOVE  {} to {}",
        "`move {} in {}`",
    ],
)
@pytest.mark.parametrize("space", [" ", ""])
def test_near_misses_are_repaired(typed, space):
    env, command, thing, place = about_to_place()
    *_, info = env.step(typed.format(thing.replace(" ", space), place))
    assert (info["sent"], info["won"]) == (command, True)


def test_repair_never_guesses_an_object_or_a_number():
    env, _, thing, place = about_to_place()
    assert env.unwrapped.unmet() == ["the knife is in or on the drawer"]
    for wrong in ["knife", "knife 9", f"{thing}1", f"{thing}.5", f"butter{thing}", "it"]:
        *_, info = env.step(f"put {wrong} in {place}")
        assert info["rejected"]
        assert "sent" not in info


@pytest.mark.parametrize("kind", ["place", "examine", "clean", "heat", "cool", "two"])
def test_every_turn_of_the_example_has_a_thought(kind):
    rules = Household(task_type=kind).reset()[1]["instructions"]
    assert rules.count("\nThought: ") == rules.count("\nAction: ") > 3
