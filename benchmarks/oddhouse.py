"""The rule-based baseline in five Oddhouse worlds that nothing was tuned on, and a reset's time."""

import contextlib
import io
import statistics
import tempfile
import time

import mulligan
from mulligan.envs.oddhouse import Oddhouse

SEED = 7  # Worlds 7001 to 7005.


def retries(clues):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        settings = {"tasks": 100, "repeats": 5, "seed": SEED, "arms": "reflexion,retry,told"}
        run = mulligan.run("oddhouse", options={"clues": clues}, out=folder, **settings)
        report = run.report()
        floors = [e.floor for e in run.episodes(arm="retry", trial=1)]
        chance = 100 * statistics.fmean(1 - (1 - floor) ** 5 for floor in floors)
        print(f"clues={clues}: floor {report['secrets']['floor']:.1%}, five guesses {chance:.1f}")
        for name, arm in report["arms"].items():
            worlds = [sum(e.won for e in run.episodes(arm=name, repeat=n)) for n in range(1, 6)]
            repeated = arm["secrets"]["repeated_share"] or 0
            print(
                f"  {name:10}{arm['solved_by_trial']}, by world {worlds}, {repeated:.0%} repeated"
            )


def reset():
    env, started = Oddhouse(), time.process_time()
    for task in env.tasks.take(2000):
        env.reset(options={"task": task})
    print(f"A reset takes {(time.process_time() - started) / 2:.2f} ms.")


if __name__ == "__main__":
    reset()
    retries("plain")
    retries("late")
