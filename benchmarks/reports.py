"""How the cost of a report grows with a run."""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

from mulligan import load
from mulligan.experiments.store.manifest import Manifest
from mulligan.experiments.store.writer import Store
from mulligan.records import Episode, Step

MEASURE = """
import resource, subprocess, sys
report = "import mulligan, sys; mulligan.load(sys.argv[1]).report()"
subprocess.run([sys.executable, "-c", report, sys.argv[1]], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
"""


def stored(folder, episodes, arms, trials):
    settings = {"trials": trials}
    with Store.create(
        folder,
        Manifest.checked(
            {"settings": settings, "arms": {arm: {"settings": settings} for arm in arms}}
        ),
    ) as store:
        store.add_episodes(episodes)
    return load(folder)


def large(tasks):
    rng = random.Random(0)
    for task in range(tasks):
        for trial in range(1, 13):
            places = [rng.randint(1, 40) for _ in range(30)]
            steps = [
                Step(f"go to shelf {n}", f"On the shelf {n}, you see a mug {task}, and a pen {n}.")
                for n in places
            ]
            plan = ", then ".join(f"go to shelf {n}" for n in places[:10])
            lesson = f"I did not find the lamp in the shelf {places[0]}. Plan: {plan}."
            yield Episode(task=str(task), arm="a", trial=trial, steps=steps, lesson=lesson)


def cost(folder, tasks):
    run = stored(folder / f"large-{tasks}", large(tasks), "a", trials=12)
    # A process started by a small one, so that the peak is the report's and not this script's.
    measured = subprocess.check_output([sys.executable, "-c", MEASURE, run.folder])
    seconds, megabytes = map(float, measured.split())
    print(
        f"  {tasks * 12:,} episodes with lessons: {seconds:.1f} s, {megabytes:.0f} MB at the peak"
    )
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print("Building a report")
        usual, tenfold = cost(folder, 134), cost(folder, 1340)
        print(f"  ten times the episodes take {tenfold / usual:.1f} times the time")
