"""CPU for ten times the tasks, in every arm. The env is tiny, so that the runner's cost shows."""

import contextlib
import io
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))

from keepers import METHODS
from pinned import LIBRARY, Halls

import mulligan
from mulligan.experiments.config.built_in_arms import ARMS


class Latest:
    """A memory across tasks."""

    lesson = None

    def recall(self, episode):
        return [self.lesson] if self.lesson else []

    def remember(self, episode):
        self.lesson = f"The last task ended as {episode.outcome}."


def cpu(arm, tasks):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        (library := Path(folder, "library.toml")).write_text(LIBRARY)
        started = time.process_time()
        run = mulligan.run(
            Halls,
            tasks=tasks,
            trials=2,
            arms=["reflexion", arm] if arm in ("placebo", "swapped") else [arm],
            arm={"across tasks": {"memory": Latest}},
            library=library,
            out=Path(folder, "run"),
        )
        assert run.stopped is None
        return time.process_time() - started


if __name__ == "__main__":
    cpu("reflexion", 10)  # Imports.
    for arm in ["across tasks", *(name for name in ARMS if name not in ("told", *METHODS[1:]))]:
        few, many = sum(cpu(arm, 500) for _ in range(3)) / 3, cpu(arm, 5000)
        print(f"{arm:13} 500 tasks {few:4.1f} s, 5,000 tasks {many:4.1f} s: {many / few:.1f} times")
