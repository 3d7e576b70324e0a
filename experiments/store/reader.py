"""Reading a run, finished or still going."""

import contextlib
import copy
import json
import os
import sqlite3
import sys
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mulligan.agents.models.faults import FREE
from mulligan.agents.models.roles import Role
from mulligan.agents.protocols import Reply, Usage
from mulligan.experiments.store import chunks
from mulligan.experiments.store.calls import Call, Exchange, Spend, Wire, exchanges_of
from mulligan.experiments.store.forks import ForkParameters
from mulligan.experiments.store.manifest import Manifest, Place
from mulligan.experiments.store.schema import FILE, KEY, connect
from mulligan.experiments.store.upgrade import stand_in
from mulligan.inputs import InputError
from mulligan.memory.entries import Change
from mulligan.records import Episode, Key

_PAGE = 200  # Episodes a query: a slow reader must not hold up the writer.
BY_KEY = " AND ".join(f"{name} = ?" for name in KEY.split(", "))

REPLY = "reply, fault, input, cached, output, reasoning, cost"


def reply_of(row: Sequence[Any]) -> Reply:
    said = json.loads(row[0])
    usage = replace(Usage(*row[2:]), cache_write=said.pop("cache_write", None))
    return Reply(**said, fault=row[1], usage=usage)


class RunReader:
    def __init__(self, folder: str | Path) -> None:
        folder = Path(folder).expanduser()
        self.folder = folder.parent if folder.name == FILE else folder
        self._db, self._file = connect(self.folder), (self.folder / FILE).stat()
        self._db_lock = threading.Lock()
        self._is_old = True  # Until it is seen not to be.
        self._followed: int | None = None  # The revision that an older file is read as.
        self._manifest: tuple[int, list[Any], Manifest] | None = None  # With its revision and rows.
        weakref.finalize(self, self._db.close)

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting of the run. Empty for imported episodes."""
        return copy.deepcopy(self.manifest.settings)

    @property
    def arms(self) -> dict[str, dict[str, Any]]:
        """The arms in order, each with its own full settings (empty where imported)."""
        return copy.deepcopy({name: arm.settings for name, arm in self.manifest.arms.items()})

    @property
    def tasks(self) -> dict[str, list[str]]:
        """The task ids of each env, whether or not they have been played yet."""
        return copy.deepcopy(self.manifest.tasks)

    @property
    def notes(self) -> list[str]:
        """Warnings that a reader of the results should see."""
        return [json.loads(text) for [text] in self._query("SELECT text FROM notes ORDER BY rowid")]

    @property
    def stopped(self) -> str | None:
        """Why the run is not complete, or None once it is."""
        ending = self.manifest.ending
        is_going = ending.state == "unfinished"
        return "The run is still going, or was killed." if is_going else ending.reason

    def episodes(
        self,
        *,
        env: str | None = None,
        task: str | None = None,
        arm: str | None = None,
        repeat: int | None = None,
        trial: int | None = None,
        position: int | None = None,
    ) -> Iterator[Episode]:
        """By env, task, arm, repeat and trial. A stream is in its order, and so is an import."""
        asked = dict(zip(Key._fields[:6], (env, task, arm, repeat, trial, position), strict=True))
        asked = {name: value for name, value in asked.items() if value is not None}
        where = " AND ".join(f"{name} = ?" for name in asked) or "1"
        order = "rowid"
        if self.manifest.settings:
            order = "arm, repeat, position, trial" if self.manifest.stages else KEY
            order = f"env, {order}" if self.manifest.envs_apart else order
        yield from self._records("episodes", f"{where} ORDER BY {order}", list(asked.values()))

    def forks(self) -> Iterator[Episode]:
        """They are not among `episodes`. Each has its parent's key, and a name of its own."""
        return self._records("forks", f"1 ORDER BY {KEY}, length(fork), fork", [])

    def episode(self, key: Key) -> Episode | None:
        if key.fork:
            rows = self._query(f"SELECT record FROM forks WHERE {BY_KEY} AND fork = ?", key)
        else:
            rows = self._query(f"SELECT record FROM episodes WHERE {BY_KEY}", key[:6])
        return self._episode(rows[0][0]) if rows else None

    def exchanges(self, episode: Episode) -> list[Exchange]:
        """Every request made for an episode and its lesson, in order, failed ones included."""
        shared = self.calls(episode.paid_by) if episode.shared_from else []
        played = exchanges_of(call for call in shared if call.step)
        return [*played, *exchanges_of(self.calls(episode.key))]

    # What follows serves Mulligan's own modules and is not a promise to users.

    @property
    def manifest(self) -> Manifest:
        """It is parsed again only once it has changed."""
        revision, known = self.revision(), self._manifest
        if not known or known[0] != revision:
            rows = self._query("SELECT name, value FROM meta")
            manifest = known[2] if known and known[1] == rows else Manifest.from_rows(rows)
            self._manifest = known = revision, rows, manifest
        return known[2]

    def places(self, arm: str | None = None, repeat: int | None = None) -> dict[Key, Place]:
        """Imported episodes have none."""
        which = "arm = ifnull(?, arm) AND repeat = ifnull(?, repeat)"
        rows = self._query(f"SELECT {KEY}, rank, batch FROM places WHERE {which}", [arm, repeat])
        return {Key(*key): Place(rank, batch) for *key, rank, batch in rows}

    def arms_named(self, name: str) -> list[str]:
        """In a sweep, the name of a listed arm stands for all that were made of it."""
        return [arm for arm, own in self.manifest.arms.items() if own.listed_as == name] or [name]

    def copy_to(self, folder: Path) -> None:
        with self._db_lock, contextlib.closing(sqlite3.connect(folder / FILE)) as other:
            self._db.backup(other)

    def is_replaced(self) -> bool:
        """Whether the file that it reads has been deleted, or another has taken its name."""
        try:
            return not os.path.samestat(self._file, (self.folder / FILE).stat())
        except OSError:
            return True

    def revision(self) -> int:
        """A number that changes when the writer has stored something."""
        return int(self._query("PRAGMA data_version")[0][0])

    def keys(self) -> list[Key]:
        return [Key(*row) for row in self._query(f"SELECT {KEY} FROM episodes ORDER BY {KEY}")]

    def fork_keys(self) -> list[Key]:
        sql = f"SELECT {KEY}, fork FROM forks ORDER BY {KEY}, length(fork), fork"
        return [Key(*row) for row in self._query(sql)]

    def forks_of(self, key: Key) -> dict[ForkParameters, Episode]:
        """Less those that another program made, of which it is not known how."""
        rows = self._query(f"SELECT parameters, record FROM forks WHERE {BY_KEY}", key[:6])
        found = ((json.loads(parameters), record) for parameters, record in rows)
        return {ForkParameters(*made): self._episode(record) for made, record in found if made}

    def trials(self, key: Key) -> list[Episode]:
        """Those of the key's task, in its arm, repeat and position."""
        found = self.episodes(**key.parent.stated() | {"trial": None})
        return sorted(found, key=lambda episode: episode.trial)

    def calls(self, key: Key) -> list[Call]:
        sql = (
            "SELECT role, number, step, model, digest, base, kept, tail, wire, from_cache,"
            f" was_made, {REPLY} FROM calls WHERE {BY_KEY} AND fork = ? ORDER BY rowid"
        )
        calls = []
        for row in self._query(sql, key):
            wire = row[8] and Wire(**json.loads(self._unpacked(row[8])))
            said = self._unpacked(row[7]), reply_of(row[11:]), wire
            calls.append(Call(key, *row[:7], *said, *map(bool, row[9:11])))  # type: ignore[call-arg]
        return calls

    def changes(
        self, arm: str, repeat: int, env: str | None = None
    ) -> list[tuple[Key, list[Change]]]:
        """What each episode did to a memory's entries, in order. `env` has it to itself."""
        which = "arm = ? AND repeat = ? AND env = ifnull(?, env) ORDER BY turn"
        rows = self._query(f"SELECT {KEY}, record FROM changes WHERE {which}", [arm, repeat, env])
        return [(Key(*key), json.loads(self._unpacked(text))) for *key, text in rows]

    def spend(self, from_cache: bool | None = None) -> dict[Key, dict[str, Spend]]:
        """What each episode used, by role; or only what came from the cache, or only the rest.

        A shared first trial stands under the arm that played it. An episode that was stopped
        midway has calls and so is here, though it is not stored yet.
        """
        sql = f"""
            SELECT {KEY}, fork, role, count(*), total(input), total(cached), total(output),
                total(cost), sum(input IS NULL OR output IS NULL),
                sum(cached IS NULL), sum(cost IS NULL)
            FROM calls WHERE role != ? AND ifnull(fault, '') NOT IN (?, ?)
                AND from_cache = ifnull(?, from_cache)
            GROUP BY {KEY}, fork, role
        """
        spend: dict[Key, dict[str, Spend]] = defaultdict(dict)
        for row in self._query(sql, [Role.PERSON, *FREE, from_cache]):
            spend[Key(*row[:7])][row[7]] = Spend(*map(int, row[8:12]), *row[12:])
        return dict(spend)

    def tokens_after(self, key: Key, step: int) -> int | None:
        """Those that an episode's later steps took. None if some call did not say."""
        sql = f"""
            SELECT total(input + output), total(input + output IS NULL) FROM calls
            WHERE {BY_KEY} AND fork = ? AND step > ? AND ifnull(fault, '') NOT IN (?, ?)
        """
        [(tokens, unknown)] = self._query(sql, [*key, step, *FREE])
        return None if unknown or not self.manifest.settings else int(tokens)

    def _records(self, table: str, which: str, parameters: list[Any]) -> Iterator[Episode]:
        found = self._query(f"SELECT rowid FROM {table} WHERE {which}", parameters)
        rows = [row for [row] in found]
        for start in range(0, len(rows), _PAGE):
            page = rows[start : start + _PAGE]
            sql = f"SELECT rowid, record FROM {table} WHERE rowid IN ({','.join('?' * len(page))})"
            records = dict(self._query(sql, page))
            yield from (self._episode(records[row]) for row in page)

    def _episode(self, text: str) -> Episode:
        record = json.loads(text)
        if isinstance(record["lessons"], str):
            lessons, record["recalled"] = json.loads(self._unpacked(record["lessons"].encode()))
            record["lessons"] = list(map(sys.intern, lessons))  # Many episodes hold the same.
        if isinstance(record.get("edits"), str):
            record["edits"] = json.loads(self._unpacked(record["edits"].encode()))
        return Episode.from_dict(record)

    def _unpacked(self, stored: str | bytes) -> str:
        return chunks.unpack(stored, self._query)

    def _query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            with self._db_lock:
                if self._is_old:
                    self._follow()
                return self._db.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise InputError(f"Cannot read {self.folder / FILE}: {error}.") from None

    def _follow(self) -> None:
        """An older release may be writing the file, or this one may have migrated it."""
        [revision] = self._db.execute("PRAGMA data_version").fetchone()
        if revision != self._followed:
            self._is_old, self._followed = stand_in(self._db), revision
