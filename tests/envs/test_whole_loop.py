"""Users' envs and the benchmark envs, through `run`."""

import shutil
import tomllib
from pathlib import Path

import pytest
from endpoint import Endpoint, is_reflection, text_of

import mulligan
from mulligan.envs.registry import is_available, make_env

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples/envs"


def check_run_and_graph(cli, folder, env):
    cli("check", env)
    cli("run", env, "--tasks", 3, "--trials", 3, "--arms", "reflexion,retry", "--out", "run")
    cli("graph", "run", "--task", "seed-00000", "--out", "graph.svg")
    episodes = list(mulligan.load(folder / "run").episodes())
    assert {episode.arm for episode in episodes} == {"reflexion", "retry"}
    assert any(episode.won for episode in episodes)
    assert any(episode.lessons for episode in episodes)
    return (folder / "graph.svg").read_text()


def test_an_env_in_a_file(cli, tmp_path):
    shutil.copy(EXAMPLES / "vault.py", tmp_path)
    assert "pull" in check_run_and_graph(cli, tmp_path, "vault.py:Vault")


def test_an_env_in_a_package(cli, tmp_path, monkeypatch):
    """Laid out as an installer would, since building it needs the network."""
    project = tomllib.loads((EXAMPLES / "plugin/pyproject.toml").read_text())["project"]
    site = shutil.copytree(EXAMPLES / "plugin", tmp_path / "site")
    ((name, target),) = project["entry-points"]["mulligan.envs"].items()
    (record := site / "mulligan_bridges-0.1.0.dist-info").mkdir()
    (record / "entry_points.txt").write_text(f"[mulligan.envs]\n{name} = {target}\n")
    monkeypatch.setenv("PYTHONPATH", str(site))
    assert "cross" in check_run_and_graph(cli, tmp_path, name)


@pytest.mark.parametrize("name", ["vault.py", "guess.py"])
def test_the_docs_show_the_examples_as_they_are(name):
    code = (EXAMPLES / name).read_text().split("\n", 2)[2]
    assert code in (ROOT / "docs/own-env.md").read_text()


def test_a_gymnasium_ids_own_step_limit_ends_the_episode(tmp_path):
    class Stubborn:
        def act(self, view):
            return str(90 + len(view.history))

    env = f"{EXAMPLES / 'guess.py'}:Guess-v0"
    run = mulligan.run(envs=[env], actor=Stubborn, tasks=1, trials=1, out=tmp_path / "run")
    assert [(e.outcome, len(e.steps)) for e in run.episodes()] == [("out_of_steps", 5)]


def test_humaneval_learns_from_visible_tests_and_is_scored_by_hidden_ones(cli, tmp_path):
    def model(request):
        if is_reflection(request):
            return "Remember the ending of ONE."
        ending = "'st' if number == 1 else 'th'" if "ONE" in text_of(request) else "'th'"
        code = f"def ordinal(number):\n    return str(number) + ({ending})"
        return f"Thought: Easy.\nAction:\n```python\n{code}\n\nassert ordinal(4) == '4th'\n```"

    with Endpoint(model) as server:
        where = ["--model", "m", "--base-url", server.url, "--out", "run"]
        cli("run", "humaneval", "-o", "run_code=true", "--tasks", "sample/ordinal", *where)
    episodes = mulligan.load(tmp_path / "run").episodes()
    assert [(e.won, e.correct) for e in episodes] == [(False, False), (True, False)]
    (reflection,) = filter(is_reflection, server.requests)
    assert "'1th'" in text_of(reflection)
    assert not any("112th" in text_of(request) for request in server.requests)


def test_the_baseline_says_that_a_model_is_needed(cli):
    assert "--model" in cli("run", "hotpotqa", status=2).stderr


@pytest.mark.skipif(not is_available("scienceworld"), reason="needs ScienceWorld")
def test_scienceworld_is_won_by_its_gold_path(tmp_path):
    task = "lifespan-longest-lived/0093"
    with make_env("scienceworld") as env:
        env.reset(options={"task": task})
        path = env.unwrapped.walkthrough()

    class Gold:
        def act(self, view):
            return path[len(view.history)]

    run = mulligan.run(envs=["scienceworld"], actor=Gold, tasks=[task], out=tmp_path / "run")
    assert [(e.outcome, e.steps[-1].score) for e in run.episodes()] == [("won", 100)]
