"""Writing the file that `--out` names. Only a file that Mulligan wrote is ever replaced."""

import contextlib
import hashlib
import os
from pathlib import Path

import platformdirs

from mulligan.inputs import InputError


def write(path: Path, data: bytes) -> None:
    require_replaceable(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    with contextlib.suppress(OSError):  # The file will then count as the user's own.
        _digests().parent.mkdir(parents=True, exist_ok=True)
        with _digests().open("a") as listed:
            print(hashlib.sha256(data).hexdigest(), file=listed)


def require_replaceable(path: Path) -> None:
    """A file is known by its digest, since a mark in it would outlast a person's edits."""
    with contextlib.suppress(OSError):
        if not (path.is_file() and path.stat().st_size):
            return
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() in _digests().read_text():
                return
    raise InputError(
        f"{path} exists, and is not as Mulligan wrote it on this machine. Choose another --out, or "
        "delete it first."
    )


def require_new(out: Path) -> None:
    """Asked before play, so that nobody plays an episode that cannot be saved."""
    if out.exists():
        raise InputError(f"{out} exists. Choose another --out.")
    folder = next(parent for parent in out.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {out}: {folder} is not a folder that you may write in.")


def _digests() -> Path:
    return platformdirs.user_data_path("mulligan") / "written.txt"
