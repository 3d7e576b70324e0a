"""How full a run keeps a slow endpoint, and how much of each prompt a prefix cache could serve."""

import os
import sqlite3
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))

from endpoint import Endpoint, text_of

import mulligan

WORKERS, LATENCY = 64, 0.5


def main():
    with tempfile.TemporaryDirectory() as folder, Endpoint(latency=LATENCY, keep=False) as server:
        flags = f"--tasks 256 --trials 2 --max-steps 15 --workers {WORKERS} --admissible hidden"
        command = [Path(sys.executable).with_name("mulligan"), "run", "household", *flags.split()]
        command += ["--model", "m", "--base-url", server.url, "--out", f"{folder}/run"]
        subprocess.run(command, check=True, capture_output=True)
        run = mulligan.load(f"{folder}/run")
        # From the first call's answer until the last task has begun, no worker need be idle.
        last_begun = max(first_calls(run))
        times = server.times[1:last_begun]
        rate, ideal = len(times) / (times[-1] - times[0] + LATENCY), WORKERS / LATENCY
        print(f"{rate:.1f} calls/s over {len(times):,} calls: {rate / ideal:.1%} of the ideal")
        print(f"{prefix_share(run):.1%} of prompt text repeats the start of the previous request")


def first_calls(run):
    with sqlite3.connect(run.folder / "run.sqlite") as db:
        return [row for [row] in db.execute("SELECT min(rowid) FROM calls GROUP BY task")]


def prefix_share(run):
    same = total = 0
    for episode in run.episodes():
        prompts = [text_of(x.request) for x in run.exchanges(episode) if x.role == "actor"]
        for before, after in pairwise(prompts):
            same += len(os.path.commonprefix([before, after]))  # noqa: RUF071
            total += len(after)
    return same / total


if __name__ == "__main__":
    main()
