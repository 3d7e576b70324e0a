"""Action graphs in a browser: their size, their folds, and what picking a line leads to."""

import random

import pytest
from browser import open_graph
from playwright.sync_api import expect
from stored import store_run
from walks import walk

pytestmark = pytest.mark.slow

TASK = "task?env=maze&task=maze-1&arm=reflexion"
FIRST = "episode?env=maze&task=maze-1&arm=reflexion&trial=1"
PHONE = {"width": 390, "height": 700}


@pytest.fixture(scope="module")
def long_trials(tmp_path_factory):
    """Five of 50 steps. The first is straight, and the others leave it and wander."""
    rng, straight = random.Random(0), [f"go to door {n}>Room {n}" for n in range(1, 51)]
    trials = [walk(straight, outcome="out_of_steps")]
    for trial in range(2, 6):
        rooms = [rng.randrange(20) for _ in range(50 - 3 * trial)]
        wandering = [f"go to yard {n}>Yard {n}" for n in rooms]
        trials.append(walk(straight[: 3 * trial] + wandering, trial=trial, outcome="out_of_steps"))
    return store_run(tmp_path_factory.mktemp("long") / "run", trials)


@pytest.mark.parametrize("as_file", [False, True])
def test_long_trials_open_at_full_size(page, visit, long_trials, as_file):
    url = visit(long_trials, as_file=as_file)
    for view in (FIRST, FIRST.replace("trial=1", "trial=5"), f"{TASK}&trials=1,5", TASK):
        page.goto("about:blank")
        smallest, across, down = open_graph(page, f"{url}#{view}")
        assert smallest >= 10.99 and (view == TASK or (across, down) == (0, 0))
        note, canvas = (page.locator(part).bounding_box() for part in (".simplified", ".canvas"))
        assert note["y"] + note["height"] <= canvas["y"]
        expect(page.locator("#start")).to_be_in_viewport(ratio=1)
    said = page.locator(".canvas").text_content()
    assert said.count(" off") == 3 and "trial 5 turns off" in said and "Trial 5: OUT OF" in said


def test_a_smaller_window_still_shows_a_whole_loop(page, visit, tmp_path):
    loop = [f"go to door {n}>Room {n}" for n in range(14)]
    page.set_viewport_size({"width": 1180, "height": 820})
    visit(store_run(tmp_path / "run", [walk(loop * 2, outcome="loop")]), FIRST)
    expect(page.locator(".canvas .node")).to_have_count(15)


def test_a_fold_opens_by_mouse_and_by_keyboard(page, visit, long_trials):
    visit(long_trials, FIRST)
    expect(page.locator(".canvas")).not_to_contain_text("go to door 25")
    page.get_by_role("button", name="more steps").click()
    page.get_by_role("button", name="go to door 25").click()
    expect(page.locator("[aria-current=step]")).to_have_attribute("data-step", "25")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="more steps")).to_be_focused()
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    second = page.locator(".unfolded b").nth(1).text_content()
    expect(page.locator("[aria-current=step]")).to_have_attribute("data-step", second)
    page.get_by_role("button", name="Fit").focus()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("[aria-current=step]")).to_have_attribute("data-step", "1")


def test_each_line_of_a_shared_arrow_leads_to_its_own_step_and_trial(page, visit, tmp_path):
    trials = [
        walk(["north>Study", "down>Cellar"]),
        walk(["wait>Hall", "run north>Study", "down>Cellar"], trial=2),
        walk(["walk north>Study", "up>Attic"], trial=3),
    ]
    visit(store_run(tmp_path / "run", trials), TASK)
    canvas, step = page.locator(".canvas"), page.locator("[aria-current=step] code")
    down = canvas.locator(".edge", has_text="down")
    for line, trial, action in [
        (canvas.get_by_text("north", exact=True), 1, "north"),
        (canvas.get_by_text("run north"), 2, "run north"),
        (down.get_by_text("2", exact=True), 1, "down"),
        (down.get_by_text("3", exact=True), 2, "down"),
    ]:
        line.click()
        expect(step).to_have_text(action)
        expect(page.locator(".transcript .trial b")).to_have_text(f"Trial {trial}")
        page.go_back()
    down.get_by_text("down").click()
    expect(page.locator(".unfolded h3")).to_have_text(["trial 1", "trial 2"])


def test_on_a_phone_a_swipe_scrolls_the_page_and_a_pinch_zooms(page, visit, long_trials):
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size(PHONE)
    smallest, across, down = open_graph(page, f"{visit(long_trials)}#{FIRST}")
    assert smallest >= 10.99 and (across, down) == (0, 0)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    expect(page.locator(".figure .legend").get_by_text("refused")).to_be_visible()
    svg, device = page.locator(".canvas svg"), page.context.new_cdp_session(page)
    expect(svg.locator("polygon").first).to_have_css("fill", "rgb(23, 28, 37)")

    def touch(*moments):
        for number, fingers in enumerate([*moments, []]):
            kind = "touchMove" if number else "touchStart"
            points = [{"x": x, "y": y} for x, y in fingers]
            event = {"type": kind if points else "touchEnd", "touchPoints": points}
            device.send("Input.dispatchTouchEvent", event)

    fitted = svg.bounding_box()["width"]
    touch(*([(195 - gap, 400), (195 + gap, 400)] for gap in (30, 45, 60)))
    assert svg.bounding_box()["width"] == pytest.approx(2 * fitted, rel=0.05)
    page.get_by_role("button", name="Fit").click()
    assert svg.bounding_box()["width"] == pytest.approx(fitted)
    touch(*([(195, y)] for y in range(600, 300, -50)))
    page.wait_for_function("() => scrollY > 100")


def test_a_zoomed_graph_is_dragged_and_never_shrinks(page, visit, long_trials):
    visit(long_trials, FIRST)
    svg = page.locator(".canvas svg")
    fitted = svg.bounding_box()
    for key in "--":
        page.keyboard.press(key)
    assert svg.bounding_box() == fitted
    for key in "+++":
        page.keyboard.press(key)
    zoomed = svg.bounding_box()
    page.mouse.move(900, 400)
    page.mouse.down()
    page.mouse.move(900, 440, steps=2)
    page.mouse.up()
    assert svg.bounding_box()["y"] == pytest.approx(zoomed["y"] + 40, abs=1)
    expect(page.locator("[aria-current=step]")).to_have_count(0)
