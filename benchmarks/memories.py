"""Each memory on Oddhouse, with the rule-based player and a scripted writer that makes no error.

These are no model's scores. They show what a method's own rules let through.
"""

import statistics
import sys
import time

from streams import stream

from ideal_writer import IdealWriter  # isort: skip  (`streams` puts it on the path.)

SEED = 32  # Worlds 32001 to 32006, which nothing was tuned on.
RANKING = ("relevant", "exprag", "memrl", "reasoningbank", "expel")
WRITTEN = ("memrl", "reasoningbank", "expel", "ace", "awm", "cheatsheet")
ALL = ("recent", "relevant", "exprag", *WRITTEN, "history", "notes")


def played(memory, slips=False, **settings):
    writer = {"reflector": "rules", "reflector_model": {"use": IdealWriter, "slips": slips}}
    return stream(memory=memory, seed=SEED, workers=1, memory_reasks=0, **writer, **settings)


def share_won(memory, **settings):
    stages = [{"tasks": 200}, {"tasks": 40, "frozen": True}]
    with played(memory, stage=stages, options={"secrets": 60}, repeats=6, **settings) as run:
        return f"{statistics.fmean(e.won for e in run.episodes() if e.frozen):.0%}"


def scores():
    print("secrets=60: 200 tasks, then 40 new ones frozen. As it is, ranked at random, with slips")
    for memory in ALL:
        at_random = share_won(memory, ranker="random") if memory in RANKING else "-"
        with_slips = share_won(memory, slips=True) if memory in WRITTEN else "-"
        print(f"  {memory:14} {share_won(memory):>5} {at_random:>5} {with_slips:>5}", flush=True)


def embeddings():
    """It downloads the model, so it runs only when it is named."""
    for memory in RANKING[:-1]:
        print(memory, share_won(memory, embedding_model="local:Xenova/all-MiniLM-L6-v2"))


def growth():
    def cost(memory, tasks):
        started = time.process_time()
        with played(memory, tasks=tasks, options={"secrets": 60}) as run:
            return time.process_time() - started, (run.folder / "run.sqlite").stat().st_size

    cost("ace", 10)  # Imports.
    for memory in ALL:
        (cpu, disk), (more_cpu, more_disk) = cost(memory, 250), cost(memory, 1000)
        ratios = f"{more_cpu / cpu:.1f} times the CPU, {more_disk / disk:.1f} times the disk"
        print(f"{memory:14} 1,000 tasks against 250: {ratios} ({more_disk / 1e6:.0f} MB)")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["scores", "growth"]:
        globals()[name]()
