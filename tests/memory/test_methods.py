"""Each published memory's own rules, driven by scripted replies."""

import json
import re
from functools import partial
from pathlib import Path

import pytest
from endpoint import completion, error, is_reflection, text_of
from ideal_writer import IdealWriter
from keepers import METHODS, form_of, keeper
from lab import DOORS, in_turn

import mulligan
from mulligan.experiments.store.history import entries_at
from mulligan.memory import methods
from mulligan.memory.catalog import load_prompts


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


def test_expel_counts_votes_and_numbers_its_rules_by_them(stream):
    replies = [
        changes(("add", None, "A"), ("add", None, "B")),
        changes(("agree", 2), ("agree", 2), ("remove", 1), ("agree", 99)),
        changes(("edit", 1, "B2"), ("remove", 2), ("add", None, " ")),
        changes(("agree", 99)),
        *[changes(("agree", 99))] * 2,  # It is asked again.
        changes(),
    ]
    run = stream("expel", "lw" * 4, *replies, positions=4)
    assert [held(run, n, "rule") for n in (1, 2, 3, 4)] == [
        [("A", 2), ("B", 2)],
        [("A", 1), ("B", 3)],
        [("B2", 4)],
        [("B2", 4)],
    ]
    first, retry, *_ = run.episodes(position=3)
    assert first.lessons[:2] == retry.lessons[:2] == ["Rule 1. B", "Rule 2. A"]
    assert retry.lessons[-1] == "Try another door."
    assert (bad_replies(run), held(run, kind="lesson")) == (1, [])
    arm = run.report()["arms"]["expel"]
    assert (arm["solved_by_trial"], arm["stream"]["retries"], arm["stream"]["won_on_retry"]) == (
        [0],
        4,
        4,
    )


def test_expel_never_truncates_its_list_and_a_removal_counts_threefold_from_25(stream):
    adding = [changes(*(("add", None, f"{n}.{m}") for m in range(5))) for n in range(7)]
    replies = [*adding[:6], changes(("remove", 1)), adding[6], changes(), changes(("remove", 1))]
    run = stream("expel", "lw" * 9, *replies, changes(), positions=9)
    sizes = [len(held(run, n, "rule")) for n in range(1, 10)]
    assert sizes == [4, 8, 12, 16, 20, 24, 24, 28, 27]


def test_expel_reads_the_last_few_wins_before_it_is_tested(lab):
    stages = [{"tasks": "attic", "passes": 3}, {"tasks": "barn", "frozen": True}]
    rule = json.dumps(changes(("add", None, "Go for red.")))
    script = lambda request: rule if form_of(request) else "Thought: Warm.\nAction: open red"  # noqa: E731
    run = lab.run(script, protocol="stream", trials=1, stage=stages, arms="expel")
    [prompt], [test] = prompts(lab, "changes"), run.episodes(position=4)
    assert (prompt.count("Daylight."), test.lessons[0]) == (3, "Rule 1. Go for red.")
    assert "Thought: Warm.\n> open red" in test.lessons[1]
    lab.resume(run, stage=[*stages, {"tasks": "cellar"}])
    assert [prompt.count("Daylight.") for prompt in prompts(lab, "changes")] == [1]


def test_expel_passes_over_an_example_that_is_too_long(lab, tmp_path):
    wins = {"Leave the attic.": "long " * 200, "Leave the barn.": "B", "Leave the dairy.": "D"}
    entries = (f'[[entry]]\nkind = "win"\nkey = "{k}"\ntext = "{t}"\n' for k, t in wins.items())
    (saved := tmp_path / "m.toml").write_text("".join(entries))
    episode = lab.once(keeper, arms="expel", frozen_memory=saved, window_tokens=100)
    assert (sorted(episode.lessons), episode.dropped) == (["B", "D"], 334)


def test_expel_reads_eight_wins_at_once_and_tries_four_times(stream, lab):
    run = stream("expel", "w" * 8 + "llll", changes(), positions=9)
    [prompt] = prompts(lab, "changes")
    assert prompt.count("Daylight.") == 8
    assert [bool(e.lesson) for e in run.episodes(position=9)] == [True, True, True, False]


def routines(*steps):
    return {"routines": [{"name": "N", "steps": text} for text in steps]}


def test_awm_induces_all_its_routines_again_from_wins_alone(stream, lab):
    run = stream("awm", "wlww", routines("A", "B"), routines("B", "C"), routines())
    kept = [[text[2:] for [text] in held(run, n)] for n in (1, 2, 3, 4)]
    assert kept == [["A", "B"], ["A", "B"], ["B", "C"], ["B", "C"]]
    assert [prompt.count("Daylight.") for prompt in prompts(lab, "routines")] == [1, 2, 3]
    assert "N\nC" in prompts(lab, "routines")[-1]


def test_a_routine_of_awm_serves_two_types_of_task(tmp_path):
    settings = {"protocol": "stream", "arms": "awm", "reflector_model": IdealWriter}
    run = mulligan.run("oddhouse", tasks=60, options={"secrets": 6}, **settings, out=tmp_path)
    wins = [episode for episode in run.episodes() if episode.won]
    read = next(x.request for x in run.exchanges(wins[-1]))["messages"][0]["content"]
    assert all(chore in read for chore in ("Wash it", "two marks", "Carry it", "stuffed animals"))
    [routine] = (e for e in entries_at(run, "awm", 1) if "Marking" in e.text and e.id < 9)
    helped = {e.task_type for e in wins if routine.id in e.recalled and "mark" in e.task_type}
    assert len(helped - {routine.origin.split()[1][:-7]}) >= 2


def test_the_cheatsheet_is_rewritten_whole_at_temperature_0_and_never_emptied(stream, lab):
    sheets = [
        "<cheatsheet>One</cheatsheet>",
        "<cheatsheet> </cheatsheet>",
        "No <cheatsheet> yet.",
    ]
    run = stream("cheatsheet", "llll", *sheets, "<cheatsheet>Two</cheatsheet>", memory_reasks=0)
    assert [held(run, n) for n in (1, 2, 3, 4)] == [[("One",)]] * 3 + [[("Two",)]]
    assert (bad_replies(run), "One" in prompts(lab, "cheatsheet")[-1]) == (2, True)
    assert "2500 words" in prompts(lab, "cheatsheet")[0]
    assert {r["temperature"] for r in lab.requests if form_of(r)} == {0}


def test_the_cheatsheet_is_written_by_a_model_that_refuses_a_temperature(lab):
    def script(request):
        refused = form_of(request) and "temperature" in request
        return error(400, "Unsupported parameter: 'temperature'") if refused else keeper(request)

    run = lab.run(script, protocol="stream", trials=1, arms="cheatsheet", reflector_model="thinker")
    assert (run.stopped, bad_replies(run), len(held(run))) == (None, 0, 1)


@pytest.mark.parametrize(
    "reply",
    [
        "<cheatsheet>\nRed\n</cheatsheet>\nI put it between <cheatsheet> and </cheatsheet>.",
        "<cheatsheet>Red</cheatsheet> It starts at <cheatsheet> and stops at </cheatsheet>",
        "<cheatsheet>Red</cheatsheet>\n<cheatsheet> and </cheatsheet>",
        "<cheatsheet>Red</cheatsheet>\nNote: <cheatsheet> opens it, and </cheatsheet> ends it.",
        "<cheatsheet>\nRed\n</cheatsheet>\nThe <cheatsheet> tag is as you asked, I hope.",
        "In <cheatsheet> tags: <cheatsheet>Red</cheatsheet>",
        "It was:\n<cheatsheet>\nBlue, say\n</cheatsheet>\nNow:\n<cheatsheet>\nRed\n</cheatsheet>",
        "Here you are <cheatsheet>\r\nRed\r\n</cheatsheet>",
        "```\n<CHEATSHEET>\nRed\n</CHEATSHEET>\n```",
        "<cheatsheet>\nRed",
        "It was:\n<cheatsheet>\nBlue, say\n</cheatsheet>\nNow:\n<cheatsheet>\nRed",
    ],
)
def test_the_sheet_is_found_beside_remarks(stream, reply):
    assert held(stream("cheatsheet", "l", reply)) == [("Red",)]


def bullets(*texts, replaces=None):
    return {"bullets": [{"section": "S", "text": text, "replaces": replaces} for text in texts]}


def test_ace_counts_votes_and_applies_each_good_change(stream):
    replies = [
        *({"insight": "i"}, bullets("A", "B")),
        *({"insight": "i", "helpful": [1], "harmful": [2]}, bullets("A", "C", replaces=True)),
        *({"insight": "i", "helpful": [1, 1]}, bullets("B2", replaces=2)),
        *({"insight": "i", "helpful": [3, 12]}, bullets("D", replaces=0)),
    ]
    run = stream("ace", "llww", *replies)
    assert held(run, 2) == [("S: A", 1, 0), ("S: B", 0, 1), ("S: C", 0, 0)]
    assert held(run, 4) == [("S: A", 2, 0), ("S: B2", 0, 0), ("S: C", 1, 0), ("S: D", 0, 0)]
    third = next(run.episodes(position=3))
    assert third.lessons[1:3] == ["[1] (helped 1, misled 0) S: A", "[2] (helped 0, misled 1) S: B"]
    assert (third.recalled, bad_replies(run)) == ([1, 2, 3], 0)


def test_ace_has_a_large_playbook_and_its_reviewer_reads_what_was_cited(lab, tmp_path):
    entries = (f'[[entry]]\ntext = "Tip number {n} is here."\n' for n in range(1, 901))
    (saved := tmp_path / "m.toml").write_text("".join(entries))
    script = partial(keeper, otherwise=in_turn("Thought: By [7, 9] and [800].\nAction: open red"))
    episode = lab.once(script, protocol="stream", arms="ace", initial_memory=saved)
    [review], [curation] = prompts(lab, "insight"), prompts(lab, "bullets")
    assert (len(episode.recalled), episode.dropped, curation.count("Tip number")) == (900, 0, 900)
    assert re.findall(r"Tip number (\d+)", review) == ["7", "9", "800"]


@pytest.mark.parametrize("how", ["initial_memory", "frozen_memory"])
@pytest.mark.parametrize("said", ["maximum context length is 3000", "context_length_exceeded"])
def test_a_full_context_costs_ace_its_worst_bullets(lab, tmp_path, how, said):
    entry = '[[entry]]\ntext = "Tip {0}, of a fair length, as tips go."\ncounters.helpful = {0}\n'
    (saved := tmp_path / "m.toml").write_text("".join(map(entry.format, range(200, 0, -1))))
    script = lambda r: error(400, said) if len(text_of(r)) > 9000 else keeper(r)  # noqa: E731
    run = lab.run(script, protocol="stream", trials=1, max_steps=2, arms="ace", **{how: saved})
    for episode in run.episodes():
        assert (episode.lessons[0][:13], episode.recalled[:3]) == ("Your playbook", [1, 2, 3])
        assert episode.dropped > 0 and 200 not in episode.recalled
    assert (run.stopped, bad_replies(run)) == (None, 0)


def test_a_sheet_that_has_outgrown_the_context_is_still_rewritten(stream):
    sheets = (f"<cheatsheet>{text}</cheatsheet>" for text in ("word " * 4000, "Short"))
    assert held(stream("cheatsheet", "ll", *sheets, context=4096)) == [("Short",)]


def test_expel_reads_a_batchs_last_wins_once_all_its_tasks_have_ended(lab):
    def script(request):
        knows = "Mistake" in text_of(request) or "dairy" in text_of(request)
        return f"Action: open {'red' if knows else 'blue'}"

    for seed in (0, 1):
        reply = lambda r: keeper(r) if is_reflection(r) else keeper(r, script)  # noqa: E731
        lab.run(reply, protocol="stream", trials=1, arms="expel", batch=4, seed=seed)
        assert prompts(lab, "changes")[-1].count("Daylight.") == 4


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


def test_reasoningbank_is_given_the_judges_reason(lab):
    said = '{"reason": "It saw daylight.", "won": true}'
    script = lambda r: said if form_of(r) == "reason" else keeper(r)  # noqa: E731
    lab.once(script, protocol="stream", arms="reasoningbank", feedback="model")
    assert "It saw daylight." in prompts(lab, "items")[0]


def test_memrl_moves_utilities_and_shows_labelled_episodes(stream):
    run = stream("memrl", "lwllll", *({"procedure": f"P{n}"} for n in range(1, 7)))
    utilities = [[round(utility, 3) for _, utility in held(run, n)] for n in (1, 2, 3, 4)]
    assert utilities == [[0], [0.3, 0], [-0.09, -0.3, 0], [-0.363, -0.51, -0.3, 0]]
    assert next(run.episodes(position=5)).recalled == [1, 3, 4]
    loss, win = next(run.episodes(position=3)).lessons
    assert re.search(r"(?s)was not won.*> open blue\nA pit.*failure:\nP1$", loss)
    assert re.search(r"(?s)was won.*> open red\nDaylight.*procedure:\nP2$", win)


def test_an_old_entry_of_high_utility_comes_back_in_memrl():
    entries, task = mulligan.Entries(), mulligan.Episode(objective="Boil the kettle.")
    old = entries.add("Fill it first.", key=task.opening, utility=0.99)
    for number in range(9):
        entries.add(f"Wrong {number}.", key=task.opening, utility=-0.9)
        entries.add(f"Elsewhere {number}.", key=f"Feed cat {number} by the kettle.", utility=0)
    assert old in methods.MemRL(entries, None, None).recall(task)


def test_memrl_files_nearly_equal_tasks_under_one_query():
    memory = methods.MemRL(mulligan.Entries(), lambda _: '{"procedure": "P"}', load_prompts())
    long = " ".join(f"w{n}" for n in range(99))
    for objective in (f"{long} a1", f"{long} a2", "Feed the cat."):
        memory.remember(mulligan.Episode(objective=objective))
    assert [entry.key[-3:] for entry in memory.entries] == [" a1", " a1", "at."]


JUNK = ["I would rather not.", '{"changes": 3, "items": [{}], "routines": [{"steps": " "}]}']


@pytest.mark.parametrize(
    "junk", [*JUNK, completion(""), completion('{"rou', "length")], ids=range(4)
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


def test_a_full_context_is_met_with_fewer_examples(stream, lab):
    stream("expel", "w" * 8, changes(), context=700)
    assert 1 < prompts(lab, "changes")[0].count("Daylight.") < 8


@pytest.mark.parametrize("name", [*METHODS, "lessons", "history", "notes"])
def test_a_method_fits_one_short_file(name):
    assert len(Path(methods.__file__).with_name(f"{name}.py").read_text().splitlines()) <= 120


@pytest.mark.parametrize("arm", METHODS[1:])
def test_a_slip_in_every_reply_changes_no_entry(tmp_path, arm):
    def entries(slips):
        writer = {"reflector_model": {"use": IdealWriter, "slips": slips}, "reflector": "rules"}
        settings = {"protocol": "stream", "tasks": 25, "arms": arm, "memory_reasks": 0}
        run = mulligan.run("oddhouse", **settings, **writer, out=tmp_path / str(slips))
        return list(entries_at(run, arm, 1))

    assert entries(True) == entries(False) != []


@pytest.mark.parametrize("arm", [*METHODS, "recent", "relevant", "history"])
def test_any_memory_starts_from_a_persons_file_and_goes_on_learning(lab, tmp_path, arm):
    (saved := tmp_path / "m.toml").write_text('[[entry]]\ntext = "In the attic, open blue."')
    script = lambda request: keeper(request, in_turn("Action: open red"))  # noqa: E731
    episode = lab.once(script, protocol="stream", arms=arm, initial_memory=saved)
    assert (episode.recalled, "open blue" in episode.lessons[-1]) == ([1], True)
    assert [entry.text for entry in entries_at(lab.last, arm, 1, 0)] == ["In the attic, open blue."]
    assert (lab.last.stopped, bad_replies(lab.last)) == (None, 0)
    assert lab.last.changes(arm, 1) != []


class Terse(methods.ACE):
    def __init__(self, most: int = 9, **ace):
        super().__init__(**ace)
        self.most = most

    def recall(self, episode):
        return super().recall(episode)[: self.most]


class Shouted:
    reads_wins = True

    def __init__(self, entries):
        self.inner = methods.Relevant(entries, count=1)

    def recall(self, episode):
        return [entry.shown_as(entry.text.upper()) for entry in self.inner.recall(episode)]

    def remember(self, episode):
        self.inner.remember(episode)


def test_a_built_in_memory_can_be_subclassed_or_wrapped(lab):
    arms = {"terse": {"memory": {"use": Terse, "most": 2}}, "loud": {"memory": Shouted}}
    run = lab.run(keeper, protocol="stream", trials=1, max_steps=2, arms=arms)
    terse, loud = (next(run.episodes(arm=arm, position=4)) for arm in arms)
    assert (terse.recalled, terse.lesson, len(loud.recalled)) == ([1], None, 1)
    assert loud.lessons[0].startswith("MISTAKE: I WANDERED")


def test_the_methods_also_run_in_trials(lab):
    run = lab.run(keeper, DOORS, arms=["relevant", *METHODS], max_steps=3)
    assert run.stopped is None
    assert all(arm["memory"]["entries"] for arm in run.report()["arms"].values())
