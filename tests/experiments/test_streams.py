"""The protocol of a stream: its order, stages, breaks and resumes."""

import json
import random
import signal

import pytest
from endpoint import error, is_reflection, text_of
from hypothesis import given
from hypothesis import strategies as st
from keepers import METHODS, keeper
from lab import DOORS, exported, learner, task_of
from signals import signalled_after

import mulligan
from mulligan.experiments.planning.planner import plan_run
from mulligan.experiments.running.schedule import Schedule

STREAM = {"protocol": "stream", "trials": 1}
NEW = {"tasks": 4, "options": {"first": 1000}, "frozen": True}
EVERY_MEMORY = {
    "envs": "oddhouse",
    "protocol": "stream",
    "trials": 1,
    "arms": ["no-memory", "recent", "relevant", *METHODS],
    "actor": "rules",
    "options": {"secrets": 2},
    "stage": [{"tasks": 5, "passes": 2}, NEW],
    "embedding_model": "e",
    "seed": 1,  # Guesses win within the first stage.
}


def run_rules(tmp_path, envs="oddhouse", **settings):
    return mulligan.run(envs, protocol="stream", out=tmp_path / "run", **settings)


def history(run):
    return {(arm, n): run.changes(arm, n) for arm in run.arms for n in (1, 2)}


def test_all_arms_meet_the_tasks_in_one_order_and_each_pass_plays_every_task(tmp_path):
    run = run_rules(tmp_path, stage=[{"tasks": 6, "passes": 2}, NEW], repeats=2)
    assert list(run.arms) == ["relevant", "no-memory"]
    orders = {
        (arm, n): [
            (e["position"], e["stage"], e["trial"], e["task"])
            for e in exported(run)
            if (e["arm"], e["repeat"]) == (arm, n)
        ]
        for arm in run.arms
        for n in (1, 2)
    }
    first = orders["relevant", 1]
    assert first == orders["no-memory", 1] != orders["relevant", 2] == orders["no-memory", 2]
    assert [row[:3] for row in first] == [(p, 1 + (p > 12), 1) for p in range(1, 17)]
    passes = [[task for *_, task in first[start : start + 6]] for start in (0, 6)]
    assert passes[0] != passes[1]
    assert len(set(passes[0]) & set(passes[1])) == 6


def test_a_memory_learns_one_world_and_then_unlearns_it(tmp_path):
    test = {"tasks": 21, "options": {"first": 1000}, "frozen": True}
    changed = {"changed": 12}
    stages = [
        {"tasks": 70},
        test,
        test | {"options": test["options"] | changed},
        {"tasks": 70, "options": changed},
        test | {"options": test["options"] | changed},
    ]
    report = run_rules(tmp_path, stage=stages, arms="recent").report()
    solved = [stage["arms"]["recent"]["solved_by_trial"][0] for stage in report["stages"]]
    assert (solved[1] >= 17, solved[2] <= 2, solved[4] >= 15) == (True, True, True), solved


def test_a_repeats_own_world_is_never_one_that_a_stage_names(tmp_path):
    stages = [{"tasks": 1}, {"tasks": 1, "options": {"world": 2}}]
    run = run_rules(tmp_path, stage=stages, repeats=3, arms="told")
    assert [e.world for e in run.episodes()] == [1, 2, 3, 2, 4, 2]
    assert all(episode.won for episode in run.episodes())


def test_stages_have_their_own_envs_and_the_stored_file_runs_the_same_again(cli, tmp_path):
    (tmp_path / "stream.toml").write_text(
        'protocol = "stream"\nmax_steps = 12\noptions = { clues = "late" }\n'
        '[[stage]]\nenvs = ["oddhouse"]\ntasks = 3\n'
        '[[stage]]\nenvs = ["household", "oddhouse"]\ntasks = 2\noptions = { secrets = 6 }\n'
    )
    cli("run", "stream.toml", "--out", "a")
    cli("run", "a/settings.toml", "--out", "b")
    episodes = list(mulligan.load(tmp_path / "a").episodes(arm="relevant"))
    assert sorted((e.stage, e.env) for e in episodes[2:]) == [
        (1, "oddhouse"),
        *[(2, "household")] * 2,
        *[(2, "oddhouse")] * 2,
    ]
    assert all("Harm does not show" in e.instructions for e in episodes if e.env == "oddhouse")
    assert cli("export", "a").stdout == cli("export", "b").stdout


@pytest.mark.slow
def test_every_memory_gives_one_run_for_any_workers_and_across_stops(lab):
    clean = lab.run(keeper, **EVERY_MEMORY, repeats=2, workers=1)
    needed = sorted(map(json.dumps, lab.requests))
    assert clean.stopped is None
    assert all(history(clean)[arm, 1] for arm in clean.arms if arm != "no-memory")
    run, asked = lab.run(keeper, **EVERY_MEMORY, repeats=2, workers=16, budget_calls=40), []
    for budget in (90, 170, None, None):
        asked += map(json.dumps, lab.requests)
        run = lab.resume(run, budget_calls=budget, workers=5)
    assert (exported(run), history(run)) == (exported(clean), history(clean))
    assert (sorted(asked), lab.requests) == (needed, [])


@pytest.mark.slow
def test_kills_repeat_only_the_calls_in_flight(lab, tmp_path):
    clean = lab.run(keeper, **EVERY_MEMORY)
    needed, out = len(lab.requests), tmp_path / "killed"
    arguments = ["run", clean.folder / "settings.toml", "--workers=2", "--out", out]
    for calls in (9, 25, 30):
        assert signalled_after(lab.server, calls, signal.SIGKILL, *arguments)[0] == -signal.SIGKILL
        arguments = ["resume", out]
    run = mulligan.resume(out)
    assert (exported(run), history(run)) == (exported(clean), history(clean))
    assert len(lab.requests) <= 2 * needed + 3 * 2


def test_a_frozen_stage_changes_no_memory_and_pays_for_no_lesson(lab):
    run = lab.run(keeper, **EVERY_MEMORY)
    frozen = [episode for episode in run.episodes() if episode.frozen]
    assert len(frozen) == 4 * len(run.arms)  # Nor does expel retry there.
    assert {x.role for e in frozen for x in run.exchanges(e)} == {"embedding"}
    assert max(key.position for turns in history(run).values() for key, _ in turns) == 10
    assert all(episode.lessons for episode in frozen if episode.arm != "no-memory")


@pytest.mark.parametrize("broken", ["play", "lesson"])
def test_a_break_holds_its_stream_until_it_is_played_again(lab, broken):
    settings = STREAM | {"arms": "recent", "stage": [{"passes": 2}], "retries": 0}
    clean = lab.run(**settings)
    third = next(clean.episodes(position=3)).task

    def failing(request):
        fails = task_of(request) == third and is_reflection(request) == (broken == "lesson")
        return error(500, "oops") if fails else learner(request)

    held = lab.run(failing, **settings)
    assert ("waits where it broke" in held.stopped, len(exported(held))) == (True, 3)
    assert held.report()["arms"]["recent"]["wins_by_position"][3:] == [None] * 5
    run = lab.resume(held, learner)
    assert (run.stopped, exported(run), history(run)) == (None, exported(clean), history(clean))


def test_a_resume_adds_stages_repeats_and_arms_and_nothing_that_would_change_the_past(lab):
    stages = [{"tasks": 3}, {"frozen": True}]
    whole = lab.run(**STREAM, stage=stages, arms="recent,retry", repeats=2)
    run = lab.run(**STREAM, tasks=3, arms="recent")
    for change, said in [({"tasks": 4}, "stages are fixed"), ({"trials": 2}, "More trials")]:
        with pytest.raises(mulligan.InputError, match=said):
            lab.resume(run, **change)
    run = lab.resume(run, stage=[{}, {"tasks": 4, "frozen": True}], arms="retry", repeats=2)
    assert exported(run) == exported(whole)


def test_retries_start_again_at_each_position_and_a_window_outlives_a_pass(lab):
    run = lab.run(
        protocol="stream", trials=2, tasks="attic", stage=[{"passes": 2}], arms="reflexion"
    )
    assert [(e.position, e.trial, e.won) for e in run.episodes()] == [
        (1, 1, False),
        (1, 2, True),
        (2, 1, True),
    ]


def test_a_placebo_follows_its_donor_along_the_stream(lab):
    settings = {"arms": "recent,placebo", "donor_arm": "recent", "stage": [{}, {"frozen": True}]}
    run = lab.run(**STREAM, **settings, overlap=True)
    real, placebo = ([e.lessons for e in run.episodes(arm=arm)] for arm in run.arms)
    assert [*map(len, placebo)] == [*map(len, real)] == [0, 1, 2, 3, 4, 4, 4, 4]
    assert "LESSON" not in str(placebo)


def test_a_lesson_is_written_for_other_tasks(lab):
    lab.run(**STREAM, arms="recent", tasks=1)
    assert "Your next task will be another one" in text_of(lab.requests[-1])


def test_an_exported_stream_imports_with_the_same_figures(cli, tmp_path):
    run = run_rules(tmp_path, stage=[{"tasks": 7, "passes": 2}, NEW], repeats=2)
    (tmp_path / "e.jsonl").write_text(cli("export", "run").stdout)
    cli("import", "e.jsonl", "--out", "again")
    ours, theirs = run.report(), mulligan.load(tmp_path / "again").report()
    for key in ("wins_by_position", "stream", "secrets", "solved_by_trial"):
        assert theirs["arms"]["relevant"][key] == ours["arms"]["relevant"][key]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"protocol": "trials", "stage": [{}]}, "Only a stream has stages"),
        ({"stage": [{}, {"frozn": True}]}, "stage 2, 'frozn'. Did you mean 'frozen'"),
        ({"stage": [{"passes": 0}]}, "in stage 1, passes"),
        ({"stage": [{}, {"options": {"wrld": 2}}]}, "In stage 2: .*Did you mean 'world'"),
        ({"stage": [{"tasks": 2000, "passes": 1000}]}, "at most 1,000,000 positions"),
        ({"arms": "reflexion,swapped"}, "no place in a stream"),
        ({"ranker": "embeddings"}, "Give --embedding-model"),
        ({"feedback": "model"}, "needs a model"),
        ({"arms": "ace"}, "needs a model"),
    ],
)
def test_a_wrong_stream_is_refused_before_it_begins(tmp_path, settings, said):
    with pytest.raises(mulligan.InputError, match=said):
        mulligan.run("oddhouse", **{"protocol": "stream"} | settings, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_dry_run_counts_passes_and_a_memorys_calls(cli, tmp_path):
    (tmp_path / "s.toml").write_text(
        f'envs = ["{DOORS}"]\nprotocol = "stream"\narms = ["ace"]\nmodel = "m"\nmax_steps = 10\n'
        "[[stage]]\npasses = 3\n[[stage]]\nfrozen = true\noverlap = true\n"
    )
    assert f"cut: {16 * 10 + 12 * 2} calls" in cli("run", "s.toml", "--dry-run").stdout


STAGES = st.fixed_dictionaries(
    {"tasks": st.integers(1, 6), "passes": st.integers(1, 2), "frozen": st.booleans()}
)
PLANS = st.builds(
    lambda **settings: plan_run("pinned:Halls", model="m", protocol="stream", **settings),
    arms=st.just(["retry", "recent", "expel", "placebo"]),
    donor_arm=st.just("recent"),
    stage=st.lists(STAGES, min_size=1, max_size=3),
    trials=st.integers(1, 3),
    batch=st.integers(1, 3),
    repeats=st.integers(1, 2),
)


def simulate(plan, luck, order):
    schedule, rng, running, finished = Schedule(plan, {}), random.Random(order), [], {}
    while running := [*running, *iter(schedule.take, None)]:
        job = running.pop(rng.randrange(len(running)))
        assert job.key not in finished
        earlier = {k.position for k in finished if k[2:4] == job.key[2:4]}
        assert earlier >= set(range(1, job.batch[0].position))
        outcome = random.Random(f"{luck}{job.key}").choice(["error", *["won", "lost"] * 15])
        finished[job.key] = job, outcome
        schedule.finish(job.key, outcome)
    return finished


@given(PLANS, st.integers(), st.integers(), st.integers())
def test_any_order_of_finishing_gives_the_same_stream(plan, luck, one, other):
    jobs, length = simulate(plan, luck, one), sum(stage.length for stage in plan.stages)
    assert simulate(plan, luck, other) == jobs
    for stream in {key[2:4] for key in jobs if key.arm != "placebo"}:
        own = [(job, outcome) for key, (job, outcome) in jobs.items() if key[2:4] == stream]
        reached = max(job.key.position for job, _ in own)
        if broken := next((job for job, outcome in own if outcome == "error"), None):
            assert own[-1][0].batch == broken.batch
        else:
            assert reached == length


def test_without_stages_each_env_has_a_stream_and_a_memory_of_its_own(tmp_path):
    settings = {"protocol": "stream", "arms": "recent", "repeats": 2}
    tasks = {"oddhouse": 6, "household": 3}
    both = mulligan.run(*tasks, tasks=tasks, **settings, out=tmp_path / "both")
    for env, count in tasks.items():
        alone = mulligan.run(env, tasks=count, **settings, out=tmp_path / env)
        assert list(both.episodes(env=env)) == list(alone.episodes())
        assert both.report()["envs"][env]["arms"] == alone.report()["arms"]
    with pytest.raises(mulligan.InputError, match="no stages"):
        mulligan.resume(both.folder, stage=[{}, {"tasks": 2}])
