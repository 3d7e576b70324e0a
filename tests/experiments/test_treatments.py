"""An arm that goes without what it is named for is refused, stopped or left untested."""

import pytest
from endpoint import error, is_reflection, text_of
from keepers import form_of, keeper
from lab import in_turn, learner
from worlds import Doors

import mulligan

HALLS = {"envs": "pinned:Halls", "protocol": "stream", "trials": 1, "repeats": 2}


class OneGoal(Doors):
    def start(self, task):
        scene, self.objective = super().start(task), "Leave the house."
        scene.admissible = None
        return scene


class Forgetful:
    reads_lessons = False

    def __init__(self, entries):
        self.entries = entries

    def recall(self, episode):
        return self.entries.latest(kind="misspelt")

    def remember(self, episode):
        self.entries.add(episode.task, kind="task")


def mumbler(request):
    return (
        "Hard to say."
        if form_of(request) or "could not be used" in text_of(request)
        else learner(request)
    )


def untested(run):
    [c], finding = run.report()["comparisons"], run.report()["finding"]
    assert (c["p"], c["interval"], c["verdict"], c["to_settle"]) == (None, None, "undecided", None)
    assert "no test of" in finding and "about as many" not in finding
    return c["withheld"]["arm"], c["withheld"]["lack"]["what"]


@pytest.mark.parametrize("method", ["ace", "cheatsheet", "memrl", "reasoningbank"])
def test_a_reply_in_the_wrong_form_is_asked_for_again(lab, method):
    def script(request):
        is_first_try = form_of(request) and "could not be used" not in text_of(request)
        return "Hard to say." if is_first_try else keeper(request, learner)

    run = lab.run(script, **HALLS, tasks=3, arms=[method])
    memory = run.report()["arms"][method]["memory"]
    assert (memory["bad_replies"], memory["entries"] > 0) == (0, True)
    lab.resume(run)
    assert lab.requests == []


def test_an_arm_with_no_usable_reply_is_stopped_and_untested_and_can_go_on(lab, cli, tmp_path):
    run = lab.run(mumbler, **HALLS | {"repeats": 1}, tasks=50, arms="memrl,no-memory")
    assert "memory of memrl got no usable reply in 20 episodes in a row" in run.stopped
    assert [len([*run.episodes(arm=arm)]) for arm in run.arms] == [20, 50]
    assert untested(run) == ("memrl", "replies")
    cli("report", run.folder, "--out=t.tex")
    assert "memrl got no usable reply" in (tmp_path / "t.tex").read_text()
    lab.resume(run, lambda request: keeper(request, learner))
    assert (run.stopped, len(lab.requests)) == (None, 30 + 29)
    assert run.report()["comparisons"][0]["withheld"] is None
    assert "cost 40% of a memory's updates" in run.report()["finding"]


def test_an_actor_that_never_moves_is_stopped_too(lab):
    settings = {"tasks": 30, "trials": 1, "max_steps": 1, "reasks": 0, "workers": 1}
    run = lab.run(in_turn("Hm.\nHm."), "pinned:Halls", **settings)
    assert ("The actor of reflexion" in run.stopped, len([*run.episodes()])) == (True, 20)


def test_a_memory_that_wrote_entries_and_never_recalled_one_gets_no_test(lab):
    run = lab.run(**HALLS, tasks=4, memory=Forgetful, arms="Forgetful,no-memory")
    assert untested(run) == ("Forgetful", "lessons")


@pytest.mark.parametrize(
    "settings", [{"arms": "exprag,retry"}, {"arms": "recent,retry", "batch": 4}]
)
def test_nor_does_one_that_had_no_win_to_keep_or_no_later_batch(lab, settings):
    assert untested(lab.run(**HALLS, tasks=4, **settings))[1] == "lessons"


@pytest.mark.parametrize("settings", [{"temperature": 0}, {**HALLS, "tasks": 3, "memory": "memrl"}])
def test_an_export_carries_the_reason_to_its_import(lab, cli, tmp_path, settings):
    run = lab.run(mumbler, arms="reflexion,retry", **settings)
    (tmp_path / "e.jsonl").write_text(exported := cli("export", run.folder).stdout)
    cli("import", "e.jsonl", "--out", "copy")
    assert untested(mulligan.load(tmp_path / "copy")) == untested(run)
    assert sorted(cli("export", "copy").stdout.splitlines()) == sorted(exported.splitlines())


def test_swapped_gets_no_test_where_it_found_no_donor(lab):
    def script(request):
        return learner(request) if "attic" in text_of(request) else "Action: open red"

    assert untested(lab.run(script, arms="reflexion,swapped")) == ("swapped", "lessons")


def test_arms_that_share_every_episode_get_no_test(lab):
    assert untested(lab.run(arms="reflexion,retry", trials=1)) == ("retry", "own_play")


def test_a_control_that_cannot_vary_gets_no_test(lab):
    assert untested(lab.run(arms="reflexion,retry", temperature=0)) == ("retry", "variation")
    [c] = lab.run(arms="reflexion,placebo", temperature=0).report()["comparisons"]
    assert c["p"] == 0.125
    [c] = lab.run(arms="retry", sweep={"temperature": [0, 0.7]}).report()["comparisons"]
    assert c["withheld"] is None


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"envs": OneGoal, "arms": "reflexion,swapped"}, "all have the same"),
        ({"arms": "reflexion,told"}, "states none"),
        ({"envs": OneGoal, "sweep": {"admissible": ["shown", "hidden"]}}, "has none"),
        ({"envs": "humaneval", "options": {"run_code": True}, "arms": "rewind"}, "only one"),
        ({"arms": "retry,placebo", "donor_arm": "retry"}, "which has none"),
        ({"arms": "recent", "reflector": "none"}, "needs a reflector"),
        ({"protocol": "stream", "trials": 1, "arms": "reflexion"}, "would recall nothing"),
        ({**HALLS, "arms": "reflexion", "stage": [{"passes": 2}, {"frozen": True}]}, "only new"),
        ({"arms": "ace", "sweep": {"ranker": ["text", "random"]}}, "would change no arm"),
        ({"sweep": {"patience": [3, 9]}}, "--evaluator that stops"),
        ({"sweep": {"evaluator.patience": [3, 9]}}, "--evaluator that stops"),
        ({"arm": {"mine": {"ranker": "random"}}}, "differ only in ranker"),
        ({"check_lessons": True, "reflector": "facts"}, "needs a model as the reflector"),
        ({"memory": "recent", "arms": "ace"}, "would have no effect"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(lab, settings, said):
    with pytest.raises(mulligan.InputError, match=said):
        lab.run(**settings)
    with pytest.raises(mulligan.InputError, match=said):
        mulligan.dry_run(**{"envs": Doors, "model": "m"} | settings)
    assert lab.requests == []


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("reasoning_effort", {"sweep": {"extra.reasoning_effort": ["low", "high"]}}),
        ("reasoning_effort", {"extra": {"reasoning_effort": "low"}}),
        ("temperature", {"temperature": 0.2}),
        ("temperature", {"sweep": {"temperature": [0.7, 1]}}),
        ("top_k", {"extra": {"top_k": 1}}),
    ],
)
def test_a_parameter_of_the_users_is_never_dropped(lab, name, settings):
    refusal = error(400, f"Unsupported parameter: '{name}'")
    run = lab.run(lambda request: refusal if name in request else learner(request), **settings)
    assert f"refuses this run's {name}" in run.stopped
    assert all(name in request for request in lab.requests)


def test_a_shared_memory_waits_for_a_broken_episode_in_a_run_of_trials(lab, monkeypatch):
    def script(request):
        return learner(request) if is_reflection(request) else "Action: knock"

    settings = {"envs": "worlds:Fragile", "arms": "recent", "batch": 1, "max_steps": 3}
    whole = [episode.to_dict() for episode in lab.run(script, **settings).episodes()]
    monkeypatch.setenv("FRAGILE", "raise")
    run = lab.run(script, **settings)
    assert "waits where it broke" in run.stopped
    monkeypatch.delenv("FRAGILE")
    assert [episode.to_dict() for episode in lab.resume(run).episodes()] == whole
