"""A page in a real Chromium. Any console error or outside request fails its test."""

from contextlib import ExitStack

import pytest
from browser import CHROMIUM, chromium, saved, served
from playwright.sync_api import expect

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1366, "height": 768}, has_touch=True)
    faults, requests = [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    # A page that outlives its server keeps asking.
    # These two are from a server that has gone, or has another token.
    assert [fault for fault in faults if "net::ERR_" not in fault and "403" not in fault] == []
    assert all(url.startswith(("http://127.0.0.1:", "file:", "data:")) for url in requests)


@pytest.fixture
def visit(page):
    """Opens a view of a run, and gives the viewer's address."""

    def open_view(run, view="", as_file=False):
        url = saved(run) if as_file else servers.enter_context(served(run))
        page.goto(f"{url}#{view}")
        page.wait_for_selector("main[aria-busy=false]")
        return url

    with ExitStack() as servers:
        yield open_view
