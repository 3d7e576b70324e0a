"""Do lessons help the rule-based baseline? Each figure stands beside a control."""

import os
import tempfile
import time
from pathlib import Path

from scipy.stats import binomtest

import mulligan
from mulligan.envs.registry import is_available

ALFWORLD = Path(os.environ.get("MULLIGAN_DATA", "../shared")) / "alfworld"
CONTROLS = ["retry", "placebo", "swapped", "last-episode", "facts"]


def wins(env, **settings):
    """For each arm, the trial at which each solved task was won."""
    with tempfile.TemporaryDirectory() as folder:
        run = mulligan.run(envs=[env], out=f"{folder}/run", **settings)
        assert not run.stopped, run.stopped
        return {
            arm: {episode.task: episode.trial for episode in run.episodes(arm=arm) if episode.won}
            for arm in run.arms
        }


def solved(won, trial):
    return {task for task, at in won.items() if at <= trial}


def curve(won, trials):
    return [len(solved(won, trial)) for trial in range(1, trials + 1)]


def generated(env, **settings):
    print(f"{env}, 20 tasks, solved by trial")
    for seed in (0, 1, 2):
        arms = wins(env, tasks=20, trials=5, seed=seed, arms=["reflexion", "retry"], **settings)
        lessons, retry = (curve(won, 5) for won in arms.values())
        print(f"  seed {seed}: lessons {lessons}, retry {retry}, {lessons[-1] / retry[-1]:.2f}x")


def alfworld():
    settings = {"options": {"data": str(ALFWORLD)}, "max_steps": 30}
    wall, cpu = time.perf_counter(), time.process_time()
    won = wins("alfworld", trials=12, **settings)["reflexion"]
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"alfworld, 134 games, 12 trials: {curve(won, 12)} in {wall:.1f} s ({cpu:.1f} s of CPU)")
    for seed in (0, 1, 2):
        arms = wins("alfworld", trials=3, seed=seed, arms=["reflexion", *CONTROLS], **settings)
        ours = solved(arms["reflexion"], 3)
        print(f"  seed {seed}: reflexion {curve(arms['reflexion'], 3)}")
        for arm in CONTROLS:
            theirs = solved(arms[arm], 3)
            only_ours, differ = len(ours - theirs), len(ours ^ theirs)
            p = binomtest(only_ours, differ).pvalue if differ else 1
            pairs = f"{only_ours} against {differ - only_ours}"
            print(f"    {arm:12} {curve(arms[arm], 3)}, {pairs}, p = {p:.2g} uncorrected")


if __name__ == "__main__":
    if ALFWORLD.is_dir():
        alfworld()
    else:
        print("Skipping ALFWorld: set MULLIGAN_DATA to the data folder.")
    if is_available("textworld-coins"):
        generated("textworld-coins")
        generated("textworld-cooking")
    else:
        print("Skipping TextWorld: it is not installed.")
