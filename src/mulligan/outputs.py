"""Writing the file that `--out` names."""

import os
from pathlib import Path

from mulligan.inputs import InputError


def write(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def require_new(out: Path) -> None:
    """Asked before play, so that nobody plays an episode that cannot be saved."""
    if out.exists():
        raise InputError(f"{out} exists. Choose another --out.")
    folder = next(parent for parent in out.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {out}: {folder} is not a folder that you may write in.")
