"""Plays on ALFWorld's own engine, in an interpreter that has the `alfworld` package.

Reads one JSON line for each game, {"file": ..., "commands": [...]}, and answers with one that holds
what the engine said and the CPU seconds that it took.
"""

import json
import sys
import time

import textworld
from alfworld.agents.environment.alfred_tw_env import AlfredDemangler
from textworld.envs.pddl import PddlEnv


def play(engine, file, commands):
    started = time.process_time()
    engine.load(file)
    states = [engine.reset()]
    loaded = time.process_time()
    states += [engine.step(command)[0] for command in commands]
    return {
        "load_s": loaded - started,
        "steps_s": time.process_time() - loaded,
        "turns": [[s.feedback, s["admissible_commands"], bool(s["won"])] for s in states],
    }


if __name__ == "__main__":
    engine = AlfredDemangler(PddlEnv(textworld.EnvInfos(won=True, admissible_commands=True)))
    for line in sys.stdin:
        print(json.dumps(play(engine, **json.loads(line))), flush=True)
