import json

import networkx as nx
import pytest
from stored import store_run
from walks import MARKUP, sample_run, three_trials, walk

from mulligan.experiments.store.selection import find_trials
from mulligan.experiments.viewer.graphs.files import graph_bytes
from mulligan.experiments.viewer.web.notebook import episode_html
from mulligan.inputs import InputError


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return sample_run(tmp_path_factory.mktemp("viewer") / "run")


@pytest.mark.parametrize(
    ("format", "start"),
    [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph")],
)
def test_formats(format, start):
    assert graph_bytes(three_trials(), format).startswith(start)


def test_graph_writes_one_trial_or_any_two(run, cli, tmp_path):
    done = cli("graph", run.folder, "--task", "maze-1", "--trial", "1", "--out", "one.GraphML")
    assert done.stderr == ""
    steps = nx.read_graphml(tmp_path / "one.GraphML").edges(data="steps")
    assert [json.loads(taken) for *_, taken in steps] == [[1], [2, 4, 6], [3, 5, 7]]
    cli("graph", run.folder, "--task", "maze-1", "--trial", "1,3", "--out", "new/two.svg")
    svg = (tmp_path / "new/two.svg").read_text()
    assert "Trial 3: WON" in svg and "Trial 2" not in svg


def test_graph_writes_a_whole_run_inside_the_folder(run, cli, tmp_path):
    cli("graph", run.folder, "--out", "all", "--format", "graphml")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) == 7 and all(path.is_relative_to(tmp_path / "all") for path in files)
    assert tmp_path / "all/maze/maze-1/reflexion-overlay.graphml" in files
    actions = {a for path in files for *_, a in nx.read_graphml(path).edges(data="action")}
    assert MARKUP in actions


def test_tasks_whose_names_make_the_same_file_name_keep_both_files(cli, tmp_path):
    run = store_run(tmp_path / "run", [walk([], task=task) for task in ("a/b", "a?b", "A_b")])
    cli("graph", run.folder, "--out", "all")
    assert len({str(path).lower() for path in (tmp_path / "all").rglob("*.svg")}) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("graph --task maze-1 --out a.jpg", "svg, png"),
        ("graph --out a.svg", "folder for the whole run"),
        ("graph --task maze-1 --trial 9 --out a.svg", "Choose from: 1, 2, 3"),
        ("graph --task maze-1 --trial x --out a.svg", "as in 1,3"),
        ("view --out run.sqlite", "ends in .html"),
        ("view --task maze-1", "go with --out"),
        ("play --task maze-1 --step 9", "has 3 steps"),
    ],
)
def test_wrong_calls_are_refused(run, cli, tmp_path, arguments, message):
    command, *rest = arguments.split()
    assert message in cli(command, run.folder, *rest, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_task_is_found_by_id_prefix_or_glob(run):
    def found(task, arm=None):
        return find_trials(run, task, arm=arm)[0].key[1:3]

    assert found("maze-1") == ("maze-1", "reflexion")
    assert found("maze-1", "retry") == ("maze-1", "retry")
    assert found("maze-2") == found("*20") == ("maze-20", "reflexion")
    for wrong, message in [
        (["maze"], "2 tasks match"),
        (["mase-20"], "Did you mean 'maze-20'"),
        (["maze-1", "retyr"], "Did you mean 'retry'"),
    ]:
        with pytest.raises(InputError, match=message):
            found(*wrong)


def test_show_tells_the_trials_and_what_each_lesson_changed(run, cli):
    lines = [
        line.strip() for line in cli("show", run.folder, "--task", "maze-1").stdout.split("\n")
    ]
    expected = [
        "↻ Trial 1: loop after 7 steps",
        "Goal still unmet: you hold the coin",
        "= Trial 2: stall (a model's opinion) after 2 steps",
        "Left the path of trial 1 at step 2: “go east”, not “go down”.",
        "+ Take the gold unicorn from the attic.",
        "- Next time go east.",
        "In the window: lessons 1, 2",
    ]
    assert [line for line in lines if line in expected] == expected
    assert any(
        line.startswith("Lesson 2 · by a person · ungrounded: gold unicorn") for line in lines
    )


def test_show_prints_steps_as_text(run, cli):
    steps = cli("show", run.folder, "--task", "maze-1", "--trial", "1").stdout
    assert "[sent as: go north]" in steps and "*  4> go down" in steps and "Trial 2" not in steps
    odd = cli("show", run.folder, "--env", "../odd", "--steps").stdout
    assert MARKUP in odd and "\\x1b[2J" in odd and "\x1b" not in odd


def test_runs_and_episodes_display_themselves(run):
    assert "<svg" in run._repr_html_() and "too few to tell" in run._repr_html_()
    page = episode_html(next(run.episodes(env="../odd")))
    assert "data:image/svg+xml" in page and "&lt;img src=x" in page and "<img src=x" not in page
