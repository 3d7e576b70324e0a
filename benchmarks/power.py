"""Whether the power that is stated is the share of runs that find the difference.

Each simulated run is stored and reported as a real one is. Give a number to simulate fewer than
1,000 of each.
"""

import random
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from false_findings import RUNS, compared

import mulligan
from mulligan import Episode

# Tasks, repeats, arms, and whether the tasks share a memory.
DESIGNS = [
    (10, 1, 2, False),
    (20, 1, 2, False),
    (134, 1, 2, False),
    (50, 1, 4, False),
    (8, 2, 2, False),
    (24, 3, 6, False),
    (60, 3, 2, False),
    (60, 6, 2, True),
    (40, 10, 2, True),
    (20, 10, 3, True),
]
# What an undecided run saw: each task's wins in the two arms, and the repeats.
SEEN = [
    ([(1, 0)] * 4 + [(1, 1)] * 16, 1),
    ([(1, 0)] * 9 + [(0, 1)] * 4 + [(0, 0)] * 17, 1),
    ([(3, 1)] * 3 + [(2, 1)] * 3 + [(1, 2)] * 3 + [(3, 3)] * 3, 3),
]


def first_comparison(episodes, shared=False):
    arms = {episode.arm for episode in episodes}
    return compared(
        episodes,
        {"trials": 1, "repeats": max(e.repeat for e in episodes)},
        across_tasks=arms if shared else (),
    )


def tossed(tasks, repeats, arms, shared, difference, seed):
    """The second arm is worse by the difference, and any others are as good as the first."""
    rng = random.Random(seed)
    chances = [0.5 + difference / 2 * (-1 if arm == 1 else 1) for arm in range(arms)]
    episodes = [
        Episode(
            task=f"{task} of {repeat * shared}",  # A stream has new ones in each repeat.
            position=(task + 1) * shared or None,
            arm=str(arm),
            repeat=repeat + 1,
            won=rng.random() < chance,
        )
        for arm, chance in enumerate(chances)
        for task in range(tasks)
        for repeat in range(repeats)
    ]
    return first_comparison(episodes, shared)["significant"]


def with_wins(tasks, repeats):
    return first_comparison(
        [
            Episode(task=str(task), arm=arm, repeat=repeat + 1, won=repeat < wins)
            for task, pair in enumerate(tasks)
            for arm, wins in zip("ab", pair, strict=True)
            for repeat in range(repeats)
        ]
    )


def drawn_again(seen, repeats, tasks, seed):
    return with_wins(random.Random(seed).choices(seen, k=tasks), repeats)["significant"]


def main():
    with ProcessPoolExecutor() as pool:

        def found(*simulation):
            return sum(pool.map(partial(*simulation), range(RUNS), chunksize=25)) / RUNS

        for tasks, repeats, arms, shared in DESIGNS:
            size = {
                "tasks": tasks,
                "repeats": repeats,
                "protocol": "stream" if shared else "trials",
            }
            own = {str(arm): {"memory": "recent"} if shared else {} for arm in range(arms)}
            [said] = mulligan.dry_run("oddhouse", arm=own, arms=list(own), **size)["detectable"]
            share = found(tossed, tasks, repeats, arms, shared, said["difference"])
            print(
                f"{tasks} tasks, {repeats} repeats, {arms} arms, by {said['unit']}: "
                f"{100 * said['difference']:.0f} points; stated {said['power']:.1%}, "
                f"found {share:.1%}",
                flush=True,
            )
        for seen, repeats in SEEN:
            needed = with_wins(seen, repeats)["to_settle"]
            share = found(drawn_again, seen, repeats, needed)
            print(
                f"{len(seen)} tasks, {repeats} repeats, undecided: {needed} tasks found {share:.1%}"
            )


if __name__ == "__main__":
    main()
