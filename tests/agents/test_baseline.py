import dataclasses
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mulligan
from mulligan.agents.audit import ungrounded
from mulligan.agents.baseline import RuleActor, RuleDistiller, RuleReflector, can_play
from mulligan.agents.protocols import View
from mulligan.envs import Scene, TextEnv
from mulligan.records import Episode, Step

HOUSE = "Around you, you see a cabinet 1, a desk 1, a shelf 1, a shelf 2, and a sinkbasin 1."
PLACES = [f"go to {place}" for place in re.findall(r"\w+ \d", HOUSE)]
CHORE = "put a clean mug on a desk."
HALL = "-= Hall =-\nThere is an exit to the north. There is an exit to the east."
COIN = "Find the coin and take it."


def view(lessons, objective=CHORE, intro=HOUSE, admissible=PLACES):
    return View("", objective, lessons, intro, [], admissible, 50)


def first_moves(*arguments):
    return {RuleActor(seed).act(view(*arguments)).action for seed in range(40)}


def house_episode(*visits, lessons=()):
    steps = [Step(f"go to {place}", f"On the {place}, you see {seen}.") for place, seen in visits]
    return Episode(
        objective=CHORE, intro=HOUSE, steps=steps, lessons=list(lessons), outcome="out_of_steps"
    )


def run(tmp_path, env, **settings):
    return list(mulligan.run(envs=[env], out=str(tmp_path / "run"), **settings).episodes())


def solved(episodes, arm):
    return sum(episode.won for episode in episodes if episode.arm == arm)


def assert_grounded(episodes):
    learning = [episode for episode in episodes if episode.arm == "reflexion"]
    assert any(episode.lesson for episode in learning)
    for episode in filter(lambda episode: episode.lesson, learning):
        so_far = [e for e in learning if e.task == episode.task and e.trial <= episode.trial]
        assert ungrounded(episode.lesson, so_far) == [], episode.lesson


def test_lessons_solve_every_kind_of_household_task_sooner_than_the_controls(tmp_path):
    arms = ["reflexion", "last-episode", "retry", "placebo", "swapped"]
    settings = {"tasks": 18, "trials": 3, "max_steps": 30, "options": {"size": 40}}
    episodes = run(tmp_path, "household", arms=arms, **settings)
    assert solved(episodes, "reflexion") == 18
    assert solved(episodes, "retry") == solved(episodes, "placebo") < 18
    assert solved(episodes, "swapped") < 18
    assert solved(episodes, "last-episode") > solved(episodes, "retry")
    assert not any(step.rejected for episode in episodes for step in episode.steps)
    assert_grounded(episodes)


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        ("textworld-coins", {"options": {"level": 110}, "max_steps": 14}),
        ("textworld-cooking", {"options": {"recipe": 2, "go": 6}}),
    ],
)
def test_lessons_turn_textworld_losses_into_wins(tmp_path, env, settings):
    pytest.importorskip("jericho")
    episodes = run(tmp_path, env, tasks=1, repeats=4, trials=4, **settings)
    assert solved(episodes, "reflexion") == 4
    assert any(episode.won and episode.lessons for episode in episodes)
    assert_grounded(episodes)


class Doors(TextEnv):
    objective = "Get out."

    def start(self, task):
        return Scene("Four doors.", admissible=[f"enter door {name}" for name in "ABCD"])

    def act(self, action):
        return Scene("It shuts.", won=action.endswith("C"), lost=not action.endswith("C"))


def test_in_an_unknown_game_no_losing_move_is_made_twice(tmp_path):
    episodes = run(tmp_path, Doors, tasks=12, trials=4, window=1)
    assert solved(episodes, "reflexion") == 12
    assert len({(episode.task, episode.steps[0].action) for episode in episodes}) == len(episodes)


def test_a_lesson_says_the_mistake_what_is_known_and_the_plan():
    first = RuleReflector().reflect(house_episode(("shelf 2", "a cup 1"), ("desk 1", "nothing")))
    assert (first.author, first.text) == (
        "rules",
        "I ran out of steps before finding the mug. There is no mug at desk 1, shelf 2. "
        "Plan: search the places that are left (cabinet, shelf, sinkbasin), "
        "clean it wherever that is possible, then bring it to the desk.",
    )
    assert first_moves([first.text]) == {"go to cabinet 1", "go to shelf 1", "go to sinkbasin 1"}

    second = house_episode(("shelf 1", "nothing"), lessons=[first.text])
    assert "no mug at desk 1, shelf 1, shelf 2." in RuleReflector().reflect(second).text
    assert "no mug at shelf 1." in RuleReflector(carry_forward=False).reflect(second).text


def test_the_reflector_reads_nothing_that_a_model_could_not():
    episode = house_episode(("shelf 2", "a mug 1"))
    hidden = {"unmet": ["mug 9 is clean"], "start_state": "x", "fingerprint": "y"}
    revealing = dataclasses.replace(episode, **hidden)
    assert RuleReflector().reflect(revealing) == RuleReflector().reflect(episode)


@pytest.mark.parametrize(
    ("lesson", "moves"),
    [
        ("The mug 1 is at the shelf 2.", ["go to shelf 2"]),
        ("> go to shelf 2\nOn the shelf 2, you see a mug 1.", ["go to shelf 2"]),
        ("From other tasks: A mug was found at a shelf.", ["go to shelf 1", "go to shelf 2"]),
        ("From other tasks: A cup was found at a shelf.", PLACES),
        ("The cup 1 is at the shelf 2. There is no cup at desk 1.", PLACES),
        ("Stay focused until the end.", PLACES),
    ],
)
def test_a_lesson_counts_by_what_it_says_of_this_task(lesson, moves):
    assert first_moves([lesson]) == set(moves)


@pytest.mark.parametrize(
    ("start", "moves"), [("Hall", {"go east"}), ("Shed", {"go east", "go north"})]
)
def test_a_map_is_followed_unless_the_game_contradicts_it(start, moves):
    lesson = f"In the Loft: coin. I start in the {start}. Ways: Hall, east to Loft."
    assert first_moves([lesson], COIN, HALL, ["go east", "go north", "look"]) == moves


PIECES = [
    *[
        "Ways: ",
        "Hall",
        "Loft",
        ", north to ",
        "; ",
        ". ",
        "Untried: ",
        "east of ",
        "In the ",
        ": ",
    ],
    *["coin", "Ingredients: ", "Directions: ", "fry the ", "I start in the ", "\n> go east\n"],
    *[
        "-= Loft =-",
        "mug 1",
        " is at the ",
        "shelf 9",
        "(",
        "\\",
        "You lost",
        "\n> \n",
        "\n> open (\n",
    ],
]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=20).map("".join), max_size=3))
def test_no_lesson_breaks_the_pair(lessons):
    games = [(CHORE, HOUSE), (COIN, HALL), ("Read the cookbook.", HALL), ("Get out.", "A door.")]
    for objective, intro in games:
        admissible = [*PLACES, "go east", "go north"]
        assert RuleActor().act(view(lessons, objective, intro, admissible)).action in admissible
        episode = Episode(objective=objective, intro=intro, lessons=lessons, outcome="stall")
        assert "Plan: " in RuleReflector().reflect(episode).text


def test_the_distiller_says_where_things_tend_to_be():
    trials = [house_episode(("desk 1", "a cup 1")), house_episode(("shelf 2", "a mug 1, a mug 2"))]
    assert RuleDistiller().distil(trials) == ["A mug was found at a shelf."]


def test_without_admissible_commands_a_model_is_needed():
    assert can_play(view([]))
    assert not can_play(view([], admissible=None))
    assert not can_play(dataclasses.replace(view([]), multiline=True))


def test_a_move_that_loses_in_one_place_is_still_made_in_another(tmp_path):
    vault = Path(__file__).parents[2] / "examples/envs/vault.py"
    run = mulligan.run(f"{vault}:Vault", tasks=12, trials=7, out=tmp_path / "run")
    solved = run.report()["arms"]["reflexion"]["solved_by_trial"]
    assert (solved[0] < 6, solved[-1]) == (True, 12)
