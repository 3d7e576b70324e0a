"""The format of a run's SQLite file.

The rollback journal is used rather than WAL, whose shared memory is unsafe when a run on a network
file system is read from a second machine.
"""

import sqlite3
from pathlib import Path

from mulligan.inputs import InputError

FILE = "run.sqlite"
LOCK = ".lock"  # Held by the process that writes the run.
FORMAT = 4
_OLD_KEY = "env, task, arm, repeat, trial"
KEY = f"{_OLD_KEY}, position"
_KEY_COLUMNS = "env TEXT, task TEXT, arm TEXT, repeat INTEGER, trial INTEGER, position INTEGER"
_EPISODES = f"({_KEY_COLUMNS}, record TEXT, UNIQUE ({KEY}))"
_CHANGES = f"changes ({_KEY_COLUMNS}, turn INTEGER, record TEXT, UNIQUE ({KEY}))"
_FORKS = f"forks ({_KEY_COLUMNS}, fork TEXT, record TEXT, UNIQUE ({KEY}, fork))"
SCHEMA = f"""
BEGIN;
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE notes (text TEXT UNIQUE);
CREATE TABLE episodes {_EPISODES};
CREATE TABLE calls (
    {_KEY_COLUMNS}, role TEXT, number INTEGER, step INTEGER, model TEXT, digest TEXT,
    input INTEGER, cached INTEGER, output INTEGER, reasoning INTEGER, cost REAL, fault TEXT,
    base TEXT, kept INTEGER, tail TEXT, reply TEXT, fork TEXT DEFAULT '', wire TEXT,
    from_cache INTEGER DEFAULT 0
);
CREATE INDEX calls_by_episode ON calls ({KEY}, fork);
CREATE TABLE {_CHANGES};
CREATE TABLE {_FORKS};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# An older file is read through these, and stays as it is until something is written to it.
_READ_AS_TODAYS = {
    1: f"""
        CREATE TEMP VIEW episodes AS SELECT rowid, *, 0 AS position FROM main.episodes;
        CREATE TEMP VIEW calls AS SELECT
            rowid, *, 0 AS position, '' AS fork, NULL AS wire, 0 AS from_cache FROM main.calls;
        CREATE TEMP TABLE {_CHANGES};
        CREATE TEMP TABLE {_FORKS};
    """,
    2: f"""
        CREATE TEMP VIEW calls AS
            SELECT rowid, *, '' AS fork, NULL AS wire, 0 AS from_cache FROM main.calls;
        CREATE TEMP TABLE {_FORKS};
    """,
    3: "CREATE TEMP VIEW calls AS SELECT rowid, *, 0 AS from_cache FROM main.calls;",
}
_DROP_STAND_INS = """
    DROP VIEW IF EXISTS temp.episodes;
    DROP VIEW IF EXISTS temp.calls;
    DROP TABLE IF EXISTS temp.changes;
    DROP TABLE IF EXISTS temp.forks;
"""
_TO_THE_NEXT = {
    1: f"""
        CREATE TABLE placed {_EPISODES};
        INSERT INTO placed (rowid, {KEY}, record) SELECT rowid, {_OLD_KEY}, 0, record FROM episodes;
        DROP TABLE episodes;
        ALTER TABLE placed RENAME TO episodes;
        ALTER TABLE calls ADD COLUMN position INTEGER DEFAULT 0;
        CREATE TABLE {_CHANGES};
    """,
    2: f"""
        ALTER TABLE calls ADD COLUMN fork TEXT DEFAULT '';
        ALTER TABLE calls ADD COLUMN wire TEXT;
        DROP INDEX calls_by_episode;
        CREATE INDEX calls_by_episode ON calls ({KEY}, fork);
        CREATE TABLE {_FORKS};
    """,
    3: "ALTER TABLE calls ADD COLUMN from_cache INTEGER DEFAULT 0;",
}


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
        db.executescript(f"PRAGMA temp_store = MEMORY; {_READ_AS_TODAYS.get(version, '')}")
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


def still_old(db: sqlite3.Connection) -> bool:
    """A file that has been migrated since it was opened is from now on read as it is."""
    [version] = db.execute("PRAGMA user_version").fetchone()
    if version >= FORMAT:
        [guarded] = db.execute("PRAGMA query_only").fetchone()
        db.executescript(f"PRAGMA query_only = 0; {_DROP_STAND_INS} PRAGMA query_only = {guarded};")
    return bool(version < FORMAT)


def migrate(db: sqlite3.Connection) -> None:
    """Bring an open file to today's format, in one transaction."""
    [version] = db.execute("PRAGMA user_version").fetchone()
    if steps := "".join(_TO_THE_NEXT[old] for old in range(version, FORMAT)):
        db.executescript(f"BEGIN; {_DROP_STAND_INS}{steps} PRAGMA user_version = {FORMAT}; COMMIT;")
