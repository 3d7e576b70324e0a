"""A sandboxed program's line to Mulligan, and its limits.

These programs import nothing of ours: their files are joined, this one first, for `python -c`.
"""

from __future__ import annotations  # Submissions inherit it, so no annotation can fail them.

import contextlib
import json
import os
import re
import resource
import signal
import sys
import types
from collections.abc import Callable
from typing import Any

Scope = dict[str, Any]


class Mismatch(Exception):
    """A fault whose message says it all."""


class Channel:
    """Lines of JSON, the first of which is the job. Ours start with its key, unlike any print."""

    def __init__(self) -> None:
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self.job = job = json.loads(self._input.readline())
        for limit, soft, hard in (
            (resource.RLIMIT_CPU, job["seconds"], job["seconds"] + 1),
            (resource.RLIMIT_AS, job["memory_mb"] << 20, job["memory_mb"] << 20),
            (resource.RLIMIT_FSIZE, 16 << 20, 16 << 20),
            (resource.RLIMIT_CORE, 0, 0),
        ):
            with contextlib.suppress(ValueError):  # Already lower, or not supported on macOS.
                resource.setrlimit(limit, (soft, hard))
        signal.alarm(job["wall"] + 1)  # In case the process that waits for this one is killed.
        self.send(started=True)

    def send(self, **message: Any) -> None:
        self._output.write(f"\n{self.job['key']}{json.dumps(message)}\n".encode())
        self._output.flush()

    def receive(self) -> Any:
        signal.alarm(0)
        if not (line := self._input.readline()):
            os._exit(0)
        signal.alarm(self.job["wall"] + 1)
        return json.loads(line)

    def discard_prints(self) -> None:
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def scope_of(source: str) -> Scope:
    """A module of its own, with the imports and helpers of a prompt, which may end in mid-air."""
    module = sys.modules["submission"] = types.ModuleType("submission")
    module.__file__ = "submission.py"
    for ending in ("", " pass"):
        with contextlib.suppress(SyntaxError, NameError):
            exec(source.rstrip() + ending, vars(module))
            break
    return vars(module)


def fault_of(action: Callable[[], object]) -> str | None:
    try:
        action()
    except Mismatch as error:
        fault = str(error)
    except MemoryError:
        fault = "ran past the memory limit"
    except SystemExit:
        fault = "tried to exit"
    except BaseException as error:
        fault = f"{type(error).__name__}: {error}".removesuffix(": ")
    else:
        return None
    return re.sub(r" at 0x[0-9a-f]+", "", fault[:300])  # Addresses differ from run to run.
