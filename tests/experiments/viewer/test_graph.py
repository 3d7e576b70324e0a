import json
import random
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from walks import MARKUP, marked_up, three_trials, walk

from mulligan.experiments.viewer.captions import told_apart
from mulligan.experiments.viewer.graphs import layout
from mulligan.experiments.viewer.graphs.action_graph import action_graph, as_episode, overlay_graph
from mulligan.experiments.viewer.graphs.drawing import ROOMS, SHEET, draw
from mulligan.experiments.viewer.graphs.labels import COLOURS
from mulligan.experiments.viewer.graphs.tracks import tracks_of
from mulligan.experiments.viewer.web.picture import picture
from mulligan.inputs import InputError
from mulligan.records import Episode, Step


def edges(graph):
    label = dict(graph.nodes(data="label"))
    return {(label[a], label[b], e["action"]): e["steps"] for a, b, e in graph.edges(data=True)}


def from_text(*pairs):
    steps = [{"action": action, "observation": reply} for action, reply in pairs]
    return action_graph({"steps": steps, "won": False, "intro": None})


def drawn_text(*episodes):
    svg = ElementTree.fromstring(draw(tracks_of(episodes), SHEET, caption=True).render("svg"))
    return [" ".join(text.text.split()) for text in svg.findall(".//{*}text")]


def test_repeats_merge_and_the_evidence_is_marked():
    graph = action_graph(three_trials()[0])
    assert edges(graph) == {
        ("Hall", "Study", "go north"): [1],
        ("Study", "Cellar", "go down"): [2, 4, 6],
        ("Cellar", "Study", "go up"): [3, 5, 7],
    }
    assert [edge["evidence"] for *_, edge in graph.edges(data=True)] == [False, True, True]
    nodes = graph.nodes.values()
    assert [node["label"] for node in nodes if node["start"]] == ["Hall"]
    assert [(node["label"], node["outcome"]) for node in nodes if node["end"]] == [
        ("Study", "loop")
    ]


def test_state_overrules_text():
    steps = [
        Step("push", "Nothing happens.", state="door open"),
        Step("sing", "La.", state="door open"),
    ]
    graph = action_graph(Episode(steps=steps, start_state="4d2bdd73429d4890"))
    opened = "door open\nNothing happens"
    assert edges(graph) == {("Start", opened, "push"): [1], (opened, opened, "sing"): [2]}


def test_without_state_a_command_with_no_effect_is_a_self_loop():
    graph = from_text(
        ("go to drawer 2", "You arrive at drawer 2. The drawer 2 is closed."),
        ("go to drawer 3", "Nothing happens."),
        ("inventory", "You are not carrying anything."),
        ("open drawer 2", "You open the drawer 2. The drawer 2 is open. In it, you see a cd 1."),
        ("go to bed 1", "On the bed 1, you see nothing."),
        ("go to drawer 2", "The drawer 2 is open. In it, you see a cd 1."),
    )
    closed, opened, bed = "drawer 2\nclosed", "drawer 2\ncd 1", "bed 1\nempty"
    assert edges(graph) == {
        ("Start", closed, "go to drawer 2"): [1],
        (closed, closed, "go to drawer 3"): [2],
        (closed, closed, "inventory"): [3],
        (closed, opened, "open drawer 2"): [4],
        (opened, bed, "go to bed 1"): [5],
        (bed, opened, "go to drawer 2"): [6],
    }


def test_a_game_s_own_refusal_is_learnt_and_a_stock_success_is_not():
    assert len(from_text(("jump", "Eh?"), ("sing", "Eh?"), ("eat door", "Eh?"))) == 1
    assert (
        len(from_text(("take key", "Taken."), ("take map", "Taken."), ("take pen", "Taken."))) > 1
    )


def test_where_every_fact_is_listed_a_box_names_a_new_one():
    listed = [f"Ball is a ball. Ball is at room {n}." for n in (1, 2)]
    labels = dict(from_text(*zip(["roll", "kick"], listed, strict=True)).nodes(data="label"))
    assert labels["s2"] == "Ball is at room 2"


def test_coming_back_with_something_is_no_loop():
    there = ("go to bed 1", "On the bed 1, you see nothing.")
    fetch = (
        ("go to desk 1", "On the desk 1, you see a cd 1."),
        ("take cd 1", "You pick up the cd 1."),
    )
    assert len(from_text(there, *fetch, there)) == 5


def test_an_overlay_shows_where_each_trial_turned_off():
    graph = overlay_graph(three_trials())
    turns = {node["label"]: node["left_by"] for node in graph.nodes.values() if node["left_by"]}
    assert turns == {"Study": [2], "Attic": [3]}
    assert graph.edges["s0", "s1", "go north"]["trials"] == {1: [1], 2: [1], 3: [1]}
    text = drawn_text(*three_trials())
    assert {"trial 2 turns off", "Trial 1: LOOP", "Trial 3: WON"} <= set(text)


def test_a_step_with_no_effect_does_not_leave_the_path():
    first = walk(["look>Hall", "north>Study", "down>Cellar"])
    second = walk(["go north>Study", "up>Attic"], trial=2)
    nodes = overlay_graph([first, second]).nodes.values()
    assert [node["label"] for node in nodes if node["left_by"]] == ["Study"]


def test_a_dict_may_have_keys_of_its_own_and_must_have_steps():
    step = {"action": "go", "observation": "Gone.", "thought": None, "seconds": 2}
    assert len(action_graph({"steps": [step], "won": True, "mine": 1})) == 2
    for wrong in ({"won": True}, {"steps": [{}], "won": True}, "episode.jsonl"):
        with pytest.raises(InputError):
            action_graph(wrong)


def test_a_detour_is_one_line_and_a_loop_is_two():
    there_and_back = ["go down>Cellar", "go up>Hall"]
    arrows = re.compile('data-steps="([^"]*)" class="edge"')
    assert arrows.findall(picture(tracks_of([walk(there_and_back)]), "wide")) == ["0:1 0:2"]
    twice = picture(tracks_of([walk(there_and_back * 2)]), "wide")
    assert arrows.findall(twice) == ["0:1 0:3", "0:2 0:4"]


def test_markup_is_drawn_as_text():
    assert MARKUP in " ".join(drawn_text(marked_up()))


@settings(max_examples=25)
@given(st.lists(st.tuples(st.text(max_size=30), st.text(max_size=30)), max_size=6))
def test_any_text_draws_and_every_step_has_one_edge(pairs):
    episode = Episode(steps=[Step(*pair) for pair in pairs])
    steps = [step for *_, taken in action_graph(episode).edges(data="steps") for step in taken]
    assert sorted(steps) == list(range(1, len(pairs) + 1))
    assert "START" in drawn_text(episode)


@pytest.mark.parametrize("rooms", [30, 100_000])
def test_a_huge_episode_is_simplified_with_a_note(rooms):
    rng = random.Random(0)
    text = drawn_text(walk([f"go>Room {rng.randrange(rooms)}" for _ in range(1000)]))
    assert any(line.startswith("Simplified") for line in text)
    assert any(line.endswith("more steps") for line in text)


def test_a_long_loop_is_drawn_whole():
    assert "go down \N{MULTIPLICATION SIGN}500" in drawn_text(
        walk(["go down>Cellar", "go up>Hall"] * 500)
    )


def test_a_line_through_a_label_counts_as_a_collision():
    label = '<<table><tr><td tooltip="t" bgcolor="white">in the way</td></tr></table>>'
    assert layout.measure(f"digraph {{a -> b [label={label}]}}").collisions == 0
    crossed = f"digraph {{a -> a [label={label}]; {{rank=same; a -> b}}}}"
    assert layout.measure(crossed).collisions == 1


@settings(max_examples=30)
@given(
    st.lists(st.lists(st.integers(0, 25), min_size=1, max_size=70), min_size=1, max_size=4),
    st.sampled_from(list(ROOMS)),
)
def test_however_much_is_folded_every_step_and_end_can_be_picked(routes, room):
    trials = [walk([f"go {n}>Room {n}" for n in r], trial=t) for t, r in enumerate(routes, 1)]
    drawn = picture(tracks_of(trials), room)
    picked = " ".join(re.findall('data-steps="([^"]*)"[^>]*tabindex', drawn)).split()
    assert set(picked) == {f"{t}:{n + 1}" for t, r in enumerate(routes) for n in range(len(r))}
    assert "START" in drawn and all(f">Room {route[-1]}<" in drawn for route in routes)


@given(st.lists(st.text("ab \n", max_size=60), max_size=8))
def test_shortened_texts_are_never_alike(texts):
    assert len(set(told_apart(texts, 12).values())) == len(set(texts))


def test_a_secret_is_put_down_only_to_the_trial_that_broke_it():
    first, second = walk(["wait>Hall"]), walk(["wait>Hall"], trial=2)
    second.steps[0].broke = "patience"
    drawn = picture(tracks_of([first, second]), "wide")
    lines = re.findall('data-steps="([^"]*)" tabindex(.*?)</g>', drawn, re.S)
    assert [steps for steps, said in lines if "broke a secret" in said] == ["1:1"]


@pytest.mark.parametrize("name", ["small_models", "textworld", "babyai", "pddl"])
def test_real_episodes_fit_a_laptop_with_no_label_crossed(shared, name):
    lines = (shared / f"traces/{name}.jsonl").read_text().splitlines()[::25]
    for line in lines:
        drawing = draw(tracks_of([as_episode(json.loads(line))]), ROOMS["wide"])
        assert (drawing.overflow(ROOMS["wide"]), drawing.measures.collisions) == (0, 0)


def test_a_win_that_is_not_correct_has_nothing_green():
    wrong = walk(["go>Vault"], outcome="won", won=True, correct=False, evidence=[1])
    drawn = picture(tracks_of([wrong]), "wide")
    assert "WON, yet incorrect" in drawn and COLOURS["won"] not in drawn
