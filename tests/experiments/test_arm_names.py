"""A name means one arm, however it is spelt, and arms share only what is the same in them."""

import functools
import random
import time

import pinned
import pytest
from endpoint import text_of, wander
from keepers import keeper
from lab import DOORS, exported, in_turn

import mulligan
from mulligan.experiments.config.built_in_arms import ARMS
from mulligan.experiments.config.settings import ARM, names_with
from mulligan.memory.catalog import BUILT_IN

HALLS = {"envs": "pinned:Halls", "tasks": 3, "max_steps": 3}


def played(run, arm):
    return [e.to_dict() | {"arm": "", "shared_from": None} for e in run.episodes(arm=arm)]


# Secrets, another arm, embeddings or an outside agent.
NEED_MORE = {"told", "ideal", "swapped", "placebo", "mem0", "folder", "task-folders"}


class Ledger:
    def recall(self, episode):
        return ["From the ledger."]

    def remember(self, episode):
        pass


@pytest.mark.parametrize("protocol", ["trials", "stream"])
@pytest.mark.parametrize("name", sorted(ARMS.keys() - {"no-library", "swapped", "mem0"}))
def test_a_table_changes_a_built_in_arm_only_in_what_it_sets(lab, name, protocol):
    settings = {"envs": "oddhouse", "tasks": 1, "max_steps": 1, "protocol": protocol}
    settings["arms"] = ["reflexion", name]
    plain = lab.run(keeper, **settings).arms[name]
    table = lab.run(keeper, **settings, arm={name: {"window_tokens": 4000}}).arms[name]
    assert {key for key in plain if plain[key] != table[key]} == {"window_tokens", "arm", "out"}


@pytest.mark.parametrize(
    "arm",
    [
        {"ace": {"memory": "window"}},
        {"reflexion": {"memory": {"use": Ledger}}},
        {"no-memory": {"memory": "relevant"}},
        {"retry": {"window": 3}},
        {"retry": {"memory": {"window": 3}}},
        {"baseline": {"actor": "react"}},
    ],
)
def test_a_table_cannot_make_a_built_in_name_mean_another_arm(lab, arm):
    with pytest.raises(mulligan.InputError, match="a name of your own"):
        lab.run(arm=arm)


@pytest.mark.parametrize("protocol", ["trials", "stream"])
@pytest.mark.parametrize("name", sorted(BUILT_IN.keys() - {"window"} - NEED_MORE))
@pytest.mark.slow
def test_every_spelling_of_a_memory_plays_alike(lab, name, protocol):
    settings = HALLS | {"protocol": protocol, "trials": 1 if protocol == "stream" else 2}
    settings |= {"trials": 2} if name in ("last-episode", "rewind") else {}  # They need retries.
    by_arm = lab.run(keeper, **settings, arms=[name, "mine"], arm={"mine": {"memory": name}})
    by_flag = lab.run(keeper, **settings, memory=name)
    swept = lab.run(keeper, **settings, sweep={"memory": [name]})
    assert list(by_flag.arms) == [name]
    assert played(by_arm, name) == played(by_arm, "mine") == played(by_flag, name)
    assert played(by_flag, name) == played(swept, f"memory={name}")


def test_a_memory_gets_what_it_declares_unless_its_arm_says_otherwise(lab):
    class Thorough(Ledger):
        reads_wins, learning_trials = True, 3

    arm = {"a": {"memory": Thorough}, "b": {"memory": functools.partial(Thorough), "trials": 2}}
    arm |= {"c": {"memory": "relevant", "reflect_on_wins": False}, "d": {"memory": "expel"}}
    run = lab.run(keeper, protocol="stream", trials=1, tasks=1, arm=arm, arms=[*arm], max_steps=2)
    found = [(arm["reflect_on_wins"], arm["trials"]) for arm in run.arms.values()]
    assert found == [(True, 3), (True, 2), (False, 1), (False, 4)]


def test_a_trait_that_means_nothing_is_refused(lab):
    with pytest.raises(mulligan.InputError, match="donor_task: Input should be 'own' or 'other'"):
        lab.run(memory=type("Mine", (Ledger,), {"donor_task": "Own"}))


def test_the_arm_of_a_runs_own_memory_is_named_after_it(lab, tmp_path):
    memory = f"{__file__}:Ledger"
    assert list(lab.run(memory=memory).arms) == ["Ledger"]
    assert list(lab.run(memory=memory, sweep={"max_steps": [1]}).arms) == ["Ledger max_steps=1"]
    run = lab.run(memory=memory, arms="reflexion,placebo")
    assert (list(run.arms), run.arms["placebo"]["donor_arm"]) == (["Ledger", "placebo"], "Ledger")
    assert exported(mulligan.run(run.folder / "settings.toml", out=tmp_path / "2")) == exported(run)
    for both in (
        lab.resume(run, arms="reflexion"),
        lab.run(memory=memory, arms="Ledger,reflexion"),
    ):
        assert [both.arms[name]["memory"] for name in ("Ledger", "reflexion")] == [memory, "window"]


def test_the_runs_memory_is_never_dropped_for_the_window(lab):
    own = {"memory": Ledger, "tasks": 1, "trials": 1}
    run = lab.run(**own, arms=["max_steps=1"], sweep={"max_steps": [1, 2]})
    assert [(e.arm, e.lessons) for e in run.episodes()] == [
        ("Ledger max_steps=1", Ledger().recall(0))
    ]
    for arms in (None, "reflexion,retry"):
        with pytest.raises(mulligan.InputError, match=r"Name the table \[arm.Ledger\]"):
            lab.run(**own, arms=arms, arm={"reflexion": {"temperature": 0.1}})


def test_a_sweep_of_memories_leaves_a_memorys_own_arm_alone(lab):
    swept = {"memory": "relevant", "sweep": {"memory": ["recent"]}, "tasks": 1, "trials": 1}
    arms = lab.run(**swept, arms="relevant,retry,facts").arms
    found = {name: arm["memory"] for name, arm in arms.items()}
    assert found == {"relevant": "relevant", "retry": "window", "facts memory=recent": "recent"}


@pytest.mark.parametrize("factor", ["window", "memory.window"])
@pytest.mark.parametrize("table", [{"window": 1}, {"memory": {"window": 1}}])
def test_an_arm_skips_a_factor_that_it_sets_in_either_spelling(lab, factor, table):
    listed = {"arms": "reflexion,retry,own", "arm": {"own": table}, "tasks": 1, "trials": 1}
    found = {n: a["window"] for n, a in lab.run(**listed, sweep={factor: [2, 5]}).arms.items()}
    assert found == {f"{factor}=2": 2, f"{factor}=5": 5, "retry": 0, "own": 1}


def test_a_level_is_never_overruled_by_another_factor(lab):
    with pytest.raises(mulligan.InputError, match="has window twice"):
        lab.run(sweep={"window": [1, 2], "memory.window": [4, 5]})
    memories = ["window", {"use": "rewind", "window": 1}]
    run = lab.run(sweep={"memory": memories, "window": [2, 5]}, tasks=1, trials=1)
    assert [arm["window"] for arm in run.arms.values()] == [2, 5, 1]


def test_a_setting_of_the_run_is_refused_in_a_built_in_parts_table(lab):
    with pytest.raises(mulligan.InputError, match="Set trials for the run or the arm"):
        lab.run(memory={"use": "expel", "trials": 6})


# A second value for each setting that an arm may have. A new setting fails here until it has one.
OTHERWISE = {
    **{"trials": 3, "max_steps": 2, "preset": "paper", "model": "other", "api": "responses"},
    **{"temperature": 0.1, "output_cap": 99, "context": 3000, "extra": {"top_k": 3}},
    **{"timeout": 9, "retries": 1, "critic_model": "other", "actor": "act", "reasks": 0},
    **{"admissible": "hidden", "critique": False, "strict": True, "evaluator": "repeat"},
    **{"patience": 1, "nudge": True, "reflector": "facts", "reflector_model": "other"},
    **{"reflector_api": "responses", "reflector_extra": {"top_k": 3}, "evidence": False},
    **{"carry_forward": False, "check_lessons": True, "reflect_on_wins": True, "window": 1},
    **{"memory": Ledger, "window_tokens": 20, "ranker": "random", "feedback": "none", "batch": 1},
    **{"embedding_model": "e", "donor_arm": "other", "api_key_env": "", "memory_reasks": 0},
    **dict.fromkeys(["reflector_api_key_env", "embedding_api_key_env"], "PATH"),
    **dict.fromkeys(["base_url", "reflector_base_url", "embedding_base_url"], "{url}/other"),
    **{"library": "{folder}/library.toml", "prompts": "{folder}"},
}
# Only lessons rest on these.
NEED_A_SETUP = {"person", "demonstrations", "frozen_memory", "initial_memory"}


@pytest.mark.parametrize("name", sorted({*names_with(ARM)} - NEED_A_SETUP))
@pytest.mark.slow
def test_an_arm_has_the_first_trial_that_it_would_have_had_alone(lab, tmp_path, name):
    def by_all_that_was_sent(request):
        body = lab.server.bodies[-1]
        choice = random.Random(str(body)).choice(["Open Red", "open blue", "wait", "wait", "wait"])
        return (
            "Hm.\nHm."
            if len(str(body)) % 3 == 0
            else f"Thought: {pinned.digest(body)}\nAction: {choice}"
        )

    def first_trials(arms):
        own = {"other": {name: value, "timeout": 9}}  # One that no part reads is refused alone.
        run = lab.run(by_all_that_was_sent, arms=arms, arm=own, tasks=2, **settings)
        episodes = [*run.episodes(arm="other", trial=1)]
        sent = [(x.model, x.request) for e in episodes for x in run.exchanges(e) if x.step]
        return [(e.steps, e.outcome, e.lessons) for e in episodes], sent, episodes[0].shared_from

    (tmp_path / "library.toml").write_text('[[lesson]]\ntext = "Leave at once."')
    (tmp_path / "react.jinja").write_text("Say Action: and a command.")
    value, settings = OTHERWISE[name], {"trials": 1, "workers": 1, "max_steps": 5, "critique": True}
    value = value.format(url=lab.server.url, folder=tmp_path) if isinstance(value, str) else value
    *beside, shared_from = first_trials("reflexion,other")
    assert beside == list(first_trials("other")[:2])
    assert not (shared_from and name in ("api", "base_url"))


def test_a_sweep_of_apis_plays_both(lab):
    run = lab.run(sweep={"api": ["chat", "responses"]}, trials=1)
    assert [episode.shared_from for episode in run.episodes()] == [None] * 8
    assert sum("input" in body for body in lab.server.bodies) == 4


class Borrower:
    """It reads a donor's lessons, and does not say that it keeps tasks apart."""

    donor_task = "own"

    def __init__(self, donor):
        self.donor = donor

    def recall(self, episode):
        return self.donor(episode)

    def remember(self, episode):
        pass


@pytest.mark.parametrize("workers", [1, 8])
def test_a_memory_with_a_donor_and_without_per_task_waits_for_its_donor(lab, workers):
    def unevenly(request):
        time.sleep(random.Random(text_of(request)).random() / 100)
        return wander(request)

    settings = HALLS | {"tasks": 10, "trials": 3, "workers": workers}
    run = lab.run(unevenly, **settings, arm={"mine": {"memory": Borrower}})
    assert run.stopped is None
    real, borrowed = ([e.lessons for e in run.episodes(arm=arm, trial=2)] for arm in run.arms)
    assert borrowed == real and all(real)


@pytest.mark.parametrize("memory", ["last-episode", Ledger])
def test_window_tokens_holds_every_memory(lab, memory):
    class Wordy(Ledger):
        def recall(self, episode):
            return ["word " * 500]

    settings = {"tasks": "attic", "max_steps": 9, "window_tokens": 30}
    run = lab.run(in_turn("knock"), DOORS, memory=Wordy if memory is Ledger else memory, **settings)
    assert 60 < len(next(run.episodes(trial=2)).lessons[0]) <= 90
    assert any("window_tokens" in note for note in run.report()["notes"])
