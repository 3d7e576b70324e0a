"""Make docs/images/graph.svg and viewer.png from a fresh run of the rule-based baseline."""

import sys
import tempfile
from pathlib import Path

import mulligan
from mulligan.experiments.viewer.files import graph_bytes
from mulligan.experiments.viewer.rendering import address

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from browser import CHROMIUM, chromium, served

IMAGES = Path(__file__).with_name("images")


def turned_round(run: mulligan.Run) -> list[list[mulligan.Episode]]:
    """The trials of each task that was lost at first and won after one lesson, quickest first."""
    tasks = (list(run.episodes(task=task)) for task in run.tasks["household"])
    turned = [trials for trials in tasks if [trial.won for trial in trials] == [False, True]]
    return sorted(turned, key=lambda trials: len(trials[1].steps))


def screenshot(run: mulligan.Run, episode: mulligan.Episode) -> None:
    with served(run) as url, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 760}, device_scale_factor=1.5)
        page.goto(f"{url}#{address('task', episode.key)}")
        page.wait_for_selector(".canvas svg")
        page.screenshot(path=IMAGES / "viewer.png")


if __name__ == "__main__":
    if not CHROMIUM:
        sys.exit("The screenshot needs Chromium on PATH.")
    with tempfile.TemporaryDirectory() as folder:
        run = mulligan.run("household", tasks=24, max_steps=14, out=f"{folder}/baseline")
        first, second, *_ = turned_round(run)
        (IMAGES / "graph.svg").write_bytes(graph_bytes(first, "svg"))
        screenshot(run, second[0])
