"""Whether a run is going, and how to go on with one that is not."""

import shlex
import sys
from pathlib import Path

from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.schema import LOCK


def status_of(run: RunReader) -> str:
    """It is imported, complete, stopped, running, dead or, if no lock can tell, unfinished."""
    if run.manifest.ending.state == "unfinished":
        status = _by_its_lock(run.folder / LOCK)
        if run.manifest.ending.state == "unfinished":  # It may have ended meanwhile.
            return status
    return run.manifest.ending.state if run.manifest.settings else "imported"


def resume_command(folder: Path, budget: str | None) -> str:
    return f"mulligan resume {shlex.quote(str(folder))}{more_budget(budget)}"


def more_budget(budget: str | None) -> str:
    return f" --{budget.replace('_', '-')} MORE" if budget else ""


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
