"""`why`, `judge --play-on` and the arm `rewind`, with the rule-based baseline, on unseen seeds."""

import contextlib
import io
import itertools
import random
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))

import mulligan
from mulligan.agents.evaluators.simple import Paper
from mulligan.experiments.causes.judge import was_cut
from mulligan.experiments.causes.play_on import CostOfCuts, sample
from mulligan.experiments.loop import first_verdict

SEED = 8  # Worlds 8001 to 8005.
NEW_TASKS = {"first": 5000}


@contextlib.contextmanager
def played(env, **settings):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        yield mulligan.run(env, seed=SEED, out=folder, **settings)


def first_breaks(name, actor, max_steps):
    arm = {"mine": {"actor": actor}}
    settings = {"arm": arm, "arms": "mine", "trials": 1, "max_steps": max_steps, "tasks": 200}
    with played("oddhouse", options={"clues": "late"} | NEW_TASKS, **settings) as run:
        losses = (e for e in run.episodes() if any(step.broke for step in e.steps))
        right, sure, lengths = 0, 0, []
        for episode in itertools.islice(losses, 100):
            result = run.why(episode, as_arm="told")
            first = next(number for number, step in enumerate(episode.steps, 1) if step.broke)
            right, sure = right + (result["decisive_step"] == first), sure + bool(result["sure"])
            lengths.append((len(episode.steps), sum(point["times"] for point in result["points"])))
    print(f"{name}: the first break named in {right} of {len(lengths)} losses, {sure} as sure")
    for bits, group in itertools.groupby(sorted(lengths), lambda pair: pair[0].bit_length()):
        forks = [count for _, count in group]
        print(f"  {len(forks)} of up to {2**bits - 1} steps: at most {max(forks)} forks")


def coverage(size, max_steps):
    """Runs are drawn from uncut episodes, so what each cut one would have done is known."""
    options = {"size": size} | NEW_TASKS
    settings = {"tasks": 2000, "trials": 1, "max_steps": max_steps}
    with played("household", options=options, **settings) as run:
        uncut = {episode.task: episode for episode in run.episodes()}
    cut = [as_cut(episode) for episode in uncut.values()]
    overall = share_cut(cut, uncut)
    print(f"size={size}, {max_steps} steps: the evaluator paper cuts {overall:.1%} of wins")
    for tasks, played_on in ((100, 10), (300, 30), (300, 300)):
        rng, own, all_, widths = random.Random(SEED), [], [], []
        for seed in range(1000):
            episodes = rng.sample(cut, tasks)
            if forks := [uncut[e.task] for e in sample(episodes, played_on, seed)]:
                (cost := CostOfCuts()).estimate(episodes, forks)
                low, high = cost.wins_cut_interval
                own.append(low <= share_cut(episodes, uncut) <= high)
                all_.append(low <= overall <= high)
                widths.append(high - low)
        print(
            f"  {tasks} tasks, --play-on {played_on}: covers that in {statistics.fmean(all_):.1%} "
            f"of {len(own)} runs, and the run's own share in {statistics.fmean(own):.1%}; "
            f"{100 * statistics.fmean(widths):.0f} points wide"
        )


def as_cut(episode):
    stop, _ = first_verdict(episode, lambda _: Paper()) or (None, None)
    if stop is None or stop == len(episode.steps):
        return episode
    return replace(episode, steps=episode.steps[:stop], won=False, outcome="stall")


def share_cut(episodes, uncut):
    wins = [episode for episode in episodes if uncut[episode.task].won]
    return statistics.fmean(map(was_cut, wins))


def rewinding(name, env, **settings):
    with played(env, arms="reflexion,rewind", tasks=100, repeats=5, **settings) as run:
        usual, rewind = run.report()["arms"].values()
    steps = [arm["steps_per_task_solved"] for arm in (usual, rewind)]
    print(f"{name}: solved by trial {usual['solved_by_trial']} and {rewind['solved_by_trial']}")
    print(f"  chosen steps for each {steps[0]:.1f} and {steps[1]:.1f}: {steps[1] / steps[0]:.0%}")


if __name__ == "__main__":
    print("reflexion and rewind, of 100 tasks")
    for clues in ("plain", "late"):
        rewinding(f"oddhouse, {clues} clues", "oddhouse", options={"clues": clues} | NEW_TASKS)
    rewinding("household", "household", options={"size": 40} | NEW_TASKS, max_steps=30)
    first_breaks("The baseline", "rules", 50)
    first_breaks("A random walker", "dawdler:Dawdler", 50)
    first_breaks("A random walker with 300 steps", "dawdler:Dawdler", 300)
    for size, max_steps in ((40, 50), (40, 33), (60, 33)):
        coverage(size, max_steps)
