"""Reruns every published figure and regression check. Name some to run only those."""

import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
# Helpers, and one that needs a model's server.
NOT_BENCHMARKS = {"all", "data_folder", "reference_player", "small_model"}
NAMES = sorted({file.stem for file in HERE.glob("*.py")} - NOT_BENCHMARKS)


def main():
    names = sys.argv[1:] or NAMES
    failed, started = [], time.monotonic()
    for name in names:
        print(f"\n== {name} ==", flush=True)
        if subprocess.run([sys.executable, HERE / f"{name}.py"]).returncode:
            failed.append(name)
    print(f"\n{len(names)} scripts took {(time.monotonic() - started) / 60:.0f} minutes.")
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
