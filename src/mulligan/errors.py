"""An exception as one line that says where to look."""

import os
import sys
import traceback
from pathlib import Path

NOT_USERS = {"mulligan", "gymnasium", *sys.stdlib_module_names}


class PlainError(Exception):
    """Its message says it all, so it is shown without a type or a line of code."""


def explain(error: BaseException) -> str:
    """The error, with the deepest line of the user's own code that led to it."""
    if isinstance(error, PlainError):
        return str(error)
    return without_keys(f"{type(error).__name__}: {error}{where(error)}")


def where(error: BaseException) -> str:
    frames = [
        (Path(frame.f_code.co_filename), line, str(frame.f_globals.get("__name__")).split(".")[0])
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    theirs = [frame for frame in frames if frame[2] not in NOT_USERS]
    written = [f for f in theirs if not is_installed(f[0]) and not f[0].name.startswith("<")]
    # A part may be installed too: it is then in the package that Mulligan called.
    called = [frame for frame in theirs if frame[2] == theirs[0][2]]
    return "".join(f" ({file.name}, line {n})" for file, n, _ in (written or called or frames)[-1:])


def is_installed(file: str | Path) -> bool:
    return bool({"site-packages", "dist-packages"} & {*Path(file).parts})


def without_keys(text: str) -> str:
    """A user's own client may quote its key."""
    for name, secret in os.environ.items():
        if name.endswith(("_KEY", "_TOKEN")) and len(secret) > 7:
            text = text.replace(secret, "[key]")
    return text
