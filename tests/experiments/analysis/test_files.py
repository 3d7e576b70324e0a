import csv
import xml.etree.ElementTree as ET

import pytest
from results import played, run_of

from mulligan.experiments.reports.files import write_report
from mulligan.experiments.reports.report import Report
from mulligan.experiments.reports.terminal import print_report

NASTY = "=cmd|[red]<b>$\\x$\x1b[2J"


@pytest.fixture
def report(tmp_path):
    episodes = played("reflexion", "W LW LW", model="rule-based baseline", lesson=NASTY)
    episodes += played(NASTY, "W LL LW") + played("reflexion", "LL", env="cave")
    episodes += played(NASTY, "LL", env="cave")
    return Report([run_of(tmp_path / "run", episodes)])


def test_the_brief_report_ends_with_the_finding_and_shows_text_as_text(report, capsys):
    print_report(report, brief=True)
    out = capsys.readouterr().out
    assert out.endswith(report.finding.replace("\x1b", "\\x1b") + "\n")
    assert "\x1b" not in out
    for part in ("[red]<b>", "solved by trial", "by verdict", "No model was called", "A lesson"):
        assert part in out
    assert "Holm p" not in out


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
    assert "exact McNemar test" in cli("report", "run").stdout
    assert cli("report", "run", "--out", "new/r.md").stdout == ""
    assert (tmp_path / "new/r.md").read_text().startswith("# Report")
    assert ".csv" in cli("report", "run", "--out", "r.xlsx", status=2).stderr
    assert "not a run" in cli("report", "missing", status=2).stderr
