"""Makes each game once, however many threads and processes ask for it."""

import functools
import hashlib
import importlib.metadata
import json
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile
from zlib import error as ZlibError

import filelock
import platformdirs

from mulligan.envs.process.child import Child
from mulligan.inputs import InputError, how_to_install

FORMAT = 1  # Raise it whenever maker.py would make or describe a game differently.
MAKERS = min(os.cpu_count() or 1, 8)

_free_makers = threading.Semaphore(MAKERS)


@dataclass(frozen=True)
class Game:
    story: bytes
    description: dict[str, Any] | None  # None unless TextWorld made it.


@dataclass(frozen=True)
class Order:
    """What the maker needs for one game. `make` is given a `new_maker()`."""

    key: Any  # Plain data that settles the result.
    make: Callable[[Child], Game]

    @property
    def file(self) -> Path:
        root = os.environ.get("MULLIGAN_CACHE") or platformdirs.user_cache_dir("mulligan")
        digest = hashlib.sha256(json.dumps([FORMAT, self.key], sort_keys=True).encode())
        return Path(root).expanduser() / f"textworld-{version()}" / f"{digest.hexdigest()[:24]}.zip"


@functools.cache
def version() -> str:
    try:
        found = importlib.metadata.version("textworld")
    except importlib.metadata.PackageNotFoundError:
        raise InputError(
            "This env needs TextWorld, built for x86-64 Linux and macOS. "
            + how_to_install("textworld")
        ) from None
    if tuple(map(int, found.split(".")[:2])) < (1, 8):
        raise InputError(
            f"Found TextWorld {found}, and need 1.8 or later: pip install -U textworld"
        )
    return found


def new_maker() -> Child:
    return Child(f"{Path(__file__).with_name('maker.py')}:Maker", deadline=900)


def fetch(order: Order, maker: Child) -> Game:
    file = order.file
    if game := _read(file):
        return game
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(file.with_suffix(".lock")):
            if not (game := _read(file)):
                with _free_makers:
                    game = order.make(maker)
                _write(file, game)
    except OSError as error:
        raise InputError(
            f"Cannot keep games in {file.parent}: {error.strerror}. "
            "Set MULLIGAN_CACHE to a folder that you can write to."
        ) from None
    return game


def fetch_all(orders: Sequence[Order], doing: str) -> None:
    """Fill the cache, on several cores, with progress on standard error."""
    from rich.console import Console
    from rich.progress import track

    if not (missing := [order for order in orders if not _read(order.file)]):
        return
    games = f"{len(missing)} TextWorld {'games' if len(missing) > 1 else 'game'}"
    print(f"{doing} {games}, once only.", file=sys.stderr, flush=True)
    makers: dict[int, Child] = defaultdict(new_maker)  # One for each thread.

    def fetch_one(order: Order) -> None:
        fetch(order, makers[threading.get_ident()])

    pool, console = ThreadPoolExecutor(MAKERS), Console(stderr=True)
    try:
        jobs = as_completed([pool.submit(fetch_one, order) for order in missing])
        quiet = not console.is_terminal
        for job in track(jobs, doing, len(missing), console=console, transient=True, disable=quiet):
            job.result()
    finally:
        pool.shutdown(cancel_futures=True)
        for maker in makers.values():
            maker.close()


def _read(file: Path) -> Game | None:
    """None if the file is missing or fails its checksums."""
    try:
        with ZipFile(file) as archive:
            return Game(archive.read("story"), json.loads(archive.read("description")))
    except (OSError, BadZipFile, ZlibError, KeyError, EOFError):
        return None


def _write(file: Path, game: Game) -> None:
    partial = file.with_suffix(".part")
    with ZipFile(partial, "w", ZIP_DEFLATED) as archive:
        archive.writestr("story", game.story)
        archive.writestr("description", json.dumps(game.description))
    partial.replace(file)
