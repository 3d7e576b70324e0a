"""Digests of a user's own code and data, so that a resume notices when it has changed."""

import ast
import contextlib
import dataclasses
import enum
import functools
import hashlib
import inspect
import numbers
import os
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from mulligan.arguments import is_path
from mulligan.envs import registry
from mulligan.errors import NOT_USERS, is_installed
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.config.parts import Part
from mulligan.experiments.planning.envs import EnvSpec
from mulligan.experiments.store.schema import FILE
from mulligan.inputs import load_object

_MOST_READ = 64 << 20  # Of a larger file, such as a model's weights, the rest counts by its size.


def source_digest(use: Any) -> str | None:
    """Of a part's file, or of its definition where it is not named by file."""
    if file := named_file(use):
        return file_digest(file)
    source = _source(_definition(use))
    return _digest(source.encode()) if source else None


def module_digests(use: Any, with_own: bool = True) -> dict[str, str]:
    """Of each of the user's own modules that a part or env rests on, however indirectly."""
    named, definition = named_file(use), _definition(use)
    found = _with_imports([named] if named else list(_modules_of(definition, set())), sys.path)
    own = named or (None if with_own else getattr(inspect.getmodule(definition), "__file__", None))
    return {str(f): file_digest(f) for f in sorted(found) if not own or f != Path(own).resolve()}


def command_files(command: Sequence[str]) -> list[Path]:
    """The user's own that an outside agent's command names, and the modules that those import."""
    words = command if command[0].endswith((".py", ".js", ".sh")) else command[1:]
    named = [Path(word) for word in words if word.startswith("/") and os.path.isfile(word)]  # noqa: PTH113
    return sorted({*named, *_with_imports([*named], [str(f.resolve().parent) for f in named])})


def agents_files(arms: Iterable[Arm]) -> list[Path]:
    return [f for arm in arms if arm.is_outside for f in command_files(arm.actor.own["command"])]


def _with_imports(waiting: list[Path], path: list[str]) -> set[Path]:
    found: set[Path] = set()
    while waiting:
        if (file := waiting.pop().resolve()) not in found and file.is_file():
            found.add(file)
            if file.suffix == ".py":
                waiting += _imports(file.read_bytes(), file.parent, path)
    return found


def argument_digests(use: Any, objects: Mapping[str, Any]) -> dict[str, str | None]:
    """Of what a `functools.partial` fixes, and of a table's Python objects. One may be a key."""
    given = {f"argument {name}": value for name, value in objects.items()}
    if isinstance(use, functools.partial):
        given |= {f"argument {n}": value for n, value in enumerate(use.args, 1)}
        given |= {f"argument {name}": value for name, value in use.keywords.items()}
    spelt = {name: _spelt(value) for name, value in given.items()}
    # An empty list or dict is there to be filled, and says nothing about the experiment.
    return ({"source": source_digest(use)} if isinstance(use, functools.partial) else {}) | {
        name: None if text in ("[]", "{}") else _digest(text.encode())
        for name, text in spelt.items()
    }


def paths_taken(envs: Iterable[EnvSpec], parts: Iterable[Part]) -> Iterator[str]:
    """The values of their constructors' arguments that are annotated as paths."""
    takers = [(registry.describe_options(spec.name)[0], spec.options) for spec in envs]
    takers += [(part.parameters, part.own) for part in parts]
    for parameters, given in takers:
        for name, parameter in parameters.items():
            value = given.get(name, parameter.default) if is_path(parameter.annotation) else None
            for path in value if isinstance(value, list | tuple | set) else [value]:
                if path and isinstance(path, str | Path):
                    yield str(Path(path).absolute())


def file_digests(path: Path) -> dict[str, str]:
    """Of a file, or of those in a folder, less hidden ones and those of runs."""
    files = [path] if path.is_file() else []
    for folder, inner, names in os.walk(path):
        inner[:] = [name for name in inner if not name.startswith((".", "__pycache__"))]
        files += [] if FILE in names else [Path(folder, name) for name in names if name[0] != "."]
    readable = (file for file in files if file.is_file() and os.access(file, os.R_OK))
    return {f.relative_to(path).as_posix(): _start_of(f, f.stat().st_size) for f in readable}


def has_grown(file: Path, digest: str) -> bool:
    """Whether it is as `file_digests` found it, with more at its end."""
    size = int(digest.split()[0])
    return file.is_file() and file.stat().st_size > size and _start_of(file, size) == digest


def _start_of(file: Path, size: int) -> str:
    with file.open("rb") as opened:
        return f"{size} {_digest(opened.read(min(size, _MOST_READ)))}"


def _spelt(value: Any, depth: int = 0) -> str:
    """The value as text that is the same in every process."""
    if depth < 8 and isinstance(value, dict):
        return f"{{{', '.join(sorted(_spelt(pair, depth + 1) for pair in value.items()))}}}"
    if depth < 8 and isinstance(value, list | tuple | set | frozenset):
        items = [_spelt(item, depth + 1) for item in value]
        return f"[{', '.join(items if isinstance(value, list | tuple) else sorted(items))}]"
    if isinstance(value, functools.partial):
        return _spelt([value.func, value.args, value.keywords], depth + 1)
    if dataclasses.is_dataclass(value) and not inspect.isclass(value):
        return _spelt([getattr(value, f.name) for f in dataclasses.fields(value)], depth + 1)
    if value is None or isinstance(value, str | bytes | numbers.Number | Path | enum.Enum):
        return ascii(value)
    return ascii(getattr(value, "__qualname__", type(value).__qualname__))


def named_file(use: Any) -> Path | None:
    return Path(use.rpartition(":")[0]) if isinstance(use, str) and ".py:" in use else None


def _definition(use: Any) -> Any:
    found = load_object(use) if isinstance(use, str) else getattr(use, "func", use)
    return found if hasattr(found, "__name__") else type(found)


def _source(definition: Any) -> str:
    with contextlib.suppress(OSError, TypeError):  # Typed at a prompt.
        return inspect.getsource(definition)
    return ""


def _modules_of(definition: Any, seen: set[int]) -> Iterator[Path]:
    """Its module. A script is edited to resume the run, so there, only what the definition uses."""
    module = inspect.getmodule(definition)
    if module is None or id(definition) in seen:
        return
    seen.add(id(definition))
    if module.__name__ != "__main__":
        file = getattr(module, "__file__", None) or ""
        yield from [Path(file)] if _is_users(module.__name__, file) else []
        return
    source = _source(definition)
    used = [vars(module)[word] for word in re.findall(r"\w+", source) if word in vars(module)]
    for thing in [*used, *getattr(definition, "__bases__", ())]:
        yield from _modules_of(thing, seen)
    yield from _imports(textwrap.dedent(source), Path.cwd(), sys.path)


def _imports(source: str | bytes, folder: Path, roots: list[str]) -> Iterator[Path]:
    """Read from the text, so that an import inside a function counts before it has run."""
    for node in _import_statements(source):
        if isinstance(node, ast.Import):
            yield from (file for alias in node.names for file in _files(alias.name, roots))
        else:
            path = [str(folder.joinpath(*[".."] * (node.level - 1)))] if node.level else roots
            for alias in node.names:
                yield from _files(f"{node.module or ''}.{alias.name}".lstrip("."), path)


@functools.lru_cache(maxsize=1024)  # The parts of every arm tend to rest on the same files.
def _import_statements(source: str | bytes) -> list[ast.Import | ast.ImportFrom]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return []
    return [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]


def _files(module: str, path: list[str]) -> Iterator[Path]:
    """The files of `a`, `a.b` and so on, as far as they are modules of the user's."""
    for name in module.split("."):
        spec = PathFinder.find_spec(name, path)
        if spec is None or (spec.origin and not _is_users(module, spec.origin)):
            return
        yield from [Path(spec.origin)] if spec.origin else []
        path = list(spec.submodule_search_locations or [])


def _is_users(module: str, file: str) -> bool:
    return bool(file) and module.split(".")[0] not in NOT_USERS and not is_installed(file)


def file_digest(file: Path) -> str:
    return _digest(file.read_bytes().replace(b"\r\n", b"\n"))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
