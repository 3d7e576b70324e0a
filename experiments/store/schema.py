"""The format of a run's SQLite file.

The rollback journal is used rather than WAL, whose shared memory is unsafe when a run on a network
file system is read from a second machine.
"""

import sqlite3
from pathlib import Path

from mulligan.inputs import InputError

FILE = "run.sqlite"
FORMAT = 1
KEY = "env, task, arm, repeat, trial"
_KEY_COLUMNS = "env TEXT, task TEXT, arm TEXT, repeat INTEGER, trial INTEGER"
SCHEMA = f"""
BEGIN;
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE notes (text TEXT UNIQUE);
CREATE TABLE episodes ({_KEY_COLUMNS}, record TEXT, UNIQUE ({KEY}));
CREATE TABLE calls (
    {_KEY_COLUMNS}, role TEXT, number INTEGER, step INTEGER, model TEXT, digest TEXT,
    input INTEGER, cached INTEGER, output INTEGER, reasoning INTEGER, cost REAL, fault TEXT,
    base TEXT, kept INTEGER, tail TEXT, reply TEXT
);
CREATE INDEX calls_by_episode ON calls ({KEY});
PRAGMA user_version = {FORMAT};
COMMIT;
"""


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
    except sqlite3.Error as error:
        raise InputError(f"Cannot open {file}: {error}.") from None
    if version != FORMAT:
        db.close()
        if version < 1:
            raise InputError(f"{file} is not a Mulligan run.")
        raise InputError(
            f"{file} has format {version}, and this Mulligan reads up to {FORMAT}. "
            "Upgrade Mulligan to open it."
        )
    return db
