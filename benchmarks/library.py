"""The rule-based baseline on valid_unseen with a library learnt on valid_seen; retrieval time."""

import contextlib
import io
import random
import statistics
import tempfile
import time

from data_folder import DATA

import mulligan
from mulligan.experiments.reports.report import Report
from mulligan.experiments.reports.tables import blocks
from mulligan.experiments.reports.terminal import print_blocks
from mulligan.memory.library import Library

GAMES = DATA / "alfworld"


def transfer(folder):
    common = {"library": f"{folder}/library.toml", "max_steps": 30}
    with contextlib.redirect_stderr(io.StringIO()):
        seen = {"data": GAMES, "split": "valid_seen"}
        mulligan.run("alfworld", options=seen, trials=12, learn=True, out=f"{folder}/a", **common)
        arms = {"arms": "reflexion,no-library", "trials": 1, "repeats": 5}
        test = mulligan.run(
            "alfworld", options={"data": GAMES}, out=f"{folder}/b", **arms, **common
        )
    print_blocks(blocks(Report([test])))


def retrieval():
    rng = random.Random(0)
    things = ["mug", "cabinet", "clean", "put", *(f"thing{n}" for n in range(200))]
    texts = [f"To put a {' '.join(rng.sample(things, 12))} first." for _ in range(10_000)]
    library = Library(mulligan.Entry(id, text) for id, text in enumerate(texts, 1))
    objective = "put a clean mug in the cabinet"
    episode = mulligan.Episode(objective=objective)

    def scan():
        words = set(objective.split())
        return sorted(texts, key=lambda text: -len(words & set(text.lower().split())))[:5]

    indexed, scanned = median_ms(lambda: library.recall(episode)), median_ms(scan)
    print(
        f"10,000 lessons, all matching: {indexed:.1f} ms, {indexed / scanned:.2f} of a plain scan"
    )


def median_ms(call):
    def once():
        started = time.process_time()
        call()
        return (time.process_time() - started) * 1000

    return statistics.median(once() for _ in range(21))


if __name__ == "__main__":
    retrieval()
    if GAMES.is_dir():
        with tempfile.TemporaryDirectory() as scratch:
            transfer(scratch)
    else:
        print(f"Skipped the transfer test: no games in {GAMES}. Set MULLIGAN_DATA.")
