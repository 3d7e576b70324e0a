import csv
import shutil
import subprocess

import pytest
from endpoint import text_of
from faulty import part
from keepers import keeper
from lab import DOORS
from results import played, run_of
from stored import store_run

import mulligan
from mulligan.experiments.analysis.stats import wilson

NAMES = ["a_b 50% & c", '[x] *$y^{2}$ ~ \\input{z} #1 <|> -- "é" 中', "=cmd"]
LONG = "pick_heat_then_place_in_recep"


@pytest.fixture
def run(tmp_path):
    episodes = []
    for arm, results in zip(NAMES, ["W LW LL", "LL LL LW", "W W E"], strict=True):
        model = "rule-based baseline" if arm == "=cmd" else "m_1"
        episodes += played(arm, results, env="R&D", model=model)
        for episode in episodes:
            episode.task_type = "100%" if episode.task == "t000" else LONG
    episodes += played(NAMES[0], "LW", env="cave_2", model="m_1")
    return run_of(tmp_path / "run", episodes, tasks={})


def read(file):
    with file.open(newline="") as lines:
        return list(csv.DictReader(lines))


def test_a_wide_csv_has_a_row_for_each_arm_and_figures_by_env_or_type(run, cli, tmp_path):
    cli("report", run.folder, "--out=envs.csv", "--by=env")
    first, second, third = read(tmp_path / "envs.csv")
    assert [float(first[key]) for key in ("R&D", "cave_2", "all")] == [2 / 3, 1, 3 / 4]
    assert [float(first[f"R&D {end}"]) for end in ("low", "high")] == wilson(2, 3)
    assert (second["cave_2"], third["arm"], third["R&D tasks"]) == ("", "'=cmd", "2")
    cli("report", run.folder, "--out=types.csv", "--by=type")
    assert [row[f"R&D: {LONG}"] for row in read(tmp_path / "types.csv")] == ["0.5", "0.5", "1.0"]


def test_the_latex_table_has_the_figures_and_says_whose_they_are(run, cli, tmp_path):
    cli("report", run.folder, "--out=table.tex")
    table = (tmp_path / "table.tex").read_text()
    assert r"arm & R\&D & cave\_2 & all \\" in table
    assert r"a\_b 50\% \& c & 66.7 & 100.0 & 75.0 \\" in table
    assert "[20.8, 93.9]" in table
    assert r"=cmd$^\dagger$ & 100.0 & -- & 100.0" in table
    assert "The rule-based baseline, not a model" in table
    assert "that an error broke, are left out" in table


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("packages", ["", r"\usepackage{booktabs,graphicx}"])
def test_the_latex_table_compiles_whatever_its_names(run, cli, tmp_path, packages):
    cli("report", run.folder, "--out=envs.tex")
    cli("report", run.folder, "--out=types.tex", "--by=type")
    body = r"\begin{document}\listoftables\input{envs}\input{types}\end{document}"
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}" + packages + body)
    for _ in range(2):  # The second time reads the captions back.
        command = ["pdflatex", "-halt-on-error", "-draftmode", "paper"]
        done = subprocess.run(command, cwd=tmp_path, input=b"", capture_output=True)
        assert done.returncode == 0, done.stdout.decode(errors="replace")


def test_a_streams_table_is_of_its_frozen_stage(cli, lab, tmp_path):
    stages = [{"tasks": 14}, {"tasks": 7, "frozen": True}]
    run = mulligan.run("oddhouse", protocol="stream", stage=stages, out=tmp_path / "run")
    cli("report", run.folder, "--out=t.csv", "--out=t.tex", "--by=env")
    won = [e.won for e in run.episodes(arm="relevant") if e.frozen]
    [row, _] = read(tmp_path / "t.csv")
    assert (float(row["oddhouse"]), row["oddhouse tasks"]) == (sum(won) / 7, "7")
    assert "in the frozen stage" in (tmp_path / "t.tex").read_text()
    mixed = cli("report", run.folder, lab.run().folder, "--out=t.tex", status=2)
    assert "cannot share a table" in mixed.stderr
    early = lab.run(protocol="stream", stage=[{"tasks": 2}, {"frozen": True}], budget_calls=3)
    assert "no result" in cli("report", early.folder, "--out=t.tex", status=2).stderr


def test_a_wrong_by_is_refused(run, cli):
    assert "Add --out table.tex" in cli("report", run.folder, "--by=env", status=2).stderr
    said = cli("report", run.folder, "--by=types", "--out=t.tex", status=2).stderr
    assert "Did you mean 'type'" in said


def test_a_frame_has_the_same_columns_for_every_run_and_no_group_loses_a_row(lab, run, tmp_path):
    pytest.importorskip("pandas")
    stream = lab.run(protocol="stream", arms="relevant", repeats=2)
    imported = store_run(tmp_path / "imported", played("a", "LW", lesson="\ud83d"))
    frames = [each.frame() for each in (run, stream, imported, lab.run(budget_calls=0))]
    assert len({tuple(frame.dtypes.astype(str).items()) for frame in frames}) == 1
    assert [len(frame) for frame in frames] == [16, 16, 2, 0]
    keys = ["env", "task", "task_type", "arm", "model", "repeat", "trial", "position", "stage"]
    for frame in frames:
        assert frame.groupby([*keys, "outcome", "shared_from"]).size().sum() == len(frame)
    assert frames[0].query("arm == '=cmd'").solved.mean() == 1  # An error is no loss.
    assert frames[2].calls.isna().all()


def test_a_frames_tokens_add_up_to_the_reports(lab):
    pytest.importorskip("pandas")
    run = lab.run(arms="reflexion,retry", prices={"m": [1, 2]})
    sums = run.frame().groupby("arm")[["calls", "input_tokens", "output_tokens", "cost"]].sum()
    for name, arm in run.report()["arms"].items():
        used = [arm["tokens"][key] for key in ("calls", "input", "output", "cost")]
        assert list(sums.loc[name]) == pytest.approx(used)


@pytest.fixture
def by_models(lab):
    """Two runs of a stream on two envs. Only the big model reads its lessons."""

    def player(request):
        is_told = request["model"] == "big" and "> open blue" in text_of(request)
        return f"Action: open {'red' if is_told else 'blue'}"

    envs = [DOORS, part("Metals")]
    settings = {"protocol": "stream", "trials": 1, "tasks": 4, "max_steps": 1, "repeats": 6}
    return [
        lab.run(player, envs, model=model, arms=arms, prices={model: [1, 1]}, **settings)
        for model, arms in [("small", "no-memory,history"), ("big", "history,no-memory")]
    ]


def test_methods_line_up_by_model_and_by_env_across_runs(by_models, cli, tmp_path):
    folders, env = [run.folder for run in by_models], next(iter(by_models[0].tasks))
    names = [f"--rename={env}=Doors", "--rename=history=Raw (k=all)", "--rename=big=Big-7B"]
    cli("report", *folders, "--by=model", "--out=t.tex", "--out=t.csv", *names)
    control, history = read(tmp_path / "t.csv")
    assert (control["arm"], history["arm"]) == ("no-memory", "Raw (k=all)")
    figures = [float(row[f"{m}: Doors"]) for m in ("small", "Big-7B") for row in (control, history)]
    assert figures == [0, 0, 0, 0.75]
    alone = by_models[1].report(against="no-memory")
    assert float(history["Big-7B: Doors p"]) == alone["envs"][env]["comparisons"][0]["p_holm"]
    used = alone["arms"]["history"]["tokens"]
    assert float(history["Big-7B: tokens a task"]) == used["per_task"]
    assert float(history["Big-7B: cost a task"]) == pytest.approx(used["cost"] / 48)
    table = (tmp_path / "t.tex").read_text()
    assert r"Raw (k=all) & 0.0 & 0.0 & 75.0 & 0.0 & " in table
    for said in (
        "difference from no-memory with the same model",
        "Each env has a memory of its own",
    ):
        assert said in table
    cli("report", *folders, "--by=env", "--against=history", "--out=t.csv")
    rows = [(row["model"], row["arm"], row[f"{env} p"] != "") for row in read(tmp_path / "t.csv")]
    tested = [(model, "no-memory", True) for model in ("small", "big")]
    assert rows == [("small", "history", False), ("big", "history", False), *tested]
    size = ["--size=3.5x2", "--title=My $title", "--figure=cost"]
    cli("report", folders[1], "--out=f.svg", *size, *names)
    figure = (tmp_path / "f.svg").read_text()
    assert 'width="252pt" height="144pt"' in figure
    assert all(words in figure for words in ("My $title", "Cost a task", "Raw (k=all)"))


def test_runs_on_other_envs_share_rows_and_runs_on_the_same_do_not(cli, tmp_path):
    for name, env in [("one", "maze"), ("two", "cave"), ("three", "maze")]:
        wins = 1 if env == "maze" else 6
        results = {"a": "W " * 8, "b": "W " * wins + "LL " * (8 - wins)}
        episodes = [e for arm in results for e in played(arm, results[arm], env=env)]
        run_of(tmp_path / name, episodes, tasks={})
    cli("report", "one", "two", "--by=env", "--out=t.tex")
    for row in (r"arm & maze & cave \\", r"a & 100.0 & 100.0 \\", r"b & 12.5$^*$ & 75.0 \\"):
        assert row in (tmp_path / "t.tex").read_text()
    cli("report", "one", "three", "--by=env", "--out=t.csv")
    assert [row["run"] for row in read(tmp_path / "t.csv")] == ["one", "one", "three", "three"]


def test_a_caption_says_what_was_not_equal(lab, cli, tmp_path):
    arms = {"arms": "no-memory,expel,history", "arm": {"history": {"feedback": "none"}}}
    run = lab.run(keeper, protocol="stream", trials=1, tasks=2, max_steps=1, **arms)
    cli("report", run.folder, "--out=t.tex", "--rename=expel=ExpeL")
    for said in ("ExpeL had up to 4 trials", "feedback is none in history", "One repeat gives no"):
        assert said in (tmp_path / "t.tex").read_text()


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        (["--out=t.tex", "--rename=R&E=x"], "Did you mean 'R&D'"),
        (["--out=t.tex", "--rename=rule-based baseline=GPT"], "Unknown name"),
        (["--out=t.tex", "--rename=x"], "OLD=NEW"),
        (["--rename=arm=x"], "Add --out"),
        (["--out=t.tex", "--size=3x2"], "for a figure"),
        (["--out=f.png", "--size=1x1"], "do not fit"),
        (["--out=f.png", "--size=300x200"], "1 to 40 inches"),
        (["--out=t.tex", "--out=f.png", "--figure=cost"], "no cost to draw"),
    ],
)
def test_a_look_that_cannot_be_had_is_refused_and_writes_nothing(run, cli, tmp_path, flags, fix):
    assert fix in cli("report", run.folder, *flags, status=2).stderr
    assert [file.name for file in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize(("options", "are_same"), [({}, False), ({"world": 1}, True)])
def test_tasks_of_other_worlds_are_not_the_same_tasks(cli, tmp_path, options, are_same):
    settings = {"protocol": "stream", "tasks": 4, "repeats": 2, "options": options}
    mulligan.run("exam:capacity", **settings, arms="recent,no-memory", out=tmp_path / "run")
    cli("report", "run", "--out=t.tex", "--title=My title")
    caption = (tmp_path / "t.tex").read_text()
    assert ("had the same tasks" in caption) == are_same
    assert "My title. Tasks solved" in caption and r"\label{tab:t}" in caption


def test_a_title_is_a_sentence_in_the_exam_s_caption_too(cli, tmp_path):
    mulligan.exam(abilities="advice", arms="recent", repeats=1, out=tmp_path / "run")
    cli("report", "run", "--out=t.tex", "--title=My title")
    assert "My title. The exam" in (tmp_path / "t.tex").read_text()
