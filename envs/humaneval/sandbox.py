"""Runs judge.py on a submission, in a process with limits, and believes only its signed lines."""

import contextlib
import json
import os
import secrets
import select
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from mulligan.envs.base import EngineError
from mulligan.inputs import InputError

OUTPUT_BYTES = 1 << 20
START_SECONDS = 60  # A container may be slow to start, and that is no fault of the code.
_JUDGE = [Path(__file__).with_name(name) for name in ("reading.py", "roles.py", "judge.py")]
_ENVIRONMENT = {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"}

Results = list[tuple[str, str | None]]  # Each test with its fault, if any.


class Sandbox:
    def __init__(self, command: str, python: str, seconds: int, memory_mb: int) -> None:
        if os.name != "posix":
            raise InputError("Limiting code needs Linux or macOS. On Windows, use WSL.")
        try:
            words = [*shlex.split(command), python or sys.executable]
        except ValueError as error:
            raise InputError(f"Cannot read the sandbox command: {error}.") from None
        if not (program := shutil.which(words[0])):
            raise InputError(f"Cannot run code with {words[0]}: no such program on the PATH.")
        self._command = [str(Path(program).absolute()), *words[1:]]
        # The limit is on CPU time, so that a busy machine fails no one; the clock catches sleepers.
        self._limits = {"seconds": seconds, "wall": 5 * seconds, "memory_mb": memory_mb}
        self._too_slow = f"ran past the time limit of {seconds} s"

    def check(self) -> None:
        """Fail now, rather than after the model has been paid, if no code can pass."""
        try:
            faults = self.run(code="def f(): pass", prompt="", name="f", examples=[])
        except EngineError as error:
            raise InputError(str(error)) from None
        if faults:
            raise InputError(f"Even an empty function fails in the sandbox: {faults[0][1]}.")

    def run(self, **job: Any) -> Results:
        """Code that stops the judge has failed."""
        key = secrets.token_hex(16)
        output, cut, status = self._execute(job | self._limits | {"key": key}, key.encode())
        events = []
        for line in output.split(b"\n"):
            if line.startswith(key.encode()):
                with contextlib.suppress(ValueError):  # The process was killed in mid-line.
                    events.append(json.loads(line[len(key) :]))
        if not events:
            said = output.decode(errors="replace").strip()[-300:] or f"exit status {status}"
            raise EngineError(f"The sandbox did not start Python: {said}")
        results = [(event["test"], event["fault"]) for event in events if "fault" in event]
        if cut or "done" not in events[-1]:
            results.append((events[-1].get("running", "the code"), cut or self._cause(status)))
        return results

    def _cause(self, status: int) -> str:
        number = -status if status < 0 else status - 128
        if number in (signal.SIGXCPU, signal.SIGALRM):
            return self._too_slow
        return "ended the process before the tests finished"

    def _execute(self, job: dict[str, Any], key: bytes) -> tuple[bytes, str | None, int]:
        program = "\n".join(file.read_text(encoding="utf-8") for file in _JUDGE)
        with (
            tempfile.TemporaryDirectory(prefix="mulligan-", ignore_cleanup_errors=True) as folder,
            tempfile.TemporaryFile() as request,
        ):
            request.write(json.dumps(job).encode())
            request.seek(0)
            with subprocess.Popen(
                [*self._command, "-s", "-B", "-c", program],
                stdin=request,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=folder,
                env=_ENVIRONMENT,
                start_new_session=True,
            ) as process:
                try:
                    output, cut = self._read(process, key)
                finally:
                    with contextlib.suppress(ProcessLookupError, PermissionError):
                        os.killpg(process.pid, signal.SIGKILL)
        return output, cut, process.returncode

    def _read(self, process: "subprocess.Popen[bytes]", key: bytes) -> tuple[bytes, str | None]:
        """All that the process writes, and why it was cut short, if it was."""
        assert process.stdout
        output, deadline = b"", time.monotonic() + START_SECONDS
        pipe = select.poll()
        pipe.register(process.stdout, select.POLLIN)
        while key + b'{"done"' not in output or not output.endswith(b"\n"):
            if (left := deadline - time.monotonic()) <= 0 or not pipe.poll(left * 1000):
                return output, self._too_slow
            if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(1)  # For its own exit status, not that of our kill.
                break
            if key not in output and key in output + chunk:
                deadline = time.monotonic() + self._limits["wall"]
            output += chunk
            if len(output) > OUTPUT_BYTES:
                return output, "printed more than the limit of 1 MB"
        return output, None
