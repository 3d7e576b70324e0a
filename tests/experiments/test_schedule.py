"""Whatever order episodes finish in, the run is the same."""

import random
import threading
import time

import pinned
import pytest
from endpoint import error, is_reflection, text_of
from hypothesis import given
from hypothesis import strategies as st
from lab import exported, in_turn, learner, task_of

from mulligan.experiments.planning.plan import seeded_order
from mulligan.experiments.planning.planner import plan_run
from mulligan.experiments.running.runner import Runner
from mulligan.experiments.running.schedule import Schedule

ARMS = [*pinned.BUILT_IN, "swapped", *pinned.MEMORIES]
PLANS = st.builds(
    lambda arms, **settings: plan_run(
        "pinned:Halls", model="m", arm=pinned.MEMORIES, arms=[*arms, "reflexion"], **settings
    ),
    arms=st.lists(st.sampled_from(ARMS), unique=True),
    tasks=st.integers(1, 12),
    trials=st.integers(1, 4),
    repeats=st.integers(1, 2),
    seed=st.integers(0, 99),
)


def simulate(plan, luck, order, begun=()):
    """Every job, by key. `luck` seeds the outcomes, and `order` which running episode ends next."""
    tasks = seeded_order(plan.tasks, 0, 1)
    objectives = {task: random.Random(f"{luck}{task}").choice("aab") for task in tasks}
    schedule, rng = Schedule(plan, objectives, begun), random.Random(order)
    running, finished = [], {}
    waiting = {arm.name for arm in plan.arms if arm.across_tasks}  # An error would hold these.
    while running := [*running, *iter(schedule.take, None)]:
        for job in running:
            assert {*job.shares, *filter(None, [job.donor])} <= finished.keys()
        job = running.pop(rng.randrange(len(running)))
        assert job.key not in finished
        outcome = random.Random(f"{luck}{job.key}").choice(["won", "error", *["lost"] * 4])
        outcome = "lost" if outcome == "error" and job.key.arm in waiting else outcome
        finished[job.key] = job, outcome
        schedule.finish(job.key, outcome)
    return finished, objectives


@given(PLANS, st.integers(), st.integers(), st.integers())
def test_any_order_gives_the_same_jobs_and_leaves_none_waiting(plan, luck, one, other):
    first, objectives = simulate(plan, luck, one)
    assert simulate(plan, luck, other)[0] == first
    limits = {arm.name: arm.settings.trials for arm in plan.arms}
    firsts = [key for key in first if key.trial == 1]
    assert len(firsts) == len(objectives) * len(limits) * plan.settings.repeats
    for key, (job, outcome) in first.items():
        goes_on = outcome == "lost" and key.trial < limits[key.arm]
        assert (key._replace(trial=key.trial + 1) in first) == goes_on
        if key.arm == "swapped" and key.trial > 1:
            suitable = {
                k[:2]
                for k in firsts
                if (k.arm, k.repeat) == ("reflexion", key.repeat)
                and first[k][1] != "won"
                and objectives[k[:2]] != objectives[key[:2]]
            }
            assert job.donor[:2] in suitable if suitable else job.donor is None
    begun = set(random.Random(one).sample(firsts, len(firsts) // 3))
    assert simulate(plan, luck, other, begun)[0].keys() == first.keys()


def test_episodes_finished_in_a_random_order_make_the_same_run(lab, monkeypatch):
    def in_a_random_order(self, take, work, finish):
        ready = []
        while ready := [*ready, *iter(take, None)]:
            job = ready.pop(rng.randrange(len(ready)))
            finish(job, work(job))

    def play():
        run = lab.run(pinned.script, **pinned.HALF_WAY | {"seed": 1, "tasks": 6})
        return pinned.digests(run, lab.requests)

    usual, rng = play(), random.Random(1)
    monkeypatch.setattr(Runner, "run", in_a_random_order)
    assert play() == usual


def test_controls_keep_up_with_their_donor_so_a_spent_budget_leaves_pairs(lab):
    arms = ["reflexion", "placebo", "swapped"]
    run = lab.run(envs="pinned:Halls", tasks=60, arms=arms, budget_calls=100, workers=4)
    second = [len(list(run.episodes(arm=arm, trial=2))) for arm in arms]
    assert min(second) >= max(second) - 6 >= 10


def test_a_lesson_that_looks_like_the_librarys_still_reaches_the_controls(lab, tmp_path):
    (library := tmp_path / "library.toml").write_text('[[lesson]]\ntext = "Leave at once."\n')
    script = lambda r: "From other tasks: " * is_reflection(r) + learner(r)  # noqa: E731
    run = lab.run(script, arms="reflexion,placebo,swapped", library=library)
    told = {e.arm: e.lessons for e in run.episodes(task="attic", trial=2)}
    assert {(len(lessons), lessons[0]) for lessons in told.values()} == {
        (2, "From other tasks: Leave at once.")
    }
    assert told["swapped"][1].startswith("From other tasks: LESSON-")


@pytest.mark.parametrize("arms", ["patient,hasty", "hasty,patient"])
def test_arms_that_share_a_model_keep_their_own_retries(lab, arms):
    refused = set()

    def script(request):
        if "LESSON-" in text_of(request) and request["max_tokens"] not in refused:
            refused.add(request["max_tokens"])
            return error(500, "oops")
        return learner(request)

    own = {"patient": {"retries": 3, "output_cap": 100}, "hasty": {"retries": 0}}
    run = lab.run(script, tasks="attic", arm=own, arms=arms)
    assert {e.arm: e.outcome for e in run.episodes(trial=2)} == {"patient": "won", "hasty": "error"}


def test_memories_that_keep_tasks_apart_call_the_model_side_by_side(lab):
    together = threading.Barrier(3, timeout=20)

    def script(request):
        if text_of(request).startswith("Note:"):
            together.wait()
            return "noted"
        return learner(request)

    run = lab.run(script, tasks=3, trials=1, memory="pinned:Notes", reflector="none", retries=0)
    assert (run.stopped, together.broken) == (None, False)
    assert [[x.role for x in run.exchanges(e)] for e in run.episodes()] == [["actor", "memory"]] * 3


def test_a_memory_that_keeps_tasks_apart_may_keep_state_over_a_call(lab):
    class Scratch:
        per_task = True

        def __init__(self, model):
            self.model, self.notes = model, {}

        def recall(self, episode):
            return self.notes.get(episode.task, [])

        def remember(self, episode):
            self.task = episode.task
            note = self.model(episode.objective)
            self.notes[self.task] = [note]

    lab.server.latency = 0.02
    run = lab.run(lambda r: f"{task_of(r)}\nAction: open blue", memory=Scratch, reflector="none")
    assert [e.lessons[0].split()[0] for e in run.episodes(trial=2)] == run.tasks["worlds.py:Doors"]


def test_an_arm_does_not_share_the_error_of_anothers_memory(lab):
    class Bad(pinned.Notes):
        def recall(self, episode):
            raise KeyError

    own = {"bad": {"memory": Bad}, "good": {"memory": pinned.Notes}}
    run = lab.run(in_turn("Action: open red"), arm=own, arms="bad,good", tasks="attic")
    assert [episode.outcome for episode in run.episodes()] == ["error", "won"]


def test_nothing_makes_more_calls_at_once_than_there_are_workers(lab, tmp_path):
    in_flight, seen = [], []

    def script(request):
        in_flight.append(1)
        seen.append(len(in_flight))
        time.sleep(0.02)
        in_flight.pop()
        return "noted" if text_of(request).startswith("Note:") else "Action: open red"

    own = {"diary": {"memory": "pinned:Diary"}, "jotter": {"memory": "pinned:Notes"}}
    learning = {"library": tmp_path / "library.toml", "learn": True}
    run = lab.run(script, "pinned:Halls", workers=2, arm=own, **learning)
    assert run.report()["tokens"]["by_role"]["library"]["calls"] == 12
    assert max(seen) == 2


def test_an_arm_that_has_paid_for_part_of_a_first_trial_stays_its_payer(lab):
    script = in_turn("Action: knock")
    settings = {"tasks": "attic", "trials": 1, "max_steps": 4, "arms": "mine", "reflector": "none"}
    run = lab.run(script, arm={"mine": {"memory": "pinned:Diary"}}, budget_calls=3, **settings)
    run = lab.resume(run, arms="retry", budget_calls=None)
    assert [(e["arm"], e.get("shared_from")) for e in exported(run)] == [
        ("mine", None),
        ("retry", "mine"),
    ]
    assert len(lab.requests) == 1
