"""What users hand us (files, names, classes), and the one error for when it is wrong."""

import difflib
import gzip
import hashlib
import importlib
import importlib.metadata
import importlib.util
import json
import os
import re
import sys
import threading
import tomllib
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mulligan.errors import PlainError, explain

MOST_LEVELS = 32  # Of tables and lists within one another.

_TRUSTED = "MULLIGAN_TRUSTS_RUNS"
_import_lock = threading.RLock()
_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# The parser takes time and memory by the square of a key's length, so a long one never reaches it.
_LONG_KEY = re.compile(
    r"""(?:^|[{,\[])(?:[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.){200}""", re.M
)
_TOML_HINTS = (
    (r"[\u2018\u2019\u201c\u201d]", 'Replace the curly quotes with plain ones, as in "text".'),
    (r"[\u00a0\u200b]", "The line holds an invisible or no-break space. Type it again."),
    (r'".*\\', "Write a path with / or in single quotes, as in 'C:\\games'."),
    (r"= *(True|False|TRUE|FALSE)\b", "Write true and false in lower case."),
    (r"= *\d+,\d", "Write a number with a point and no separators, as in 0.7 or 5000."),
    (r"= *\[? *(?!true|false)[A-Za-z~./]", 'Put text in quotes, as in model = "name".'),
    (r"^ *[\w-]+ *:", "Write key = value, not key: value."),
)


class InputError(ValueError, PlainError):
    """A wrong call or a bad file. The message names the cause and the fix."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a misspelt name, with the nearest match."""
    known = sorted(choices)
    if nearest := difflib.get_close_matches(name, known, n=1, cutoff=0.5):
        return InputError(f"Unknown {kind} {name!r}. Did you mean {nearest[0]!r}?")
    more = ", ..." if len(known) > 12 else ""
    return InputError(f"Unknown {kind} {name!r}. Choose from: {', '.join(known[:12])}{more}")


def read_text(path: str | Path, *, limit_mb: int) -> str:
    """A user's text file, with Unix line ends."""
    file = Path(path).expanduser()
    try:
        if file.is_char_device() or file.is_block_device():
            raise InputError(f"{path} is a device. Give a file.")
        with file.open("rb") as opened:  # A pipe has no size until it has been read.
            is_over = file.stat().st_size > limit_mb << 20
            data = b"" if is_over else opened.read(file.stat().st_size or (limit_mb << 20) + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if is_over or len(data) > limit_mb << 20:
        raise InputError(f"{path} is over the limit of {limit_mb} MB for this kind of file.")
    return decode(data, path)


def read_text_or_gzip(path: Path, *, limit_mb: int) -> str:
    """The same, unpacked if its name ends in .gz."""
    if path.suffix.lower() != ".gz":
        return read_text(path, limit_mb=limit_mb)
    try:
        with gzip.open(path) as file:
            data = file.read((limit_mb << 20) + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot unpack {path}: {error}.") from None
    if len(data) > limit_mb << 20:
        raise InputError(f"{path} unpacks to over the limit of {limit_mb} MB.")
    return decode(data, path)


def read_toml(path: str | Path, *, limit_mb: int) -> dict[str, Any]:
    text = read_text(path, limit_mb=limit_mb)
    if _LONG_KEY.search(text):
        raise _too_deep(path)
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise _too_deep(path) from None
    except ValueError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else text.rpartition("\n")[2]
        hint = next((hint for sign, hint in _TOML_HINTS if re.search(sign, line)), "")
        raise InputError(f"{path} is not valid TOML: {error}. {hint}".strip()) from None
    require_shallow(document, path)
    return document


def require_shallow(value: Any, name: str | Path) -> None:
    level = [value]
    for _ in range(MOST_LEVELS + 1):
        groups = (value for value in level if type(value) in (dict, list))
        level = [item for g in groups for item in (g.values() if isinstance(g, dict) else g)]
    if level:
        raise _too_deep(name)


def _too_deep(name: str | Path) -> InputError:
    return InputError(f"{name} nests too deeply. Keep it within {MOST_LEVELS} levels.")


def decode(data: bytes, path: str | Path) -> str:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.") from None
    return re.sub(r"\r\n?", "\n", text)


def printable(text: str) -> str:
    """Spell out control characters, so that outside text cannot drive a terminal or break XML."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def trust_code_in_runs(trusted: bool) -> None:
    """Until it is said otherwise. It is kept in the environment, for child processes."""
    os.environ[_TRUSTED] = "1" if trusted else ""


def require_trusted(code: str | Path) -> None:
    given = Path(os.path.normpath(Path(code).expanduser().absolute()))  # A link may lead out.
    folders = *given.parents, *Path(code).expanduser().resolve().parents
    in_run = next((folder for folder in folders if (folder / "run.sqlite").exists()), None)
    if in_run and not os.environ.get(_TRUSTED):
        raise InputError(
            f"{code} lies inside the run {in_run}, and runs get passed around. Read it, and if "
            "you trust it, add --trust."
        )


def load_object(reference: str) -> Any:
    """The object that `file.py:Name` or `package.module:Name` stands for."""
    source, _, name = reference.rpartition(":")
    try:
        module = _import_file(source) if source.endswith(".py") else importlib.import_module(source)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Importing {source} failed: {explain(error)}") from error
    if not hasattr(module, name):
        raise unknown(f"name in {source}", name, (n for n in vars(module) if n[0] != "_"))
    return getattr(module, name)


def _import_file(source: str) -> Any:
    path = Path(source).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"Cannot read {source}: no such file.")
    require_trusted(source)
    # Named by content too, so that a file edited since its first import is read again.
    name = "mulligan_user_" + hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:12]
    with _import_lock:
        if name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, path)
            assert spec
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            if str(path.parent) not in sys.path:
                sys.path.append(str(path.parent))  # The file may import its neighbours.
            try:
                exec(compile(path.read_bytes(), path, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def how_to_install(extra: str) -> str:
    """Mulligan is on no index, where its name could fetch a stranger's package."""
    needs = (need.partition(";") for need in importlib.metadata.requires("mulligan") or ())
    packages = [f'"{name.strip()}"' for name, _, when in needs if f"extra == '{extra}'" in when]
    if not packages:
        return f"Run: pip install {extra}"
    return f'In a clone, run: pip install ".[{extra}]". Elsewhere: pip install {" ".join(packages)}'
