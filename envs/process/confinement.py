"""The command prefix that confines a program, by bubblewrap on Linux and sandbox-exec on macOS.

The program gets no network, no other process, and only the files that it needs, read-only.
"""

import functools
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from mulligan.inputs import InputError

PROCESSES, SCRATCH_MB = 64, 64
_NOBODY = 65534

# Not all of /usr, since containers keep the user's project in /usr/src.
_SYSTEM = """/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/share /usr/local/lib
/etc/alternatives /etc/ld.so.cache /nix/store /opt/homebrew/Cellar /usr/local/Cellar""".split()
# With no leave to fork or to write, there are no processes or files to limit.
_MACOS_PROFILE = """(version 1) (deny default) (import "system.sb")
(deny network* process-info*) (deny sysctl-read (sysctl-name-prefix "kern.proc"))
(allow process-exec file-read-metadata) (allow signal process-info* (target self))"""

_LIST_FILES = """import json, site, sys
base = [f"{sys.base_prefix}/{name}" for name in ("lib", "lib64", "Python", "Resources")]
print(json.dumps([sys.executable, f"{sys.prefix}/pyvenv.cfg", *site.getsitepackages(), *base]))"""
_TRY_TO_GET_OUT = """import contextlib, os, socket, sys
_, folder, port = sys.argv
with contextlib.suppress(OSError):
    os.listdir(folder)
    sys.exit("it lets code read your files")
with contextlib.suppress(OSError):
    os.mkdir(f"{folder}/new")
    sys.exit("it lets code change your files")
with contextlib.suppress(OSError):
    socket.socket().connect(("127.0.0.1", int(port)))
    sys.exit("it lets code use the network")
if sys.platform == "darwin":
    from ctypes import CDLL, byref, c_int, c_size_t
    procargs = (c_int * 3)(1, 49, os.getppid())
    if CDLL(None).sysctl(procargs, 3, None, byref(c_size_t()), None, c_size_t()) == 0:
        sys.exit("it lets code read the environment of other processes")"""
_HOW_TO_GET_ONE = (
    " Install the package bubblewrap, as with `sudo apt install bubblewrap`. It needs user "
    "namespaces, which Ubuntu 24.04 and Docker forbid until you allow them: see "
    "docs/envs.md."
)


class NoSandbox(InputError):
    def __init__(self, cause: str) -> None:
        advice = _HOW_TO_GET_ONE if sys.platform == "linux" else ""
        super().__init__(f"No sandbox works on this machine: {cause.rstrip('.')}.{advice}")


@functools.cache
def confined_python(python: str) -> tuple[str, ...]:
    """The command that starts that interpreter confined, once it has been seen not to get out."""
    files = files_of_python(python)
    command = (*prefix(files), files[0])
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as server:
        port = str(server.getsockname()[1])
        tried = _run(*command, "-I", "-c", _TRY_TO_GET_OUT, folder, port, env={})
    if tried.returncode:
        raise NoSandbox(tried.stderr.strip()[-300:] or f"exit status {tried.returncode}")
    return command


def files_of_python(python: str) -> list[str]:
    """The interpreter, and then all else that it needs."""
    asked = _run(python, "-I", "-c", _LIST_FILES)
    if asked.returncode or not asked.stdout.endswith("]\n"):
        raise InputError(f"{python} is not a Python that works. {asked.stderr[-300:]}".strip())
    return list(json.loads(asked.stdout.splitlines()[-1]))


def hand_over(folder: Path) -> None:
    """So that a confined program can write there."""
    for path in [folder, *folder.rglob("*")] if os.geteuid() == 0 else ():
        os.chown(path, _NOBODY, _NOBODY)


def prefix(
    readable: Iterable[str], more: Iterable[str] = (), processes: int = PROCESSES
) -> list[str]:
    """It passes on the environment that it is started with, so start it with no secrets there.

    `more` are further words for bubblewrap.
    """
    paths = {path for path in map(Path, [*_SYSTEM, *readable]) if os.access(path, os.F_OK)}
    real = sorted({str(path.resolve()) for path in paths})
    if sys.platform == "darwin":
        allowed = " ".join(f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in real)
        profile = f"{_MACOS_PROFILE} (allow file-read* file-map-executable {allowed})"
        return [_program("sandbox-exec"), "-p", profile]
    words = [bwrap := _program("bwrap"), "--die-with-parent", "--new-session"]
    words += ["--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"]
    words += ["--proc", "/proc", "--dev", "/dev", "--dir", "/tmp", *(more or ["--chdir", "/tmp"])]
    if "--size" in _help_of(bwrap):  # An older one cannot bound them, so gives none.
        for folder in ("/tmp", "/dev/shm"):
            words += ["--perms", "1777", "--size", str(SCRATCH_MB << 20), "--tmpfs", folder]
    for path in real:
        words += ["--dir", str(Path(path).parent), "--ro-bind", path, path]
    for link in sorted(paths):
        if str(link) not in real and not paths.intersection(link.parents):
            words += ["--dir", str(link.parent), "--symlink", str(link.resolve()), str(link)]
    words += ["--remount-ro", "/dev", "--remount-ro", "/"]
    if os.geteuid() == 0:  # No limit on processes binds root, in any namespace, so become nobody.
        words += ["--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
        words += ["setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"]
    # In a user namespace with no ids, it is counted by itself, and can make no more namespaces.
    return [*words, "unshare", "--user", "prlimit", f"--nproc={processes}"]


@functools.cache
def _help_of(program: str) -> str:
    return _run(program, "--help").stdout


def _program(name: str) -> str:
    if not (found := shutil.which(name)):
        raise NoSandbox(f"{name} is not on the PATH")
    return str(Path(found).absolute())


def _run(*command: str, env: dict[str, str] | None = None) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(command, input="", capture_output=True, errors="replace", env=env)
