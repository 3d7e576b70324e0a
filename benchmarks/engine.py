"""Our PDDL engine beside ALFWorld's own: CPU time on the same recorded commands, and memory.

$ALFWORLD_PYTHON is an interpreter that has the `alfworld` package; $MULLIGAN_DATA the data folder.
"""

import gc
import gzip
import json
import os
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

from data_folder import DATA

from mulligan.envs.alfworld import ALFWorld

GAMES = DATA / "alfworld" / "json_2.1.1" / "valid_unseen"
EVERY = 11  # The reference needs about 6 s for each game.


def play(env, task, commands):
    started = time.process_time()
    first = env.reset(options={"task": task})
    loaded = time.process_time()
    steps = [env.step(command) for command in commands]
    return {
        "load_s": loaded - started,
        "steps_s": time.process_time() - loaded,
        "turns": [[s[0], s[-1]["admissible"], s[-1]["won"]] for s in [first, *steps]],
    }


def side_by_side(python, walks):
    """Game by game in turn, so that both engines meet the same load on the machine."""
    env, ours, theirs = ALFWorld(DATA / "alfworld"), [], []
    chosen = dict(list(walks.items())[::EVERY])
    others = {env.task_type(task): task for task in walks if task not in chosen}
    for task in others.values():  # Fills the caches of domain, grammar and examples.
        play(env, task, walks[task])
    command = [python, Path(__file__).with_name("reference_player.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as reference:
        for task, commands in chosen.items():
            request = {"file": str(GAMES / task / "game.tw-pddl"), "commands": commands}
            print(json.dumps(request), file=reference.stdin, flush=True)
            theirs.append(
                json.loads(reference.stdout.readline() or sys.exit("The reference died."))
            )
            ours.append(play(env, task, commands))
            if ours[-1]["turns"] != theirs[-1]["turns"]:
                sys.exit(f"The engines disagree on {task}.")
    return ours, theirs


def means(played):
    """Seconds to load a game, and for a step."""
    steps = sum(len(game["turns"]) - 1 for game in played)
    load_s, steps_s = (sum(game[key] for game in played) for key in ("load_s", "steps_s"))
    return load_s / len(played), steps_s / steps


def kilobytes_for_each_open_game(walks):
    chosen = list(walks)[::4]
    tracemalloc.start()
    envs = [ALFWorld(DATA / "alfworld") for _ in chosen]
    for env, task in zip(envs, chosen, strict=True):
        play(env, task, walks[task])
    gc.collect()
    return tracemalloc.get_traced_memory()[0] / len(envs) / 1000


def main():
    if not GAMES.is_dir():
        return print(f"Skipped: no games in {GAMES}. Set MULLIGAN_DATA.")
    with gzip.open(DATA / "transcripts" / "alfworld.jsonl.gz") as lines:
        recorded = list(map(json.loads, lines))
    walks = {walk["task"]: [turn["command"] for turn in walk["turns"][1:]] for walk in recorded}
    if python := os.environ.get("ALFWORLD_PYTHON"):
        ours, theirs = side_by_side(python, walks)
        (load, step), (their_load, their_step) = means(ours), means(theirs)
        print(
            f"{len(ours)} games, with the same text, admissible commands and wins on both engines"
        )
        print(f"load and reset: {load * 1e3:.1f} ms against {their_load * 1e3:,.0f} ms", end="")
        print(f", {their_load / load:,.0f} times faster (target 400)")
        print(f"steps a second: {1 / step:,.0f} against {1 / their_step:.1f}", end="")
        print(f", {their_step / step:,.0f} times as many (target 1,500)")
    else:
        print("Skipped the reference: set ALFWORLD_PYTHON to an interpreter that has alfworld.")
        env = ALFWorld(DATA / "alfworld")
        load, step = means([play(env, task, commands) for task, commands in walks.items()])
        print(f"load and reset: {load * 1e3:.1f} ms; steps a second: {1 / step:,.0f}")
    return print(
        f"each open game: {kilobytes_for_each_open_game(walks):.0f} kB (target under 1,000)"
    )


if __name__ == "__main__":
    main()
