"""Makes the paths in settings absolute, so that a run can be resumed from anywhere.

A value is a path where its setting says so, or its argument's annotation in a part or an env.
"""

import contextlib
import inspect
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from mulligan.arguments import Parameters, as_paths, is_path
from mulligan.envs import registry
from mulligan.envs.catalog import BUILT_IN
from mulligan.experiments.config.built_in_arms import ARMS
from mulligan.experiments.config.credentials import require_no_credentials
from mulligan.experiments.config.merging import require_one_spelling, respell
from mulligan.experiments.config.parts import is_agent, parts_of, split_names
from mulligan.experiments.config.settings import PART, PATH, names_with
from mulligan.experiments.config.values import as_table
from mulligan.inputs import InputError, read_toml, require_shallow

Given = Mapping[str, Any]
_MEMORY_FILE = re.compile(r"(?![^/]*=).*\.py(:\w+)?", re.DOTALL)  # With "=", it is a sweep's arm.


def read_settings(file: str | Path, beside: Given) -> dict[str, Any]:
    """A file's settings, with paths from its folder. Envs and parts may be named `beside` it."""
    folder = Path(file).expanduser().resolve().parent
    written = read_toml(file, limit_mb=16)
    if any(key.strip().lower() == "trust" for key in written):
        raise InputError(f"{file} cannot vouch for itself. Remove trust, and give --trust.")
    given = anchored(written, folder, beside)
    return _with_games(given, folder, beside.get("envs"))


def _with_named_memories(given: dict[str, Any], beside: Given) -> dict[str, Any]:
    """A memory class among the `arms` stands for an arm of its name, which may have a table."""
    listed, defined = given.get("arms"), given.get("arm", {})
    listed = [name.strip() for name in listed.split(",")] if isinstance(listed, str) else listed
    names, tables = _listed(listed), dict[str, Any]()
    for place, use in enumerate(names if isinstance(defined, Mapping) else ()):
        if inspect.isclass(use) or (isinstance(use, str) and _MEMORY_FILE.fullmatch(use)):
            name = use.rpartition(":")[2] if isinstance(use, str) else use.__name__
            names[place] = name = f"own {name}" if name in ARMS else name
            table = defined.get(name, beside.get("arm", {}).get(name))
            table = respell(table) if isinstance(table, Mapping) else {}
            if name in tables:
                raise InputError(f"Two of the arms have a class named {name}. Keep one.")
            tables[name] = table | {"memory": as_table(table.get("memory", {})) | {"use": use}}
    if not tables:
        return given
    return given | {"arms": [*filter(None, names)], "arm": {**defined, **tables}}


def anchored(given: Given, folder: Path, beside: Given) -> dict[str, Any]:
    """One layer of settings. A table without `use` is for a part that it or `beside` names."""
    named: list[tuple[str, Any]] = []

    def note_part(name: str, value: Any) -> Any:
        named.append((name, value))
        return value

    def anchor_setting(name: str, value: Any) -> Any:
        if name.endswith("extra") and isinstance(value, Mapping) and value.get("seed") is not None:
            raise InputError("One seed for all calls would make retries copies. Give --seed N.")
        if name == "cache" and str(value).lower() == "none":
            return None
        if name in names_with(PATH):
            return _absolute(value, folder)
        is_part = name in names_with(PART)
        return note_part(name, _anchor_use(name, value, folder)) if is_part else value

    def anchor_table(name: str, value: Any) -> Any:
        if name not in names_with(PART) or not isinstance(value, list | dict):
            return value
        if isinstance(value, list):
            return [anchor_table(name, item) for item in value]
        uses = [value] if "use" in value else [use for kind, use in named if kind == name]
        paths = _paths(lambda use: (part.parameters for part in parts_of(name, use)), uses)
        own = {k: _argument(item, paths[k], folder) for k, item in value.items() if k in paths}
        if name == "actor" and "command" in value and any(map(is_agent, uses)):
            own["command"] = _anchor_command(value["command"], folder)
        return value | own | ({"use": anchor_table(name, value["use"])} if "use" in value else {})

    require_shallow(dict(given), "A setting")
    require_no_credentials(given)
    require_one_spelling(given := _with_named_memories(respell(given), beside))
    _everywhere(beside, note_part)
    given = _everywhere(_everywhere(given, anchor_setting), anchor_table)
    if isinstance(stages := given.get("stage"), Mapping | list | tuple):
        tables = [stages] if isinstance(stages, Mapping) else stages
        envs = [*_listed(beside.get("envs")), *_anchor_envs(given.get("envs"), folder)]
        given["stage"] = [
            _with_games(t, folder, envs) if isinstance(t, Mapping) else t for t in tables
        ]
    return given


def _everywhere(given: Given, change: Callable[[str, Any], Any]) -> dict[str, Any]:
    """Change each setting of the run, of an arm, and at a level of the sweep."""

    def at_level(factor: str, level: Any) -> Any:
        name, _, key = factor.partition(".")
        return change(name, {key: level})[key] if key else change(name, level)

    changed = {name: change(name, value) for name, value in given.items()}
    if isinstance(arms := given.get("arm"), Mapping):
        tables = {arm: respell(table) for arm, table in arms.items() if isinstance(table, Mapping)}
        changed["arm"] = {**arms} | {arm: _everywhere(t, change) for arm, t in tables.items()}
    if sweep := given.get("sweep"):
        changed["sweep"] = {f: [at_level(f, level) for level in sweep[f]] for f in sweep}
    return changed


def _with_games(given: Given, folder: Path, other_envs: Any) -> dict[str, Any]:
    """The envs and options of a file, or of a stage."""

    def anchor(options: dict[str, Any]) -> dict[str, Any]:
        changed = dict(options)
        for key, value in options.items():
            if annotation := paths.get(key.replace("-", "_").rpartition(".")[2]):
                changed[key] = _argument(value, annotation, folder)
            elif isinstance(value, dict):
                changed[key] = anchor(value)
        return changed

    given = dict(given)
    if isinstance(given.get("envs"), str | list):
        given["envs"] = _anchor_envs(given["envs"], folder)
    if isinstance(given.get("options"), dict):
        staged = [t.get("envs") for t in _listed(given.get("stage")) if isinstance(t, dict)]
        envs = [env for each in (given.get("envs"), other_envs, *staged) for env in _listed(each)]
        named = [env for env in envs if isinstance(env, str | os.PathLike) or callable(env)]
        paths = _paths(lambda env: [registry.describe_options(env)[0]], named)
        given["options"] = anchor(given["options"])
    return given


def _paths(signatures: Callable[[Any], Iterable[Parameters]], owners: list[Any]) -> dict[str, Any]:
    """The arguments that are annotated as paths, with their annotations."""
    found: dict[str, Any] = {}
    for owner in owners:
        with contextlib.suppress(InputError):  # It is reported where the owner is needed.
            for named in signatures(owner):
                found |= {name: p.annotation for name, p in named.items() if is_path(p.annotation)}
    return found


def _anchor_use(name: str, value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_anchor_use(name, item, folder) for item in value]
    if isinstance(value, dict) and "use" in value:
        return value | {"use": _anchor_use(name, value["use"], folder)}
    if not isinstance(value, str) or ".py:" not in value:
        return value
    references = split_names(value) if name == "evaluator" else [value]
    return ",".join(_anchor_class(reference, folder) for reference in references)


def _anchor_envs(envs: Any, folder: Path) -> list[Any]:
    def anchor(name: str) -> Any:
        is_games = name not in BUILT_IN and os.path.lexists(folder / name)
        return _absolute(name, folder) if is_games else _anchor_class(name, folder)

    return [anchor(env) if isinstance(env, str) else env for env in _listed(envs)]


def _anchor_class(reference: str, folder: Path) -> str:
    source, _, name = reference.strip().rpartition(":")
    return f"{_absolute(source, folder)}:{name}" if source.endswith(".py") else reference


def _anchor_command(command: Any, folder: Path) -> Any:
    """An agent works in a folder of its own, so a word that names a file becomes a whole path."""
    if isinstance(command, str):
        try:
            command = shlex.split(command)
        except ValueError as error:
            raise InputError(f"Cannot read the agent's command: {error}.") from None
    words = [str(word) for word in _listed(command)]
    for place, word in enumerate(words):
        is_program = not place and "/" not in word  # It is found on the PATH.
        with contextlib.suppress(OSError, ValueError, RuntimeError):  # It may be a long prompt.
            if not is_program and Path(path := _absolute(word, folder)).is_file():
                words[place] = path
    return words


def _argument(value: Any, annotation: Any, folder: Path) -> Any:
    """`a,b` is split first, since the folder's own name may hold a comma."""
    return _absolute(as_paths(value, annotation), folder)


def _absolute(value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_absolute(item, folder) for item in value]
    is_named = value and isinstance(value, str | os.PathLike)
    return os.path.normpath(folder / Path(value).expanduser()) if is_named else value


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]
