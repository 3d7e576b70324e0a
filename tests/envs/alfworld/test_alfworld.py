import json
import re

import pytest
from pddl_games import works

from mulligan.envs.alfworld import ALFWorld
from mulligan.envs.base import Repair
from mulligan.inputs import InputError

PLACE = "pick_and_place_simple-Mug-None-Desk-308/trial_T20190908_125200_737896"
HEAT = "pick_heat_then_place_in_recep-Egg-None-Shelf-1/trial_1"
WORDINGS = {"alfworld": "move {} to {}", "alfworld-old-wording": "put {} in/on {}"}


@pytest.fixture
def data(tmp_path):
    games = {
        PLACE: works(),
        HEAT: works(solvable=True),
        HEAT.replace("trial_1", "trial_2"): works(solvable=False),
        HEAT.replace("Egg", "AppleSliced"): works(solvable=True),
        HEAT.replace("trial_1", "trial_3"): None,
    }
    for task, game in games.items():
        (folder := tmp_path / "json_2.1.1" / "valid_unseen" / task).mkdir(parents=True)
        if game:
            (folder / "game.tw-pddl").write_text(json.dumps(game))
    return tmp_path


@pytest.mark.parametrize("below", ["", "json_2.1.1", "json_2.1.1/valid_unseen"])
def test_the_games_are_those_that_the_reference_plays(data, below, monkeypatch):
    assert ALFWorld(data / below).tasks == [PLACE, HEAT]
    monkeypatch.setenv("ALFWORLD_DATA", str(data / below))
    assert ALFWorld().tasks == [PLACE, HEAT]


def test_alfworld_s_own_folder_is_searched_unless_another_is_named(data, monkeypatch):
    monkeypatch.setenv("HOME", str(data))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    (theirs := data / ".cache/alfworld").mkdir(parents=True)
    with pytest.raises(InputError, match=r"mulligan/alfworld or .*/\.cache/alfworld\. Run"):
        ALFWorld()
    (data / "json_2.1.1").rename(theirs / "json_2.1.1")
    assert ALFWorld().tasks == [PLACE, HEAT]
    monkeypatch.setenv("ALFWORLD_DATA", str(data / "empty"))
    with pytest.raises(InputError, match="no ALFWorld games"):
        ALFWorld()


@pytest.mark.parametrize("name", ["heat", "pick_heat_then_place_in_recep"])
def test_one_type_of_task_can_be_chosen(data, name):
    env = ALFWorld(data, task_type=name)
    assert env.tasks == [HEAT]
    assert env.reset()[1]["task_type"] == "pick_heat_then_place_in_recep"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "valid-unseen"}, "Did you mean 'valid_unseen'"),
        ({"task_type": "heet"}, "Did you mean 'heat'"),
        ({"task_type": "cool"}, "no solvable cool game"),
        ({"data": "nowhere"}, "mulligan download alfworld"),
        ({"examples": "nowhere.json"}, "Cannot read nowhere.json"),
    ],
)
def test_a_bad_option_says_what_to_do(data, options, message):
    with pytest.raises(InputError, match=message):
        ALFWorld(**{"data": data} | options)


@pytest.mark.parametrize("wording", WORDINGS)
def test_every_type_has_an_example_in_the_files_wording(shared, wording):
    env = ALFWorld(shared / wording)
    for kind, task in {env.task_type(task): task for task in env.tasks}.items():
        instructions = env.reset(options={"task": task})[1]["instructions"]
        last = re.findall("Action: (.*)", instructions)[-1]
        placing = WORDINGS[wording].format(r"\w+ \d", r"\w+ \d")
        assert re.fullmatch("use desklamp 1" if "light" in kind else placing, last)
        assert WORDINGS[wording].format("(object)", "(receptacle)") in instructions
        assert ("You arrive at loc " in instructions) == ("old" in wording)


@pytest.mark.parametrize("wording", WORDINGS)
@pytest.mark.parametrize("typed", WORDINGS.values())
def test_either_placing_command_wins_under_either_wording(shared, wording, typed):
    env = Repair(ALFWorld(shared / wording))
    info = env.reset(options={"task": PLACE})[1]
    assert info["objective"] == "put a mug in desk."
    assert env.unwrapped.unmet() == ["the mug is in or on the desk"]
    for place in [command for command in info["admissible"] if command.startswith("go to shelf")]:
        info = env.step(place)[-1]
        if takes := [command for command in info["admissible"] if command.startswith("take mug")]:
            break
    assert {env.step(c)[-1]["state"] for c in ["look", "inventory"]} == {info["state"]}
    env.step(takes[0])
    env.step("go to desk 1")
    *_, info = env.step(typed.format(takes[0][5:10], "desk 1"))
    assert info["won"]
    assert ("sent" in info) == (typed != WORDINGS[wording])


def prompt_file(folder, kinds=("put", "clean", "heat", "cool", "puttwo", "examine")):
    steps = (
        "> think: A.\nOK.\n> think: B.\nOK.\n> put egg 2 in/on bin 1\nYou put the egg 2 there.\n"
    )
    prompts = {f"react_{k}_{n}": f"Room {k} {n}.\n{steps}" for k in kinds for n in range(3)}
    (file := folder / "prompts.json").write_text(json.dumps(prompts))
    return file


def test_the_react_examples_come_in_the_papers_order(data):
    env = ALFWorld(data, examples=prompt_file(data))
    instructions = env.reset(options={"task": HEAT})[1]["instructions"]
    assert re.findall(r"Room (.*)\.", instructions) == ["heat 1", "heat 0"]
    assert instructions.endswith(
        "Thought: A. B.\nAction: put egg 2 in/on bin 1\n"
        "<observation>\nYou put the egg 2 there.\n</observation>"
    )
    with pytest.raises(InputError, match="no example under 'react_examine_1'"):
        ALFWorld(data, examples=prompt_file(data, ["put"]))


def test_the_react_examples_place_as_the_game_does(shared, tmp_path):
    instructions = ALFWorld(shared / "alfworld", examples=prompt_file(tmp_path)).reset()[1]
    said = "Action: move egg 2 to bin 1\n<observation>\nYou move the egg 2 to the bin 1.\n"
    assert instructions["instructions"].count(said) == 2
