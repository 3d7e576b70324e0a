import json

import pytest
from endpoint import is_reflection, text_of
from lab import exported, learner, task_of

import mulligan

ALL = "reflexion,retry,last-episode,placebo,swapped,facts"


def told(run, arm, task="attic", trial=2):
    """The system message that the model really got."""
    [episode] = run.episodes(arm=arm, task=task, trial=trial)
    return run.exchanges(episode)[0].request["messages"][0]["content"]


def test_each_arm_is_told_exactly_what_it_should_be(lab):
    run = lab.run(arms=ALL)
    bare = told(run, "reflexion", trial=1)
    given = {e.arm: e.lessons for e in run.episodes(task="attic", trial=2)}
    assert told(run, "retry") == bare
    for arm in set(given) - {"retry"}:
        [lesson] = given[arm]
        same_frame = told(run, arm).replace(lesson, given["reflexion"][0])
        assert same_frame == told(run, "reflexion")
    assert given["reflexion"][0].startswith("LESSON-attic")
    assert "> open blue\nA pit under the attic." in given["last-episode"][0]
    assert "lost" in given["facts"][0]
    assert "open blue: A pit under the attic." in given["facts"][0]
    assert given["swapped"][0].startswith("LESSON-")
    assert "attic" not in given["swapped"][0]
    assert abs(len(given["placebo"][0]) - len(given["reflexion"][0])) < 35
    assert "door" not in given["placebo"][0]
    assert {episode.arm for episode in run.episodes() if episode.won} == {"reflexion"}


def test_trial_one_is_paid_for_once_and_counted_in_each_arm(lab):
    run = lab.run(arms=ALL, trials=1)
    assert len(lab.requests) == 4
    assert {e.shared_from for e in run.episodes() if e.arm != "reflexion"} == {"reflexion"}
    report = run.report()
    assert report["arms"]["retry"]["tokens"] == report["arms"]["reflexion"]["tokens"]
    assert report["arms"]["retry"]["tokens"]["calls"] == report["tokens"]["calls"] == 4


def test_arms_of_your_own_share_trial_one_only_if_they_agree_on_it(lab):
    own = {
        "short": {"window": 1},
        "other": {"model": "m2"},
        "other-short": {"model": "m2", "window": 1},
    }
    run = lab.run(arm=own, trials=1, tasks="attic")
    assert {e.arm: (e.model, e.shared_from) for e in run.episodes()} == {
        "reflexion": ("m", None),
        "short": ("m", "reflexion"),
        "other": ("m2", None),
        "other-short": ("m2", "other"),
    }


def test_a_donor_keeps_its_last_window_once_solved(lab):
    run = lab.run(arms="reflexion,swapped", trials=4)
    windows = [e.lessons for e in run.episodes(arm="swapped", task="attic")]
    assert windows[1] == windows[2] == windows[3] != []


def test_a_control_waits_for_a_donor_that_broke(lab):
    def script(request):
        broken = is_reflection(request) and task_of(request) == "barn"
        return "" if broken else learner(request)

    clean = exported(lab.run(arms=ALL))
    run = lab.run(script, arms=ALL, retries=0, reflector_model="m")
    if not list(run.episodes(arm="placebo")):  # It was the reflector's very first call.
        assert run.stopped
    assert {e.outcome for e in run.episodes(task="barn", arm="placebo", trial=2)} <= {"error"}
    assert exported(lab.resume(run, learner)) == clean


def test_an_arm_is_added_later_without_paying_for_the_others(lab):
    whole = exported(lab.run(arms=ALL))
    run = lab.resume(lab.run(), arms=ALL)
    assert len(lab.requests) == 5 * 4
    assert not any("LESSON-attic" in text_of(r) and task_of(r) == "attic" for r in lab.requests)
    assert exported(run) == whole


def test_a_control_that_cannot_vary_is_warned_of(lab):
    assert "retry cannot vary" in lab.run(arms="reflexion,retry", temperature=0).notes[0]


def test_a_report_can_pick_its_arms(lab, cli):
    run = lab.run(arms="reflexion,retry,facts")
    report = json.loads(cli("report", run.folder, "--arms", "facts,reflexion", "--json").stdout)
    assert [(c["a"], c["b"], c["only_b"]) for c in report["comparisons"]] == [
        ("facts", "reflexion", 4)
    ]


def test_a_control_needs_the_arm_that_it_reads(lab):
    with pytest.raises(mulligan.InputError, match="Add reflexion"):
        lab.run(arms="retry,swapped")
