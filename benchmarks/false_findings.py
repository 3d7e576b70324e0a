"""How often a report finds a difference that is not there, and how often one that is.

Runs with many repeats go straight to the report's tests, four times as many. The others are stored
and reported as real ones are, and the stopped ones are played by the real schedule, with a model
that ignores its prompt. Give a number to simulate fewer than 1,000 of each.
"""

import heapq
import math
import random
import statistics
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from mulligan import Episode
from mulligan.envs.tasks import choose_tasks
from mulligan.experiments.analysis.compare import PairedTest, correct
from mulligan.experiments.analysis.pairs import Measured
from mulligan.experiments.analysis.repeats import Cell, over_repeats, over_tasks
from mulligan.experiments.analysis.results import ArmResults
from mulligan.experiments.analysis.stats import wilson
from mulligan.experiments.planning.planner import plan_run
from mulligan.experiments.running.schedule import Schedule
from mulligan.experiments.store.manifest import ArmRecord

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


class Design(NamedTuple):
    """Arm b wins at the usual rate. Arm a's chance is moved in each repeat, and on each task."""

    truth: tuple[int, int]  # The signs of a's mean lead, and of how much more often it is ahead.
    of_repeat: Callable = lambda rng: 0
    of_task: Callable | None = None  # It gives both arms' chances. Every repeat then has that task.
    usual: float = 0.5
    tasks: int = 20
    shared: bool = True  # Whether the tasks share a's memory.

    def play(self, repeats, rng):
        """For each repeat, each task's name and the two arms' results."""
        fixed = [self.of_task(rng) for _ in range(self.tasks)] if self.of_task else None
        for repeat in range(repeats):
            luck, chances = self.of_repeat(rng), fixed or [(self.usual, self.usual)] * self.tasks
            yield [
                (str(n if fixed else (repeat, n)), rng.random() < a + luck, rng.random() < b)
                for n, (a, b) in enumerate(chances)
            ]


def either(*values):
    return lambda rng: rng.choice(values)


def own_easy_tasks(rng):
    return rng.choice([0.1, 0.9]), rng.choice([0.1, 0.9])


LOPSIDED = either(*[(1, 0.8)] * 4, (0, 0.8))
NULLS = {
    "no effect": Design((0, 0)),
    "luck of the memory, with a spread of 10 points": Design((0, 0), lambda r: r.gauss(0, 0.1)),
    "30 points up or down, by a coin": Design((0, 0), either(0.3, -0.3)),
    "20 points up in four repeats of five, else 80 down": Design(
        (0, 1), either(0.2, 0.2, 0.2, 0.2, -0.8), usual=0.8
    ),
    "10 points up in four repeats of five, else 40 down": Design(
        (0, 1), either(0.1, 0.1, 0.1, 0.1, -0.4), tasks=60
    ),
    "each arm has its own easy tasks, of 10": Design((0, 0), of_task=own_easy_tasks, tasks=10),
    "the same, of 20, with luck of the memory too": Design(
        (0, 0), either(0.1, -0.1), own_easy_tasks
    ),
    "the same, of 20, with no shared memory": Design((0, 0), of_task=own_easy_tasks, shared=False),
    "20 points up on four tasks of five, else 80 down": Design((0, 1), of_task=LOPSIDED),
    "the same, with no shared memory": Design((0, 1), of_task=LOPSIDED, shared=False),
}
EFFECTS = {
    "from 50% to 70%": Design((1, 1), lambda rng: rng.gauss(0.2, 0.05)),
    "from 50% to 70%, on 60 tasks": Design((1, 1), lambda rng: rng.gauss(0.2, 0.05), tasks=60),
    "from 50% to 70%, on the same 20 tasks": Design((1, 1), of_task=either((0.7, 0.5))),
    "from 10% to 60%": Design((1, 1), lambda rng: rng.gauss(0.5, 0.05), usual=0.1),
}
DESIGNS = NULLS | EFFECTS


@cache
def centres(label):
    """The mean and the median, over repeats on new tasks, of a's lead and of a's share."""
    rng = random.Random(label)
    played = [own for _ in range(40_001) for own in DESIGNS[label].play(1, rng)]
    leads = [statistics.fmean(a - b for _, a, b in own) for own in played]
    shares = [statistics.fmean(a for _, a, _ in own) for own in played]
    return [(statistics.fmean(each), statistics.median(each)) for each in (leads, shares)]


def claims(label, repeats, seed):
    """Whether the finding claims a difference, and of the mean, and whether each claim is false."""
    design, (lead, share) = DESIGNS[label], centres(label)
    measured = [
        Measured(("", str(place)), repeat, a, b, ("", task))
        for repeat, own in enumerate(design.play(repeats, random.Random(f"{label} {seed}")), 1)
        for place, (task, a, b) in enumerate(own)
    ]
    a, b = (ArmResults(None, "", ArmRecord(across_tasks=x), {}) for x in (design.shared, False))
    correct([test := PairedTest(measured, [(a, b)])])
    cells = [Cell(each.game, each.repeat, each.a) for each in measured]
    seen = statistics.fmean(cell.value for cell in cells)
    own = over_repeats(seen, cells, typical=True) if design.shared else over_tasks(seen, cells)
    if design.shared and design.of_task:  # Its own interval is for those very tasks.
        more = design.play(101, random.Random(f"{label} {seed}"))
        share = 0, statistics.median(sum(won for _, won, _ in own) / design.tasks for own in more)
    sign = {"ahead": 1, "behind": -1}.get(test.verdict)

    def misses(interval, centre):
        return not interval[0] - 1e-9 <= centre[design.shared] <= interval[1] + 1e-9

    return (
        test.significant,
        test.significant and test.claim == "mean",
        test.significant and test.claim == "mean" and sign != design.truth[0],
        test.significant and test.claim == "more often" and sign != design.truth[1],
        misses(test.interval, lead),
        misses(own, share),
    )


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
        print("At 6, 10 and 20 repeats, in %: a difference | of the mean | and false claims of:")
        print("the mean | being ahead more often | the difference's interval | the arm's own")
        for label in DESIGNS:
            found = [
                list(pool.map(partial(claims, label, repeats), range(4 * RUNS), chunksize=100))
                for repeats in (6, 10, 20)
            ]
            rates = [[statistics.fmean(run[n] for run in runs) for runs in found] for n in range(6)]
            cells = (" ".join(f"{100 * rate:5.1f}" for rate in own) for own in rates)
            print(f"  {label:52}", " |".join(cells), flush=True)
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
