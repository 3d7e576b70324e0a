import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from endpoint import is_reflection, text_of, wander
from examinees import quoted
from lab import exported

import mulligan
from mulligan.envs.catalog import ABILITIES
from mulligan.experiments.reports.exam import table as profile_table
from mulligan.experiments.reports.report import Report
from mulligan.experiments.reports.terminal import print_blocks

MANUAL = (Path(__file__).parents[2] / "docs/exam.md").read_text(encoding="utf-8")
TIDES = re.search(r'(?s)title="tides.py"\n(.*?)```', MANUAL)[1]
LEDGER = """
class Ledger:
    reads_lessons = False

    def __init__(self, entries):
        self.entries = entries

    def recall(self, episode):
        return self.entries.nearest(episode.opening, 1)

    def remember(self, episode):
        self.entries.add(f"{episode.intro} {episode.steps[-1].observation}", key=episode.intro)
"""


def sit(lab, script, **settings):
    lab.server.script = script
    given = {"model": "m", "base_url": lab.server.url, "level": 1, "repeats": 2}
    return mulligan.exam(**given | settings, out=lab.folder / "exam")


def creature_of_habit(request):
    """Plays what its notes say of this guest, even against a notice. With none, it reads one."""
    notes, opening = (message["content"] for message in request["messages"])
    guest = re.search(r"and (\w+) comes in", opening)[1]
    known = re.search(rf'(?s)and {guest} comes in.*?right play was "(.+?)"', notes)
    return f"Action: {known[1] if known else [*quoted('holds, play', opening), 'pour fennel'][0]}"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    arms = {"arms": "recent,lacks-noise,told", "abilities": "capacity,noise", "repeats": 3}
    return mulligan.exam(**arms, seed=5, out=tmp_path_factory.mktemp("exam") / "run")


@pytest.mark.slow
def test_the_plain_command_finds_each_planted_defect(cli):
    printed = cli("exam", "--seed=400", "--out=run").stdout
    profile = json.loads(cli("report", "run", "--json").stdout)["exam"]
    assert "baseline and scripted learners, not a model" in printed
    assert len(printed.splitlines()) <= 30
    for ability in ABILITIES:
        scores = {name: each["score"] for name, each in profile[f"lacks-{ability}"].items()}
        assert scores[ability] <= 0.6 and sum(score >= 0.8 for score in scores.values()) >= 5
        assert f"lacks-{ability} is clearly weak at {ability}" in printed
        assert profile["ideal"][ability]["score"] == 1
        assert abs(profile["no-memory"][ability]["score"]) < 0.3


def test_a_score_is_the_lead_over_the_floor_as_a_share_of_the_ideal_learners(small):
    def lead(arm):
        played = small.episodes(arm=arm, env="exam:noise")
        return sum(e.correct - e.floor for e in played if e.task_type == "scored")

    report = small.report()
    cell = report["exam"]["recent"]["noise"]
    assert cell["score"] == pytest.approx(lead("recent") / lead("ideal"))
    assert cell["interval"][0] < cell["score"] < cell["interval"][1]
    assert (cell["tasks"], cell["harm"], cell["level"]) == (69, 0, 2)
    assert "recent is clearly weak at capacity" in report["finding"]
    assert report["exam"]["told"]["capacity"]["share"] == 1


def test_each_ability_has_a_stream_and_a_memory_of_its_own(small, cli, tmp_path):
    for env, word in (("exam:capacity", "tea"), ("exam:noise", "dye")):
        stream = list(small.episodes(arm="recent", repeat=2, env=env))
        assert [(e.position, e.task) for e in stream] == [
            (n, f"task-{n:04d}") for n in range(1, 41)
        ]
        assert stream[0].lessons == [] and all(word in text for text in stream[-1].lessons)
    listed = cli("lessons", small.folder, "--arm=recent", "--env=exam:noise", "--at=2").stdout
    assert "2 entries in recent in exam:noise" in listed and "tea" not in listed
    saving = "lessons", small.folder, "--arm=recent", "--out=m.toml"
    assert "Choose one with --env" in cli(*saving, status=2).stderr


def test_the_profile_outlasts_a_filter_an_export_and_an_import(small, cli, tmp_path):
    def scores(*arguments):
        exam = json.loads(cli("report", *arguments, "--json").stdout)["exam"]["recent"]
        return {
            ability: (own["score"], own["interval"], own["harm"]) for ability, own in exam.items()
        }

    (tmp_path / "all.jsonl").write_text(cli("export", small.folder).stdout, encoding="utf-8")
    cli("import", "all.jsonl", "--out=copy")
    assert scores(small.folder) == scores(small.folder, "--arms=recent") == scores("copy")


def test_its_files(small, cli, tmp_path):
    cli("report", small.folder, "--out=p.csv", "--out=p.tex", "--out=p.svg", "--out=p.md")
    rows = list(csv.DictReader((tmp_path / "p.csv").open()))
    assert float(rows[0]["score"]) == small.report()["exam"]["recent"]["capacity"]["score"]
    for name in ("p.tex", "p.svg", "p.md"):
        assert "scripted learners" in (tmp_path / name).read_text(encoding="utf-8")
    if shutil.which("pdflatex"):
        (tmp_path / "a.tex").write_text(r"\documentclass{article}\begin{document}\input{p}\stop")
        command = ["pdflatex", "-halt-on-error", "-draftmode", "a"]
        subprocess.run(command, cwd=tmp_path, input=b"", capture_output=True, check=True)


def test_harm_is_what_a_memory_loses_where_a_task_states_its_answer(lab):
    report = sit(lab, creature_of_habit, arms="history", abilities="capacity", repeats=4).report()
    cell = report["exam"]["history"]["capacity"]
    assert (cell["score"], cell["harm"]) == (1, 1)
    assert report["exam"]["no-memory"]["capacity"]["harm"] == 0
    assert report["exam"]["ideal"]["capacity"]["harm"] is None  # Its player has no control here.
    assert "clearly good at capacity, and harmful on 100%" in report["finding"]


def test_no_rule_reaches_a_request_except_in_told(lab):
    scripted = {"feedback": "model", "window_tokens": 400}  # Neither reaches the ideal learner.
    run = sit(lab, wander, arms="relevant,history,told", tasks=5, repeats=1, **scripted)
    for episode in run.episodes():
        sent = "".join(text_of(exchange.request) for exchange in run.exchanges(episode))
        assert bool(sent) == (episode.arm != "ideal")
        assert any(rule in sent for rule in episode.secrets.values()) == (episode.arm == "told")


def test_a_stopped_exam_goes_on_to_the_same_episodes(lab, cli):
    settings = {"arms": "relevant", "abilities": "change,advice", "tasks": 8}
    whole = sit(lab, wander, **settings)
    expected, calls = exported(whole), len(lab.requests)
    shutil.rmtree(whole.folder)
    lab.requests.clear()
    stopped = sit(lab, wander, **settings, budget_calls=40)
    assert "on the tasks finished so far" in stopped.report()["finding"]
    assert exported(mulligan.resume(stopped.folder, budget_calls=10**6)) == expected
    assert len(lab.requests) == calls
    cli("verify", stopped.folder)


def test_its_settings_file_runs_it_again(small, tmp_path):
    again = mulligan.run(small.folder / "settings.toml", out=tmp_path / "again", repeats=1)
    assert exported(again) == [e.to_dict() for e in small.episodes(repeat=1)]


def test_the_dry_run_counts_what_a_run_then_pays(lab, cli):
    def script(request):
        lesson = f"Seen: {request['seed']} " + "the wren said so, " * 26
        return lesson if is_reflection(request) else wander(request).replace("Let", "word " * 35)

    def estimate(*flags):
        said = cli("exam", "--model=m", "--arms=relevant", "--dry-run", *flags).stdout
        figures = re.search(r"cut: .* calls, (.*) input tokens, (.*) output", said).groups()
        return sum(int(figure.replace(",", "")) for figure in figures)

    assert estimate() < 8_000_000
    run = sit(lab, script, abilities="procedure,advice", level=2, repeats=1)
    said = estimate("--abilities=procedure,advice", "--repeats=1")
    assert said == pytest.approx(run.report()["tokens"]["total"], rel=0.2)


def test_at_level_3_capacity_outgrows_a_small_context(tmp_path):
    settings = {"abilities": "capacity", "arms": "history", "context": 12_000, "repeats": 1}
    scores = [
        mulligan.exam(**settings, level=level, out=tmp_path / str(level)).report()["exam"]
        for level in (2, 3)
    ]
    fits, outgrown = (own["history"]["capacity"]["score"] for own in scores)
    assert fits == 1 and outgrown < 0.5


def test_a_memory_and_a_world_of_ones_own(cli, tmp_path):
    (tmp_path / "mine.py").write_text(LEDGER)
    (tmp_path / "tides.py").write_text(TIDES)
    flags = "--abilities=capacity,tides.py:Tides", "--repeats=2", "--out=run"
    cli("exam", "--arms", "lacks-capacity, mine.py:Ledger", *flags)
    exam = mulligan.load(tmp_path / "run").report()["exam"]
    assert list(exam) == ["lacks-capacity", "Ledger", "no-memory", "ideal"]
    assert [own["score"] for own in exam["Ledger"].values()] == [1, 1]
    assert exam["lacks-capacity"]["tides"]["score"] < 0.8
    cli("resume", "run", "--repeats=3")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--abilities=nosie"], "noise"),
        (["--abilities=mulligan.envs.oddhouse:Oddhouse"], "no world of the exam"),
        (["--level=4"], "equal to 3"),
        (["--level=1", "-o", "level=3"], "twice"),
        (["--trials=2"], "one try at each task"),
        (["--batch=4"], "Drop --batch"),
        (["--protocol=trials"], "one stream for each ability"),
        (["--arms=lacks-nois"], "lacks-noise"),
        (["--arms=mine.py"], "Name the memory's class"),
        (["--actor=choose", "--model=m", "--admissible=hidden"], "needs the commands"),
    ],
)
def test_what_is_no_exam_is_refused(cli, tmp_path, flags, said):
    assert said in cli("exam", *flags, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_listed_class_keeps_its_table(cli, tmp_path):
    (tmp_path / "mine.py").write_text(LEDGER)
    (tmp_path / "s.toml").write_text("[arm.Ledger]\nwindow_tokens = 20\ntrials = 2")
    flags = "--arms=mine.py:Ledger", "--abilities=advice", "--repeats=1", "--tasks=5", "--out=run"
    assert "fewer tries to learn from than Ledger" in cli("exam", "s.toml", *flags).stdout
    assert mulligan.load(tmp_path / "run").arms["Ledger"]["window_tokens"] == 20


def test_a_report_of_two_exams_keeps_each_ones_figures(small, cli, tmp_path):
    settings = {"abilities": "advice", "arms": "recent", "level": 1, "repeats": 1}
    other = mulligan.exam(**settings, out=tmp_path / "other")
    both = json.loads(cli("report", small.folder, other.folder, "--json").stdout)
    for name, run in (("run", small), ("other", other)):
        alone = run.report()
        assert both["exam"][f"{name}/recent"] == alone["exam"]["recent"]
        assert both["arms"][f"{name}/recent"]["memory"] == alone["arms"]["recent"]["memory"]
    assert "other/recent (level 1)" in cli("report", small.folder, other.folder).stdout


def test_a_narrow_terminal_splits_the_profile_and_no_figure(small, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "30")
    print_blocks([table := profile_table(Report([small]).profile)])
    printed = capsys.readouterr().out.split()
    assert printed.count("lacks-noise") > 1
    assert all(word in printed for row in table.rows for cell in row for word in cell.split())


def test_where_no_learner_could_win_there_is_no_score(tmp_path):
    run = mulligan.exam(abilities="blame", arms="ideal", max_steps=2, out=tmp_path / "r", repeats=1)
    assert run.report()["exam"]["ideal"]["blame"]["score"] is None
    assert "There is no score on blame" in run.report()["notes"][0]


def test_a_built_in_learner_keeps_its_defect():
    with pytest.raises(mulligan.InputError, match="built-in arm"):
        mulligan.exam(arm={"ideal": {"memory": {"lacks": "noise"}}})


def test_oddhouse_s_ideal_learner_never_repeats_a_mistake_and_follows_a_change(tmp_path):
    stages = [{"tasks": 50}, {"tasks": 70, "options": {"changed": 6}}]
    run = mulligan.run(
        "oddhouse", protocol="stream", stage=stages, arms="ideal", out=tmp_path / "r"
    )
    stream = list(run.episodes())
    mistakes = [(s.broke, s.mistake) for e in stream[:50] for s in e.steps if s.broke]
    assert len(mistakes) == len(set(mistakes)) > 3
    assert not all(e.won for e in stream[50:60]) and all(e.won for e in stream[-10:])
    with pytest.raises(mulligan.InputError, match="household states none"):
        mulligan.dry_run("household", arms="ideal")


def test_choose_lets_the_server_answer_only_with_a_listed_command(lab):
    def script(request):
        listed = request["response_format"]["json_schema"]["schema"]["properties"]
        assert list(listed) == ["action"]
        return json.dumps({"action": listed["action"]["enum"][-1]})

    assert lab.once(script, actor="choose").steps[0].action == "open red"
    with pytest.raises(mulligan.InputError, match="has none"):
        mulligan.dry_run("hotpotqa", model="m", actor="choose")
