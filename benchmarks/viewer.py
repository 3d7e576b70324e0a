"""Whether graphs open at a size that can be read, and how quickly the viewer opens and saves."""

import itertools
import random
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from data_folder import DATA

import mulligan
from mulligan.experiments.store.importing import read_files
from mulligan.experiments.store.selection import first_trials
from mulligan.experiments.viewer.graphs.drawing import ROOMS, draw
from mulligan.experiments.viewer.graphs.tracks import tracks_of
from mulligan.experiments.viewer.web.addresses import address

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from browser import CHROMIUM, chromium, open_graph, served
from stored import store_run
from walks import walk

MULLIGAN = Path(sys.executable).with_name("mulligan")
TRACES = [DATA / f"traces/{name}.jsonl" for name in ("small_models", "chat_models", "textworld")]
TRACES += [DATA / f"traces/{name}.jsonl" for name in ("babyai", "pddl")]
SCREENS = {"laptop": {"width": 1366, "height": 768}, "phone": {"width": 390, "height": 800}}
SEED = 2026  # The layout was not tuned on the samples that it draws.


def command(*arguments):
    """The CPU time that it takes."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([MULLIGAN, *map(str, arguments)], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def huge_episodes():
    rng, spent = random.Random(SEED), []
    for rooms in (2, 12, 40, 100_000):
        moves = [f"go to {n}>Room {n}" for n in (rng.randrange(rooms) for _ in range(1000))]
        start = time.process_time()
        draw(tracks_of([walk(moves)]), ROOMS["wide"])
        spent.append(time.process_time() - start)
    print(f"Drawing 1,000 steps among 2 to 100,000 rooms: at most {max(spent):.2f} s of CPU")


def saving(first):
    file = first.folder.with_suffix(".html")
    saved, reported = command("view", first.folder, "--out", file), command("report", first.folder)
    print(
        f"The first run as a file: {file.stat().st_size / 1e6:.1f} MB and {saved:.1f} s of CPU, "
        f"{saved / reported:.1f} times a report's"
    )


def sizes(browser, name, run, views):
    for screen, size in SCREENS.items():
        page, found = browser.new_page(viewport=size), []
        with served(run) as url:
            for view in views:
                page.goto("about:blank")
                found.append(open_graph(page, f"{url}#{view}"))
            page.close()
        smallest, across, down = np.array(found).T
        print(
            f"{len(views)} graphs of {name} on a {screen}: smallest text {smallest.min():.1f} px, "
            f"{np.sum((across > 0) | (down > 0))} need scrolling"
        )


def crossings(episodes):
    drawings = [draw(tracks_of([episode]), ROOMS["wide"]) for episode in episodes]
    crossed = sum(drawing.measures.collisions > 0 for drawing in drawings)
    whole = sum(not drawing.note for drawing in drawings)
    print(f"Of {len(drawings)} recorded episodes: {whole} whole, {crossed} with a label crossed")


def opening(browser, name, run):
    """From the command until it prints its address, and from there until the grid is painted."""
    page, times = browser.new_page(viewport=SCREENS["laptop"]), []
    for _ in range(5):
        started = time.perf_counter()
        arguments = [MULLIGAN, "view", run.folder, "--port", "0"]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as view:
            url, listening = view.stdout.readline().decode().strip(), time.perf_counter()
            page.goto(url)
            page.wait_for_function("() => document.querySelector('main[aria-busy=false] .grid')")
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            times.append([listening - started, time.perf_counter() - listening])
            page.goto("about:blank")
            view.terminate()
    starts, opens = np.median(times, axis=0)
    print(f"{name}, {len(run.keys()):,} episodes: starts in {starts:.1f} s, opens in {opens:.1f} s")


def main(folder, browser):
    command("run", "--out", folder / "first")
    command(
        "run", "oddhouse", "--tasks=610", "--arms=reflexion,retry,told", "--out", folder / "big"
    )
    first = mulligan.load(folder / "first")
    saving(first)
    opening(browser, "The first run", first)
    opening(browser, "Oddhouse", mulligan.load(folder / "big"))
    views = [address("episode", key) for key in first.keys()]  # noqa: SIM118
    views += [address("task", key) for key in first_trials(first.keys())]
    sizes(browser, "the first run", first, views)
    if not all(file.is_file() for file in TRACES):
        return print(f"The rest is skipped, for want of {TRACES[0].parent}")
    recorded, _ = read_files(TRACES)
    again = (replace(episode, arm=f"{episode.arm} again") for episode in recorded)
    run = store_run(folder / "imported", itertools.islice(itertools.chain(recorded, again), 5000))
    opening(browser, f"An import of {len(run.arms)} arms", run)
    sample = random.Random(SEED).sample(recorded, 300)
    sizes(browser, "an import", run, [address("episode", episode.key) for episode in sample[:50]])
    return crossings(sample)


if __name__ == "__main__":
    huge_episodes()
    if not CHROMIUM:
        print("The rest is skipped, for want of Chromium")
        sys.exit()
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        main(Path(folder), browser)
