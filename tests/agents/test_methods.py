"""Each published memory's own rules, driven by scripted replies."""

import ast
import json
from pathlib import Path

import pytest
from endpoint import completion, is_reflection, text_of
from keepers import METHODS, form_of, keeper
from lab import DOORS, in_turn

import mulligan
from mulligan.experiments.store.history import entries_at
from mulligan.memory import methods


@pytest.fixture
def stream(lab):
    """One task, again and again. `results` has a w or an l for each episode."""

    def run(arm, results, *replies, positions=None, tasks="attic", **settings):
        doors = in_turn(*(f"Action: open {'red' if r == 'w' else 'blue'}" for r in results))
        answers = in_turn(*(r if isinstance(r, str) else json.dumps(r) for r in replies or [""]))

        def script(request):
            if "input" in request:
                return keeper(request)
            if is_reflection(request):
                return "Try another door."
            return (answers if form_of(request) else doors)(request)

        stage = [{"tasks": tasks, "passes": positions or len(results)}]
        lab.last = lab.run(script, protocol="stream", trials=1, stage=stage, arms=arm, **settings)
        assert lab.last.stopped is None
        return lab.last

    return run


def held(run, position=None, kind=""):
    entries = entries_at(run, next(iter(run.arms)), 1, position)
    return [(entry.text, *entry.counters.values()) for entry in entries if entry.kind == kind]


def bad_replies(run):
    return next(iter(run.report()["arms"].values()))["memory"]["bad_replies"]


def prompts(lab, form):
    return [text_of(r) for r in lab.requests if "input" not in r and form_of(r) == form]


def test_exprag_keeps_wins_raw_and_gives_the_four_nearest(tmp_path):
    run = mulligan.run(
        "oddhouse",
        protocol="stream",
        arms="exprag",
        tasks=60,
        options={"secrets": 6},
        window_tokens=9000,
        out=tmp_path,
    )
    *earlier, last = run.episodes()
    wins = [episode for episode in earlier if episode.won]
    unlike = {(win.objective, *(step.action for step in win.steps)) for win in wins}
    assert (len(held(run, 59)), len(last.lessons), 4 < len(wins) < 59) == (len(unlike), 4, True)
    for lesson in last.lessons:
        assert any(all(f"> {s.action}\n{s.observation}" in lesson for s in w.steps) for w in wins)
    assert run.report()["tokens"]["calls"] == 0


def changes(*listed):
    return {"changes": [dict(zip(("do", "rule", "text"), c, strict=False)) for c in listed]}


def test_expel_counts_votes(stream):
    replies = [
        changes(("add", None, "A"), ("add", None, "B")),  # They become entries 3 and 4.
        changes(("agree", 3), ("agree", 3), ("remove", 4)),
        changes(("edit", 3, "A2"), ("remove", 4)),
        changes(("remove", 3), ("agree", 99)),
    ]
    run = stream("expel", "lw" * 4, *replies, positions=4)
    assert [held(run, n, "rule") for n in (1, 2, 3, 4)] == [
        [("A", 2), ("B", 2)],
        [("A", 3), ("B", 1)],
        [("A2", 4)],
        [("A2", 4)],
    ]
    first, retry, *_ = run.episodes(position=2)
    assert (first.lessons[1:], retry.lessons[1:]) == (["A", "B"], ["A", "B", "Try another door."])
    assert (bad_replies(run), held(run, kind="lesson")) == (1, [])
    arm = run.report()["arms"]["expel"]
    assert (arm["solved_by_trial"], arm["stream"]["retries"], arm["stream"]["won_on_retry"]) == (
        [0],
        4,
        4,
    )


def test_expel_holds_twenty_rules_and_a_full_list_loses_three_votes(stream):
    adding = [changes(*(("add", None, f"{n}.{m}") for m in range(5))) for n in range(6)]
    run = stream("expel", "lw" * 7, *adding, changes(("remove", 30)), positions=7)
    assert [len(held(run, n, "rule")) for n in range(1, 8)] == [4, 8, 12, 16, 20, 20, 19]


def test_expel_reads_eight_wins_at_once_and_tries_four_times(stream, lab):
    run = stream("expel", "w" * 8 + "llll", changes(), positions=9)
    [prompt] = prompts(lab, "changes")
    assert prompt.count("Daylight.") == 8
    assert [bool(e.lesson) for e in run.episodes(position=9)] == [True, True, True, False]


def test_awm_induces_its_routine_again_from_wins_alone(stream, lab):
    run = stream("awm", "wlwww", *({"routine": f"R{n}"} for n in range(4)))
    assert [held(run, n) for n in (1, 2, 5)] == [[("R0", 1)], [("R0", 1)], [("R3", 4)]]
    assert [prompt.count("Daylight.") for prompt in prompts(lab, "routine")] == [1, 2, 3, 3]
    assert "R2" in prompts(lab, "routine")[-1]


def test_awm_has_a_routine_for_each_kind_of_task(lab):
    settings = {"protocol": "stream", "trials": 1, "actor": "rules", "options": {"secrets": 6}}
    run = lab.run(keeper, "oddhouse", arms="awm", tasks=100, **settings)
    kinds = {episode.task_type for episode in run.episodes() if episode.won}
    assert len(held(run)) == len(kinds) > 1


def test_the_cheatsheet_is_rewritten_whole_and_never_emptied(stream, lab):
    sheets = ["<cheatsheet>One</cheatsheet>", "<cheatsheet> </cheatsheet>", "<cheatsheet>Cut sh"]
    run = stream(
        "cheatsheet",
        "llll",
        *sheets,
        "In <cheatsheet> tags: <cheatsheet>Two</cheatsheet>",
        memory_reasks=0,
    )
    assert [held(run, n) for n in (1, 2, 3, 4)] == [[("One",)]] * 3 + [[("Two",)]]
    assert (bad_replies(run), "One" in prompts(lab, "cheatsheet")[-1]) == (2, True)


def bullets(*texts, replaces=None):
    return {"bullets": [{"section": "S", "text": text, "replaces": replaces} for text in texts]}


def test_ace_tags_the_bullets_that_were_used_and_applies_small_changes(stream):
    replies = [
        *({"insight": "i"}, bullets("A", "B")),
        *({"insight": "i", "helpful": [1], "harmful": [2]}, bullets("A", "C")),
        *({"insight": "i", "helpful": [1, 1]}, bullets("B2", replaces=2)),
        {"insight": "i", "helpful": [1, 9]},
    ]
    run = stream("ace", "llww", *replies)
    assert held(run, 2) == [("S: A", 1, 0), ("S: B", 0, 1), ("S: C", 0, 0)]
    assert held(run, 3) == held(run, 4) == [("S: A", 2, 0), ("S: B2", 0, 0), ("S: C", 0, 0)]
    assert bad_replies(run) == 1


def test_ace_can_merge_near_duplicates(stream):
    texts = ["always open the red door first", "always open the red door first, please", "knock"]
    own = {"memory": {"use": "ace", "merge": 0.9}, "embedding_model": "e"}
    run = stream("ace", "l", {"insight": "i"}, bullets(*texts), **own)
    assert [text for text, *_ in held(run)] == [f"S: {texts[0]}", "S: knock"]


def test_reasoningbank_appends_three_items_and_gives_those_of_the_nearest_task(stream, lab):
    items = [{"items": [{"title": f"T{n}", "when": "W", "content": "C"}] * 4} for n in range(4)]
    run = stream("reasoningbank", "wlll", *items, tasks="attic,barn", positions=2)
    episodes = list(run.episodes())
    before = [e.task for e in episodes].index(episodes[-1].task)
    assert (len(held(run)), episodes[-1].lessons) == (12, [f"T{before}\nWhen: W\nC"] * 3)
    assert ["why it succeeded" in prompt for prompt in prompts(lab, "items")[:2]] == [True, False]


def test_memrl_moves_utilities_and_prefers_what_has_won(stream):
    run = stream("memrl", "lwllll", *({"procedure": f"P{n}"} for n in range(1, 7)))
    utilities = [[round(utility, 3) for _, utility in held(run, n)] for n in (1, 2, 3, 4)]
    assert utilities == [[0], [0.3, 0], [-0.09, -0.3, 0], [-0.363, -0.51, -0.3, 0]]
    assert next(run.episodes(position=5)).lessons == ["P1", "P3", "P4"]


JUNK = ["I would rather not.", "{}", '{"changes": 3, "items": [{}], "routine": " "}', "[" * 5000]


@pytest.mark.parametrize(
    "junk", [*JUNK, completion(""), completion('{"rou', "length")], ids=range(6)
)
def test_a_reply_in_the_wrong_form_is_counted_and_changes_nothing(lab, junk):
    def script(request):
        return junk if form_of(request) else "Action: open red"

    settings = {"protocol": "stream", "trials": 1, "stage": [{"tasks": "attic", "passes": 8}]}
    begun = lab.run(lambda r: keeper(r, script), arms=list(METHODS[1:]), **settings)
    run = lab.resume(begun, script, stage=[*settings["stage"], {"tasks": "attic", "passes": 8}])
    counted = {name: arm["memory"]["bad_replies"] for name, arm in run.report()["arms"].items()}
    assert (run.stopped, counted) == (None, dict.fromkeys(METHODS[1:], 8) | {"expel": 1})
    for arm in run.arms:
        before, after = ([e.text for e in entries_at(run, arm, 1, n)] for n in (8, 16))
        assert before == after != []
    lab.resume(run)
    assert lab.requests == []


def test_a_form_is_found_among_thoughts_fences_and_drafts(stream):
    reply = 'Like {"procedure": "a draft"}:\n```json\n{"procedure": "a\nb"}```'
    reply += '<think>{"procedure": "a thought"}</think>'
    assert held(stream("memrl", "l", reply)) == [("a\nb", 0)]


def test_a_full_context_is_met_with_fewer_examples(stream, lab):
    stream("expel", "w" * 8, changes(), context=700)
    assert 1 < prompts(lab, "changes")[0].count("Daylight.") < 8


@pytest.mark.parametrize("name", [*METHODS, "lessons"])
def test_a_method_is_short_and_uses_only_what_a_users_memory_can(name):
    text = Path(methods.__file__).with_name(f"{name}.py").read_text()
    imports = [n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.ImportFrom)]
    names = {a.name for n in imports if n.module.startswith("mulligan") for a in n.names}
    assert names <= {*mulligan.__all__, "Ask", "Prompts"}  # The types of `model` and `prompts`.
    assert len(text.splitlines()) <= 110


def test_the_methods_also_run_in_trials(lab):
    run = lab.run(keeper, DOORS, arms=["relevant", *METHODS], max_steps=3)
    assert run.stopped is None
    assert all(arm["memory"]["entries"] for arm in run.report()["arms"].values())
