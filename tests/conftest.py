import os
import signal
import sys
from pathlib import Path

import forked
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

pytest_plugins = ["lab"]

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin in every new process.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every new process compiles the source again.
# A job in the background ignores Ctrl-C, and would hand that down to the runs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).parent.parent


def pytest_configure():
    from mulligan.envs.process.confinement import NoSandbox, confined_python

    try:
        confined_python(sys.executable)
    except NoSandbox:  # The tests' own submissions are harmless, and those of confinement skip.
        os.environ["MULLIGAN_SANDBOX"] = "none"


def pytest_xdist_auto_num_workers():
    return (os.cpu_count() or 1) + 1  # Tests often wait for a server, an engine or the disk.


@pytest.fixture(scope="session", autouse=True)
def fork_server():
    forked.start()


@pytest.fixture(autouse=True)
def no_outside_endpoint(monkeypatch, tmp_path_factory):
    """A developer's own key and address must never reach a test."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("ALFWORLD_DATA", raising=False)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.getbasetemp()))


@pytest.fixture
def agents_on_any_system(monkeypatch):
    """Only Linux confines an outside agent, and the tests' own are harmless."""
    if sys.platform != "linux":
        monkeypatch.setenv("MULLIGAN_SANDBOX", "none")


@pytest.fixture(scope="session")
def shared():
    """Third-party games and traces, which are not part of the repository."""
    folder = Path(os.environ.get("MULLIGAN_DATA", ROOT.parent / "shared"))
    if not folder.is_dir():
        pytest.skip("needs third-party data: set MULLIGAN_DATA")
    return folder


@pytest.fixture
def cli(tmp_path):
    """Run the real command in an empty folder, and check its exit status."""

    def call(*arguments, status=0, input=""):
        done = forked.run(list(map(str, arguments)), tmp_path, input)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return call
