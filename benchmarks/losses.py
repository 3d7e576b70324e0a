"""How often `why` puts a planted fault's losses down to that fault, on unseen worlds."""

import contextlib
import io
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))

from faulty import faults, part

import mulligan

SEED, REPEATS, SAMPLE = 9, 10, 200  # Worlds 9001 to 9010.
STREAM = {"protocol": "stream", "tasks": 40}
WORLDS = {
    "Oddhouse": (mulligan.run, {"envs": "oddhouse", **STREAM}),
    "Oddhouse, late clues": (
        mulligan.run,
        {"envs": "oddhouse", "options": {"clues": "late"}, **STREAM},
    ),
    "the exam": (mulligan.exam, {}),
    "an env with no ideal learner": (mulligan.run, {"envs": part("Metals"), **STREAM}),
}


def main():
    for overlooks in (0, 0.1):
        print(f"The rule-based player overlooks its lessons in {overlooks:.0%} of episodes")
        for name, (start, settings) in WORLDS.items():
            arms = faults(overlooks)
            common = {"arm": arms, "arms": list(arms), "seed": SEED, "repeats": REPEATS}
            with tempfile.TemporaryDirectory() as out, contextlib.redirect_stderr(io.StringIO()):
                run = start(**settings, **common, admissible="shown", out=out)
                found = {arm: run.why(arm=arm, sample=SAMPLE) for arm in arms}
                forks = Counter(fork.arm for fork in run.forks())
            shares = (
                f"{a} {f['losses'][a] / f['sampled']:.0%} of {f['sampled']}"
                for a, f in found.items()
            )
            each = forks.total() / sum(f["sampled"] for f in found.values())
            print(f"  {name}: {', '.join(shares)}; {each:.0f} forks a loss")


if __name__ == "__main__":
    main()
