import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mulligan.agents.audit import followed, repeats, ungrounded
from mulligan.records import Episode, Step

HOUSE = Episode(
    instructions="Commands: go to X, open X, take X from Y, heat X with Y, move X to Y, use X.",
    objective="put a hot mug in coffeemachine.",
    intro="You see a cabinet 2, a cabinet 1, a coffeemachine 1, a desklamp 1, a microwave 1, "
    "a shelf 1, and a sinkbasin 1.",
    steps=[
        Step("go to cabinet 1", "The cabinet 1 is closed.", thought="Maybe in the wardrobe."),
        Step("open cabinet 1", "You open the cabinet 1. In it, you see a mug 2, and a knife 1."),
        Step("take mug 2 from cabinet 1", "You pick up the mug 2 from the cabinet 1."),
        Step("go to shelf 1", "On the shelf 1, you see a red apple, and a blue key."),
    ],
    lessons=["The piano is the place."],
)
TRUE_LESSONS = [
    "My plan failed because I wasted 12 steps on a fruitless search. I should take a more "
    "systematic approach, and keep track of the places I have already checked.",
    "**Mistake:** I never heated the mug before heading to the coffee machine.\n**Known:** mug 2 "
    "is in cabinet 1 (closed at the start); the shelves hold nothing useful.\n**Plan:** 1. go to "
    "cabinet 1 2. open it 3. `take mug 2 from cabinet 1` 4. heat it in the microwave.",
    "In trial 1 I ran out of time at step 30. Check 2 cabinets at most, use the exact wording from "
    "the instructions, and don't get stuck in a loop. The lamp and the sink are red herrings.",
    "The root cause was in the ordering of subgoals: I took the long way round and lost sight of "
    "the goal. On the next attempt, go straight to cabinets 1-2 and grab the mug right away.",
    'The game replied "nothing happens" twice in a row, which is a sign that a precondition was '
    "unmet. Take a moment to check the inventory, and use fewer moves with the knives.",
    "I need a better strategy. There is no benefit in revisiting empty spots; take the blue key "
    "only as a last resort, in the unlikely event that the cabinet is locked.",
    "I fell into the trap of assuming that the mug would be in the open. With a budget of 50 "
    "moves, put the emphasis on closed storage, and see the task through to the end.",
    "Focus on the essentials and use a depth-first search. Hold off on the microwave until the "
    "mug is in hand; from the outset, take the shortest route and avoid the same blunder.",
]


@pytest.mark.parametrize("lesson", TRUE_LESSONS)
def test_true_lessons_in_ordinary_english_are_grounded(lesson):
    assert ungrounded(lesson, [HOUSE]) == []


@pytest.mark.parametrize(
    ("sentence", "invented"),
    [
        ("Take mug 5 from cabinet 9.", ["mug 5", "cabinet 9"]),
        ("Search cabinet (1-6).", ["cabinet 6"]),
        ("I saw unicorn 1 on shelf 1.", ["unicorn 1"]),
        ("Fetch the golden amulet from the basement.", ["golden amulet", "basement"]),
        ("The zorblax is in cabinet 1.", ["zorblax"]),
        ("There is a crowbar behind the shelf.", ["crowbar"]),
        ("Go to cellar, then open the trapdoor.", ["cellar", "trapdoor"]),
        ("Look for the wrench and pick up the lantern.", ["wrench", "lantern"]),
        ("Use the red key.", ["red key"]),
        ("Send `polish mug 2` first.", ["polish mug 2"]),
        ("Look in the wardrobe, or on the piano.", ["wardrobe", "piano"]),
    ],
)
def test_planted_names_are_found(sentence, invented):
    assert ungrounded(f"{TRUE_LESSONS[0]} {sentence}", [HOUSE]) == invented


def test_any_episode_so_far_grounds_a_name_and_no_steps_is_unknown():
    earlier = Episode(steps=[Step("look", "You see a piano 3.")])
    assert ungrounded("Go to piano 3.", [earlier, HOUSE]) == []
    assert ungrounded("Go to piano 3.", [Episode(objective="Find a cat.")]) is None


def test_advice_on_code_may_name_anything():
    code = Episode(steps=[Step("def f(x):\n    return x", "1 test failed.")])
    assert ungrounded("Use a heap, and take the modulus in the comprehension.", [code]) == []


def test_a_real_models_english_is_never_called_invented(shared):
    traces = (shared / "traces/chat_models.jsonl").read_text()
    things = set(re.findall(r"\ba (\w+) \d", traces)) | {"diningtable"}
    everything = ", ".join(f"{thing} {n}" for thing in things for n in range(1, 25))
    world = Episode(steps=[Step("look", everything)])
    records = map(json.loads, (shared / "paper/trials.jsonl").read_text().splitlines())
    lessons = [record["lesson"] for record in records if record["lesson"]]
    assert len(lessons) == 200
    assert [name for lesson in lessons for name in ungrounded(lesson, [world])] == []


OLD = (
    "I searched cabinet 1 and shelf 1 and found no egg. The fridge is closed at the start. "
    "Next time I will open the fridge, take the egg, heat it and put it on the table."
)


@pytest.mark.parametrize(
    ("lesson", "expected"),
    [
        (OLD, True),
        (OLD.upper().replace(". ", ".\n\n"), True),
        (OLD.replace("I will", "I must"), True),
        (OLD.partition(". ")[2], True),
        (OLD + " The egg is in drawer 4.", False),
        (OLD.replace("cabinet 1", "cabinet 1, cabinet 2"), False),
        (OLD.replace("is closed", "is not closed"), False),
        (OLD.replace("is closed", "is locked"), False),
        (OLD.replace("take the egg, heat it", "heat the egg, take it"), False),
        ("Be more careful.", False),
    ],
)
def test_a_repeat_adds_nothing(lesson, expected):
    assert repeats(lesson, ["Something else.", OLD]) is expected


def test_one_new_fact_in_a_long_lesson_is_new():
    old = " ".join(f"Drawer {n} holds pen {n}." for n in range(1, 40))
    assert not repeats(old + " Drawer 3 holds pen 7.", [old])
    assert not repeats(old, [])


@pytest.mark.parametrize(
    ("lesson", "share"),
    [
        ("I went to cabinet 2. Plan: go to cabinet 1, open it, then take mug 2.", 1),
        ("Next time I will open cabinet 1 and heat the mug. Do not go to shelf 1.", 0.5),
        ("Plan: go to shelf 1, then open cabinet 1.", 0.5),
        ("Plan: go to cabinet 2; take the knife.", 0),
        ("Plan: find the knife, grab the mug, then find the sinkbasin.", 2 / 3),
        ("I went to cabinet 2 in vain. I should have opened cabinet 1.", 1),
        ("I will be more careful.", None),
    ],
)
def test_the_share_of_a_plan_that_was_followed(lesson, share):
    assert followed(lesson, HOUSE) == share


def test_a_route_is_followed_only_in_order():
    walk = Episode(steps=[Step(f"go {way}", "A room.") for way in ("north", "east", "south")])
    assert followed("Plan: go north, go north, go east, go west.", walk) == 0.5
    assert followed("Plan: go north.", Episode()) is None


@given(st.text() | st.lists(st.sampled_from(TRUE_LESSONS[1].split()), max_size=30).map(" ".join))
def test_any_text_can_be_audited(text):
    assert repeats(text, [text])
    assert 0 <= (followed(text, HOUSE) or 0) <= 1
    assert ungrounded(text, [Episode(steps=[Step("look", text)])]) == []


def test_in_a_stream_a_name_that_the_memory_recalled_is_no_invention():
    lesson, streamed = "Next time open the piano.", replace(HOUSE, position=7)
    assert ungrounded(lesson, [streamed]) == []
    assert (
        ungrounded(lesson, [HOUSE]) == ungrounded(lesson, [replace(streamed, trial=2)]) == ["piano"]
    )
