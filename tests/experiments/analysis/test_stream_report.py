"""A stream's figures, against results that are known beforehand."""

import csv
import json

import pytest
from scipy import stats

import mulligan

WINS = {  # Of each repeat: ten positions of learning, and a frozen stage of five.
    "mine": ["0000111111" + "11111", "0010101111" + "11110", "0000001111" + "11101"],
    "none": ["0000100000" + "00001", "0010000010" + "00000", "0000000000" + "01000"],
}


@pytest.fixture
def imported(cli, tmp_path):
    records = [
        {"task": f"t{(n * repeat) % 7}", "arm": arm, "repeat": repeat, "position": n, "steps": []}
        | {"stage": 1 + (n > 10), "frozen": n > 10, "won": mark == "1"}
        for arm, repeats in WINS.items()
        for repeat, marks in enumerate(repeats, 1)
        for n, mark in enumerate(marks, 1)
    ]
    (tmp_path / "e.jsonl").write_text("\n".join(map(json.dumps, records)))
    cli("import", "e.jsonl", "--out", "run")
    return mulligan.load(tmp_path / "run").report()


def test_wins_by_position_by_order_and_by_block(imported):
    arm = imported["arms"]["mine"]
    assert arm["wins_by_position"] == [
        marks.count("1") / 3 for marks in zip(*WINS["mine"], strict=True)
    ]
    assert [order["solved"] for order in arm["stream"]["by_repeat"]] == [11, 10, 8]
    blocks = [(b["from"], b["to"], b["frozen"], b["share"]) for b in arm["stream"]["curve"]]
    assert blocks == [(1, 5, False, 3 / 15), (6, 10, False, 13 / 15), (11, 15, True, 13 / 15)]
    band = stats.t.interval(0.95, 2, 0.2, stats.sem([0.2, 0.4, 0]))
    assert arm["stream"]["curve"][0]["interval"] == pytest.approx([0, band[1]])


def test_the_frozen_stage_is_tested_apart_with_the_repeat_as_unit(imported):
    [whole], [frozen] = imported["comparisons"], imported["stages"][1]["comparisons"]
    assert (whole["unit"], whole["difference"]) == ("repeat", pytest.approx(24 / 45))
    assert (frozen["unit"], frozen["tasks"], frozen["repeats"]) == ("repeat", 5, 3)
    assert frozen["difference"] == pytest.approx(11 / 15)
    assert frozen["p"] >= stats.ttest_rel([1, 0.8, 0.8], [0.2, 0, 0.2]).pvalue
    assert imported["finding"] == imported["stages"][1]["finding"]
    assert "the frozen stage 2" in imported["finding"]


def test_one_repeat_gives_no_test_and_trials_have_no_positions(tmp_path):
    report = mulligan.run("oddhouse", protocol="stream", tasks=20, out=tmp_path / "a").report()
    assert [(c["unit"], c["p"]) for c in report["comparisons"]] == [("repeat", None)]
    report = mulligan.run("oddhouse", tasks=2, out=tmp_path / "b").report()
    assert report["arms"]["reflexion"]["wins_by_position"] is None


def test_an_unfinished_stream_counts_only_what_all_its_repeats_have_played(lab):
    settings = {"protocol": "stream", "trials": 1, "arms": "no-memory", "repeats": 2, "workers": 1}
    run = lab.run(lambda request: "Action: open red", budget_calls=5, **settings)
    arm = run.report()["arms"]["no-memory"]
    assert (arm["tasks"], arm["unfinished"], arm["wins_by_position"]) == (2, 4, [1, 1, 1, None])


def test_every_form_of_a_streams_report(cli, tmp_path):
    stages = [{"tasks": 14}, {"tasks": 7, "options": {"first": 99}, "frozen": True}]
    settings = {"protocol": "stream", "stage": stages, "repeats": 2, "arms": "recent,told"}
    run = mulligan.run("oddhouse", **settings, out=tmp_path / "run")
    for ending in ("csv", "md", "svg"):
        cli("report", "run", "--out", f"r.{ending}")
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    [frozen] = [row for row in rows if (row["arm"], row["frozen"]) == ("recent", "True")]
    assert float(frozen["solved"]) == sum(e.won for e in run.episodes(arm="recent") if e.frozen) / 2
    sizes = [len({e.lesson for e in run.episodes(arm="recent", repeat=n)} - {None}) for n in (1, 2)]
    assert float(frozen["memory_entries"]) == sum(sizes) / 2
    assert "Stage 2, frozen, first=99 (positions 15 to 21)" in (tmp_path / "r.md").read_text()
    assert all(word in (tmp_path / "r.svg").read_text() for word in ("floor", "ceiling", "frozen"))


def test_episodes_of_a_stream_are_shown_drawn_and_taken_over_by_position(cli, tmp_path):
    stages = [{"tasks": 1}, {"tasks": 1, "options": {"clues": "late", "world": 5}}]
    run = mulligan.run("oddhouse", protocol="stream", stage=stages, out=tmp_path / "run")
    second = next(run.episodes(position=2))
    shown = cli("show", "run", "--position", 2).stdout
    assert "position 2 · world 5" in shown
    assert any(f"broke a secret: {sentence}" in shown for sentence in second.secrets.values())
    played = cli("play", "run", "--position", 2, "--step", len(second.steps))
    assert (played.stderr, "a secret" in played.stdout) == ("", False)
    cli("graph", "run", "--format", "dot", "--out", "graphs")
    assert len(list((tmp_path / "graphs").rglob("*.dot"))) == 4
