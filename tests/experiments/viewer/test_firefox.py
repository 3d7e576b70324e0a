"""The main views in Firefox, which Mozilla's own driver steers."""

import shutil
import socket

import pytest
from browser import saved, served

import mulligan

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
marionette = pytest.importorskip("marionette_driver.marionette")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not FIREFOX, reason="needs Firefox on PATH")]


@pytest.fixture
def firefox(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Whatever Firefox would fetch for itself goes to a closed port of this machine.
    offline = {"type": 1, "http": "127.0.0.1", "ssl": "127.0.0.1", "http_port": 9, "ssl_port": 9}
    how = {"prefs": {f"network.proxy.{name}": value for name, value in offline.items()}}
    how |= {"bin": FIREFOX, "app": "fxdesktop", "headless": True, "workspace": str(tmp_path)}
    driver = marionette.Marionette("127.0.0.1", port, gecko_log=str(tmp_path / "log"), **how)
    try:
        driver.start_session()
        driver.timeout.implicit = 30
        driver.set_window_rect(width=1366, height=850)
        yield driver
    finally:
        driver.cleanup()


def test_from_the_overview_to_a_step_and_a_memory(firefox, tmp_path):
    run = mulligan.run("oddhouse", protocol="stream", tasks=4, out=tmp_path / "run")

    def find(selector):
        return firefox.find_element("css selector", selector)

    with served(run) as address:
        for url in (address, saved(run)):
            firefox.navigate(url)
            assert find("h1").text == run.report()["finding"]
            find("[name=q]").send_keys("housekeeper fetch")
            assert find(".hit mark").text.lower() in ("housekeeper", "fetch")
            find(".grid th a").click()
            find("[data-view=task] .canvas [tabindex] text").click()
            assert find("[aria-current=step]").get_attribute("data-step") == "1"
            size = "return arguments[0].getScreenCTM().a * arguments[0].getAttribute('font-size')"
            assert firefox.execute_script(size, [find(".canvas .lit text")]) >= 10.99
            find("a[href^='#memory']").click()
            assert find("#changed .tag").text == "added"
