"""Where ALFWorld's games are kept, and getting them there."""

import http.client
import os
import tempfile
import urllib.request
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO

import platformdirs

from mulligan.envs.pddl.syntax import MAX_FILE_MB
from mulligan.inputs import InputError

URL = "https://github.com/alfworld/alfworld/releases/download/0.4.2/json_2.1.3_tw-pddl.zip"
MAX_ARCHIVE_MB = 4096  # Packed or unpacked.
_TIMEOUT_S = 30

OnProgress = Callable[[int, int | None], None]  # Called with the work done, and the whole if known.


def data_folder(data: str | Path | None = None) -> Path:
    """The folder given, else $ALFWORLD_DATA, else one in the user's cache."""
    chosen = data or os.environ.get("ALFWORLD_DATA")
    if not chosen:
        return platformdirs.user_cache_path("mulligan") / "alfworld"
    return Path(os.path.expanduser(str(chosen))).absolute()  # noqa: PTH111 (never raises)


def folders_to_search(data: str | Path | None) -> list[Path]:
    """Unless a folder is named, that of ALFWorld's own downloader is tried after ours."""
    named = data or os.environ.get("ALFWORLD_DATA")
    return [data_folder(data)] if named else [data_folder(), data_folder("~/.cache/alfworld")]


def install(source: str, folder: Path, fetching: OnProgress, unpacking: OnProgress) -> Counter[str]:
    """Put the games of an archive, at an address or on disk, into the folder. Counts by split."""
    try:
        if not source.lower().startswith(("http://", "https://")):
            with Path(source).expanduser().open("rb") as archive:
                return _unpack(archive, source, folder, unpacking)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as download:
            _fetch(source, download, fetching)
            return _unpack(download, source, folder, unpacking)
    except OSError as error:
        raise InputError(f"Cannot use {error.filename or folder}: {error.strerror}.") from None


def _fetch(url: str, file: IO[bytes], progress: OnProgress) -> None:
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_S) as response:
            total = response.length
            while chunk := response.read(1 << 16):
                file.write(chunk)
                progress(file.tell(), total)
                if max(file.tell(), total or 0) > MAX_ARCHIVE_MB << 20:
                    raise ValueError(f"it is over the limit of {MAX_ARCHIVE_MB} MB")
            if total and file.tell() < total:
                raise ValueError(f"the connection closed after {file.tell()} of {total} bytes")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(
            f"Cannot download {url}: {error}. Try again, or fetch it another way and run "
            "`mulligan download alfworld --from FILE.zip`."
        ) from None


def _unpack(file: IO[bytes], name: str, folder: Path, progress: OnProgress) -> Counter[str]:
    try:
        with zipfile.ZipFile(file) as archive:
            games = _games(archive, name)
            # Nothing replaces a game on disk until the whole archive has proved sound.
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} is damaged")
            for done, (parts, member) in enumerate(games.items(), 1):
                target = folder.joinpath("json_2.1.1", *parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                partial = target.with_name(".partial")
                partial.write_bytes(archive.read(member))
                partial.replace(target)
                progress(done, len(games))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise InputError(f"{name} is not a sound zip archive: {error}.") from None
    return Counter(parts[0] for parts in games)


def _games(archive: zipfile.ZipFile, name: str) -> dict[tuple[str, ...], zipfile.ZipInfo]:
    """Each game by its split, task, trial and file name, whatever folders stand above those."""
    if sum(member.file_size for member in archive.infolist()) > MAX_ARCHIVE_MB << 20:
        raise InputError(f"{name} unpacks to more than the limit of {MAX_ARCHIVE_MB} MB.")
    games = {}
    for member in archive.infolist():
        parts = PurePosixPath(member.filename.replace("\\", "/")).parts
        if len(parts) < 4 or parts[-1] != "game.tw-pddl":
            continue
        if any(part in ("/", "..") or ":" in part for part in parts):
            raise InputError(f"{name} has a path that leaves its folder: {member.filename}")
        if member.file_size > MAX_FILE_MB << 20:
            raise InputError(f"{name}: {member.filename} is over the limit of {MAX_FILE_MB} MB.")
        games[parts[-4:]] = member
    if not games:
        raise InputError(
            f"{name} holds no SPLIT/TASK/TRIAL/game.tw-pddl. ALFWorld's games are in "
            f"{URL.rpartition('/')[2]}."
        )
    return games
