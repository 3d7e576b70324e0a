"""The format of a run's SQLite file.

The rollback journal is used rather than WAL, whose shared memory is unsafe when a run on a network
file system is read from a second machine.
"""

import sqlite3
from pathlib import Path

from mulligan.inputs import InputError

FILE = "run.sqlite"
LOCK = ".lock"  # Held by the process that writes the run.
FORMAT = 5
KEY = "env, task, arm, repeat, trial, position"
_KEY = "env TEXT, task TEXT, arm TEXT, repeat INTEGER, trial INTEGER, position INTEGER"
TABLES = {
    "meta": "name TEXT PRIMARY KEY, value TEXT",
    "notes": "text TEXT UNIQUE",
    "episodes": f"{_KEY}, record TEXT, UNIQUE ({KEY})",
    "places": f"{_KEY}, rank INTEGER, batch INTEGER, UNIQUE ({KEY})",
    "changes": f"{_KEY}, turn INTEGER, record TEXT, UNIQUE ({KEY})",
    "forks": f"{_KEY}, fork TEXT, record TEXT, parameters TEXT, UNIQUE ({KEY}, fork)",
    "calls": f"""
        {_KEY}, role TEXT, number INTEGER, step INTEGER, model TEXT, digest TEXT,
        input INTEGER, cached INTEGER, output INTEGER, reasoning INTEGER, cost REAL, fault TEXT,
        base TEXT, kept INTEGER, tail TEXT, reply TEXT, fork TEXT DEFAULT '', wire TEXT,
        from_cache INTEGER DEFAULT 0, was_made INTEGER DEFAULT 1
    """,
}
INDEX = f"CREATE INDEX calls_by_episode ON calls ({KEY}, fork)"
_CREATE = "".join(f"CREATE TABLE {name} ({columns});" for name, columns in TABLES.items())
SCHEMA = f"BEGIN; {_CREATE} {INDEX}; PRAGMA user_version = {FORMAT}; COMMIT;"


def connect(folder: Path) -> sqlite3.Connection:
    """Open an existing run's file, refusing anything else."""
    file = folder / FILE
    if not file.is_file():
        raise InputError(f"{folder} is not a run: it has no {FILE}. Give a run's folder.")
    try:
        # `rw` lets a reader roll back a killed writer's last commit, and opens read-only files too.
        uri = f"{file.resolve().as_uri()}?mode=rw"
        db = sqlite3.connect(uri, uri=True, timeout=600, check_same_thread=False)
        [version] = db.execute("PRAGMA user_version").fetchone()
        db.execute("PRAGMA temp_store = MEMORY")
    except sqlite3.Error as error:
        raise InputError(f"Cannot open {file}: {error}.") from None
    if not 1 <= version <= FORMAT:
        db.close()
        if version < 1:
            raise InputError(f"{file} is not a Mulligan run.")
        raise InputError(
            f"{file} has format {version}, and this Mulligan reads up to {FORMAT}. "
            "Upgrade Mulligan to open it."
        )
    return db
