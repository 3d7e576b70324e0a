"""Writing a run. One process at a time may."""

import contextlib
import json
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import filelock

from mulligan.agents.protocols import Reply
from mulligan.experiments.store import chunks
from mulligan.experiments.store.calls import Call, with_cache_write
from mulligan.experiments.store.forks import ForkParameters
from mulligan.experiments.store.manifest import Manifest, Place
from mulligan.experiments.store.reader import BY_KEY, REPLY, RunReader, reply_of
from mulligan.experiments.store.schema import FILE, KEY, LOCK, SCHEMA
from mulligan.experiments.store.upgrade import migrate
from mulligan.inputs import InputError
from mulligan.memory.entries import Change
from mulligan.records import Episode, Key, Outcome

Statement = tuple[str, Sequence[Any]]
_CALL_COLUMNS = "role number step model digest base kept from_cache was_made".split()
_WAIT = 0.2  # Seconds after a commit in which free episodes wait: a sync takes longer than they do.
_REPLACE = "DO UPDATE SET record = excluded.record"
_FINISHED = f"json_extract(record, '$.outcome') != '{Outcome.ERROR}'"


class StoreError(InputError):
    """The run could not be written. What was stored before is intact."""

    def __init__(self, file: Path, cause: object) -> None:
        super().__init__(
            f"Cannot write {file}: {cause}. If its disk is full, make room and resume."
        )


@dataclass(slots=True)
class _Write:
    statements: list[Statement]
    tried: bool = False
    error: object = None


class Store(RunReader):
    """Every method returns once its data is on disk, but for episodes that `can_wait`.

    It reads on the connection that it writes on, so that neither polls for the other's lock.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._waiting: list[Statement] = []  # They go before the next write or read.
        self._next_commit = 0.0
        try:
            # The system drops the lock when its process dies, so a dead job blocks nobody.
            self._folder_lock = filelock.FileLock(self.folder / LOCK, thread_local=False)
            self._folder_lock.acquire(timeout=0.3)  # A viewer holds it for an instant, to look.
        except filelock.Timeout:
            raise InputError(f"Another process is writing {folder}. Stop it, or wait.") from None
        except OSError as error:
            raise StoreError(folder, error.strerror) from None
        self._query("PRAGMA journal_mode = PERSIST")
        self._pending: deque[_Write] = deque()
        self._committing = threading.Lock()
        self._chunks: set[str] = set()  # Those that it has written.

    @classmethod
    def create(cls, folder: Path, manifest: Manifest) -> "Store":
        """Start a run in a new or empty folder. The file appears whole, or not at all."""
        draft = folder / f"{FILE}.new"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(folder / LOCK, timeout=0):
                require_free(folder)
                draft.unlink(missing_ok=True)
                db = sqlite3.connect(draft)
                db.executescript(f"PRAGMA journal_mode = OFF; {SCHEMA}")
                with db:
                    db.executemany("INSERT INTO meta VALUES (?,?)", manifest.rows())
                db.close()
                draft.rename(folder / FILE)
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Cannot create a run in {folder}: {error}.") from None
        return cls(folder)

    def has_results(self) -> bool:
        """Whether anything has been played or answered. Until then, any setting can be mended."""
        played = f"SELECT 1 FROM episodes WHERE {_FINISHED} LIMIT 1"
        return bool(self.models_that_answered() or self._query(played))

    def models_that_answered(self) -> set[str]:
        sql = "SELECT DISTINCT model FROM calls WHERE fault IS NULL"
        return {name for [name] in self._query(sql)}

    def finished_keys(self) -> set[Key]:
        return {Key(*row) for row in self._query(f"SELECT {KEY} FROM episodes WHERE {_FINISHED}")}

    def keys_with_calls(self) -> dict[Key, bool]:
        """For each, whether any call was made in play."""
        rows = self._query(f"SELECT {KEY}, fork, max(step) FROM calls GROUP BY {KEY}, fork")
        return {Key(*key): step > 0 for *key, step in rows}

    def write_file(self, name: str, content: bytes) -> None:
        """Replace a file of the run's folder whole, or leave it as it was."""
        draft = self.folder / f"{name}.new"
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content)
            draft.replace(self.folder / name)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise StoreError(self.folder / name, error.strerror) from None

    def assume(self, manifest: Manifest) -> None:
        """Read this in place of the stored one, which stays as it is until something is saved."""
        self._manifest = self.revision(), self._query("SELECT name, value FROM meta"), manifest

    def save(self, manifest: Manifest) -> None:
        stored = set(self._query("SELECT name, value FROM meta"))
        changed = (row for row in manifest.rows() if row not in stored)
        self._write([("REPLACE INTO meta VALUES (?,?)", row) for row in changed])
        self._manifest = None  # Its own writes do not change its revision.

    def add_note(self, text: str) -> None:
        self._write([("INSERT OR IGNORE INTO notes VALUES (?)", [json.dumps(text)])])

    def add_episodes(
        self, episodes: Iterable[Episode], places: Mapping[Key, Place] = {}, can_wait: bool = False
    ) -> None:
        """In one commit. What is stored under the same key is replaced.

        Those that cost nothing to play again `can_wait` for the next commit, or for `flush`.
        """
        sql = f"INSERT INTO episodes VALUES (?,?,?,?,?,?,?) ON CONFLICT ({KEY}) {_REPLACE}"
        new: dict[str, str] = {}
        statements: list[Statement] = [(sql, [*e.key[:6], _record(e, new)]) for e in episodes]
        sql = "REPLACE INTO places VALUES (?,?,?,?,?,?,?,?)"
        statements += [(sql, [*key[:6], *place]) for key, place in places.items()]
        if can_wait and new.keys() <= self._chunks and time.monotonic() < self._next_commit:
            with self._committing:
                self._waiting += statements
        else:
            self._write(statements, new)

    def flush(self) -> None:
        if self._waiting:
            self._write([])

    def add_forks(self, forks: Iterable[tuple[Episode, ForkParameters | None]]) -> None:
        sql = f"INSERT INTO forks VALUES (?,?,?,?,?,?,?,?,?) ON CONFLICT ({KEY}, fork) {_REPLACE}"
        new: dict[str, str] = {}
        self._write([(sql, [*e.key, _record(e, new), json.dumps(how)]) for e, how in forks], new)

    def add_call(self, call: Call) -> None:
        reply, new = call.reply, dict[str, str]()
        said = {"text": reply.text, "reasoning": reply.reasoning}
        usage = asdict(reply.usage)
        said |= {"cache_write": kept} if (kept := usage.pop("cache_write")) else {}
        row = {
            **dict(zip(Key._fields, call.key, strict=True)),
            **{name: getattr(call, name) for name in _CALL_COLUMNS},
            **usage,
            "fault": reply.fault,
            "reply": json.dumps(said | {"message": reply.message} if reply.message else said),
            "tail": chunks.pack(call.tail, new),
            "wire": call.wire and chunks.pack(json.dumps(call.wire._asdict()), new),
        }
        sql = f"INSERT INTO calls ({', '.join(row)}) VALUES ({','.join('?' * len(row))})"
        self._write([(sql, [*row.values()])], new)

    def answer_to(self, key: Key, arms: list[str], role: str, digest: str) -> Reply | None:
        """The one that the same episode in any of these arms got to exactly that request."""
        by_key = BY_KEY.replace("arm = ?", f"arm IN ({','.join('?' * len(arms))})")
        sql = f"SELECT {REPLY} FROM calls WHERE {by_key} AND fork = ? AND role = ? AND digest = ?"
        found = self._query(f"{sql} AND fault IS NULL", [*key[:2], *arms, *key[3:], role, digest])
        return reply_of(found[-1]) if found else None

    def keys_with_changes(self) -> set[Key]:
        return {Key(*row) for row in self._query(f"SELECT {KEY} FROM changes")}

    def changes_of(self, key: Key) -> list[Change]:
        rows = self._query(f"SELECT record FROM changes WHERE {BY_KEY}", key[:6])
        return json.loads(self._unpacked(rows[0][0])) if rows else []

    def forget_episodes(self) -> None:
        """In a copy that is to be played again from its calls."""
        self._write([(f"DELETE FROM {table}", []) for table in ("episodes", "changes", "places")])

    def keep_changes(self, key: Key, turn: int, changes: list[Change]) -> None:
        """What remembering an episode did to its memory. A resume mostly finds it there already."""
        new: dict[str, str] = {}
        row = [(turn, chunks.pack(json.dumps(changes), new))] if changes else []
        if row != self._query(f"SELECT turn, record FROM changes WHERE {BY_KEY}", key[:6]):
            insert = [("INSERT INTO changes VALUES (?,?,?,?,?,?,?,?)", [*key[:6], *r]) for r in row]
            self._write([(f"DELETE FROM changes WHERE {BY_KEY}", key[:6]), *insert], new)

    def price_calls(self, model: str, price: Sequence[float]) -> None:
        """Price the model's calls again: they may have had no price, or a mistyped one."""
        read, kept = "ifnull(cached, 0)", "ifnull(json_extract(reply, '$.cache_write'), 0)"
        sql = (
            f"UPDATE calls SET cost = ((input - {read} - {kept}) * ? + output * ? + {read} * ?"
            f" + {kept} * ?) / 1e6 WHERE model = ? AND input + output IS NOT NULL"
        )
        self._write([(sql, [*with_cache_write(price), model])])

    def _query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        self.flush()
        return super()._query(sql, parameters)

    def _write(self, statements: list[Statement], texts: Mapping[str, str] = {}) -> None:
        """`texts` are the chunks that the statements name."""
        if new := [(name, text) for name, text in texts.items() if name not in self._chunks]:
            adding = (("INSERT OR IGNORE INTO chunks VALUES (?,?)", chunk) for chunk in new)
            statements = [*statements, (chunks.TABLE, ()), *adding]
        self._pending.append(write := _Write(statements))
        with self._committing:
            if not write.tried:
                self._commit()
        if write.error:
            raise StoreError(self.folder / FILE, write.error)
        self._chunks.update(texts)

    def _commit(self) -> None:
        """Commit for all who are waiting, so that one sync serves many workers."""
        if len(self._pending) > 1:
            time.sleep(0.002)  # Commits back to back would starve other processes' reads.
        batch = [self._pending.popleft() for _ in range(len(self._pending))]
        statements = [*self._waiting, *(each for write in batch for each in write.statements)]
        error: object = "it was interrupted"
        try:
            with self._db_lock, self._db:
                if self._is_old:  # Only now, so that a refused resume leaves the file as it was.
                    migrate(self._db)
                    self._is_old = False
                for statement in statements:
                    self._db.execute(*statement)
            self._waiting, error = [], None
            self._next_commit = time.monotonic() + _WAIT
        except Exception as failure:
            error = failure
        finally:
            for write in batch:
                write.tried, write.error = True, error

    def close(self) -> None:
        with self._db_lock:
            with contextlib.suppress(sqlite3.Error):  # On a full disk the next writer tidies up.
                self._db.execute("PRAGMA journal_mode = DELETE")  # Removes the journal file.
            self._db.close()
        self._folder_lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _record(episode: Episode, new: dict[str, str]) -> str:
    """What a memory gave it is mostly what the episode before was given."""
    packed = chunks.pack(json.dumps([episode.lessons, episode.recalled]), new)
    apart = {} if isinstance(packed, str) else {"lessons": packed.decode(), "recalled": []}
    if isinstance(edits := chunks.pack(json.dumps(episode.edits), new), bytes):
        apart["edits"] = edits.decode()
    return json.dumps(episode.to_dict() | apart)


def require_free(folder: Path) -> None:
    if (folder / FILE).exists():
        raise InputError(
            f"{folder} already holds a run. Choose another --out, or go on with "
            f"`mulligan resume {folder}`."
        )
    leftovers = {LOCK, f"{FILE}.new"}
    if folder.is_file() or (folder.is_dir() and {p.name for p in folder.iterdir()} - leftovers):
        raise InputError(f"{folder} exists and is not an empty folder. Choose another --out.")
