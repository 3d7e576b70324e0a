"""Whether a run is going, and how to go on with one that is not."""

import re
import shlex
import sys
from pathlib import Path

from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.schema import LOCK

UNFINISHED = "The run is still going, or was killed."  # Stored runs are known by these words.


def status_of(run: RunReader) -> str:
    """It is imported, complete, stopped, running, dead or, if no lock can tell, unfinished."""
    if not run.settings:
        return "imported"
    if run.stopped == UNFINISHED:
        status = _by_its_lock(run.folder / LOCK)
        if run.stopped == UNFINISHED:  # It may have ended meanwhile.
            return status
    return "stopped" if run.stopped else "complete"


def resume_command(folder: Path, reason: str) -> str:
    return f"mulligan resume {shlex.quote(str(folder))}{more_budget(reason)}"


def more_budget(reason: str) -> str:
    budget = re.search(r"spent \((--budget-\w+)\)", reason)
    return f" {budget[1]} MORE" if budget else ""


def _by_its_lock(file: Path) -> str:
    """`filelock` would write to the folder, which a reader may not be allowed to."""
    if sys.platform == "win32":
        return "unfinished"
    import fcntl

    try:
        with file.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return "running"
    except FileNotFoundError:
        pass
    except OSError:
        return "unfinished"
    return "dead"
