"""Runs that earlier releases stored open whole, and go on as they would have."""

import json
import shutil
from functools import partial

import pytest
import released
from lab import exported, in_turn

import mulligan

CASES = [
    pytest.param(f"{release}-{name}.sql.gz", expected, id=f"{release} {name}")
    for release in ["0.5"]
    for name, expected in json.loads((released.FOLDER / f"{release}.json").read_text()).items()
]


@pytest.mark.parametrize(("dump", "expected"), CASES)
def test_it_opens_whole_and_is_left_as_it_is(dump, expected, tmp_path, cli):
    folder = released.restored(tmp_path / "run", dump)
    before = (folder / "run.sqlite").read_bytes()
    assert released.contents(mulligan.load(folder)) == expected["as stored"]
    cli("view", folder, "--out", "page.html", "--limit", 4)
    assert (folder / "run.sqlite").read_bytes() == before


@pytest.mark.parametrize(("dump", "expected"), [c for c in CASES if c.id[4:] in ("sweep", "forks")])
def test_it_resumes_to_the_same_end_and_pays_for_nothing_twice(dump, expected, tmp_path, lab):
    run = mulligan.load(released.restored(tmp_path / "run", dump))
    address = {"base_url": lab.server.url} if run.settings["model"] else {}
    lab.resume(run, released.script, budget_calls=None, **address)
    assert released.contents(run) == expected["resumed"]
    assert len(lab.requests) == expected["resumed"]["calls"] - expected["as stored"]["calls"]


@pytest.fixture
def old(tmp_path, lab):
    """Opens a stored run, and gives it with a way to resume it."""

    def restore(name):
        (tmp_path / "react.jinja").write_text(released.OWN_FORM)
        run = mulligan.load(released.restored(tmp_path / "old", f"{name}.sql.gz"))
        return run, partial(lab.resume, run, released.script, base_url=lab.server.url)

    return restore


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("0.1-wording", ["the instructions of household", "the history of reflexion"]),
        ("0.5-library", ["now held to window_tokens"]),
        ("0.5-parts", ["the window of the actor Counter", "now held to window_tokens"]),
    ],
)
def test_what_would_be_played_otherwise_is_named_and_can_be_accepted(old, lab, name, changes):
    run, resume = old(name)
    before = exported(run)
    with pytest.raises(mulligan.InputError, match=".*".join(changes)):
        resume()
    assert (exported(resume(accept_changes=True)), lab.requests) == (before, [])
    assert resume(trials=4).stopped is None
    assert all(any(change in note for note in run.notes) for change in changes)


@pytest.mark.parametrize(
    ("name", "change"), [("0.5-stream", "ranker of relevant"), ("0.5-half-way", "the memory ace")]
)
def test_a_changed_memory_is_named_and_goes_on_from_its_stored_entries(old, lab, cli, name, change):
    run, resume = old(name)
    shutil.copytree(released.FOLDER, run.folder.parent / "tests/promised")

    def stored():
        changes = [change for arm in run.arms for change in run.changes(arm, 1)]
        return {json.dumps(each) for each in [*exported(run), *changes]}

    before, paid = stored(), {key: run.calls(key) for key in run.keys()}  # noqa: SIM118
    with pytest.raises(mulligan.InputError, match=change):
        resume(budget_calls=None)
    assert resume(budget_calls=None, accept_changes=True).stopped is None
    assert before <= stored()
    for key, calls in paid.items():  # Only what the stop had cut off is asked for.
        asked = [(call.role, call.number) for call in run.calls(key)]
        assert asked[: len(calls)] == [(call.role, call.number) for call in calls]
        assert not {*asked[: len(calls)]} & {*asked[len(calls) :]}
    assert not any("refused" in note for note in run.notes)


def test_verify_says_that_a_memory_has_changed_since(old, cli):
    assert "the memory ace" in cli("verify", old("0.5-half-way")[0].folder, status=1).stdout


def test_a_fork_does_not_make_an_old_run_forget_its_rules(old, lab):
    run, resume = old("0.5-parts")
    run.fork(next(run.episodes()), step=0, accept_changes=True, base_url=lab.server.url)
    with pytest.raises(mulligan.InputError, match="now keeps its default"):
        resume()


def test_a_run_of_the_first_release_keeps_its_patience_its_sample_and_what_it_learnt(old, lab):
    run, resume = old("0.1-learnt")
    report = run.report()
    assert report["comparisons"][0]["unit"] == "repeat"
    assert any("does not say whether" in note for note in report["notes"])
    assert any("sample = even" in note for note in report["notes"])
    [learnt] = run.manifest.learnt.values()
    assert set(learnt) == {episode.key for episode in run.episodes() if episode.won} != set()
    resume(accept_changes=True)
    assert lab.requests == []
    lab.resume(run, in_turn("Action: xyzzy"), repeats=2)
    assert {len(e.steps) for e in run.episodes() if e.steps[0].action == "xyzzy"} == {10}
    assert not any("does not say whether" in note for note in run.report()["notes"])


def test_stored_forks_are_kept_and_a_call_that_was_not_made_stays_so(old, lab):
    run, _ = old("0.5-forked")
    [parent, tight], before = run.episodes(), list(run.forks())
    assert (run.exchanges(tight), len(run.calls(tight.key))) == ([], 1)
    for _ in range(2):  # Today's prompts are not those of the stored forks.
        run.fork(parent, step=0, as_arm="told", times=1, base_url=lab.server.url)
    [new] = (fork for fork in run.forks() if fork not in before)
    assert (len([*run.forks()]), len(lab.requests), run.exchanges(tight)) == (3, len(new.steps), [])


def test_an_old_sweep_can_gain_a_value(old):
    run, resume = old("0.5-sweep")
    shutil.copytree(released.FOLDER, run.folder.parent / "tests/promised")
    assert "placebo window=2" in resume(sweep={"window": [2]}).arms


def test_a_new_value_is_played_as_the_old_ones_were(old):
    arms = old("0.5-own-sweep")[1](sweep={"temperature": [2]}).arms
    assert [arm["memory"] for arm in arms.values()] == ["pinned:Diary"] * 3


def test_a_new_value_gets_no_lesson_that_the_old_ones_lacked(old):
    arms = old("0.5-recent")[1](sweep={"temperature": [1], "memory": ["relevant"]}).arms
    assert [arm["reflect_on_wins"] for arm in arms.values()] == [False, False, True, True]


def test_settings_that_were_stored_in_their_parts_tables_still_hold(old):
    run, resume = old("0.5-spellings")
    assert resume(budget_calls=None).stopped is None
    plain = run.arms["reflexion"]
    assert (plain["patience"], plain["reasks"], plain["window"]) == (1, 1, 2)
    assert run.arms["last-episode"]["memory"]["context"] == 300


def test_a_saved_memory_of_format_1_opens_whole(tmp_path):
    run = mulligan.run(
        "oddhouse",
        tasks=5,
        trials=1,
        arms="relevant",
        frozen_memory=released.FOLDER / "memory-1.toml",
        out=tmp_path / "run",
    )
    assert {id for episode in run.episodes() for id in episode.recalled} == {1, 2, 3, 4, 5}


def test_a_library_of_format_1_opens_whole(cli):
    listed = cli("lessons", released.FOLDER / "library-1.toml").stdout
    assert listed == (released.FOLDER / "library-1.txt").read_text()
