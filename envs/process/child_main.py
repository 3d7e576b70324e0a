"""The program that `Child` starts. It imports nothing of Mulligan, so that it starts quickly.

It forks. The worker runs the engine. The guard runs no engine code, so however the worker hangs,
the guard can still notice that its owner has gone and clear up.
"""

import contextlib
import importlib
import os
import runpy
import shutil
import signal
import sys
import tempfile
import time
from multiprocessing.connection import Connection
from typing import Any


def main(descriptor: int, owner: int) -> int:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # Until the guard is ready for it.
    folder = tempfile.mkdtemp(prefix="mulligan-")
    if (worker := os.fork()) == 0:
        try:
            os.setpgid(0, 0)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
            os.set_inheritable(descriptor, False)
            os.chdir(folder)
            tempfile.tempdir = os.environ["TMPDIR"] = folder
            serve(Connection(descriptor))
        finally:
            os._exit(1)
    with contextlib.suppress(OSError):
        os.setpgid(worker, worker)  # Both set it, since either may run first.
    os.close(descriptor)
    return guard(worker, owner, folder)


def guard(worker: int, owner: int, folder: str) -> int:
    """Wait to be terminated or orphaned, clear up, and give the worker's exit status."""
    with contextlib.suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        while os.getppid() == owner:
            time.sleep(0.25)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with contextlib.suppress(OSError):
        os.killpg(worker, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    shutil.rmtree(folder, ignore_errors=True)
    return status if status >= 0 else 128 - status


def serve(pipe: Connection) -> None:
    """Build the engine, then answer each call with (the kind of fault or None, the answer)."""
    sys.path[:], reference, arguments = pipe.recv()
    try:
        engine = load(reference)(*arguments)
        pipe.send((None, None))
        while True:
            method, arguments = pipe.recv()
            pipe.send((None, getattr(engine, method)(*arguments)))
    except Exception as error:
        pipe.send((type(error).__name__, str(error)))


def load(reference: str) -> Any:
    source, _, name = reference.rpartition(":")
    if source.endswith(".py"):
        return runpy.run_path(source)[name]
    return getattr(importlib.import_module(source), name)


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1]), int(sys.argv[2])))
