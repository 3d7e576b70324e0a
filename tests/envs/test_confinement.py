"""What a submission can reach. Each thing is planted here, and is reached with sandbox=none."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import psutil
import pytest

from mulligan.envs.registry import make_env
from mulligan.inputs import InputError

confined = pytest.mark.skipif("MULLIGAN_SANDBOX" in os.environ, reason="needs a sandbox")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="is about bubblewrap")


def succeeds(body, **options):
    """Whether those statements run to their end as a submission's test."""
    env = make_env("mbpp", options)
    env.reset(options={"task": "sample/initials"})
    return env.step(f"import os\ndef initials(name): return 1\n{body}\nassert initials('')")[4][
        "won"
    ]


def only_unconfined(body, **options):
    return not succeeds(body, **options) and succeeds(body, sandbox="none", **options)


@confined
def test_files_are_neither_read_nor_changed(tmp_path):
    (file := tmp_path / "key").write_text("made up")
    for path in (file, tmp_path):
        path.chmod(0o777)
    assert only_unconfined(f"assert os.read(os.open('{file}', 0), 99) == b'made up'")
    assert only_unconfined(f"os.remove('{file}')")


@confined
def test_a_venv_shows_its_packages_and_nothing_of_the_project_around_it(tmp_path):
    venv.create(tmp_path, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": tmp_path}))
    (packages / "installed.py").touch()
    (packages / "editable.pth").write_text(str(tmp_path))
    (tmp_path / ".env").write_text("KEY=made up")
    packages.chmod(0o777)
    python = str(tmp_path / "bin/python")
    assert succeeds("import installed\nassert installed", python=python)
    assert only_unconfined(
        f"os.stat('{tmp_path}/.env'), os.open('{tmp_path}/.env', 0)", python=python
    )
    assert only_unconfined(f"os.mkdir('{packages}/new')", python=python)


@confined
def test_a_listener_is_not_reached():
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert only_unconfined(f"import socket\nsocket.socket().connect({server.getsockname()})")


@confined
@on_linux
def test_another_process_s_environment_is_not_read():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"KEY": "made-up"}) as other:
        read = f"os.read(os.open('/proc/{other.pid}/environ', 0), 99)"
        assert only_unconfined(f"assert b'made-up' in {read}")


@confined
@on_linux
def test_processes_are_limited_for_each_submission():
    forks = "for _ in range({}):\n    assert os.fork() or os._exit(0)".format
    assert succeeds(forks(20))
    assert only_unconfined(forks(80))


@confined
@on_linux
def test_scratch_space_is_there_and_bounded():
    fill = "for n in range({}):\n    assert os.write(os.open(str(n), 65), bytes(10**7)) == 10**7"
    assert only_unconfined(fill.format(8))
    if "--size" in subprocess.check_output(["bwrap", "--help"], text=True):
        assert succeeds(fill.format(2))
    assert not any(succeeds(f"os.mkdir('{folder}/new')") for folder in ("", "/dev"))


@confined
@on_linux
@pytest.mark.parametrize("sandbox", ["", "none"])
def test_a_detached_process_ends_with_the_call(sandbox):
    command = ["/bin/sleep", f"20.{secrets.randbelow(10**9)}"]
    assert succeeds(
        f"import subprocess\nassert subprocess.Popen({command}, start_new_session=True)",
        sandbox=sandbox,
    )
    left = [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == command]
    if sandbox == "none":
        assert left
        for process in left:
            process.kill()
    else:  # The kernel may still be ending it.
        assert not psutil.wait_procs(left, 10)[1]


@on_linux
@pytest.mark.parametrize(
    ("bwrap", "cause"),
    [
        (None, "bwrap is not on the PATH"),
        ("echo 'bwrap: No permissions to create new namespace' >&2; exit 1", "No permissions"),
        ('while [ "${1:---nproc=64}" != --nproc=64 ]; do shift; done; shift; exec "$@"', "files"),
    ],
    ids=["absent", "forbidden", "confines nothing"],
)
def test_with_no_sandbox_that_works_nothing_runs_unless_asked(tmp_path, monkeypatch, bwrap, cause):
    if bwrap:
        (tmp_path / "bwrap").write_text(f"#!{shutil.which('sh')}\n{bwrap}")
        (tmp_path / "bwrap").chmod(0o755)
    (python := tmp_path / "python").symlink_to(sys.executable)  # One that has not been tried.
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("MULLIGAN_SANDBOX", raising=False)
    with pytest.raises(InputError, match=f"{cause}.*install bubblewrap.*-o sandbox=none"):
        make_env("humaneval", {"python": str(python), "run_code": True})
    monkeypatch.setenv("MULLIGAN_SANDBOX", "none")
    assert succeeds("", python=str(python))
