"""The first commands that a new user types, and the 134-game run, beside a bare interpreter."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from data_folder import DATA

MULLIGAN = Path(sys.executable).with_name("mulligan")


def seconds(folder, *command):
    started, cache = time.perf_counter(), {"MULLIGAN_CACHE": f"{folder}/cache"}
    subprocess.run(command, cwd=folder, env=os.environ | cache, check=True, capture_output=True)
    return time.perf_counter() - started


def main():
    commands = {"--help": ["--help"], "run, first time": ["run"], "run, second time": ["run"]}
    if (DATA / "alfworld").is_dir():
        flags = ["--trials=12", "--max-steps=30", "-o", f"data={DATA / 'alfworld'}"]
        commands["run alfworld"] = ["run", "alfworld", *flags]
    with tempfile.TemporaryDirectory() as folder:
        floor = min(seconds(folder, sys.executable, "-c", "import numpy") for _ in range(3))
        for name, arguments in commands.items():
            taken = seconds(folder, MULLIGAN, *arguments)
            print(f"mulligan {name}: {taken:.1f} s, {taken / floor:.0f} times importing NumPy")


if __name__ == "__main__":
    main()
