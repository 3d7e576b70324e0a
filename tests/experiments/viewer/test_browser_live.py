"""The viewer follows a run that is going, and leaves its reader alone."""

import shutil
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from browser import served
from lab import learner
from playwright.sync_api import expect
from stored import store_run
from walks import three_trials, walk

import mulligan
from mulligan.experiments.store.manifest import Ending
from mulligan.experiments.store.writer import Store

pytestmark = pytest.mark.slow


@pytest.fixture
def add(tmp_path):
    def add_episodes(*episodes):
        with Store(tmp_path / "run") as store:
            store.add_episodes(episodes)

    return add_episodes


def test_the_first_episode_arrives(page, visit, add, tmp_path):
    visit(store_run(tmp_path / "run", []))
    expect(page.locator("main")).to_contain_text("No episode has finished yet")
    page.get_by_role("searchbox").fill("swim")
    add(walk(["swim>Lake"], outcome="lost"))
    expect(page.locator("#shown")).to_have_text("1 episode")
    expect(page.locator(".hit mark")).to_have_text("swim")


def test_new_rows_move_no_row_caret_or_selection(page, visit, add, tmp_path):
    visit(store_run(tmp_path / "run", [walk([], task=f"t{n}") for n in range(0, 200, 2)]))
    box, shown = page.get_by_role("searchbox"), page.locator("#shown")
    page.get_by_label("Arm", exact=True).click()
    page.keyboard.press("Escape")
    box.fill("coin")
    page.keyboard.press("ArrowLeft")
    add(walk([], task="t1"))
    expect(shown).to_have_text("101 episodes")
    expect(box).to_be_focused()
    assert box.evaluate("box => box.selectionStart") == 3

    row = page.locator("tr", has=page.get_by_role("link", name="t100"))
    row.scroll_into_view_if_needed()
    row.locator(".quiet").select_text()
    place = row.bounding_box()["y"]
    add(*(walk([], task=f"t{n}", arm=arm) for n in (3, 99, 100) for arm in ("reflexion", "new")))
    expect(shown).to_have_text("106 episodes")
    assert row.bounding_box()["y"] == pytest.approx(place, abs=1)
    assert page.evaluate("getSelection().toString()") == "Find the coin."


def test_back_a_reload_and_new_matches_leave_a_filtered_row_in_place(page, visit, add, tmp_path):
    even, odd = (range(first, 160, 2) for first in (0, 1))
    played = [
        walk([], task=f"t{n}", outcome="lost" if n % 4 else "won", won=not n % 4) for n in even
    ]
    visit(store_run(tmp_path / "run", played), "overview?verdict=lost")
    row = page.locator("tr", has=page.get_by_role("link", name="t110"))
    row.evaluate("row => row.scrollIntoView({block: 'center'})")
    place = row.bounding_box()["y"]
    add(*(walk([], task=f"t{n}", outcome="lost") for n in odd))
    add(*(walk([], task=f"t{n}", arm="other", outcome="lost") for n in even))
    expect(page.locator("#shown")).to_have_text("200 episodes")
    assert row.bounding_box()["y"] == pytest.approx(place, abs=1)
    row.locator(".mark").first.click()
    expect(page.locator(".transcript")).to_be_visible()
    page.go_back()
    expect(row.locator(".mark").first).to_be_focused()
    assert row.bounding_box()["y"] == pytest.approx(place, abs=1)
    top = page.locator("tr", has=page.get_by_role("link", name="t50"))
    top.evaluate("row => row.scrollIntoView()")
    page.reload()
    page.wait_for_selector("main[aria-busy=false]")
    assert top.bounding_box()["y"] == pytest.approx(0, abs=1)


def test_a_folder_that_is_run_again_is_read_again(page, visit, tmp_path):
    visit(store_run(tmp_path / "run", [walk([], task="old")]))
    shutil.rmtree(tmp_path / "run")
    store_run(tmp_path / "run", [walk([], task="new")])
    expect(page.locator(".grid th a")).to_have_text(["new"])
    page.reload()
    expect(page.locator(".grid th a")).to_have_text(["new"])


def test_a_new_trial_keeps_the_zoom_and_what_is_open(page, visit, add, tmp_path):
    *earlier, third = three_trials()
    visit(store_run(tmp_path / "run", earlier), "task?env=maze&task=maze-1&arm=reflexion")
    page.locator(".window summary").click()
    for key in "+++":
        page.keyboard.press(key)
    page.locator(".lesson p").first.select_text()
    add(third)
    expect(page.locator(".canvas")).to_contain_text("Trial 3: WON")
    assert page.locator(".canvas text").first.evaluate("text => text.getScreenCTM().a") > 2
    expect(page.locator(".window p").first).to_be_visible()
    assert page.evaluate("getSelection().toString()").strip() == earlier[0].lesson


def test_a_tab_that_outlives_its_server_keeps_its_page_and_says_so(page, lab):
    run = lab.run(arms="reflexion,retry", budget_calls=2, workers=1)
    with served(run) as url:
        page.goto(url)
        expect(page.locator("#status")).to_contain_text("Stopped early")
        expect(page.locator("#status code")).to_contain_text(f"resume {run.folder} --budget-calls")
    expect(page.get_by_text("Not connected")).to_be_visible()
    page.get_by_role("searchbox").fill("door")
    expect(page.locator("#shown")).to_have_text("No search without the server")
    expect(page.locator(".grid tbody tr:visible")).to_have_count(0)
    lab.resume(run, learner, budget_calls=None)
    with served(mulligan.load(run.folder), urlsplit(url).port) as new:
        for _ in range(2):  # By the second, the first has been taken in.
            page.wait_for_event("response", lambda response: response.url.endswith("revision"))
        expect(page.get_by_text("Not connected")).to_be_visible()
        expect(page.locator("#status")).to_contain_text("Stopped early")
        page.goto(new)
        expect(page.locator("#status")).to_have_text("Complete")


def test_a_run_is_going_while_its_writer_lives(page, visit, lab):
    run = lab.run(tasks="attic")
    with Store(run.folder) as store:
        store.save(replace(store.manifest, ending=Ending("unfinished")))
        visit(run)
        expect(page.locator("[data-chip]")).to_have_text("Running")
        page.route("**/part/overview*", lambda route: None)  # This answer never comes.
        with page.expect_request("**/part/overview*"):
            store.add_note("Something new.")
    expect(page.locator("[data-chip]")).to_have_text("Dead")
    expect(page.locator("#status code")).to_have_text(f"mulligan resume {run.folder}")
    assert lab.resume(run).stopped is None


def test_a_memory_s_page_gains_readers_and_keeps_its_position(page, visit, tmp_path):
    stream = {"protocol": "stream", "arms": "recent", "stage": [{"tasks": 2}]}
    run = mulligan.run("oddhouse", **stream, out=tmp_path / "run")
    visit(run, "memory?arm=recent")
    first = page.locator("#entries li").last
    first.locator("summary").click()
    expect(first.locator(".readers a")).to_have_count(1)
    mulligan.resume(run.folder, stage=[{"tasks": 2}, {"tasks": 1, "options": {"first": 9}}])
    expect(first.locator(".readers a:visible")).to_have_count(2)
    expect(page.locator("#entries li")).to_have_count(2)
