import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pddl_games import works

from mulligan.envs.alfworld import ALFWorld

TASK = "pick_and_place_simple-Mug-None-Desk-1/trial_1"
GAME = f"json_2.1.1/valid_unseen/{TASK}/game.tw-pddl"


def zipped(*names):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name in names:
            archive.writestr(name, json.dumps(works()))
    return data.getvalue()


class Releases(BaseHTTPRequestHandler):
    def do_GET(self):
        data = b"<html>Sign in</html>" if self.path == "/portal" else zipped(GAME)
        self.send_response({"/moved": 302, "/gone": 404}.get(self.path, 200))
        self.send_header("Location", "/games.zip")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[:100] if self.path == "/cut" else data)

    def log_message(self, *_):
        pass


@pytest.fixture
def address(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Releases) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home" / "cache"))


def test_downloaded_games_are_found_without_options(cli, address):
    assert "1 in valid_unseen" in cli("download", "alfworld", "--from", f"{address}/moved").stdout
    assert ALFWorld().tasks == [TASK]


def test_an_archive_on_disk_is_unpacked_where_asked(cli, tmp_path):
    (tmp_path / "games.zip").write_bytes(zipped(f"Downloads/{GAME}", "README"))
    done = cli("download", "alfworld", "--from", "games.zip", "--data", "here")
    assert f"-o data={tmp_path / 'here'}" in done.stdout
    assert ALFWorld(tmp_path / "here").tasks == [TASK]


@pytest.mark.parametrize(
    ("path", "cause"), [("gone", "404"), ("cut", "closed after 100"), ("portal", "not a sound zip")]
)
def test_a_failed_download_leaves_nothing(cli, address, tmp_path, path, cause):
    assert cause in cli("download", "alfworld", "--from", f"{address}/{path}", status=2).stderr
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped("README"), "holds no SPLIT"),
        (zipped(GAME, "a/../../../game.tw-pddl"), "leaves its folder"),
        (zipped(GAME).replace(b"walk", b"wilk"), "is damaged"),
    ],
    ids=["no games", "outside", "damaged"],
)
def test_a_bad_archive_writes_nothing(cli, tmp_path, data, cause):
    (tmp_path / "games.zip").write_bytes(data)
    assert cause in cli("download", "alfworld", "--from", "games.zip", status=2).stderr
    assert not list(tmp_path.rglob("*.tw-pddl"))
