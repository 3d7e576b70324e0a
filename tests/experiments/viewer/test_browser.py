"""The viewer in a real Chromium, served and saved. Any console error or outside request fails."""

import re

import pytest
from browser import CHROMIUM, chromium, served
from playwright.sync_api import expect
from stored import store_run
from walks import MARKUP, PROMPTS, sample_run, walk

import mulligan
from mulligan.experiments.store.writer import Store
from mulligan.experiments.viewer.web.offline_page import saved_page

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return sample_run(tmp_path_factory.mktemp("viewer") / "run")


@pytest.fixture(scope="module", params=["served", "saved"])
def url(request, run):
    if request.param == "served":
        with served(run) as address:
            yield address
    else:
        file = run.folder.with_name("report.html")
        file.write_text(saved_page(run, run.keys(), lambda _: None), encoding="utf-8")
        yield file.as_uri()


@pytest.fixture
def page(browser):
    page, faults, requests = browser.new_page(), [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    seen = list(faults)
    page.close()
    assert seen == []
    assert all(url.startswith(("http://127.0.0.1:", "file:", "data:")) for url in requests)


def first_trial(url, state=""):
    return f"{url}#episode?env=maze&task=maze-1&arm=reflexion&trial=1{state}"


def test_from_the_overview_to_a_task_to_a_step(page, url):
    page.goto(url)
    expect(page.locator("h1:visible")).to_contain_text("too few to tell")
    page.get_by_role("link", name="maze / maze-1").click()
    expect(page.locator(".lesson ins")).to_have_text("Take the gold unicorn from the attic.")
    expect(page.locator(".lesson").last).to_contain_text(
        re.compile("by a person.*ungrounded", re.S)
    )
    expect(page.locator(".trial").nth(1)).to_contain_text("a model's opinion")
    expect(page.locator(".window .tag")).to_have_text(["lesson 1", "lesson 1", "lesson 2"])
    expect(page.locator(".canvas")).to_contain_text("Trial 2: STALL")
    page.get_by_label("Trials in the graph").select_option("1,3")
    expect(page.locator(".canvas")).not_to_contain_text("Trial 2")

    page.get_by_role("link", name="Trial 1").click()
    for said in (
        "sent as: go north",
        "asked again 2",
        "3 old steps",
        "in circles",
        "hold the coin",
    ):
        expect(page.locator(".transcript")).to_contain_text(said)
    page.locator("[data-step='4']").click()
    expect(page.locator(".lit")).to_contain_text("go down")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".lit")).to_contain_text("go up")
    page.reload()
    expect(page.locator("[aria-current=step]")).to_have_attribute("data-step", "5")
    for step in ("2", "4"):
        page.locator(".canvas").get_by_text("go down").click()
        expect(page.locator("[aria-current=step]")).to_have_attribute("data-step", step)
    page.go_back()
    expect(page.get_by_label("Trials in the graph")).to_have_value("1,3")


def test_the_exact_prompt_and_raw_reply_are_one_click_away(page, url):
    page.goto(first_trial(url))
    page.locator("[data-step='2'] button").click()
    expect(page.locator("dialog pre")).to_have_count(3)
    assert page.locator("dialog pre").all_text_contents() == [PROMPTS[1], "pondering", MARKUP]
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    expect(page.locator("dialog .broken")).to_contain_text("length")


def test_markup_stays_text(page, url):
    page.goto(url)
    page.get_by_role("link", name="../odd").click()
    expect(page.locator(".lesson p")).to_have_text(MARKUP)
    page.get_by_role("link", name="Trial 1").click()
    page.locator("[data-step='1']").click()
    expect(page.locator("[aria-current=step] [data-said]")).to_have_text([MARKUP] * 3)
    expect(page.locator(".lit")).to_contain_text("</template></script>")
    assert page.locator("img").count() == 0


def test_filters_and_search_are_kept_in_the_url(page, url):
    page.goto(url)
    shown = page.locator("#shown")
    expect(shown).to_have_text("6 episodes")
    page.get_by_role("searchbox").fill("GO EAST")
    expect(shown).to_have_text("3 episodes")
    page.get_by_label("Verdict").select_option("won")
    expect(shown).to_have_text("1 episode")
    page.reload()
    expect(shown).to_have_text("1 episode")
    expect(page.locator(".grid tbody tr:visible")).to_have_count(1)
    page.goto(f"{url}#overview?env=maze&arm=reflexion")
    expect(shown).to_have_text("4 episodes")
    page.get_by_role("link", name="maze / maze-1").focus()
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".steps")).to_contain_text("swim")


def test_the_graph_pans_and_zooms_in_a_dark_narrow_window(page, url):
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto(first_trial(url))
    svg = page.locator(".canvas svg")
    fitted = svg.bounding_box()
    expect(svg.locator("polygon").first).to_have_css("fill", "rgb(23, 28, 37)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    page.mouse.move(190, fitted["y"] + 50)
    page.mouse.down()
    page.mouse.move(230, fitted["y"] + 50, steps=2)
    page.mouse.up()
    assert svg.bounding_box()["x"] == pytest.approx(fitted["x"] + 40, abs=1)
    page.keyboard.press("+")
    assert svg.bounding_box()["width"] > fitted["width"]
    page.get_by_role("button", name="Fit").click()
    assert svg.bounding_box() == fitted


def test_a_run_that_is_still_going_is_followed(page, tmp_path):
    with served(store_run(tmp_path / "run", [])) as url:
        page.goto(url)
        expect(page.locator("main")).to_contain_text("No episode has finished yet")
        page.get_by_role("searchbox").fill("swim")
        with Store(tmp_path / "run") as store:
            store.add_episodes([walk(["swim>Lake"], outcome="lost")])
        expect(page.locator("#shown")).to_have_text("1 episode")
        expect(page.get_by_role("searchbox")).to_be_focused()
        page.close()


def test_a_saved_file_says_which_episodes_it_holds(page, run, cli, tmp_path):
    done = cli("view", run.folder, "--task", "maze-1", "--arm", "retry", "--out", "part.html")
    assert "1 of the run's 6 episodes" in done.stdout
    url = (tmp_path / "part.html").as_uri()
    page.goto(url)
    expect(page.locator("main")).to_contain_text("This file holds 1 of the run's 6 episodes")
    expect(page.locator("a.mark")).to_have_count(1)
    page.goto(first_trial(url))
    expect(page.locator("main")).to_contain_text("does not hold that view")


@pytest.mark.parametrize("saved", [False, True])
def test_a_task_at_two_positions_of_a_stream_has_two_pages(page, tmp_path, saved):
    stages = [{"tasks": 1, "passes": 2}]
    run = mulligan.run("oddhouse", protocol="stream", stage=stages, out=tmp_path / "run")
    (file := tmp_path / "page.html").write_text(saved_page(run, run.keys(), lambda _: None))
    with served(run) as address:
        page.goto(file.as_uri() if saved else address)
        expect(page.locator(".chart")).to_contain_text("floor")
        page.locator(".grid tbody tr").nth(1).locator(".mark").first.click()
        expect(page.locator(".head .facts")).to_contain_text("position 2")
        page.get_by_role("link", name="All trials").click()
        expect(page.locator("[aria-current=page]")).to_have_text("relevant · position 2")
        expect(page.locator("[data-overlay] svg")).to_be_visible()
        page.goto("about:blank")
