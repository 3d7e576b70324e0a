"""Replies that outlive a run, in one SQLite file that several processes may share."""

import contextlib
import hashlib
import json
import re
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from mulligan.agents.models.access import Access, is_loopback
from mulligan.agents.models.faults import StopSignal
from mulligan.agents.protocols import Reply, Usage
from mulligan.experiments.config.endpoints import EndpointSpec
from mulligan.experiments.config.settings import Settings
from mulligan.inputs import InputError

FORMAT = 1
_CREDENTIAL = re.compile("auth|key|token|secret|cookie")  # Such a header routes nothing.
_APPLICATION = int.from_bytes(b"Mull")
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, tries TEXT, notes TEXT);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_HEADER = """
SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version
"""


class Kept(NamedTuple):
    # The reply is the last. Of broken ones before it there is only the usage, so that what an arm
    # used is the same whether or not it was the one to pay.
    tries: Sequence[Reply]
    notes: Sequence[str]  # What had to be changed for the server, which a rerun must say too.


def addresses_of(access: Access, spec: EndpointSpec, settings: Settings) -> list[list[object]]:
    """What tells its replies from another server's. They are kept under the first."""
    how: list[object] = [spec.api] if spec.api == "embeddings" else [spec.api, spec.cap]
    headers = sorted(pair for pair in access.headers.items() if not _CREDENTIAL.search(pair[0]))
    if not is_loopback(access.url) or _has_several_ports(settings):
        return [[access.url, *how, *headers]]
    # A job's own server has another port each time. Replies were once kept under that too.
    portless = re.sub(r"//[^/]+", "//localhost", access.url)
    return [[url, *how, *headers] for url in (portless, access.url)]


def _has_several_ports(settings: Settings) -> bool:
    """Whether arms are given addresses of their own, which may serve one name differently."""
    names = [*settings.sweep, *(name for table in settings.arm.values() for name in table)]
    return any(name.replace("-", "_").endswith("base_url") for name in names)


def key_of(address: Sequence[object], asked: str) -> str:
    """It is of what was meant, so it does not depend on what a server has refused so far."""
    text = json.dumps([*address, json.loads(asked)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


class Cache:
    def __init__(self, file: str, stop: StopSignal) -> None:
        """A file that is there is checked now. A new one is made at the first call."""
        self._file, self._stop = Path(file).resolve(), stop
        self._lock = threading.Lock()
        self._db = self._open() if self._file.exists() else None

    @contextlib.contextmanager
    def claim(self, key: str, *others: str) -> Iterator[Kept | None]:
        """What is kept. If nothing is, all others who want it wait until this block has ended."""
        if kept := next(filter(None, map(self._get, [key, *others])), None):
            yield kept
            return
        # The system drops the lock when its process dies, so a killed run blocks nobody.
        lock = filelock.FileLock(f"{self._file}-locks/{key}")
        while not self._acquire(lock):
            self._stop.sleep(0.02)
        try:
            yield self._get(key)
        finally:
            lock.release()
        if self._get(key):  # Nobody needs that lock again.
            with contextlib.suppress(OSError):
                Path(lock.lock_file).unlink()

    def keep(self, key: str, kept: Kept) -> None:
        row = key, json.dumps([*map(asdict, kept.tries)]), json.dumps(kept.notes)
        self._query("REPLACE INTO replies VALUES (?, ?, ?)", row)

    def close(self) -> None:
        with self._lock:
            if self._db:
                self._db.close()
            self._db = None

    def _get(self, key: str) -> Kept | None:
        for tries, notes in self._query("SELECT tries, notes FROM replies WHERE key = ?", [key]):
            replies = [Reply(**f | {"usage": Usage(**f["usage"])}) for f in json.loads(tries)]
            return Kept(replies, json.loads(notes))
        return None

    def _acquire(self, lock: filelock.BaseFileLock) -> bool:
        with self._explained(), contextlib.suppress(filelock.Timeout):
            lock.acquire(timeout=0)
        return lock.is_locked

    def _query(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        with self._lock, self._explained():
            self._db = self._db or self._open()
            return self._db.execute(sql, parameters).fetchall()

    def _open(self) -> sqlite3.Connection:
        with self._explained():
            self._file.parent.mkdir(parents=True, exist_ok=True)
            db = sqlite3.connect(self._file, 600, isolation_level=None, check_same_thread=False)
            application, version, tables = db.execute(_HEADER).fetchone()
            if not tables:
                db.executescript(_SCHEMA)
        if tables and (application != _APPLICATION or version > FORMAT):
            db.close()
            what = "from a newer Mulligan" if application == _APPLICATION else "no cache of calls"
            raise InputError(f"{self._file} is {what}. Give --cache another file.")
        return db

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"Cannot use the cache {self._file}: {error}. Give --cache another file, or none."
            ) from None
