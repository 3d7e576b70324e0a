import socket
from collections import Counter

import httpx2
import pytest
from browser import served
from stored import store_run
from walks import sample_run, walk

from mulligan.experiments.viewer.web.offline_page import within
from mulligan.experiments.viewer.web.pages import Pages
from mulligan.experiments.viewer.web.server import create_app, listen
from mulligan.inputs import InputError

TASK = "env=maze&task=maze-1&arm=reflexion"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return sample_run(tmp_path_factory.mktemp("viewer") / "run")


@pytest.fixture
def client(run):
    app = create_app(Pages(run), "token")
    inner = app.wsgi_app
    app.wsgi_app = lambda e, start: inner(e | {"PATH_INFO": "/token" + e["PATH_INFO"]}, start)
    return app.test_client()


def test_nothing_is_served_without_the_token_of_its_address(run):
    with served(run) as address, served(run) as another:
        root = address.rsplit("/", 2)[0]
        assert httpx2.get(f"{address}part/overview").status_code == 200
        for path in ("", "part/overview", "hits?q=a", "revision", another.split("/")[-2] + "/"):
            refusal = httpx2.get(f"{root}/{path}")
            assert (refusal.status_code, "whole address" in refusal.text) == (403, True)


@pytest.mark.parametrize("path", ["/", "/part/overview", "/hits?q=a", "/hits?q=a", "/revision"])
def test_only_reading_from_this_machine_s_names_is_allowed(client, path):
    hosts = ["127.0.0.1:8765", "localhost:9000", "example.org", "localhost.example.org"]
    assert [client.get(path, headers={"Host": h}).status_code for h in hosts] == [
        200,
        200,
        400,
        400,
    ]
    assert client.post(path).status_code == 405


@pytest.mark.parametrize(
    "path",
    [
        "/run.sqlite",
        "/part/../run.sqlite",
        "/part/shell.html",
        "/part/episode",
        f"/part/episode?{TASK}&trial=9",
        f"/part/episode?{TASK}&trial=x",
        f"/part/task?{TASK}&repeat={'9' * 30}",
        f"/part/overlay?{TASK}&trials=7,8",
        f"/part/graph?{TASK}&room=attic",
        f"/part/episode?{TASK}&fork=none",
        "/part/memory?arm=reflexion",
    ],
)
def test_anything_else_is_not_found(client, path):
    assert client.get(path).status_code in (403, 404)


def test_each_route_answers_in_its_form(client):
    assert [*client.get("/hits?q=unicorn").json] == [f"episode?{TASK}&repeat=1&trial=2"]
    assert isinstance(client.get("/revision").json, int)
    assert "<svg" in client.get(f"/part/overlay?{TASK}&trials=1,3").text
    assert "cut off" in client.get(f"/part/calls?{TASK}&trial=1").text


def test_a_busy_port_is_named(run):
    with (
        socket.create_server(("127.0.0.1", 0)) as busy,
        pytest.raises(InputError, match="--port 0"),
    ):
        listen(run, busy.getsockname()[1])


def test_a_saved_file_takes_whole_tasks_from_every_env_and_type(tmp_path):
    kinds = [(env, kind) for env in "xy" for kind in ("boil", "wash")]
    played = [
        walk([], env=env, task_type=kind, task=f"{kind}-{number}", trial=trial)
        for env, kind in kinds
        for number in range(60)
        for trial in (1, 2)
    ]
    run = store_run(tmp_path / "run", played)
    assert sorted(within(run, run.keys(), None)) == run.keys()
    held = within(run, run.keys(), 41)
    assert Counter((key.env, key.task[:4]) for key in held) == dict.fromkeys(kinds, 10)
    assert max(int(key.task[5:]) for key in held) > 30
    assert len(within(run, run.keys(), 1)) == 1
