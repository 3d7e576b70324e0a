"""What a release has promised. Add to these lists and fixtures, and never take from them."""

import contextlib
import gzip
import inspect
import json
import sqlite3
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer
from endpoint import wander
from keepers import keeper
from lab import DOORS, exported, learner

import mulligan
import mulligan.envs
from mulligan.envs.catalog import BUILT_IN
from mulligan.envs.registry import accepted_options
from mulligan.experiments.cli import COMMANDS, make_app
from mulligan.experiments.config import parts
from mulligan.experiments.config.built_in_arms import ARMS
from mulligan.experiments.config.settings import Settings

PROMISED = Path(__file__).with_name("promised")
RUN_NAMES = {"settings", "arms", "tasks", "notes", "stopped", "episodes", "exchanges", "report"}
RUN_NAMES |= {"fork", "forks", "why", "frame", "entries"}


def surface():
    """Every public name, argument, flag, setting and option, one to a line."""
    for module in (mulligan, mulligan.envs):
        for name in module.__all__:
            thing = getattr(module, name)
            is_error = inspect.isclass(thing) and issubclass(thing, Exception)
            arguments = [] if is_error else inspect.signature(thing).parameters
            yield f"{module.__name__}.{name}: {' '.join(arguments)}".strip()
    yield from (f"Run.{name}" for name in dir(mulligan.Run) if name in RUN_NAMES)
    for name, command in typer.main.get_command(make_app(list(COMMANDS))).commands.items():
        for parameter in command.params:
            flags = [flag for flag in parameter.opts + parameter.secondary_opts if flag[0] == "-"]
            yield f"mulligan {name} {' '.join(flags) or parameter.name.upper()}"
    yield from (
        f"setting {name} = {field.default}" for name, field in Settings.model_fields.items()
    )
    yield from (f"arm {name}" for name in ARMS)
    yield from (f"{kind} {name}" for kind, names in parts.BUILT_IN.items() for name in names)
    for name, env in BUILT_IN.items():
        yield f"env {name} {env.id}: {' '.join(sorted(accepted_options(name)))}"


def test_the_public_surface_is_the_promised_one():
    assert sorted(surface()) == sorted((PROMISED / "surface.txt").read_text().splitlines())


@pytest.fixture
def format_1(tmp_path):
    """A run that stopped mid-episode on its budget, as SQL so that it can be read in a diff."""
    (folder := tmp_path / "old").mkdir()
    sql = (PROMISED / "format-1.sql").read_text().replace("WORLDS", DOORS.rpartition(":")[0])
    db = sqlite3.connect(folder / "run.sqlite")
    db.executescript(sql)
    db.close()
    return folder


def test_a_run_of_format_1_opens_whole(format_1, cli):
    run = mulligan.load(format_1)
    expected = [json.loads(line) for line in (PROMISED / "format-1.jsonl").read_text().splitlines()]
    assert exported(run) == expected
    first = next(run.episodes())
    assert [x.role for x in run.exchanges(first)] == ["actor", "actor", "reflector"]
    assert "Leave the attic." in run.exchanges(first)[1].request["messages"][0]["content"]
    assert run.report()["tokens"]["calls"] == 10
    assert "LESSON-attic" in cli("show", format_1, "--task", "attic").stdout
    cli("view", format_1, "--out", "report.html")


def test_a_run_of_format_1_resumes(format_1, lab):
    lab.server.script = learner
    run = mulligan.resume(format_1, base_url=lab.server.url, budget_calls=None, accept_changes=True)
    assert run.stopped is None
    assert run.report()["arms"]["reflexion"]["solved_by_trial"] == [0, 2]


def test_a_run_of_format_1_is_left_as_it_is_until_something_is_written(format_1, lab):
    before = (format_1 / "run.sqlite").read_bytes()
    with pytest.raises(mulligan.InputError, match="cannot change seed"):
        mulligan.resume(format_1, seed=1)
    assert mulligan.load(format_1).report()["tokens"]["calls"] == 10
    assert (format_1 / "run.sqlite").read_bytes() == before


@pytest.fixture
def format_2(tmp_path):
    """A stream with embeddings and a frozen stage, stopped half way on its budget."""
    return restored(tmp_path / "stream", "format-2.sql.gz")


def restored(folder, dump):
    folder.mkdir()
    sql = gzip.decompress((PROMISED / dump).read_bytes()).decode()
    with contextlib.closing(sqlite3.connect(folder / "run.sqlite")) as db:
        db.executescript(sql.replace("WORLDS", DOORS.rpartition(":")[0]))
    return folder


def test_a_run_of_format_2_opens_and_resumes_without_paying_again(format_2, lab, cli):
    before = exported(mulligan.load(format_2))
    assert "helpful 1" in cli("lessons", format_2, "--at", 2, "--arm", "ace").stdout
    lab.server.script = lambda request: keeper(request, learner)
    run = mulligan.resume(format_2, base_url=lab.server.url, budget_calls=None, accept_changes=True)
    assert (run.stopped, len(exported(run))) == (None, 16)
    assert all(episode in exported(run) for episode in before if episode["position"] < 3)
    chats = [request for request in lab.requests if "input" not in request]  # Queries are new.
    assert (run.report()["tokens"]["calls"], len(chats)) == (20 + len(lab.requests), 10)


@pytest.mark.parametrize("old", ["format_1", "format_2"])
def test_an_older_run_can_be_forked_while_it_is_open(old, lab, request):
    run, lab.server.script = mulligan.load(request.getfixturevalue(old)), learner
    before, parent = exported(run), next(run.episodes())
    settings = {"base_url": lab.server.url, "budget_calls": None, "accept_changes": True}
    [fork] = run.fork(parent, step=0, action="open red", **settings)["episodes"]
    assert (fork["won"], exported(run)) == (True, before)
    assert {exchange.sent for exchange in run.exchanges(parent)} == {None}


@pytest.fixture
def format_3(tmp_path):
    """`rewind` with tools over Responses, and forks, all stopped half way on their budgets."""
    return restored(tmp_path / "forked", "format-3.sql.gz")


def test_a_run_of_format_3_opens_and_resumes_without_paying_again(format_3, lab):
    run, lab.server.script = mulligan.load(format_3), wander
    first = run.exchanges(next(run.episodes()))[0]
    assert (first.sent["store"], first.reply.message["role"]) == (False, "assistant")
    paid, forks = run.report()["tokens"]["calls"], list(run.forks())
    mulligan.resume(format_3, base_url=lab.server.url, budget_calls=None)
    mulligan.resume(format_3)  # With nothing else left, it finishes the forks.
    assert (run.stopped, len(forks), len(list(run.forks()))) == (None, 1, 6)
    # Of 52 calls, those that repeat another's request and seed are paid for once.
    assert paid < run.report()["tokens"]["calls"] == paid + len(lab.requests) <= 52


def test_a_run_of_format_4_opens_and_resumes_with_its_cache_of_format_1(tmp_path):
    """A sweep, stopped half way. Nothing listens at its address, so the rest is from the cache."""
    run = mulligan.load(restored(tmp_path / "swept", "format-4.sql.gz"))
    cache = restored(tmp_path / "cache", "cache-1.sql.gz") / "run.sqlite"
    assert (run.report()["tokens"]["calls"], run.report()["from_cache"]["calls"]) == (5, 3)
    run = mulligan.resume(run.folder, cache=cache, budget_calls=0)
    assert (run.stopped, run.report()["tokens"]["calls"]) == (None, 5)
    assert [cell["share"] for cell in run.report()["sweep"]["cells"].values()] == [1, 1]


def test_the_version(cli):
    version = tomllib.loads((PROMISED.parents[1] / "pyproject.toml").read_text())["project"][
        "version"
    ]
    assert (mulligan.__version__, cli("--version").stdout) == (version, f"mulligan {version}\n")


def test_help_loads_no_heavy_library():
    code = "import sys, mulligan.experiments.cli as cli; cli.make_app([]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "httpx2", "pydantic", "gymnasium"} & set(loaded)


def test_a_run_with_no_model_loads_no_client(tmp_path):
    code = "import sys, mulligan; mulligan.run('household', tasks=1); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path).split()
    assert "mulligan.experiments.loop" in loaded and not {"openai", "httpx2"} & set(loaded)


def test_the_help_s_groups_leave_no_command_out(cli):
    listed = [line.split()[0] for line in cli("--help").stdout.splitlines() if line.strip()]
    assert set(COMMANDS) <= set(listed)
