"""Runs a submission and the hidden tests, each in a process with limits, and relays their calls."""

import base64
import contextlib
import functools
import json
import marshal
import os
import re
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mulligan.envs.base import EngineError
from mulligan.envs.humaneval.problem import Problem
from mulligan.envs.process.confinement import NoSandbox, confined_python
from mulligan.inputs import InputError

SLACK = 10  # A submission may take this many times as long as the reference solution.
PRINT_MB, VALUE_MB = 1, 64
START_SECONDS = 60  # A container may be slow to start, and that is no fault of the code.
_JUDGE = ("channel.py", "calls.py", "reading.py", "roles.py", "judge.py")
_HIDDEN_TESTS = ("channel.py", "calls.py", "hidden_tests.py")
_ENVIRONMENT = {"PYTHONHASHSEED": "0", "PYTHONSAFEPATH": "1", "OPENBLAS_NUM_THREADS": "1"}
_TOO_SLOW = "ran past the time limit"  # With no figure, since a replay must say the same.
# Or many workers could crowd the machine until right code ran out of time by the clock.
_TURNS = threading.Semaphore(min(2 * (os.cpu_count() or 1), 16))

Examples = list[tuple[str, str]]
Results = list[tuple[str, str | None]]  # Each test with its fault, if any.


@dataclass
class Run:
    results: Results = field(default_factory=list)  # Of the examples and the submission's tests.
    ending: str = "broken"  # Or "untested", or "tested".
    fault: str | None = None  # In the hidden tests.
    seconds: float = 0


def python_command(sandbox: str, python: str) -> tuple[str, ...]:
    if os.name != "posix":
        raise InputError("Limiting code needs Linux or macOS. On Windows, use WSL.")
    sandbox = sandbox.strip() or os.environ.get("MULLIGAN_SANDBOX", "").strip()
    try:
        words = [*shlex.split("" if sandbox == "none" else sandbox), python or sys.executable]
    except ValueError as error:
        raise InputError(f"Cannot read the sandbox command: {error}.") from None
    if not (program := shutil.which(words[0])):
        raise InputError(f"Cannot run code with {words[0]}: no such program on the PATH.")
    program = str(Path(program).absolute())
    try:
        return (program, *words[1:]) if sandbox else confined_python(program)
    except NoSandbox as error:
        raise InputError(
            f"{error} To run the model's code with all your rights instead, add -o sandbox=none, "
            "or for a run that has begun, set MULLIGAN_SANDBOX=none."
        ) from None


@dataclass(frozen=True)
class Sandbox:
    command: tuple[str, ...]
    seconds: int
    memory_mb: int

    def check(self) -> None:
        """Fail now, rather than after the model has been paid, if no code can pass."""
        record = {"name": "f", "entry_point": "f", "prompt": "", "test": "assert f() is None"}
        problem = Problem.model_validate(record)
        try:
            fault = self.run_hidden(problem, "def f(): pass", [], self.seconds).fault
        except EngineError as error:
            raise InputError(str(error)) from None
        if fault:
            raise InputError(f"Even an empty function fails in the sandbox: {fault}.")

    def run_visible(self, problem: Problem, code: str, examples: Examples, seconds: int) -> Run:
        job = {"code": code, "examples": examples, "own_tests": True}
        with _TURNS, self._process(_JUDGE) as judge:
            judge.begin(problem, seconds, self.memory_mb, **job)
            return _results(judge)

    def run_hidden(
        self, problem: Problem, code: str, examples: Examples, seconds: int, timed: bool = False
    ) -> Run:
        """Only a reference is `timed`, since that takes the solution's word for its CPU time."""
        job = {"code": code, "examples": examples, "own_tests": False}
        with _TURNS, self._process(_JUDGE) as judge, self._process(_HIDDEN_TESTS) as tests:
            judge.begin(problem, seconds, self.memory_mb, **job)
            if (run := _results(judge)).ending == "broken":
                run.fault = (run.results and run.results[-1][1]) or "did not load"
                return run
            tests.begin(
                problem,
                seconds + SLACK * self.seconds,  # It may have to run the reference too.
                4 * self.memory_mb,  # Some tests hold many megabytes of answers.
                reference=problem.reference,
                test="" if problem.base_input else problem.hidden_program,
                inputs=problem.inputs,
                atol=problem.atol or 0,
            )
            judge.most_mb = tests.most_mb = VALUE_MB
            try:
                while not (message := tests.receive()).startswith(b'{"verdict"'):
                    judge.send(message)
                    tests.send(reply := judge.receive())
                    if timed:  # By the clock only for one that sleeps, or on a swamped machine.
                        run.seconds = max(json.loads(reply).get("cpu", 0), judge.waited / SLACK)
                run.fault = json.loads(message)["verdict"]
            except _Ended as ended:
                run.fault = str(ended)
        return run

    @contextlib.contextmanager
    def _process(self, files: tuple[str, ...]) -> Iterator["_Process"]:
        ours, theirs = socket.socketpair()  # Unlike a pipe, it has timeouts.
        scratch = tempfile.TemporaryDirectory(prefix="mulligan-", ignore_cleanup_errors=True)
        with (
            ours,
            theirs,
            scratch as folder,
            subprocess.Popen(
                [*self.command, "-s", "-B", "-c", _program(files)],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.STDOUT,
                cwd=folder,
                env=_ENVIRONMENT,
                start_new_session=True,
            ) as process,
        ):
            try:
                theirs.close()
                yield _Process(process, ours)
            finally:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)


@functools.cache
def _program(files: tuple[str, ...]) -> str:
    """A Python of our own version is sent it compiled too, since that is much of a call's time."""
    source = "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in files)
    compiled = base64.b64encode(zlib.compress(marshal.dumps(compile(source, "judge", "exec"))))
    return (
        "import binascii, marshal, sys, zlib\n"
        f"exec(marshal.loads(zlib.decompress(binascii.a2b_base64({compiled!r})))"
        f" if sys.version == {sys.version!r} else {source!r})"
    )


def _results(judge: "_Process") -> Run:
    """Code that stops the judge has failed."""
    run, running = Run(), "the code"
    try:
        while True:
            with contextlib.suppress(ValueError, RecursionError):  # The code can write lines too.
                match json.loads(judge.receive()):
                    case {"running": str(test)}:
                        running = test
                    case {"test": str(test), "fault": str() | None as fault}:
                        run.results.append((test, fault))
                    case {"done": str(ending)}:
                        return Run(run.results, ending)
    except _Ended as ended:
        return Run([*run.results, (running, str(ended))])


class _Ended(Exception):
    """Why a process can say no more."""


class _Process:
    """Our end of a program's `Channel`."""

    def __init__(self, process: "subprocess.Popen[bytes]", line: socket.socket) -> None:
        self._process, self._socket, self._key = process, line, secrets.token_hex(16)
        self._lines, self._read, self._printed = deque([bytearray()]), 0, b""
        self.most_mb, self.waited, self._patience = PRINT_MB, 0.0, START_SECONDS

    def begin(self, problem: Problem, seconds: int, memory_mb: int, **job: Any) -> None:
        job |= {"prompt": problem.prompt, "name": problem.entry_point, "key": self._key}
        job["classes"] = re.findall(r"\bclass (\w+)[(:]", problem.prompt + problem.test)
        # The limit is on CPU time, so that a busy machine fails no one; the clock catches sleepers.
        job |= {"seconds": seconds, "wall": 5 * seconds, "memory_mb": memory_mb}
        try:
            self.send(json.dumps(job).encode())
            self.receive()
        except _Ended:
            said = (self._printed + self._lines[-1]).decode(errors="replace").strip()[-300:]
            said = said or f"exit status {self._process.poll()}"
            raise EngineError(f"The sandbox did not start Python: {said}") from None
        self.waited, self._patience = 0, job["wall"]

    def send(self, message: bytes) -> None:
        self._read = 0
        self._wait_for(self._socket.sendall, message + b"\n")

    def receive(self) -> bytes:
        """The next line that starts with the key."""
        while True:
            while len(self._lines) > 1:
                if (line := self._lines.popleft()).startswith(self._key.encode()):
                    return bytes(line[len(self._key) :])
                self._printed = (self._printed + line + b"\n")[-300:]
            if not (chunk := self._wait_for(self._socket.recv, 1 << 16)):
                raise _Ended(self._cause())
            self._read += len(chunk)
            if self._read > self.most_mb << 20:
                raise _Ended(f"wrote more than the limit of {self.most_mb} MB")
            first, *others = chunk.split(b"\n")
            self._lines[-1] += first
            self._lines.extend(map(bytearray, others))

    def _wait_for(self, action: Callable[[Any], Any], argument: Any) -> Any:
        if self.waited >= self._patience:
            raise _Ended(_TOO_SLOW)
        self._socket.settimeout(self._patience - self.waited)
        began = time.monotonic()
        try:
            return action(argument)
        except TimeoutError:
            raise _Ended(_TOO_SLOW) from None
        except ConnectionError:  # It has gone, which the next read finds.
            return b""
        finally:
            self.waited += time.monotonic() - began

    def _cause(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = self._process.wait(1)
            if (-status if status < 0 else status - 128) in (signal.SIGXCPU, signal.SIGALRM):
                return _TOO_SLOW
        return "ended the process before the tests finished"
