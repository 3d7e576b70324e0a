"""Finding things in the viewer, served and saved."""

import re

import pytest
from browser import saved, served
from playwright.sync_api import expect
from stored import store_run
from walks import MARKUP, PROMPTS, sample_run, walk

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return sample_run(tmp_path_factory.mktemp("viewer") / "run")


@pytest.fixture(scope="module", params=["served", "saved"])
def url(request, run):
    if request.param == "served":
        with served(run) as address:
            yield address
    else:
        yield saved(run)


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
    expect(page.locator(".edge.lit")).to_contain_text("go down")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".edge.lit")).to_contain_text("go up")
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
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    expect(page.locator("dialog .broken")).to_contain_text("length")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()
    expect(page).to_have_url(first_trial(url, "&step=1"))


def test_markup_stays_text(page, url):
    page.goto(url)
    page.get_by_role("link", name="../odd").click()
    expect(page.locator(".lesson p")).to_have_text(MARKUP)
    page.get_by_role("link", name="Trial 1").click()
    page.locator("[data-step='1']").click()
    expect(page.locator("[aria-current=step] [data-said]")).to_have_text([MARKUP] * 3)
    expect(page.locator(".canvas")).to_contain_text("</template></script>")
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


def test_a_saved_file_says_which_episodes_it_holds(page, run, cli, tmp_path):
    done = cli("view", run.folder, "--task", "maze-1", "--arm", "retry", "--out", "part.html")
    assert "1 of the run's 6 episodes" in done.stdout
    url = (tmp_path / "part.html").as_uri()
    page.goto(url)
    expect(page.locator("main")).to_contain_text("This file holds 1 of the run's 6 episodes")
    expect(page.locator("a.mark")).to_have_count(1)
    page.get_by_role("searchbox").fill("cellar")
    expect(page.locator("#shown")).to_have_text("0 episodes")
    expect(page.get_by_text("This search is partial")).to_be_visible()
    page.goto(first_trial(url))
    expect(page.locator("main")).to_contain_text("does not hold that view")


@pytest.mark.parametrize("state", ["arm=retry", "q=yard"])
def test_a_task_s_name_leads_to_the_arm_that_was_asked_for(page, url, state):
    page.goto(f"{url}#overview?{state}")
    expect(page.locator("#shown")).to_have_text("1 episode")
    page.get_by_role("link", name="maze / maze-1").click()
    expect(page.locator("[aria-current=page]")).to_have_text("retry")


def test_a_search_takes_words_anywhere_and_marks_them(page, url):
    page.goto(url)
    for query, count, marked in [
        ("unicorn ", 1, ["unicorn"]),
        ('"gold  unicorn"', 1, ["gold unicorn"]),
        ('"unicorn gold"', 0, []),
        ("Big-Model", 1, ["big-model"]),
        (" attic   unicorn", 1, ["Attic", "unicorn", "attic"]),
    ]:
        page.get_by_role("searchbox").fill(query)
        expect(page.locator("#shown")).to_contain_text(f"{count} episode")
        expect(page.locator(".hit mark:visible")).to_have_text(marked)
    page.locator("a.mark:not(.faded):visible").click()
    expect(page.locator(".transcript mark")).to_have_text(["Attic", "unicorn", "attic"])


def test_back_undoes_a_filter_and_the_breadcrumb_keeps_it(page, url):
    page.goto(url)
    shown = page.locator("#shown")
    page.get_by_label("Arm", exact=True).select_option("reflexion")
    expect(shown).to_have_text("4 episodes")
    for typed in ("v", "vault"):
        page.get_by_role("searchbox").fill(typed)
        expect(page).to_have_url(re.compile(f"q={typed}(&|$)"))
    expect(shown).to_have_text("1 episode")
    page.locator("a.mark:not(.faded):visible").click()
    page.get_by_role("link", name="All trials").click()
    expect(page.locator(".timeline")).to_be_visible()
    page.reload()
    page.get_by_label("Breadcrumb").get_by_role("link", name="run").click()
    expect(shown).to_have_text("1 episode")
    for _ in range(4):
        page.go_back()
    expect(shown).to_have_text("4 episodes")
    expect(page.get_by_role("searchbox")).to_have_value("")
    page.go_back()
    expect(shown).to_have_text("6 episodes")


@pytest.mark.parametrize("arms", [2, 70])
def test_column_heads_stay_in_sight(page, visit, tmp_path, arms):
    tasks = [walk([], task=f"t{n}", arm=f"a{n % arms}") for n in range(140)]
    visit(store_run(tmp_path / "run", tasks))
    page.get_by_role("link", name="t139").scroll_into_view_if_needed()
    expect(page.get_by_role("link", name="t0", exact=True)).not_to_be_in_viewport()
    expect(page.locator("th[data-arm=a1]")).to_be_in_viewport()


def test_back_returns_to_the_same_place_and_link(page, visit, tmp_path):
    trials = [walk([f"go>Room {n}" for n in range(40)], trial=trial) for trial in (1, 2)]
    visit(store_run(tmp_path / "run", [*trials, *(walk([], task=f"a{n}") for n in range(90))]))
    cell = page.locator("a.mark").last
    cell.focus()
    top = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    page.locator("[data-step='40']").scroll_into_view_if_needed()
    page.get_by_role("link", name="All trials").click()
    expect(page.locator(".timeline")).to_be_visible()
    page.go_back()
    expect(page.locator("[data-step='40']")).to_be_in_viewport()
    page.go_back()
    expect(cell).to_be_focused()
    assert page.evaluate("scrollY") == top > 0
