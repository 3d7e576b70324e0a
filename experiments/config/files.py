"""Settings as TOML, and the paths inside them."""

import datetime
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from mulligan.experiments.config.merging import respell
from mulligan.experiments.config.settings import ONCE, PART, PATH, SETTINGS, Settings, names_with
from mulligan.inputs import read_toml

FILE = "settings.toml"
FIRST_LINE = f"# Run this again with: mulligan run {FILE}\n"


def read_settings(file: str | Path) -> dict[str, Any]:
    """The file's settings. Its paths are taken from the file's own folder."""
    folder = Path(file).expanduser().resolve().parent
    return _anchor_games(anchored(read_toml(file, limit_mb=16), folder), folder)


def _anchor_games(given: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The envs and options of a run, or of a stage."""
    if isinstance(envs := given.get("envs"), str | list):
        names = [envs] if isinstance(envs, str) else envs
        given["envs"] = [_anchor_env(name, folder) for name in names]
    if isinstance(given.get("options"), dict):
        given["options"] = _anchor_options(given["options"], folder)
    return given


def as_toml(settings: Mapping[str, Any]) -> str:
    """Every setting, so that the file runs the same experiment whatever the defaults become."""
    kept = {name: v for name, v in settings.items() if name not in ("out", *names_with(ONCE))}
    return FIRST_LINE + tomlkit.dumps(_for_toml(kept))


def anchored(given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The settings with absolute paths, so that a run can be resumed from anywhere."""
    given = respell(given)
    for name, value in given.items():
        if name == "cache" and str(value).lower() == "none":
            given[name] = None
        elif name in names_with(PATH) and value and isinstance(value, str | os.PathLike):
            given[name] = str(folder / Path(value).expanduser())
        elif name in names_with(PART):
            given[name] = _anchor_part(value, folder)
        elif name == "stage" and isinstance(value, Mapping | list | tuple):
            given[name] = [
                _anchor_games(dict(table), folder) if isinstance(table, Mapping) else table
                for table in ([value] if isinstance(value, Mapping) else value)
            ]
        elif name == "sweep":
            given[name] = {f: [_anchor_level(f, v, folder) for v in value[f]] for f in value}
        elif name == "arm" and isinstance(value, Mapping):
            given[name] = {
                arm: anchored(table, folder) if isinstance(table, Mapping) else table
                for arm, table in value.items()
            }
    return given


def storable(value: Any) -> Any:
    """Settings as JSON. What was passed from Python is kept by name only."""
    if isinstance(value, Settings):
        value = dict(value)
    if isinstance(value, Mapping):
        return {str(key): storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike | datetime.date | datetime.time):
        return str(value)
    return f"<python {getattr(value, '__name__', type(value).__name__)}>"


def stands_for_python(stored: Any) -> bool:
    """Whether a value that `storable` gave holds a name in place of an object."""
    return "'<python " in ascii(stored)


def flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Stored settings with each part's own ones beside it, as `actor.every`."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        flat |= _flat_part(name, value) if name in names_with(PART) else {name: value}
    return flat


def _flat_part(name: str, value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        own = {f"{name}.{key}": item for key, item in value.items() if key != "use"}
        return _flat_part(name, value.get("use")) | own
    if not isinstance(value, list):
        return {name: value}
    each = [_flat_part(name, item) for item in value]
    own = {f"{k} ({part[name]})": v for part in each for k, v in part.items() if k != name}
    return {name: [part[name] for part in each]} | own


def _anchor_level(factor: str, value: Any, folder: Path) -> Any:
    if "." not in factor:
        return anchored({factor: value}, folder)[factor]
    return _anchor_file(value, folder) if factor.split(".")[0] in names_with(PART) else value


def _anchor_part(part: Any, folder: Path) -> Any:
    if isinstance(part, list):
        return [_anchor_part(item, folder) for item in part]
    if isinstance(part, dict):
        return {
            key: _anchor_part(value, folder) if key == "use" else _anchor_file(value, folder)
            for key, value in part.items()
        }
    if isinstance(part, str):
        return ",".join(_anchor_class(name, folder) for name in part.split(","))
    return part


def _anchor_class(reference: Any, folder: Path) -> Any:
    if not isinstance(reference, str) or ".py:" not in reference:
        return reference
    source, _, name = reference.strip().rpartition(":")
    return f"{folder / Path(source).expanduser()}:{name}"


def _anchor_file(value: Any, folder: Path) -> Any:
    is_path = isinstance(value, str) and re.search(r"\w/|\w\.\w+$", value)
    return str(folder / value) if is_path and os.path.lexists(folder / value) else value


def _anchor_env(name: Any, folder: Path) -> Any:
    from mulligan.envs.catalog import BUILT_IN

    if isinstance(name, str) and name not in BUILT_IN and os.path.lexists(folder / name):
        return str(folder / name)
    return _anchor_class(name, folder)


def _anchor_options(options: dict[str, Any], folder: Path) -> dict[str, Any]:
    def anchor(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return _anchor_options(value, folder)
        is_path = isinstance(value, str) and (key in ("data", "examples") or "/" in value)
        return str(folder / value) if is_path and os.path.lexists(folder / value) else value

    return {key: anchor(key, value) for key, value in options.items()}


def _for_toml(settings: Mapping[str, Any], in_arm: bool = False) -> dict[str, Any]:
    """TOML has no null. One is left out only where nothing would come in its place."""
    written: dict[str, Any] = {}
    for name, value in settings.items():
        if name == "arm":
            written[name] = {arm: _for_toml(table, in_arm=True) for arm, table in value.items()}
        elif name == "sweep":
            written[name] = {f: [_for_toml({f: v}, True)[f] for v in value[f]] for f in value}
        elif name.endswith("extra") and value and "null" in json.dumps(value):
            written[name] = json.dumps(value)
        elif value is not None or in_arm or SETTINGS[name].default is not None:
            written[name] = "" if value is None else _without_nulls(value)
    return written


def _without_nulls(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value if item is not None]
    return value
