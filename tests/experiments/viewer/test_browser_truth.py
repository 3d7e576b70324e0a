"""What the views say of real envs and real logs is so."""

import re

import pytest
from endpoint import completion, is_reflection
from lab import in_turn
from playwright.sync_api import expect
from stored import store_run
from walks import walk

import mulligan
from mulligan.envs.hotpotqa import HotpotQA
from mulligan.experiments.viewer.web.addresses import address

pytestmark = pytest.mark.slow


def first_task(run):
    return address("task", run.keys()[0])


def answering(*actions):
    replies = in_turn(*(f"Action: {action}" for action in actions))
    return lambda request: "Think again." if is_reflection(request) else replies(request)


def test_an_import_of_real_planning_episodes(page, visit, cli, shared, tmp_path):
    cli("import", shared / "traces/pddl.jsonl", "--out", "run")
    visit(mulligan.load(tmp_path / "run"))
    expect(page.locator(".chart")).to_contain_text("4.4 of 60")
    expect(page.locator(".versus thead")).to_contain_text("It solvedgpt-35-turbo solved")
    expect(page.locator(".versus td", has_text=" of ")).to_have_text(
        ["20.7 of 60", "4.4 of 60", "5 of 60", "4.4 of 60"]
    )
    page.get_by_label("Verdict").select_option("lost")
    expect(page.locator("#shown")).to_have_text("509 episodes")
    page.get_by_label("Model", exact=True).select_option("gpt-35-turbo")
    expect(page.locator("#shown")).to_have_text("321 episodes")


def test_lost_is_every_loss_and_an_import_s_loop_is_marked(page, visit, tmp_path):
    circling = ["go down>Cellar", "go up>Hall"] * 9
    episodes = [
        walk(circling, task="round", outcome="out_of_steps"),
        walk(["go>Pit"], task="unsaid"),
        walk(["go>Pit"], task="wrong", outcome="won", won=True, correct=False),
        walk(["go>Pit"], task="right", outcome="lost", correct=True),
        walk([], task="broken", outcome="error"),
        walk([f"push {n}>Nothing happens." for n in range(30)], task="stuck"),
    ]
    visit(store_run(tmp_path / "run", episodes))
    kinds = {"lost": "round stuck unsaid wrong", "won": "right", "stall": "stuck", "loop": "round"}
    for kind, tasks in kinds.items():
        page.get_by_label("Verdict").select_option(kind)
        expect(page.locator(".grid th a:visible")).to_have_text(tasks.split())
    page.get_by_role("link", name="the evaluator sees a loop").click()
    expect(page.locator(".transcript")).to_contain_text("finds a loop: Steps 1 to 13 repeat")
    expect(page.locator(".steps .evidence")).to_have_count(13)


def test_two_wrong_answers_differ_and_the_boxes_name_articles(page, visit, lab):
    env = HotpotQA()
    env.reset(options={"task": env.tasks[0]})
    title = re.search(r"\[(.*?)\]", env.step("search[nothing at all]")[0])[1]
    script = answering(f"search[{title}]", "finish[Oslo]", f"search[{title}]", "finish[Lima]")
    run = lab.run(script, "hotpotqa", tasks=[env.tasks[0]], arms="reflexion")
    visit(run, first_task(run))
    second = page.locator(".trial").nth(1)
    expect(second).to_contain_text("at step 2: “finish[Lima]”, not “finish[Oslo]”")
    expect(second).to_contain_text("After “finish[Lima]”: That answer is wrong.")
    expect(page.locator(".canvas .node").nth(1)).to_contain_text(title[:20])
    expect(page.locator(".canvas")).not_to_contain_text("|")


def test_programs_that_start_alike_are_three_actions_with_their_failed_tests(page, visit, lab):
    start = "def solve_it_with_a_rather_long_name(first_argument, second_argument, third):"
    programs = [f"\n```python\n{start}\n    return {n}\nassert 1 == {n}\n```" for n in (7, 8, 9)]
    options = {"run_code": True}
    run = lab.run(answering(*programs), "humaneval", tasks=1, trials=3, options=options)
    visit(run, first_task(run))
    lines = page.locator(".canvas").get_by_role("button")
    expect(lines).to_have_text([re.compile(rf"return\s+{n}") for n in (7, 8, 9)])
    expect(page.locator(".trial").nth(2)).to_contain_text(
        re.compile("return 9.*”, not “.*return 8")
    )
    expect(page.locator(".last-words").first).to_contain_text("failed")
    page.get_by_role("link", name="Trial 1").click()
    rows = "code => code.offsetHeight / parseFloat(getComputedStyle(code).lineHeight)"
    assert round(page.locator(".steps code").evaluate(rows)) == 3


@pytest.mark.parametrize(("window", "given"), [(3, ["1", "2"]), (1, ["2"])])
def test_lessons_with_one_text_keep_their_numbers(page, visit, lab, window, given):
    run = lab.run(answering("open blue"), tasks="attic", trials=3, window=window, arms="reflexion")
    visit(run, first_task(run))
    expect(page.locator(".window").last.locator(".tag")).to_have_text(
        [f"lesson {n}" for n in given]
    )


@pytest.mark.parametrize("broken", [completion("Thought: I", "length"), "I would rather not."])
def test_a_broken_reply_is_marked_and_the_panel_opens_on_it(page, visit, lab, broken):
    good = "Thought: " + "Let me see.\n" * 80 + "Action: open red"
    episode = lab.once(in_turn(broken, good))
    visit(lab.last, address("episode", episode.key))
    expect(page.locator("[data-step='1']")).to_contain_text("a broken reply")
    page.get_by_role("button", name="Prompt", exact=True).click()
    expect(page.locator("dialog .broken")).to_be_in_viewport()
    page.keyboard.press("End")
    expect(page.locator("dialog .raw").last).to_be_in_viewport()
    page.locator("dialog .raw").last.hover()
    page.mouse.down()
    page.mouse.move(5, 5)
    page.mouse.up()
    page.keyboard.press("Home")  # A round trip, after which it would have closed.
    expect(page.locator("dialog h3").first).to_be_in_viewport()
    page.mouse.click(5, 5)
    expect(page.locator("dialog")).to_be_hidden()


def test_an_import_s_finding_rests_on_no_stray_arm(page, visit, tmp_path):
    sizes = {"stray": 1, "small": 8, "large": 9}
    played = [walk([], arm=arm, task=f"t{n}") for arm in sizes for n in range(sizes[arm])]
    visit(store_run(tmp_path / "run", played))
    expect(page.locator(".versus h2")).to_contain_text("large against the other arms")
    expect(page.locator("h1")).to_contain_text("large")


def test_a_round_that_was_stopped_has_no_share(page, visit, lab):
    run = lab.run(in_turn("Action: open blue", "Action: open red"), tasks="attic", trials=1)
    [lost] = run.episodes(arm="reflexion")
    assert run.fork(lost, step=0, times=8, budget_calls=4, workers=1)["stopped"]
    visit(run, address("episode", lost.key))
    for part in (".forks", ".canvas"):
        expect(page.locator(part)).to_contain_text(re.compile(r"unfinished, only 3 of 8\s*played"))
    expect(page.locator("[data-chip]")).to_have_text("Complete · forks unfinished")
    run.fork(lost, step=0, action="open red")
    expect(page.locator(".forks")).to_contain_text("1 of 1 won")
    expect(page.locator(".forks")).to_contain_text("only 3 of 8")
    run.fork(lost, step=0, times=8)
    expect(page.locator(".forks")).to_contain_text("8 of 8 won")


@pytest.mark.parametrize("as_file", [False, True])
def test_search_finds_a_row_s_name_and_any_apostrophe(page, visit, tmp_path, as_file):
    said = {"a": "The cook\u2019s pan", "b": "The cook's pan", "c": "The pan"}
    played = [walk([f"go>{said[task]}"], task=task, repeat=n) for task in said for n in (1, 2)]
    visit(store_run(tmp_path / "run", played), as_file=as_file)
    for query, count in [("cook's", 4), ("\u201cc · repeat 2\u201d", 1), ("COOK\u2019S", 4)]:
        page.get_by_role("searchbox").fill(query)
        expect(page.locator(".grid .hit mark:visible")).to_have_count(count)
