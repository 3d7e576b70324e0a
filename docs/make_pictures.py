"""Make the pictures in docs/images from fresh runs of the rule-based baseline."""

import sys
import tempfile
from pathlib import Path

import mulligan
from mulligan.experiments.reports.files import report_as
from mulligan.experiments.reports.look import Look
from mulligan.experiments.reports.report import Report
from mulligan.experiments.viewer.graphs.files import graph_bytes
from mulligan.experiments.viewer.web.addresses import address

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from browser import CHROMIUM, chromium, served

IMAGES = Path(__file__).with_name("images")


def draw(run, file):
    file.write_bytes(report_as(Report([run]), file, Look()))


def turned_round(run: mulligan.Run, lessons: int) -> list[mulligan.Episode]:
    """The trials of a task that was won after so many lessons."""
    [tasks] = run.tasks.values()
    played = (list(run.episodes(task=task)) for task in tasks)
    turned = [trials for trials in played if len(trials) == lessons + 1 and trials[-1].won]
    return turned[0]


def screenshot(run: mulligan.Run, episode: mulligan.Episode) -> None:
    with served(run) as url, chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 900}, device_scale_factor=1.5)
        page.goto(f"{url}#{address('task', episode.key)}")
        page.wait_for_selector(".canvas svg")
        page.screenshot(path=IMAGES / "viewer.png")


if __name__ == "__main__":
    if not CHROMIUM:
        sys.exit("The screenshot needs Chromium on PATH.")
    with tempfile.TemporaryDirectory() as folder:
        run = mulligan.run("textworld-coins", tasks=3, out=f"{folder}/coins")
        (IMAGES / "graph.svg").write_bytes(graph_bytes(turned_round(run, 1), "svg"))
        run = mulligan.run("oddhouse", tasks=12, out=f"{folder}/baseline")
        screenshot(run, turned_round(run, 2)[0])
        stages = [
            {"tasks": 60},
            {"tasks": 20, "frozen": True},
            {"tasks": 40, "options": {"changed": 6}},
        ]
        stream = {"protocol": "stream", "stage": stages, "arms": "recent,relevant,no-memory"}
        run = mulligan.run("oddhouse", **stream, repeats=6, out=f"{folder}/stream")
        draw(run, IMAGES / "stream.png")
        run = mulligan.exam(seed=100, out=f"{folder}/exam")
        draw(run, IMAGES / "exam.png")
