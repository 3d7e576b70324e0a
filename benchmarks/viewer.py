"""How quickly the viewer opens on 2,412 episodes, and how clear and quick its graphs are."""

import json
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from data_folder import DATA

import mulligan
from mulligan.experiments.viewer.graphs import layout
from mulligan.experiments.viewer.graphs.drawing import Drawing
from mulligan.experiments.viewer.web.rendering import address

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from browser import CHROMIUM, chromium, served
from walks import walk

TRACES = DATA / "traces"


def huge_episodes() -> None:
    rng = random.Random(0)
    for rooms in (2, 12, 40, 100_000):
        moves = [f"go to {n}>Room {n}" for n in (rng.randrange(rooms) for _ in range(1000))]
        start = time.process_time()
        drawing = Drawing([walk(moves)])
        drawing.render("svg")
        spent = time.process_time() - start
        how = "simplified" if drawing.arrangement.note else "whole"
        print(f"1,000 steps among {rooms:,} rooms: {spent:.2f} s of CPU, {how}")


def collisions(episodes: list[mulligan.Episode]) -> None:
    """Against the first layout tried, which is what one call to Graphviz gives."""

    def collides(source: str) -> bool:
        return layout.collisions(json.loads(layout.render(source, "json"))) > 0

    drawings = [Drawing([episode]) for episode in episodes]
    chosen = sum(collides(drawing.source) for drawing in drawings)
    first = sum(collides(next(drawing.candidates())[0]) for drawing in drawings)
    print(
        f"Graphs with a crossed label: {chosen} of {len(drawings)}; with one layout only, {first}"
    )


def clocks() -> np.ndarray:
    """Wall time, and the CPU time of the server, the browser and its driver together."""
    cpu = time.process_time()
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            cpu += sum(child.cpu_times()[:4])
    return np.array([time.perf_counter(), cpu])


def opening(run: mulligan.Run, episodes: list[mulligan.Episode]) -> None:
    """From the request until the view is painted."""

    def seconds(url: str, ready: str) -> np.ndarray:
        page.goto("about:blank")
        start = clocks()
        page.goto(url)
        page.wait_for_function("ready => document.querySelector(ready)", arg=ready)
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return clocks() - start

    start = clocks()
    with served(run) as url:
        times = {"Starting the server": [clocks() - start]}
        with chromium() as browser:
            page = browser.new_page()
            links = [f"{url}#{address('episode', episode.key)}" for episode in episodes]
            times["An empty view"] = [seconds(f"{url}#nothing", ".empty") for _ in range(7)]
            times["The overview"] = [seconds(url, ".grid") for _ in range(5)]
            times["An episode"] = [seconds(link, ".canvas svg") for link in links]
    floor = np.median(times["An empty view"], axis=0)[1]
    for view, each in times.items():
        (wall, cpu), worst = np.median(each, axis=0), np.max(each, axis=0)
        print(
            f"{view}: median {wall:.2f} s and {cpu:.2f} s of CPU ({cpu / floor:.1f} empty views); "
            f"worst of {len(each)}, {worst[0]:.2f} s and {worst[1]:.2f} s of CPU"
        )


if __name__ == "__main__":
    huge_episodes()
    if not TRACES.is_dir():
        print(f"The rest is skipped, for want of {TRACES}")
        sys.exit()
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("mulligan"), "import", "--out", folder]
        subprocess.run([*command, *sorted(TRACES.glob("*_models.jsonl"))], check=True)
        run = mulligan.load(folder)
        sample = random.Random(0).sample(list(run.episodes()), 300)
        if CHROMIUM:
            opening(run, sample[:40])
        else:
            print("Opening times are skipped, for want of Chromium")
        collisions(sample)
