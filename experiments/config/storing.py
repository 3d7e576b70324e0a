"""Settings as a run stores them: in JSON, and in a TOML file that runs it again."""

import datetime
import json
import os
from collections.abc import Mapping
from typing import Any

import tomlkit

from mulligan.experiments.config.settings import ONCE, PART, SETTINGS, Settings, names_with

FILE = "settings.toml"


def as_toml(settings: Mapping[str, Any]) -> str:
    """Every setting, so that the file runs the same experiment whatever the defaults become."""
    kept = {name: v for name, v in settings.items() if name not in ("out", *names_with(ONCE))}
    return f"# Run this again with: mulligan run {FILE}\n" + tomlkit.dumps(_for_toml(kept))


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
