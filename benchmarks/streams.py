"""The rule-based baseline along streams of Oddhouse, and the cost of long streams."""

import contextlib
import io
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))

from library import median_ms

import mulligan
from mulligan.envs.oddhouse import Oddhouse
from mulligan.memory.methods.lessons import Relevant
from mulligan.memory.rankers import Embeddings, FullText

SEED = 7  # Worlds 7001 to 7006, which nothing was tuned on.
NEW = {"tasks": 40, "frozen": True}


@contextlib.contextmanager
def stream(**settings):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        run = mulligan.run("oddhouse", protocol="stream", out=folder, **{"seed": SEED} | settings)
        assert run.stopped is None, run.stopped
        yield run


def share_won(arm):
    return arm["solved_by_trial"][0] / arm["tasks"]


def print_stages(stages):
    for stage in stages:
        shares = (f"{name} {share_won(arm):.1%}" for name, arm in stage["arms"].items())
        p, floor = stage["comparisons"][0]["p_holm"], stage["secrets"]["floor"]
        print(f"  stage {stage['stage']}: {', '.join(shares)}, floor {floor:.1%}, p {p:.2g}")


def transfer():
    print("80 tasks, then 40 new ones frozen, then 40 frozen in each of three other worlds")
    others = [NEW | {"options": {"world": world}} for world in (91, 92, 93)]
    arms = "relevant,no-memory,recent,exprag"
    with stream(stage=[{"tasks": 80}, NEW, *others], arms=arms, repeats=6) as run:
        stages = run.report()["stages"]
    print_stages(stages)
    means = (
        f"{name} {statistics.fmean(share_won(stage['arms'][name]) for stage in stages[2:]):.1%}"
        for name in arms.split(",")
    )
    print(f"  mean of the other worlds: {', '.join(means)}")


def ranking():
    print("secrets=200: 400 tasks, then 40 new ones frozen")
    arms = {"relevant": {}, "recent": {}, "at random": {"memory": "relevant", "ranker": "random"}}
    settings = {"options": {"secrets": 200}, "arms": arms, "repeats": 6}
    with stream(stage=[{"tasks": 400}, NEW], **settings) as run:
        print_stages(run.report()["stages"])


def cpu():
    def seconds(tasks):
        started = time.process_time()
        with stream(tasks=tasks, arms="recent"):
            return time.process_time() - started

    seconds(10)  # Imports.
    few, many = sum(seconds(500) for _ in range(3)) / 3, seconds(5000)
    print(f"recent: 500 tasks {few:.1f} s, 5,000 tasks {many:.1f} s: {many / few:.1f} times")


def recall():
    env, rng = Oddhouse(secrets=1200), random.Random(0)
    tasks = [env.reset(options={"task": task})[1] for task in env.tasks.take(10_000)]
    vectors = [[rng.gauss(0, 1) for _ in range(384)] for _ in range(97)]
    embedded = Embeddings(lambda texts: [vectors[len(text) % 97] for text in texts])
    for name, ranker in (("full text", FullText), ("embeddings", lambda: embedded)):
        memory = Relevant(entries := mulligan.Entries(ranker=ranker))
        for number, task in enumerate(tasks):
            lesson = " ".join([f"Lesson {number}.", *map(env.secrets.get, task["secrets"])])
            memory.remember(episode := mulligan.Episode(objective=task["objective"], lesson=lesson))
        ranked = median_ms(lambda: memory.recall(episode))  # noqa: B023
        scanned = median_ms(lambda: [set(entry.key.split()) for entry in entries])
        print(f"{name}, 10,000 entries: {ranked:.1f} ms, {ranked / scanned:.2f} of a plain scan")


if __name__ == "__main__":
    for measure in (recall, cpu, transfer, ranking):
        if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            measure()
