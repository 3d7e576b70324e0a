"""An outside agent's command: what it may read, its sandbox, and one process of it."""

import contextlib
import functools
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from mulligan.agents.models.faults import Broken
from mulligan.envs.process import confinement
from mulligan.experiments.planning.user_code import command_files
from mulligan.inputs import InputError, require_trusted
from mulligan.tokens import shorten

PROCESSES = 1024  # With their threads.
_PYTHON = os.path.realpath(sys.executable)
_INSIDE = Path("/agent")
_PASSED_ON = ("PATH", "LANG", "LC_ALL", "TZ")


def is_confined(sandbox: bool) -> bool:
    """False only where the user has said so. Otherwise a machine with no sandbox is refused."""
    if not sandbox or os.environ.get("MULLIGAN_SANDBOX", "").strip() == "none":
        return False
    try:
        if sys.platform != "linux":
            raise confinement.NoSandbox("only Linux has one for agents")
        confinement.confined_python(sys.executable)
    except confinement.NoSandbox as error:
        raise InputError(
            f"{error} To run the agent with all your rights instead, set MULLIGAN_SANDBOX=none."
        ) from None
    return True


@functools.cache
def located(command: tuple[str, ...], reads: tuple[Path, ...]) -> tuple[list[str], list[Path]]:
    """The command with its program's whole path, and all that it may read."""
    if os.name != "posix":
        raise InputError("An outside agent needs Linux or macOS. On Windows, use WSL.")
    if not (program := shutil.which(command[0])):
        raise InputError(f"Cannot start the agent: {command[0]} is no program on the PATH.")
    scripts = [Path(word) for word in command[1:2] if re.fullmatch(r"\S+\.(py|js|sh)", word)]
    if missing := [path for path in (*scripts, *reads) if not path.exists()]:
        raise InputError(f"Cannot start the agent: there is no {missing[0]}.")
    for file in (files := command_files(command)):
        require_trusted(file)
    if re.fullmatch(r"python[\d.]*", Path(program).name):  # It may be a version manager's shim.
        program = confinement.files_of_python(program)[0]
    pythons = Path(program).with_name("python3"), shutil.which("python3"), _PYTHON  # For scripts.
    programs = map(Path, filter(None, [program, *pythons]))
    installed = [path for each in programs for path in _installation(each)]
    return [program, *command[1:]], [*files, *reads, *installed]


def _installation(program: Path) -> Iterator[Path]:
    """A program in `bin` rests on its neighbours, and on `lib` beside that."""
    if program.exists():
        yield program
        if program.parent.name == "bin":
            beside = ("bin", "lib", "lib64", "libexec", "pyvenv.cfg")
            yield from (program.parents[1] / name for name in beside)
        if program.is_symlink():
            yield from _installation(Path(os.path.normpath(program.parent / program.readlink())))


@contextlib.contextmanager
def workplace() -> Iterator[Path]:
    """An empty working folder, with an empty home beside it. Its name says nothing."""
    (top := Path(tempfile.gettempdir(), secrets.token_hex(16)).resolve()).mkdir(0o700)
    try:
        for name in ("folder", "home"):
            (top / "agent" / name).mkdir(parents=True)
        yield top / "agent" / "folder"
    finally:
        shutil.rmtree(top, ignore_errors=True)


class Process:
    """It waits to be started, so that its `listener` can first be served."""

    def __init__(
        self, folder: Path, readable: Sequence[Path] | None, ended: Callable[[], None]
    ) -> None:
        """With None for `readable`, it is not confined."""
        place, words = folder.parent, [_PYTHON, "-I", "-S", "-c"]
        if readable is not None:
            confinement.hand_over(place)
            mounts = ["--bind", str(place), str(_INSIDE), "--chdir", str(_INSIDE / folder.name)]
            words = [*confinement.prefix(map(str, readable), mounts, PROCESSES), *words]
        self._home = (place if readable is None else _INSIDE) / "home"
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*words, Path(__file__).with_name("guard.py").read_text(), str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=folder,
                env={},
                start_new_session=True,  # Out of reach of a terminal's Ctrl-C.
            )
        self._lines: deque[bytes] = deque(maxlen=200)
        self._reader = threading.Thread(target=self._read, args=[ended], daemon=True)
        self._reader.start()
        if not (passed := socket.recv_fds(self._control, 1, 1)[1]):
            self.end()
            raise Broken(f"The agent's sandbox did not start. {self.output}")
        self.listener = socket.socket(fileno=passed[0])

    def start(self, command: list[str], given: dict[str, str], variables: Sequence[str]) -> None:
        ours = {name: os.environ[name] for name in (*_PASSED_ON, *variables) if name in os.environ}
        usual = {"HOME": str(self._home), "USER": "agent", "PYTHONHASHSEED": "0"}
        usual |= {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        self._control.sendall(json.dumps([command, usual | ours | given]).encode() + b"\n")

    def end(self) -> int:
        """Gives its exit status, once all that it started is gone."""
        self._control.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(10)
        self._process.kill()
        self._reader.join(1)
        return self._process.wait()

    @property
    def output(self) -> str:
        """The end of it."""
        return b"".join(self._lines.copy()).decode(errors="replace").strip()

    @property
    def last_words(self) -> str:
        """Its last line that is no mere rule, as those of a group of exceptions are."""
        lines = (line.strip(" |") for line in reversed(self.output.splitlines()))
        return shorten(next((line for line in lines if any(map(str.isalpha, line))), ""), 300)

    def _read(self, ended: Callable[[], None]) -> None:
        assert self._process.stdout
        with self._process.stdout as output:
            self._lines.extend(iter(functools.partial(output.readline, 2000), b""))
        ended()
