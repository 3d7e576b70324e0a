"""Streams, memories, secrets, forks and sweeps in the viewer, served and saved."""

import re

import pytest
from faulty import part
from ideal_writer import IdealWriter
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
        page.get_by_label("After position").fill(str(position))
        held = [entry.text for entry in entries_at(stream, "churn", 1, position)]
        expect(page.locator("#entries .said")).to_have_text(held[::-1])
    changes = page.locator("#changed header > :first-child")
    expect(changes).to_have_text(["removed", "rewritten", "added"])
    expect(page.locator("#changed ins")).to_have_text(["again"])
    page.get_by_label("Compare with").fill("1")
    expect(changes).to_have_text(["removed", "added", "added"])
    page.get_by_label("Memory", exact=True).select_option(label="churn · repeat 2")
    expect(page.locator(".head .facts")).to_contain_text("repeat 2")
    expect(page.locator("#span")).to_have_text("What changed from position 1 to 3")
    page.go_back()
    expect(page.locator(".head .facts")).to_contain_text("repeat 1")
    entry = page.locator("#entries li[data-key='2']")
    expect(entry).to_contain_text(
        re.compile("seen 3.*Taught by position 2.*Rewritten after position 3")
    )
    entry.locator("summary").click()
    entry.locator(".readers a").click()
    expect(page.locator(".head .facts")).to_contain_text("position 3")
    page.get_by_role("link", name="entry 2").click()
    expect(page.locator("[aria-current=true] .said")).to_have_text(f"{MARKUP} 2")
    expect(page.locator("#played")).to_have_text(re.compile(r"^Just after position 2, \S+ \w+\.$"))
    page.keyboard.press("ArrowRight")
    expect(page.locator("#played")).to_have_text(re.compile(r"^position 3, \S+ \w+\. $"))
    page.locator("[aria-current=true] header a").first.click()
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


@pytest.mark.parametrize(("arm", "tokens"), [("memrl", None), ("cheatsheet", 40), ("ace", None)])
def test_a_model_s_entry_is_shown_as_it_was_when_it_was_given(page, visit, tmp_path, arm, tokens):
    settings = {"actor": "rules", "reflector_model": IdealWriter, "window_tokens": tokens}
    run = mulligan.run("oddhouse", protocol="stream", arms=arm, tasks=8, **settings, out=tmp_path)
    *_, last = run.episodes()
    then = {entry.id: entry for entry in run.entries(arm, 7)}[last.recalled[0]]
    first = next(entry for n in range(8) for entry in run.entries(arm, n) if entry.id == then.id)
    assert then != first or arm == "ace"
    visit(run, address("episode", last.key))
    page.get_by_role("link", name=f"entry {then.id}", exact=True).click()
    shown = page.locator("#entries [aria-current=true]")
    expect(shown.locator(".said")).to_have_text(then.text)
    counters = sorted(f"{name} {count:.3g}" for name, count in then.counters.items())
    expect(shown.locator(".tag")).to_have_text(counters)


def test_a_frozen_memory_says_that_it_is(page, visit, tmp_path):
    (tmp_path / "m.toml").write_text('[[entry]]\ntext = "Be brave."')
    settings = {"arms": "recent", "frozen_memory": tmp_path / "m.toml", "tasks": 1, "trials": 1}
    visit(mulligan.run("oddhouse", **settings, out=tmp_path / "run"), "memory?arm=recent")
    expect(page.locator("#played")).to_contain_text("This memory is frozen")
    expect(page.locator("#entries .said")).to_have_text(["Be brave."])


@either_way
def test_not_recalled_leads_to_the_entry_that_was_not_given(page, visit, tmp_path, as_file):
    settings = {"protocol": "stream", "tasks": 12, "memory": part("NeverRecalls")}
    run = mulligan.run("oddhouse", **settings, out=tmp_path / "run")
    [habit, *_] = run.report()["arms"]["NeverRecalls"]["secrets"]["kept_breaking"]
    found = run.why(sample=2)
    visit(run, as_file=as_file)
    page.locator("tr", has_text=habit["secret"]).locator("a").first.click()
    expect(page.locator(".transcript")).to_contain_text(f"broke a secret: {habit['secret']}")
    page.go_back()
    page.get_by_role("link", name="not recalled", exact=True).click()
    expect(page.locator("#shown")).to_have_text(f"{found['losses']['not_recalled']} episodes")
    page.locator(".grid a.mark:visible").first.click()
    expect(page.locator(".loss")).to_contain_text("Held, and not given: entry")
    expect(page.locator(".loss .said").first).to_be_in_viewport()
    assert page.locator(".loss .said").first.text_content() in map(str, run.entries("NeverRecalls"))


@pytest.mark.parametrize("count", [3, 15])
def test_stages_and_every_arm_can_be_read_from_the_overview(page, visit, tmp_path, count):
    stages = [{"tasks": 2}, {"tasks": 1, "frozen": True}, {"tasks": 1, "options": {"changed": 6}}]
    settings = {"arms": "recent", "sweep": {"memory.count": [*range(1, count + 1)]}}
    run = mulligan.run("oddhouse", protocol="stream", stage=stages, **settings, out=tmp_path / "r")
    report, _ = run.report(), visit(run)
    expect(page.locator(".stages thead")).to_contain_text("Stage 3, changed=6 (4 to 4)")
    for card in ("sweep", "secrets"):
        scopes = [re.compile("^in the frozen stage 2"), re.compile("^over the whole stream")]
        expect(page.locator(f"[data-key^={card}] h2 small")).to_have_text(scopes)
    cells = [*report["stages"][1]["sweep"]["cells"].values(), *report["sweep"]["cells"].values()]
    expect(page.locator(".sweep a")).to_have_text([f"{cell['share']:.0%}" for cell in cells])
    colours = "lines => lines.map(line => getComputedStyle(line).stroke)"
    assert len(set(page.locator("polyline").evaluate_all(colours))) == count
    is_on_top = """dots => dots.map(dot => {
        dot.scrollIntoView({block: "center"});
        const box = dot.getBoundingClientRect();
        return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) === dot;
    })"""
    assert page.locator(".chart circle").evaluate_all(is_on_top) == [True] * 3 * count


def test_a_file_marks_the_ticks_that_it_does_not_hold(page, stream, cli, tmp_path):
    cli("view", stream.folder, "--out=part.html", "--limit=16")
    page.goto((tmp_path / "part.html").as_uri())
    expect(page.locator(".chart")).to_contain_text(
        "Flat ticks are episodes that this file does not"
    )
    expect(page.locator(".strips a:not([href]) rect[height='0.4']")).to_have_count(8)
    expect(page.locator(".strips a[href] rect[height='1']")).to_have_count(16)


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
    page.locator(".grid a.mark:visible").click()
    expect(page.locator(".cause")).to_have_text(f"Played on as told. {found['finding']}")
    for place in (page.locator(f"[data-step='{broke}']"), page.locator(".canvas")):
        expect(place).to_contain_text(re.compile("(?=.*broke)(?=.*point of no return)", re.S))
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
    page.locator(f"[data-after='{broke}']").get_by_role("link").first.click()
    expect(page.locator(".transcript")).to_contain_text(f"Step {broke} was only copied")
    expect(page.locator(".transcript")).not_to_contain_text("the agent was told")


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
