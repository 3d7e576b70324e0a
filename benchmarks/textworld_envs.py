"""What an open TextWorld env costs beside TextWorld's own, and whether long use leaks."""

import importlib.util
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from mulligan.envs.textworld import Cooking, StoryFiles

MAKE = """
import sys, textworld, textworld.challenges
options = textworld.GameOptions()
options.seeds, options.path = 0, sys.argv[1]
settings = dict(recipe=3, take=3, go=12, open=True, cook=True, cut=True, recipe_seed=0, split=None)
textworld.generator.compile_game(textworld.challenges.cooking.make(settings, options), options)
"""
REFERENCE = """
import json, sys, time, psutil, textworld
env = textworld.start(sys.argv[1], textworld.EnvInfos(admissible_commands=True))
env.reset()
opened = time.process_time()
for command in sys.argv[2:]:
    env.step(command)
print(json.dumps([opened, time.process_time() - opened, psutil.Process().memory_info().rss]))
"""


def family():
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def cpu():
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in family()[1:])


def beside_the_reference(folder):
    game = str(folder / "game.z8")
    subprocess.run([sys.executable, "-c", MAKE, game], check=True)
    with closing(StoryFiles(game)) as env:
        env.prepare(env.tasks)
        start = cpu()
        env.reset()
        opened, commands = cpu(), env.walkthrough()[:-1]
        for command in commands:
            env.step(command)
        ours = [opened - start, cpu() - opened, sum(p.memory_info().rss for p in family()[1:])]
    command = [sys.executable, "-W", "ignore", "-c", REFERENCE, game, *commands]
    theirs = json.loads(subprocess.check_output(command))
    units = {"s of CPU to open": 1, "ms of CPU a step": 1000 / len(commands), "MB": 2**-20}
    for (unit, scale), a, b in zip(units.items(), ours, theirs, strict=True):
        print(f"{a * scale:.1f} {unit}; TextWorld in a process {b * scale:.1f} ({b / a:.1f}x)")


def holdings(folder):
    processes = family()
    return {
        "MB": round(sum(process.memory_info().rss for process in processes) / 2**20, 1),
        "descriptors": sum(process.num_fds() for process in processes),
        "processes": len(processes),
        "temporary files": len(list(folder.rglob("*"))),
    }


def long_use(folder):
    """300 episodes of random play on three games, with the env closed 50 times on the way."""
    os.environ["TMPDIR"], rng, readings = str(folder), random.Random(0), {}
    with closing(Cooking()) as env:
        tasks = env.tasks[:3]
        env.prepare(tasks)
        for episode in range(1, 301):
            if episode <= 50:
                env.close()
            _, info = env.reset(options={"task": tasks[episode % 3]})
            for _ in range(10):
                *_, info = env.step(rng.choice(info["admissible"]))
            if episode in (1, 100, 300):
                readings[episode] = holdings(folder)
    for name in readings[1]:
        first, early, late = (reading[name] for reading in readings.values())
        print(f"{name}: {first}, {early}, {late} after 1, 100, 300 episodes ({late / early:.2f}x)")
    print(f"after close: {holdings(folder)}")


if __name__ == "__main__":
    if importlib.util.find_spec("textworld"):
        for measure in (beside_the_reference, long_use):
            with tempfile.TemporaryDirectory() as scratch:
                measure(Path(scratch))
    else:
        print("Skipping: TextWorld is not installed.")
