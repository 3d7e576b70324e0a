import csv
import xml.etree.ElementTree as ET

import pytest
from results import played, run_of

from mulligan.experiments.reports.files import report_as
from mulligan.experiments.reports.look import Look
from mulligan.experiments.reports.report import Report

NASTY = "=cmd|[red]<b>$\\x$\x1b[2J"


@pytest.fixture
def report(tmp_path):
    episodes = played("reflexion", "W LW LW", model="rule-based baseline", lesson=NASTY)
    episodes += played(NASTY, "W LL LW") + played("reflexion", "LL", env="cave")
    episodes += played(NASTY, "LL", env="cave")
    return Report([run_of(tmp_path / "run", episodes)])


def write_report(report, file):
    file.write_bytes(report_as(report, file, Look()))


def test_a_report_begins_with_the_finding_and_shows_text_as_text(report, cli):
    for flags in ([], ["--full"]):
        out = cli("report", "run", *flags).stdout
        assert out.startswith(report.finding.replace("\x1b", "\\x1b") + "\n")
        assert ("\x1b" in out, "[red]<b>" in out, "Holm p" in out) == (False, True, bool(flags))


def test_csv_has_a_row_a_trial_and_no_formula(report, tmp_path):
    write_report(report, tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row["env"] for row in rows] == ["maze"] * 4 + ["cave"] * 4 + ["(all)"] * 4
    assert [row["solved"] for row in rows[:4]] == ["1", "3", "1", "2"]
    assert (rows[3]["paired_with"], rows[3]["paired_only_a"]) == ("reflexion", "1")
    assert rows[3]["arm"].startswith("'=cmd")
    assert rows[0]["model"] == "rule-based baseline"


def test_markdown_escapes_names(report, tmp_path):
    write_report(report, tmp_path / "out.md")
    text = (tmp_path / "out.md").read_text()
    assert r"| =cmd\|\[red\]\<b\>" in text
    assert "| reflexion | 1 3 | 3 |" in text


def test_curves(report, tmp_path):
    for ending, start in (("png", b"\x89PNG"), ("PDF", b"%PDF"), ("svg", b"<?xml")):
        write_report(report, tmp_path / f"out.{ending}")
        assert (tmp_path / f"out.{ending}").read_bytes().startswith(start)
    assert "rule-based baseline" in (tmp_path / "out.svg").read_text()
    assert ET.parse(tmp_path / "out.svg").getroot().tag.endswith("svg")


def test_the_command(report, cli, tmp_path):
    assert "exact McNemar test" in cli("report", "run", "--full").stdout
    assert cli("report", "run", "--out", "new/r.md").stdout == ""
    assert (tmp_path / "new/r.md").read_text().startswith("# Report")
    assert ".csv" in cli("report", "run", "--out", "r.xlsx", status=2).stderr
    assert "not a run" in cli("report", "missing", status=2).stderr


@pytest.mark.parametrize(
    ("command", "name"), [("report", "paper.tex"), ("report", "a.csv"), ("view", "index.html")]
)
def test_only_a_file_that_mulligan_wrote_is_replaced(report, cli, tmp_path, command, name):
    cli(command, "run", "--out", name, *(["--arms=reflexion"] if command == "report" else []))
    cli(command, "run", "--out", name)
    (tmp_path / name).write_text(edited := f"{(tmp_path / name).read_text()}My own words.")
    first = ["--out=first.md"] if command == "report" else []
    assert "delete it first" in cli(command, "run", *first, "--out", name, status=2).stderr
    assert ((tmp_path / name).read_text(), (tmp_path / "first.md").exists()) == (edited, False)
