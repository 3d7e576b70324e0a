"""Settings as TOML, and the paths inside them."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from mulligan.experiments.settings import Settings, respell
from mulligan.inputs import read_toml

FILE = "settings.toml"
_PATHS = ("prompts", "demonstrations", "library")
_PARTS = ("actor", "evaluator", "reflector", "memory", "model", "reflector_model", "critic_model")


def read_settings(file: str | Path) -> dict[str, Any]:
    """The file's settings. Its paths are taken from the file's own folder."""
    folder = Path(file).expanduser().resolve().parent
    given = anchored(read_toml(file, limit_mb=16), folder)
    if isinstance(envs := given.get("envs"), str | list):
        names = [envs] if isinstance(envs, str) else envs
        given["envs"] = [_anchor_env(name, folder) for name in names]
    if isinstance(given.get("options"), dict):
        given["options"] = _anchor_options(given["options"], folder)
    return given


def write_settings(folder: Path, settings: Mapping[str, Any]) -> None:
    """Every setting, so that the file runs the same experiment whatever the defaults become."""
    document = tomlkit.document()
    document.add(tomlkit.comment("Run this again with: mulligan run settings.toml"))
    document.update(_for_toml({**settings, "out": None}))
    (folder / FILE).write_text(tomlkit.dumps(document), encoding="utf-8")


def anchored(given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The settings with absolute paths, so that a run can be resumed from anywhere."""
    given = respell(given)
    for name, value in given.items():
        if name in _PATHS and value and isinstance(value, str | os.PathLike):
            given[name] = str(folder / Path(value).expanduser())
        elif name in _PARTS and isinstance(value, list):
            given[name] = [_anchor_part(part, folder) for part in value]
        elif name in _PARTS and isinstance(value, str):
            given[name] = ",".join(_anchor_part(part, folder) for part in value.split(","))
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
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return f"<python {getattr(value, '__name__', type(value).__name__)}>"


def _anchor_part(part: Any, folder: Path) -> Any:
    if not isinstance(part, str) or ".py:" not in part:
        return part
    source, _, name = part.strip().rpartition(":")
    return f"{folder / Path(source).expanduser()}:{name}"


def _anchor_env(name: Any, folder: Path) -> Any:
    from mulligan.envs.catalog import BUILT_IN

    if isinstance(name, str) and name not in BUILT_IN and os.path.lexists(folder / name):
        return str(folder / name)
    return _anchor_part(name, folder)


def _anchor_options(options: dict[str, Any], folder: Path) -> dict[str, Any]:
    def anchor(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return _anchor_options(value, folder)
        is_path = isinstance(value, str) and (key in ("data", "examples") or "/" in value)
        return str(folder / value) if is_path and os.path.lexists(folder / value) else value

    return {key: anchor(key, value) for key, value in options.items()}


def _for_toml(settings: Mapping[str, Any], in_arm: bool = False) -> dict[str, Any]:
    """TOML has no null. Left out, an arm's null would become the run's value."""
    written: dict[str, Any] = {}
    for name, value in settings.items():
        if name == "arm":
            written[name] = {arm: _for_toml(table, in_arm=True) for arm, table in value.items()}
        elif name.endswith("extra") and value and "null" in json.dumps(value):
            written[name] = json.dumps(value)
        elif value is not None or in_arm:
            written[name] = "" if value is None else _without_nulls(value)
    return written


def _without_nulls(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return value
