"""Records tests/envs/pddl/reference.jsonl.gz anew, after a change to households or to `works`.

Run it with $ALFWORLD_PYTHON set to an interpreter that has the `alfworld` package.
"""

import gzip
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path

from pddl_games import WALKTHROUGH, started, works

from mulligan.envs.household import Household

ROOT = Path(__file__).parents[2]


def wander(env, task, seed, steps=40):
    """Random commands, a verb first so that rare ones get their turn, and some that are stale."""
    rng, commands = random.Random(seed), []
    info = env.reset(options={"task": task})[1]
    while len(commands) < steps and not info["won"]:
        verb = rng.choice(sorted({command.split()[0] for command in info["admissible"]}))
        fresh = [command for command in info["admissible"] if command.split()[0] == verb]
        commands.append(rng.choice(commands if commands and rng.random() < 0.1 else fresh))
        info = env.step(commands[-1])[-1]
    return commands


def walks(folder):
    """Each as the game's text, the task and the commands."""
    homes = Household(size=6)
    for task in homes.tasks.take(6):
        yield homes.game_file(task), task, wander(homes, task, task)
        yield homes.game_file(task), task, homes.walkthrough()
    env = started(folder, works())
    for commands in [WALKTHROUGH, *(wander(env, "works", seed) for seed in range(6))]:
        yield json.dumps(works()), "works", commands


def main(folder):
    lines, requests = [], ""
    for number, (text, task, commands) in enumerate(walks(folder)):
        (file := folder / f"{number}.json").write_text(text)
        requests += json.dumps({"file": str(file), "commands": commands}) + "\n"
        lines.append({"task": task, "commands": commands})
    player = [os.environ["ALFWORLD_PYTHON"], ROOT / "benchmarks" / "reference_player.py"]
    answers = subprocess.check_output(player, input=requests, text=True).splitlines()
    recorded = "".join(
        json.dumps(line | {"turns": json.loads(answer)["turns"]}) + "\n"
        for line, answer in zip(lines, answers, strict=True)
    )
    (ROOT / "tests/envs/pddl/reference.jsonl.gz").write_bytes(
        gzip.compress(recorded.encode(), mtime=0)
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
