"""A real Chromium and a served run, for tests, benchmarks and pictures."""

import shutil
import threading
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from mulligan.experiments.viewer.web.offline_page import saved_page
from mulligan.experiments.viewer.web.server import listen

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)
        yield browser
        browser.close()


@contextmanager
def served(run, port=0):
    """The viewer's address."""
    server, address = listen(run, port)
    thread = threading.Thread(target=server.serve_forever, args=[0.02])
    thread.start()
    try:
        yield address
    finally:
        server.shutdown()
        thread.join()


def saved(run):
    """The address of the whole run as one file."""
    file = run.folder.with_suffix(".html")
    file.write_text(saved_page(run, run.keys(), lambda _: None), encoding="utf-8")
    return file.as_uri()


def open_graph(page, url):
    """The size of its smallest text in pixels, and by how many it overflows across and down."""
    page.goto(url)
    page.wait_for_selector("main[aria-busy=false] .canvas svg")
    return page.eval_on_selector(
        ".canvas",
        """canvas => [
            Math.min(...[...canvas.querySelectorAll("text")].map(
                text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a)),
            canvas.scrollWidth - canvas.clientWidth,
            canvas.scrollHeight - canvas.clientHeight,
        ]""",
    )
