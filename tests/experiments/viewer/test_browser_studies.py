"""Streams, memories, secrets, forks and sweeps in the viewer, served and saved."""

import re

import pytest
from playwright.sync_api import expect
from walks import MARKUP

import mulligan
from mulligan.experiments.store.history import entries_at
from mulligan.experiments.viewer.web.addresses import address

pytestmark = pytest.mark.slow

STEPS = "lines => lines.map(line => line.dataset.steps)"
either_way = pytest.mark.parametrize("as_file", [False, True], ids=["served", "saved"])


class Churn:
    """Adds, rewrites, counts and removes."""

    def __init__(self, entries):
        self.entries = entries

    def recall(self, episode):
        return self.entries.latest(1)

    def remember(self, episode):
        for entry in self.entries.shown(episode):
            self.entries.update(entry, f"{entry.text} again", seen=episode.position)
        for entry in self.entries.latest()[1:]:
            self.entries.remove(entry)
        self.entries.add(f"{MARKUP} {episode.position}")


class Sheet(Churn):
    """One entry, rewritten after every episode."""

    def remember(self, episode):
        text = f"Sheet-of {episode.task}, trial {episode.trial}"
        if held := self.entries.latest():
            self.entries.update(held[0], text)
        else:
            self.entries.add(text)


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    arms = {"arms": "churn,told", "arm": {"churn": {"memory": f"{__file__}:Churn"}}, "repeats": 2}
    out = tmp_path_factory.mktemp("stream") / "run"
    tasks = "wake-wash-00000,wake-mark-carry-00001,wake-mark-pair-00003"  # In both repeats.
    stage = [{"tasks": tasks, "passes": 2}]
    return mulligan.run("oddhouse", protocol="stream", stage=stage, **arms, out=out)


@either_way
def test_a_curve_leads_to_episodes_between_the_floor_and_the_ceiling(page, visit, stream, as_file):
    visit(stream, as_file=as_file)
    lines = stream.report()["secrets"]
    expect(page.locator(".chart")).to_contain_text(f"floor {lines['floor']:.0%}")
    expect(page.locator(".chart")).to_contain_text("ceiling 100%")
    page.locator(".chart circle").last.click()
    expect(page.locator(".head .facts")).to_contain_text(re.compile("arm told.*position 3"))
    page.go_back()
    page.locator(".strips").first.locator("rect").nth(10).click()
    expect(page.locator(".head .facts")).to_contain_text(re.compile("churn.*repeat 2.*position 5"))
    page.get_by_role("link", name="position 6").click()
    page.get_by_role("link", name="All trials").click()
    chosen = page.get_by_label("Arm", exact=True).locator(":checked")
    expect(chosen).to_have_text("churn · repeat 2 · position 6")
    expect(page.locator(".canvas svg")).to_be_visible()


@either_way
def test_a_memory_is_shown_as_it_was_with_its_teachers_and_readers(page, visit, stream, as_file):
    visit(stream, as_file=as_file)
    page.locator(".memories").get_by_role("link", name="churn").click()
    for position in (6, 0, 1, 3):
        page.get_by_role("spinbutton").fill(str(position))
        held = [entry.text for entry in entries_at(stream, "churn", 1, position)]
        expect(page.locator("#entries .said")).to_have_text(held[::-1])
    changes = page.locator("#changed header > :first-child")
    expect(changes).to_have_text(["removed", "rewritten", "added"])
    entry = page.locator("#entries li[data-key='2']")
    expect(entry).to_contain_text(
        re.compile("seen 3.*Taught by position 2.*Rewritten after position 3")
    )
    entry.locator("summary").click()
    entry.locator(".readers a").click()
    expect(page.locator(".head .facts")).to_contain_text("position 3")
    page.get_by_role("link", name="entry 2").click()
    expect(page.locator("[aria-current=true] .said")).to_have_text(f"{MARKUP} 2")
    page.locator("[aria-current=true] header a").click()
    expect(page.locator(".head .facts")).to_contain_text("position 2")


@pytest.mark.parametrize("how", [{"protocol": "stream", "batch": 3, "trials": 2}, {"trials": 2}])
def test_an_entry_s_link_shows_the_text_that_was_given(page, visit, tmp_path, how):
    run = mulligan.run("oddhouse", tasks=4, memory=f"{__file__}:Sheet", **how, out=tmp_path / "run")
    url, given = visit(run), [episode for episode in run.episodes() if episode.recalled]
    assert given[1:]
    for episode in given:
        page.goto(f"{url}#{address('episode', episode.key)}")
        page.get_by_role("link", name="entry 1").click()
        expect(page.locator("[aria-current=true] .said")).to_have_text(episode.lessons)
    page.goto(f"{url}#overview?q=SHEET-of")
    expect(page.locator("#shown")).to_have_text(f"{len(given)} episodes")


@either_way
def test_forks_branch_off_their_parent_up_to_the_point_of_no_return(page, visit, tmp_path, as_file):
    settings = {"tasks": 3, "trials": 1, "arms": "retry", "options": {"clues": "late"}}
    run = mulligan.run("oddhouse", **settings, out=tmp_path / "run")
    lost = next(episode for episode in run.episodes() if not episode.won)
    broke = next(number for number, step in enumerate(lost.steps, 1) if step.broke)
    found = run.why(lost, as_arm="told", times=5)
    run.fork(lost, step=1, action="go to hall", times=2)
    assert found["decisive_step"] == broke < len(lost.steps)
    visit(run, "overview?verdict=forked", as_file)
    page.locator("a.mark:visible").click()
    expect(page.locator(".cause")).to_have_text(f"Played on as told. {found['finding']}")
    for part in (page.locator(f"[data-step='{broke}']"), page.locator(".canvas")):
        expect(part).to_contain_text(re.compile("(?=.*broke)(?=.*point of no return)", re.S))
    for point in found["points"]:
        branch = page.locator(f"[data-forks='{point['step']}']")
        expect(branch).to_contain_text(f"{point['wins']} of 5 won, as told")
    expect(page.locator(".forks")).not_to_contain_text("code")
    blamed = page.locator(".canvas [data-steps][tabindex]:has([fill='#b42318'])")
    marked = page.locator(".steps .evidence").evaluate_all("all => all.map(li => li.dataset.step)")
    assert set(blamed.evaluate_all(STEPS)) == {f"0:{step}" for step in marked}
    page.locator("[data-forks='1']").click()
    page.locator("[data-after='1']", has_text="go to hall").get_by_role("link").first.click()
    expect(page.locator(".steps li").first).to_contain_text("copied")
    expect(page.locator(".transcript")).to_contain_text("plays on with the move “go to hall”")
    expect(page.locator(".canvas")).to_contain_text("the fork turns off")
    page.get_by_role("link", name="its parent").click()
    expect(page.locator(".cause")).to_be_visible()


def test_forks_that_are_no_whole_search_name_no_cause(page, visit, tmp_path):
    run = mulligan.run("oddhouse", tasks=3, trials=1, arms="retry", out=tmp_path / "run")
    lost = max((e for e in run.episodes() if not e.won), key=lambda episode: len(episode.steps))
    run.fork(lost, step=0, as_arm="told", times=4)
    for lesson in ("Try A", "Try B"):
        run.fork(lost, step=1, lesson=lesson)
    visit(run, address("episode", lost.key))
    expect(page.locator("[data-forks='0']")).to_contain_text("4 of 4 won")
    rounds = sorted(page.locator("[data-after='1']").all_text_contents())
    assert "with “Try A”" in rounds[0] and "with “Try B”" in rounds[1]
    expect(page.locator("main")).not_to_contain_text("no return")


def test_a_sweep_is_a_grid_whose_cells_lead_to_their_episodes(page, visit, tmp_path):
    sweep = {"window": [0, 3], "max_steps": [3, 50]}
    run = mulligan.run("oddhouse", tasks=4, arms="reflexion", sweep=sweep, out=tmp_path / "run")
    cells = run.report()["sweep"]["cells"]
    visit(run)
    expect(page.locator(".sweep thead th")).to_have_text(["window", "max_steps=3", "max_steps=50"])
    expect(page.locator(".sweep a")).to_have_text([f"{c['share']:.0%}" for c in cells.values()])
    page.locator(".sweep a").last.click()
    episodes = len(list(run.episodes(arm="window=3 max_steps=50")))
    expect(page.locator("#shown")).to_have_text(f"{episodes} episodes")
    expect(page.locator(".grid")).to_be_in_viewport()


@either_way
def test_a_cell_of_the_profile_leads_to_its_curve_and_its_episodes(page, visit, tmp_path, as_file):
    settings = {"abilities": "generalise,advice", "arms": "recent", "tasks": 7, "repeats": 2}
    run = mulligan.exam(**settings, out=tmp_path / "run")
    visit(run, as_file=as_file)
    score = run.report()["exam"]["recent"]["advice"]["score"]
    page.locator(".profile tr", has_text="recent").locator("a").last.click()
    expect(page.locator("h1")).to_contain_text(f"recent scores {score:.2f}")
    expect(page.locator("polyline")).to_have_count(2)
    page.locator(".strips a").nth(2).click()
    expect(page.locator(".facts")).to_contain_text("exam:advicetask-0003")
    page.get_by_role("link", name="position 4 ›").click()  # noqa: RUF001
    expect(page.locator(".facts")).to_contain_text("exam:advicetask-0004")
    page.get_by_text("The memory after this position").click()
    expect(page.locator("#entries li")).to_have_count(4)
    expect(page.locator("#entries")).not_to_contain_text("parcel")
