import pytest
from hypothesis import given
from hypothesis import strategies as st
from lab import in_turn
from worlds import Doors

from mulligan.agents.evaluators import FirstOf, Never, Paper, Progress, Repeat
from mulligan.agents.protocols import Move
from mulligan.envs.registry import make_env
from mulligan.experiments.loop import begin, take_step
from mulligan.records import Episode, Step, Verdict


def answers(evaluator, steps, max_steps=None):
    """What the evaluator said, by step number, up to its verdict."""
    episode, said = Episode(intro="The start.", max_steps=max_steps), {}
    for step in steps:
        episode.steps.append(step)
        if answer := evaluator.evaluate(episode):
            said[len(episode.steps)] = answer
        if isinstance(answer, Verdict):
            break
    return said


def rooms(numbers):
    return [Step(f"go to room {n}", f"You are in room {n}.") for n in numbers]


@pytest.mark.parametrize("period", [1, 2, 3, 7, 40])
def test_a_cycle_of_any_period_is_a_loop(period):
    [(cut, verdict)] = answers(Progress(10), rooms(n % period for n in range(200))).items()
    assert cut == 2 * period + 10 - 1
    assert verdict.outcome == "loop"
    assert verdict.steps == tuple(range(1, cut + 1))
    assert '"go to room 0"' in verdict.reason
    assert (f"cycle of {period} moves" in verdict.reason) == (period > 1)


def test_a_loop_names_only_its_own_steps():
    [verdict] = answers(Progress(10), rooms([5, 6, 7] + [0, 1] * 20)).values()
    assert verdict.steps[0] == 4
    assert verdict.reason.startswith("Steps 4 to ")


def test_varied_commands_with_no_effect_are_a_stall():
    steps = [Step(f"take thing {n}", f"There is no thing {n}.", rejected=True) for n in range(30)]
    [(cut, verdict)] = answers(Progress(10), rooms([1, 2]) + steps).items()
    assert (cut, verdict.outcome, verdict.steps) == (13, "stall", tuple(range(4, 14)))
    assert verdict.reason.startswith("Steps 3 to 13 brought nothing new")


def test_an_actor_with_no_usable_reply_is_stopped():
    [verdict] = answers(Progress(10), [Step("", "The step was spent.")] * 30).values()
    assert "an empty action" in verdict.reason


ORDINARY_PLAY = {
    "walking back through known rooms": rooms([*range(45), *range(43, -1, -1)]),
    "a corridor": [Step("north", f"Corridor, part {n}.") for n in range(90)],
    "a corridor that looks the same": [Step("north", "Corridor.", state=str(n)) for n in range(90)],
    "down that corridor and back": [
        Step("go", "Corridor.", state=str(n)) for n in [*range(45), *range(43, -1, -1)]
    ],
    "waiting as the text changes": [Step("wait", f"It is {n} C.", state="s") for n in range(90)],
    "a rising score": [Step("dig", "You dig.", score=n) for n in range(90)],
    "a score rising from below zero": [Step("dig", "You dig.", score=n - 99) for n in range(90)],
    "rewards and no score": [Step("dig", "You dig.", reward=0.1)] * 90,
    "two places that are one spot": [
        step
        for n in range(30)
        for step in [*[Step("go", "Nothing happens.", rejected=True)] * 2, *rooms([n])]
    ],
}


@pytest.mark.parametrize("name", ORDINARY_PLAY)
def test_ordinary_play_is_not_cut(name):
    steps = ORDINARY_PLAY[name]
    assert answers(Progress(10), steps, max_steps=len(steps)) == {}


def test_winning_back_the_same_point_is_no_progress():
    steps = [Step("take", "Taken.", score=1), Step("drop", "Dropped.", score=0)] * 20
    [verdict] = answers(Progress(10), steps).values()
    assert verdict.outcome == "loop"


def test_patience_shrinks_with_the_steps_left():
    steps = rooms([*range(30), *[29] * 20])
    cuts = [min(answers(Progress(10), steps, limit)) for limit in (None, 100, 40)]
    assert cuts == [40, 37, 34]


@given(st.lists(st.integers(0, 3), max_size=60), st.integers(1, 15))
def test_more_patience_never_cuts_sooner_and_evidence_is_in_the_episode(numbers, patience):
    said, later = (answers(Progress(p), rooms(numbers), 60) for p in (patience, patience + 1))
    assert min(said, default=99) <= min(later, default=99)
    for cut, verdict in said.items():
        assert verdict.steps[0] >= 1
        assert verdict.steps[-1] == cut


def test_the_nudge_comes_once_in_place_of_the_first_cut():
    said = answers(Progress(patience=5, nudge=True), rooms([1] * 40))
    assert list(said) == [6, 11]
    assert "circles" in said[6]
    assert said[11].outcome == "loop"
    assert list(answers(Progress(5, nudge=True), rooms([1] * 6 + list(range(2, 40))))) == [6]


def test_the_papers_rule():
    assert answers(Paper(), rooms([1, 1, 1, 2, 2, 2, 2]))[7].steps == (4, 5, 6, 7)
    assert list(answers(Paper(), [Step("wait", str(n)) for n in range(40)])) == [31]


def test_the_authors_rule_ignores_the_reply_and_sees_the_repaired_command():
    steps = [Step("look", "a"), Step("wait", "b"), Step("Wait.", "c", sent="wait")]
    assert answers(Repeat(), steps)[3].steps == (2, 3)


def test_combined_evaluators_stop_at_the_first_verdict():
    asked = []

    class Costly:
        def evaluate(self, episode):
            asked.append(len(episode.steps))
            return "Hurry."

    said = answers(FirstOf([Never(), Repeat(), Costly()]), rooms([1, 2, 2]))
    assert (said[1], said[3].outcome, asked) == ("Hurry.", "loop", [1, 2])


def test_without_a_patience_the_allowance_grows_with_the_step_limit():
    cuts = [min(answers(Progress(), rooms([1] * 200), limit)) for limit in (20, 50, 200, None)]
    assert cuts == [11, 20, 76, 31]


def test_ten_turns_of_waiting_are_not_cut_even_at_the_limit():
    steps = [*[Step("wait", "Time passes.")] * 10, *rooms([1])]  # As ScienceWorld's gold paths do.
    assert answers(Progress(), steps, max_steps=len(steps)) == {}


class Terse(Doors):
    patience = 2


class Guarded(Doors):
    def __init__(self):
        self.patience = 2  # The guard's.


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({}, 20),
        ({"patience": 10}, 10),
        ({"envs": Terse}, 3),
        ({"envs": Guarded}, 20),
        ({"envs": "household", "tasks": 1, "isolate": True}, 10),
        ({"envs": Terse, "patience": 10}, 10),
        ({"envs": "household", "tasks": 1}, 10),
    ],
)
def test_the_setting_wins_over_the_env_and_the_env_over_the_default(lab, settings, steps):
    assert lab.once(in_turn("Action: xyzzy"), **settings).stuck_at == steps


@pytest.mark.parametrize(
    ("name", "options"),
    [("household", {}), ("household", {"size": 60, "closed": 1}), ("textworld-coins", {})],
)
def test_no_walkthrough_is_cut(name, options):
    if name != "household":
        pytest.importorskip("textworld")
    with make_env(name, options) as env:
        for task in env.unwrapped.tasks.take(6 if name == "household" else 1):
            episode = Episode(task=task)
            info = begin(env, episode)
            for command in env.unwrapped.walkthrough():
                info = take_step(env, episode, Move(command), info)
            assert episode.won
            assert (
                answers(Progress(env.unwrapped.patience), episode.steps, len(episode.steps)) == {}
            )
