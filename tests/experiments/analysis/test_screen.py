"""A run ends on one screen, and a report is short."""

import re
import textwrap

import pytest

import mulligan

STAGES = "[[stage]]\ntasks = 6\n" + "[[stage]]\ntasks = 2\nfrozen = true\n" * 2


def height(text):
    return sum(len(textwrap.wrap(line, 80)) or 1 for line in text.splitlines())


@pytest.mark.parametrize(
    "flags",
    [
        "oddhouse --tasks 4 --arms reflexion,retry",
        "oddhouse household planning --tasks 2 --trials 30 --max-steps 5 --arms reflexion,retry",
        "oddhouse --tasks 2 --trials 2 --sweep window=1,2,3,4,5 --sweep max_steps=8,9,10,11",
        "stages.toml --protocol stream --repeats 2 --arms recent,relevant,history,no-memory,told",
    ],
)
def test_a_run_ends_on_one_screen_with_its_finding_first(cli, tmp_path, flags):
    (tmp_path / "stages.toml").write_text(f'envs = ["oddhouse"]\n{STAGES}')
    done = cli("run", *flags.split(), "--out=run")
    report, lines = mulligan.load(tmp_path / "run").report(), done.stdout.splitlines()
    assert (lines[0], height(done.stdout) <= 30) == (report["finding"], True)
    assert (done.stdout.count("──\n"), bool(re.search("[▁-█]{2}", done.stdout))) == (1, True)
    assert "mulligan report run --full" in done.stdout
    said = re.split(r"(?<=\.) |\n", done.stderr + done.stdout)
    assert len(sentences := [s for s in said if s.endswith(".")]) == len(set(sentences))
    assert not re.search("workers=|evaluator=|spoils|(?i:trial 1\\b)", done.stderr + done.stdout)
    assert height(cli("report", "run").stdout) <= 45
    full = cli("report", "run", "--full").stdout
    assert all(note in full for note in report["notes"]) and "Episodes by verdict" in full


def test_the_screen_has_the_figures_of_the_report(lab, cli):
    run = lab.run(arms="reflexion,retry", prices={"m": [1000, 1000]})
    said, report = cli("report", run.folder).stdout, run.report()
    each = f"{report['arms']['reflexion']['tokens']['per_task']:,.0f}"
    assert re.search(rf"\nreflexion +▁█ +4 of 4 +100% \(51% to 100%\) +{each}\n", said)
    assert f"Tokens paid for: {report['tokens']['total']:,};" in said
    assert "Prompts:" not in said and "unknown" not in cli("report", run.folder, "--full").stdout


def test_a_quiet_run_prints_only_why_it_stops(lab, capfd):
    run = lab.run(arms="reflexion,retry", temperature=0, quiet=True)
    run.why("attic", trial=1, times=1, quiet=True)
    assert (capfd.readouterr(), "cannot vary" in run.notes[0]) == (("", ""), True)
    lab.run(quiet=True, budget_calls=1)
    assert capfd.readouterr().err.startswith("Stopped early.")
