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
    expect(page.locator("td", has_text=" vs ")).to_have_text(
        ["4.4 vs 20.7 of 60", "4.4 vs 5 of 60"]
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
    ]
    visit(store_run(tmp_path / "run", episodes))
    for kind, tasks in [("lost", "round unsaid wrong"), ("won", "right"), ("circling", "round")]:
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
