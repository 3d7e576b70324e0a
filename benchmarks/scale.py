"""Time, memory and disk at ten times the usual size, and disk against an episode's length."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))

from endpoint import Endpoint


def measure(flags):
    """Seconds, peak megabytes of memory and megabytes on disk of one run."""
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("mulligan"), "run", "household", *flags.split()]
        started = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        _, status, usage = os.wait4(subprocess.Popen([*command, "--out", folder], **quiet).pid, 0)
        assert status == 0, flags
        memory = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return (
            time.perf_counter() - started,
            memory,
            Path(folder, "run.sqlite").stat().st_size / 2**20,
        )


def main():
    # With few steps and no lessons most tasks use all twelve trials, which is the heavy case.
    small, large = (
        measure(f"--tasks {n} --trials 12 --max-steps 12 --arms reflexion,retry")
        for n in (134, 1340)
    )
    for tasks, (seconds, memory, disk) in ((134, small), (1340, large)):
        print(
            f"{tasks:5} tasks: {seconds:5.1f} s, {memory:4.0f} MB of memory, {disk:5.1f} MB on disk"
        )
    print(f"ten times the tasks: {large[0] / small[0]:.1f} times the time")
    with Endpoint(keep=False) as server:
        flags = "--tasks 8 --trials 1 --admissible hidden --model m"
        flags += f" --base-url {server.url}"
        short, long = (measure(f"{flags} --max-steps {steps}")[2] for steps in (40, 400))
    print(f"ten times the steps, with a model: {long / short:.1f} times the disk")


if __name__ == "__main__":
    main()
