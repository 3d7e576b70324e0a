"""Run a native engine in a child process with a deadline, since a thread cannot be killed."""

import os
import signal
import subprocess
import sys
import weakref
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from mulligan.envs.base import EngineError
from mulligan.inputs import InputError

_MAIN = Path(__file__).with_name("child_main.py")
_START_SECONDS = 180


class Child:
    """An object of the class `module:Class` or `/path/file.py:Class`, built from `arguments`.

    Its process starts at the first call, and afresh at the first call after `close` or an
    `EngineError`. Arguments and results are pickled, and paths must be absolute: the process works
    in an empty temporary folder. One thread at a time may use it.
    """

    def __init__(self, engine: str, *arguments: Any, deadline: float = 30) -> None:
        self._engine, self._arguments, self._deadline = engine, arguments, deadline
        self._owner: int | None = None

    @property
    def running(self) -> bool:
        # A forked copy of this object must leave the original's process alone.
        return self._owner == os.getpid()

    def call(self, method: str, *arguments: Any, deadline: float | None = None) -> Any:
        """The method's result. Its `InputError` stays one; any other fault is an `EngineError`."""
        if not self.running:
            self._start()
        return self._ask((method, arguments), deadline or self._deadline)

    def close(self) -> None:
        """End the engine and all that it started, and remove its folder."""
        if self.running:
            self._owner = None
            self._stop()

    def __reduce__(self) -> tuple[Any, ...]:
        if self.running:
            raise TypeError("A running engine cannot be copied or pickled. Close the env first.")
        return Child, (self._engine, *self._arguments), {"_deadline": self._deadline}

    def _start(self) -> None:
        if os.name != "posix":
            raise InputError("This env's engine needs Linux or macOS. On Windows, use WSL.")
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", _MAIN, str(theirs.fileno()), str(os.getpid())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                # Engines iterate over sets, and must do so alike in every process.
                env=os.environ | {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Out of reach of a terminal's Ctrl-C.
            )
        self._owner = os.getpid()
        self._stop = weakref.finalize(self, _stop, self._process, self._pipe, self._owner)
        paths = [str(Path(path).absolute()) for path in sys.path]
        self._ask((paths, self._engine, self._arguments), _START_SECONDS)

    def _ask(self, request: tuple[Any, ...], deadline: float) -> Any:
        try:
            self._pipe.send(request)
            if not self._pipe.poll(deadline):
                raise EngineError(f"The engine gave no answer in {deadline:g} s.")
            fault, answer = self._pipe.recv()
            if fault == "InputError":
                raise InputError(answer)
            if fault:
                raise EngineError(f"The engine failed: {fault}: {answer}")
        except (EOFError, ConnectionError):
            self.close()
            raise EngineError(f"The engine died ({_cause(self._process.returncode)}).") from None
        except BaseException:  # Ctrl-C too: a late answer would be taken for the next call's.
            self.close()
            raise
        return answer


def _stop(process: "subprocess.Popen[bytes]", pipe: Any, owner: int) -> None:
    pipe.close()
    if owner == os.getpid():
        process.terminate()
        process.wait()


def _cause(status: int) -> str:
    if status - 128 in signal.valid_signals():
        return str(signal.strsignal(status - 128))
    return f"exit status {status}"
