"""How often a report finds a difference that is not there, and how often one that is.

Each simulated run is stored and reported as a real one is. The stopped ones are played by the real
schedule, with a model that ignores its prompt. Give a number to simulate fewer than 1,000 of each.
"""

import heapq
import math
import random
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

from mulligan import Episode
from mulligan.envs.tasks import choose_tasks
from mulligan.experiments.analysis.stats import wilson
from mulligan.experiments.planning.planner import plan_run
from mulligan.experiments.running.schedule import Schedule

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))
from stored import store_run

RUNS = int(sys.argv[1]) if sys.argv[1:] else 1000
QUESTIONS = [f"{'comparison' if n < 15 else 'bridge'}-{n}" for n in range(100)]


def compared(episodes, settings, **meta):
    arms = {episode.arm: settings for episode in episodes} | meta.pop("arms", {})
    meta.setdefault("tasks", {})
    with tempfile.TemporaryDirectory() as folder:
        run = store_run(Path(folder), episodes, settings=settings, arms=arms, **meta)
        return run.report()["comparisons"][0]


def independent(gain, repeats, seed):
    """134 tasks of mixed difficulty. Trial 1 is shared; later, arm a's chance is `gain` higher."""
    rng, episodes = random.Random(seed), []
    for task in range(134):
        chance = rng.betavariate(0.6, 1.2)
        for repeat in range(1, repeats + 1):
            first = rng.random() < chance
            for arm, later in (("a", chance + gain), ("b", chance)):
                for trial in (1, 2, 3):
                    won = first if trial == 1 else rng.random() < later
                    episodes.append(
                        Episode(task=str(task), arm=arm, repeat=repeat, trial=trial, won=won)
                    )
                    if won:
                        break
    return compared(episodes, {"trials": 3})


def shared_memory(usual, effect, repeats, seed):
    """100 tasks, won at the usual rate. In each repeat, arm a's memory moves all their chances."""
    rng, episodes = random.Random(seed), []
    for repeat in range(1, repeats + 1):
        for arm, chance in (("a", usual + effect(rng)), ("b", usual)):
            episodes += [
                Episode(task=str(task), arm=arm, repeat=repeat, won=rng.random() < chance)
                for task in range(100)
            ]
    return compared(episodes, {"trials": 1, "repeats": repeats}, across_tasks=["a"])


def coin(size, rng):
    return rng.choice([size, -size])


def normal(centre, spread, rng):
    return rng.gauss(centre, spread)


@cache
def plan(control):
    return plan_run("household", tasks=200, trials=3, arms=["reflexion", control])


def stopped(control, gain, workers, seed):
    """A win takes 2 to 10 calls and a loss 30. The budget runs out at a random point."""
    rng, tasks = random.Random(seed), plan(control).tasks
    schedule = Schedule(plan(control), {("household", task): task for task in tasks["household"]})
    running, played, now, budget = [], {}, 0, rng.randint(1500, 15_000)
    while budget > 0:
        while len(running) < workers and (job := schedule.take()):
            chance = 0.3 + gain * (job.key.arm == "reflexion" and job.key.trial > 1)
            won = played[job.shares[0]].won if job.shares else rng.random() < chance
            calls = 0 if job.shares else rng.randint(2, 10) if won else 30
            heapq.heappush(running, (now + calls, job.key, won, calls))
        if not running:
            break
        now, key, won, calls = heapq.heappop(running)
        played[key] = Episode(**key._asdict(), won=won, outcome="won" if won else "lost")
        schedule.finish(key, played[key].outcome)
        budget -= calls
    settings = {"trials": 3, "workers": workers}
    arms = dict.fromkeys(["reflexion", control], settings)
    return compared(list(played.values()), settings, tasks=tasks, arms=arms)


def show(pool, label, simulate):
    found = list(pool.map(simulate, range(RUNS), chunksize=20))
    share = sum(c["significant"] for c in found) / RUNS
    differences = [c["difference"] for c in found if c["tasks"]] or [math.nan]
    figures = f"{share:6.1%} significant, {100 * statistics.fmean(differences):+5.1f} points"
    print(f"  {label:48} {figures} over {len(differences):,} runs with pairs", flush=True)


def coverage(right, even=False):
    """Of 15 questions of one type and 85 of another, a model solves `right(seed)`."""
    for size in (10, 30, 60):
        covered = 0
        for seed in range(RUNS):
            drawn, solved = choose_tasks(QUESTIONS, size, seed, lambda t: t[0], even), right(seed)
            low, high = wilson(len(set(solved).intersection(drawn)), size)
            covered += low <= len(solved) / len(QUESTIONS) <= high
        yield f"{covered / RUNS:.1%} of samples of {size}"


def one_type(seed):
    return QUESTIONS[:15]


def at_random(seed):
    return random.Random(f"answers {seed}").sample(QUESTIONS, 40)


if __name__ == "__main__":
    print(f"{RUNS:,} runs of each: the share called significant, and the mean difference")
    with ProcessPoolExecutor() as pool:
        print("Independent tasks")
        show(pool, "no effect", partial(independent, 0, 1))
        show(pool, "no effect, 3 repeats", partial(independent, 0, 3))
        show(pool, "15 points likelier to win each retry", partial(independent, 0.15, 1))
        for repeats in (3, 5):
            print(f"Tasks that share a memory, {repeats} repeats")
            for label, effect in {
                "none on average, normal with 10 points' spread": partial(normal, 0, 0.1),
                "none on average, +10 or -10 by a coin": partial(coin, 0.1),
                "none on average, +30 or -30 by a coin": partial(coin, 0.3),
                "+20 points, normal with 5 points' spread": partial(normal, 0.2, 0.05),
            }.items():
                show(pool, label, partial(shared_memory, 0.5, effect, repeats))
            great = partial(shared_memory, 0.1, partial(normal, 0.5, 0.05), repeats)
            show(pool, "+50 points from 10%, likewise", great)
        print("A run stopped by its budget")
        for control, workers in (("retry", 8), ("placebo", 8), ("swapped", 8), ("placebo", 64)):
            show(
                pool,
                f"no effect, {control}, {workers} workers",
                partial(stopped, control, 0, workers),
            )
        show(
            pool,
            "30 points likelier to win each retry, placebo",
            partial(stopped, "placebo", 0.3, 8),
        )
    print("Samples whose interval covers the whole set's share")
    print(f"  right on one type alone: {', '.join(coverage(one_type))}")
    print(f"  the same, with sample = even: {', '.join(coverage(one_type, even=True))}")
    print(f"  right on 40% at random: {', '.join(coverage(at_random))}")
