"""A run's SQLite file: its format, and the one process that writes it.

The rollback journal is used rather than WAL, whose shared memory is unsafe when a run on a network
file system is read from a second machine.
"""

import contextlib
import json
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import filelock

from mulligan.experiments.calls import Call
from mulligan.inputs import InputError
from mulligan.memory.records import Episode

FILE = "run.sqlite"
FORMAT = 1
KEY = "env, task, arm, repeat, trial"
_KEY_COLUMNS = "env TEXT, task TEXT, arm TEXT, repeat INTEGER, trial INTEGER"
_SCHEMA = f"""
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

Statement = tuple[str, Sequence[Any]]


class StoreError(RuntimeError):
    """The run's file could not be written. What was stored before is intact."""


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


class Store:
    """Writes a run. Every method returns once its data is on disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.db = connect(folder)
        try:
            # The system drops the lock when its process dies, so a dead job blocks nobody.
            self._lock = filelock.FileLock(folder / ".lock", thread_local=False)
            self._lock.acquire(timeout=0)
        except filelock.Timeout:
            self.db.close()
            raise InputError(f"Another process is writing {folder}. Stop it, or wait.") from None
        except OSError as error:
            self.db.close()
            raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
        self.db.execute("PRAGMA journal_mode = PERSIST")
        self.db_lock = threading.Lock()
        self._pending: deque[tuple[list[Statement], Future[None]]] = deque()
        self._committer = ThreadPoolExecutor(1)

    @classmethod
    def create(cls, folder: Path, **meta: Any) -> "Store":
        """Start a run in a new or empty folder. The file appears whole, or not at all."""
        draft = folder / f"{FILE}.new"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(folder / ".lock", timeout=0):
                require_free(folder)
                draft.unlink(missing_ok=True)
                db = sqlite3.connect(draft)
                db.executescript(f"PRAGMA journal_mode = OFF; {_SCHEMA}")
                with db:
                    for statement in _meta_statements(meta):
                        db.execute(*statement)
                db.close()
                draft.rename(folder / FILE)
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Cannot create a run in {folder}: {error}.") from None
        return cls(folder)

    def set_meta(self, **meta: Any) -> None:
        self._write(_meta_statements(meta))

    def add_note(self, text: str) -> None:
        self._write([("INSERT OR IGNORE INTO notes VALUES (?)", [json.dumps(text)])])

    def add_episodes(self, episodes: Iterable[Episode]) -> None:
        """Store episodes in one commit. One that is stored already is replaced."""
        sql = (
            "INSERT INTO episodes VALUES (?,?,?,?,?,?)"
            f" ON CONFLICT ({KEY}) DO UPDATE SET record = excluded.record"
        )
        self._write([(sql, [*e.key, json.dumps(e.to_dict())]) for e in episodes])

    def add_call(self, call: Call) -> None:
        reply, usage = call.reply, call.reply.usage
        row = [*call.key, call.role, call.number, call.step, call.model, call.digest]
        row += [usage.input, usage.cached, usage.output, usage.reasoning, usage.cost, reply.fault]
        row += [call.base, call.kept, call.tail]
        row += [json.dumps({"text": reply.text, "reasoning": reply.reasoning})]
        self._write([(f"INSERT INTO calls VALUES ({','.join('?' * len(row))})", row)])

    def price_calls(self, model: str, input: float, output: float, cached: float) -> None:
        """Price the model's calls again: they may have had no price, or a mistyped one."""
        sql = (
            "UPDATE calls SET cost = ((input - ifnull(cached, 0)) * ? + output * ?"
            " + ifnull(cached, 0) * ?) / 1e6 WHERE model = ? AND input + output IS NOT NULL"
        )
        self._write([(sql, [input, output, cached, model])])

    def _write(self, statements: list[Statement]) -> None:
        self._pending.append((statements, stored := Future[None]()))
        self._committer.submit(self._commit)
        stored.result()

    def _commit(self) -> None:
        """Commit for all who are waiting, so that one sync serves many workers."""
        if not self._pending:
            return
        if len(self._pending) > 1:
            time.sleep(0.002)  # Commits back to back would starve other processes' reads.
        batch = [self._pending.popleft() for _ in range(len(self._pending))]
        try:
            with self.db_lock, self.db:
                for statements, _ in batch:
                    for statement in statements:
                        self.db.execute(*statement)
        except Exception as error:
            for _, stored in batch:
                stored.set_exception(StoreError(f"Cannot write {self.folder / FILE}: {error}."))
        else:
            for _, stored in batch:
                stored.set_result(None)

    def close(self) -> None:
        self._committer.shutdown()
        with self.db_lock:
            with contextlib.suppress(sqlite3.Error):  # On a full disk the next writer tidies up.
                self.db.execute("PRAGMA journal_mode = DELETE")  # Removes the journal file.
            self.db.close()
        self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def require_free(folder: Path) -> None:
    if (folder / FILE).exists():
        raise InputError(
            f"{folder} already holds a run. Choose another --out, or go on with "
            f"`mulligan resume {folder}`."
        )
    leftovers = {".lock", f"{FILE}.new"}
    if folder.is_file() or (folder.is_dir() and {p.name for p in folder.iterdir()} - leftovers):
        raise InputError(f"{folder} exists and is not an empty folder. Choose another --out.")


def _meta_statements(meta: dict[str, Any]) -> list[Statement]:
    return [("REPLACE INTO meta VALUES (?,?)", [k, json.dumps(v)]) for k, v in meta.items()]
