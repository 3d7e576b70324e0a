"""The built-in planning domains: their walkthroughs, and the rule-based baseline."""

import contextlib
import io
import statistics
import tempfile

import mulligan
from mulligan.envs.planning import Planning

TYPES = ["blocks", "gripper", "hanoi", "logistics"]
FIRST, TASKS = 5000, 25  # Tasks that the baseline's rules were not written on.


def walkthroughs(kind):
    env, lengths = Planning(task_type=kind), []
    for task in env.tasks.take(1000):
        env.reset(options={"task": task})
        won = [env.step(command)[-1]["won"] for command in env.walkthrough()]
        assert won.index(True) == len(won) - 1, task
        lengths.append(len(won))
    median = statistics.median(lengths)
    print(f"{kind}: 1,000 walkthroughs take {median:.0f} steps (median), at most {max(lengths)}")


def baseline(kind):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        options = {"task_type": kind, "first": FIRST}
        run = mulligan.run(
            "planning", options=options, tasks=TASKS, arms="reflexion,retry", out=folder
        )
        for name, arm in run.report()["arms"].items():
            print(f"  rule-based baseline, {name:10}{arm['solved_by_trial']} of {TASKS}")


if __name__ == "__main__":
    for kind in TYPES:
        walkthroughs(kind)
        baseline(kind)
