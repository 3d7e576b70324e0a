"""Do lessons help the rule-based baseline? Each figure stands beside a control."""

import contextlib
import io
import tempfile
import time

from data_folder import DATA
from scipy.stats import binomtest

import mulligan
from mulligan.envs.registry import is_available

ALFWORLD = DATA / "alfworld"
CONTROLS = ["retry", "placebo", "swapped", "last-episode", "facts"]


def wins(env, **settings):
    """For each arm, the trial at which each solved task was won."""
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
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


def generated(env):
    print(f"{env}, 20 tasks, solved by trial")
    for seed in (0, 1, 2):
        arms = wins(env, tasks=20, trials=5, seed=seed, arms=["reflexion", "retry"])
        lessons, retry = (curve(won, 5) for won in arms.values())
        print(f"  seed {seed}: lessons {lessons}, retry {retry}, {lessons[-1] / retry[-1]:.2f}x")


def alfworld():
    settings = {"options": {"data": str(ALFWORLD)}, "max_steps": 30}
    wall, cpu = time.perf_counter(), time.process_time()
    won = wins("alfworld", trials=12, **settings)["reflexion"]
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"alfworld, 134 games, 12 trials: {curve(won, 12)} in {wall:.1f} s ({cpu:.1f} s of CPU)")


def controls(split, seed):
    settings = {"options": {"data": str(ALFWORLD), "split": split}, "max_steps": 30}
    arms = wins("alfworld", trials=3, seed=seed, arms=["reflexion", *CONTROLS], **settings)
    print(f"{split}, seed {seed}: reflexion {curve(arms['reflexion'], 3)}")
    for arm in CONTROLS:
        tests = [paired(arms["reflexion"], arms[arm], trial) for trial in (2, 3)]
        print(f"  {arm:12} {curve(arms[arm], 3)}; {'; '.join(tests)}")


def repeated():
    """The same three seeds' worth of play, in one test."""
    settings = {"options": {"data": str(ALFWORLD)}, "max_steps": 30, "trials": 3, "repeats": 3}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        run = mulligan.run("alfworld", arms=["reflexion", *CONTROLS[:3]], out=folder, **settings)
        for c in run.report()["comparisons"]:
            solved = f"{c['solved_a']:.1f} against {c['solved_b']:.1f}"
            print(f"valid_unseen, 3 repeats, {c['b']}: {solved}, Holm p = {c['p_holm']:.2g}")


def paired(ours, theirs, trial):
    """An exact McNemar test, with no correction for there being several."""
    a, b = solved(ours, trial), solved(theirs, trial)
    p = binomtest(len(a - b), len(a ^ b)).pvalue if a != b else 1
    return f"trial {trial}: {len(a - b)} against {len(b - a)}, p = {p:.2g}"


if __name__ == "__main__":
    if ALFWORLD.is_dir():
        alfworld()
        for seed in (0, 1, 2):
            controls("valid_unseen", seed)
        controls("valid_seen", 0)
        repeated()
    else:
        print("Skipping ALFWorld: set MULLIGAN_DATA to the data folder.")
    if is_available("textworld-coins"):
        generated("textworld-coins")
        generated("textworld-cooking")
    else:
        print("Skipping TextWorld: it is not installed.")
