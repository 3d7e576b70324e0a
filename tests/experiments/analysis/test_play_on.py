import json

import pytest
from endpoint import text_of, wander

import mulligan

GAMES = {"envs": "household", "options": {"size": 40}, "tasks": 20, "trials": 1, "max_steps": 40}


def test_playing_all_on_gives_what_an_uncut_run_shows(cli, tmp_path):
    mulligan.run(**GAMES, evaluator="none", out=tmp_path / "uncut")
    run = mulligan.run(**GAMES, evaluator="paper", arms="reflexion,retry", out=tmp_path / "cut")
    truth = json.loads(cli("judge", "uncut", "--evaluator=paper", "--json").stdout)
    few = json.loads(cli("judge", "cut", "--play-on=4", "--json").stdout)
    assert (few["played_on"], len(list(run.forks())), few["cut"] > 4) == (4, 4, True)
    every = json.loads(cli("judge", "cut", "--play-on=1000", "--json").stdout)
    names = "wins", "wins_cut", "lost_steps", "steps_saved"
    assert [every[name] for name in names] == [truth[name] for name in names]
    assert (len(list(run.forks())), truth["wins_cut"] > 0) == (every["cut"], True)
    for low, high in (few["wins_cut_interval"], every["wins_cut_interval"]):
        assert low < truth["wins_cut"] / truth["wins"] < high
    assert (
        f"cut {truth['wins_cut']} of {truth['wins']} wins"
        in cli("judge", "cut", "--play-on=99").stdout
    )


def test_only_the_steps_after_the_cut_are_paid_for(lab, cli):
    run = lab.run(lambda r: "Action: knock", trials=1, max_steps=5, evaluator="repeat")
    said = cli("judge", run.folder, "--play-on=3", "--budget-calls=10", status=1).stderr
    assert ("at most 9 steps" in said, len(lab.requests)) == (True, 10)
    assert "is unknown" in cli("judge", run.folder, "--play-on=3").stdout
    assert len(lab.requests) == 4 * 2 + 3 * 3


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--play-on=3"], "No evaluator cut"),
        (["--play-on=3", "--patience=4"], "drop --evaluator"),
        (["--workers=3"], "go with --play-on"),
    ],
)
def test_a_wrong_call(lab, cli, flags, said):
    assert said in cli("judge", lab.run().folder, *flags, status=2).stderr


@pytest.mark.parametrize("source", ["run", "file"])
def test_a_models_opinions_are_stored_and_not_paid_for_again(lab, cli, tmp_path, source):
    run = lab.run(wander, "household", tasks=2, trials=1, max_steps=11, evaluator="none")
    (tmp_path / "e.jsonl").write_text(cli("export", run.folder).stdout)
    before, lab.server.script = run.report(), lambda r: "Verdict: CONTINUE"
    lab.requests.clear()
    command = "judge", run.folder if source == "run" else "e.jsonl", "--evaluator=model", "--json"
    results = [cli(*command, "--model=m", "--base-url", lab.server.url).stdout for _ in range(2)]
    first, second = map(json.loads, results)
    assert (first["tokens"]["calls"], second, len(lab.requests)) == (4, first | {"tokens": None}, 4)
    assert all("referee" in text_of(request) for request in lab.requests)
    home = run if source == "run" else mulligan.load(tmp_path / "runs/judge-calls")
    assert sum(roles["evaluator"].calls for key, roles in home.spend().items() if key.fork) == 4
    assert run.report()["arms"] == before["arms"]
