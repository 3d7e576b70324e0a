import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mulligan import load
from mulligan.experiments.store.importing import import_files, read_files
from mulligan.inputs import InputError
from mulligan.records import Episode, Step

GOOD = '{"steps": [{"action": "look", "observation": "A café."}], "won": true}'
REFLEXION = """
#####

Environment #0: Success

#####

#####

Environment #1:
Interact with a household to solve a task. Here are two examples.
You are in an example. You see a box 1.
Your task is to: do the example.
> open box 1
You open the box 1.
{memory}
Here is the task:
You are in a shed. You see a crate 1.
Your task is to: find a nail.
> think: Try the crate.
OK.
> go to crate 1
The crate 1 is closed.
It is dusty.
> {last}
Nothing happens.

STATUS: {status}

#####

-----
SUCCESS: 1
ACCURACY: 0.5
-----"""
REACT = """pick_and_place_simple-Nail-None-Crate-7/trial_T1_2
pick_and_place put
You are in a shed.
Your task is to: find a nail.
Act 1: think: Try the crate.
Obs 1: OK.
Act 2: open crate 1
Obs 2: You see a nail 1.
1 r True rs [1, 0, 0, 0, 0, 0] cnts [1, 0, 0, 0, 0, 0] sum(rs)/sum(cnts) 1.0
------------

look_at_obj_in_light-Nail-None-Lamp-8/trial_T3_4
look_at_obj examine
You are in a barn.
Your task is to: look at a nail.
Act 1: look
Obs 1: You see hay.
2 r 0 rs [1, 0, 0, 0, 0, 0] cnts [1, 0, 0, 0, 1, 0] sum(rs)/sum(cnts) 0.5
------------
"""


@pytest.fixture
def read(tmp_path):
    def call(text, name="episodes.jsonl", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_files([tmp_path / name])

    return call


def lines(*records):
    return "\n".join(json.dumps({"steps": [], "won": False} | record) for record in records)


def test_only_steps_and_won_are_needed_and_each_line_is_its_own_task(cli, tmp_path):
    (tmp_path / "a.jsonl").write_text(f"{GOOD}\n\n{GOOD}\n")
    assert "Episodes: 2 (2 won). Tasks: 2." in cli("import", "a.jsonl", "--out", "run").stdout
    assert [e.outcome for e in load(tmp_path / "run").episodes()] == ["won", "won"]
    assert "already holds a run" in cli("import", "a.jsonl", "--out", "run", status=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(read, encoding):
    episodes, _ = read(f"{GOOD}\r\n{GOOD}\r\n", encoding=encoding)
    assert [e.steps[0].observation for e in episodes] == ["A café."] * 2


def test_nulls_numbers_and_unknown_keys(read):
    step = {"action": None, "observation": "x", "thought": None, "reward": None}
    record = {"task": 7, "intro": None, "lessons": None, "max_steps": 1.0, "won": 0, "trail": 2}
    [episode], [note] = read(lines(record | {"steps": [step], "model": "m"}))
    assert (episode.task, episode.arm, episode.outcome) == ("7", "m", "out_of_steps")
    assert episode.steps == [Step("", "x")]
    assert "trail" in note


@given(st.text(), st.floats(allow_nan=False, allow_infinity=False))
def test_an_exported_episode_comes_back_the_same(tmp_path_factory, text, number):
    step = Step(text, text, text, number, sent=text, state=text, score=number, rejected=False)
    episode = Episode(task="t", objective=text, lessons=[text], steps=[step], outcome="stall")
    file = tmp_path_factory.getbasetemp() / "exported.jsonl"
    file.write_text(json.dumps(episode.to_dict(), ensure_ascii=False))
    assert read_files([file]) == ([episode], [])


def test_episodes_that_share_a_key_become_repeats(read):
    results = [(1, True), (1, False), (2, True), (1, False), (2, False)]
    episodes, [note] = read(lines(*({"task": "t", "trial": n, "won": w} for n, w in results)))
    assert [(e.repeat, e.trial) for e in episodes] == [(1, 1), (2, 1), (2, 2), (3, 1), (3, 2)]
    assert note.startswith("4 episodes")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (GOOD[:-9], "not valid JSON"),
        ("[1]", "one episode a line"),
        (f"[{GOOD}]", "a JSON list"),
        ("[" * 100_000, "nested too deeply"),
        ('{"steps": []}', '"won" is missing'),
        (lines({"won": "perhaps"}), '"won" should be a valid boolean'),
        (lines({"steps": ["look"]}), '"steps" #1 should be an object'),
        (lines({"steps": [{"action": "look"}]}), '"steps" #1 "observation" is missing'),
        (lines({"trial": 0}), "counts from 1"),
        (lines({"trial": 10**9}), "up to 1000"),
        (lines({"outcome": "won"}), '"won" is false but'),
        (lines({"outcome": "fine"}), "'out_of_steps'"),
        (lines({"max_score": float("inf")}), "finite"),
        (lines({"task": "\ud800"}), "not text"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_named_and_nothing_is_created(tmp_path, line, cause):
    good, bad = tmp_path / "good.jsonl", tmp_path / "bad.jsonl"
    good.write_text(GOOD)
    bad.write_text(f"{GOOD}\n\n{line}\n")
    with pytest.raises(InputError, match=r"bad\.jsonl, line 3: ") as error:
        import_files([good, bad], tmp_path / "run")
    assert cause in str(error.value)
    assert not (tmp_path / "run").exists()


def test_files_that_hold_no_episodes(read, tmp_path):
    with pytest.raises(InputError, match="No episodes"):
        read("")
    with pytest.raises(InputError, match="no episodes found"):
        read("Dear diary", "notes.txt")
    with pytest.raises(InputError, match="given twice"):
        read_files([tmp_path / "notes.txt"] * 2)


def test_reflexions_logs_give_trials_and_lessons_without_the_examples(tmp_path):
    (folder := tmp_path / "with_memory").mkdir()
    memory = "\nYour memory for the task below:\nTrial 0:\nOpen the crate."
    logs = [("", "go to crate 1", "FAIL"), (memory, "open crate 1", "OK")]
    for number, (memory, last, status) in enumerate(logs):
        text = REFLEXION.format(memory=memory, last=last, status=status)
        (folder / f"trial_{number}.log").write_text(text)
    [second, first], [note] = read_files([folder / "trial_1.log", folder / "trial_0.log"])
    assert (first.task, first.arm, first.trial, first.outcome) == (
        "env_1",
        "with_memory",
        1,
        "loop",
    )
    assert (first.intro, first.objective) == (
        "You are in a shed. You see a crate 1.",
        "find a nail.",
    )
    assert first.steps == [
        Step("go to crate 1", "The crate 1 is closed.\nIt is dusty.", "Try the crate."),
        Step("go to crate 1", "Nothing happens."),
    ]
    assert (second.trial, second.won, second.lessons) == (2, True, ["Open the crate."])
    assert first.lesson == "Open the crate."
    assert "logs were not given" in note


def test_the_react_notebooks_output(read):
    [won, lost], notes = read(REACT, "react.txt")
    task = "pick_and_place_simple-Nail-None-Crate-7/trial_T1_2"
    assert won.key == ("alfworld", task, "react", 1, 1, 0, "")
    assert won.steps == [Step("open crate 1", "You see a nail 1.", "Try the crate.")]
    assert (won.intro, won.won, lost.outcome, notes) == ("You are in a shed.", True, "lost", [])


def test_a_log_that_gives_no_result_is_never_a_loss(read):
    game = "You are in a shed.\nYour task is to: find a nail.\n> look\nYou see hay.\n"
    episodes, [note] = read(f"{game}STATUS: FAIL\nNew plan: Dig.\n\n{game}\n{game}", "plain.log")
    assert [(e.outcome, e.lesson) for e in episodes] == [("lost", "Dig."), *[("error", None)] * 2]
    assert {(e.intro, e.steps[0].observation) for e in episodes} == {
        ("You are in a shed.", "You see hay.")
    }
    assert "STATUS: OK" in note


@given(st.lists(st.sampled_from((REFLEXION + REACT).split("\n")), max_size=25))
def test_any_shuffle_of_log_lines_is_read_or_refused(tmp_path_factory, shuffled):
    file = tmp_path_factory.getbasetemp() / "shuffled.log"
    file.write_text("\n".join(shuffled))
    with contextlib.suppress(InputError):
        episodes, _ = read_files([file])
        assert len({episode.key for episode in episodes}) == len(episodes) > 0
