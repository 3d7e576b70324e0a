"""Settings come in layers: defaults, a preset, a file, flags, an arm. This makes them one."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from mulligan.experiments.config.factors import read_factors
from mulligan.experiments.config.settings import MERGED, PART, SETTINGS, Settings, names_with
from mulligan.inputs import InputError, require_shallow, unknown

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "trials": 12,
        "max_steps": 30,
        "window": 3,
        "evaluator": "paper",
        "temperature": 0.0,
        "admissible": "hidden",
        "strict": True,
        "evidence": False,
        "carry_forward": False,
    }
}
STREAM = {"trials": 1, "batch": 1}  # A stream's defaults.


def validate(given: Mapping[str, Any], base: Mapping[str, Any] | None = None) -> Settings:
    """Settings from what a user gave, over the preset that it names, over `base`."""
    given = respell(given)
    parts = {name: SETTINGS[name].default for name in names_with(PART)}
    protocol = STREAM if given.get("protocol") == "stream" else {}
    under = {**parts, **(base or {}), **protocol, **PRESETS.get(str(given.get("preset")), {})}
    try:
        return Settings(**_with_parts(under, given))
    except ValidationError as error:
        # The value itself is left out: it could be a key in the wrong place.
        problem = error.errors()[0]
        where = ".".join(str(part) for part in problem["loc"][:2])
        said = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"Bad setting {where}: {said[0].lower()}{said[1:]}.") from None


def overlay(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Later settings over earlier ones, as flags are over a file."""
    tables = {
        name: under[name] | over[name]
        for name in names_with(MERGED)
        if isinstance(under.get(name), dict) and isinstance(over.get(name), dict)
    }
    return _with_parts(under, over) | tables


def _with_parts(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Naming a part replaces it and its table. A table that names none changes the one there."""
    changed = {
        name: as_table(under[name]) | over[name]
        for name in names_with(PART)
        if name in under and isinstance(over.get(name), dict) and "use" not in over[name]
    }
    return under | over | changed


def as_table(part: Any) -> dict[str, Any]:
    return part if isinstance(part, dict) else {"use": part}


def respell(given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings under their own names, from `max-steps` or `Max_Steps` too."""
    spelt: dict[str, Any] = {}
    for key, value in given.items():
        name = key.strip().lower().replace("-", "_").replace(" ", "_")
        if name == "arms" and isinstance(value, Mapping):  # `[arms.x]` both defines and lists.
            spelt["arm"] = {**spelt.get("arm", {}), **value}
            value = list(value)
        if name == "api_key":
            raise InputError("A key is never a setting. Put it in $OPENAI_API_KEY.")
        if name not in SETTINGS:
            raise unknown("setting", key, SETTINGS)
        if name in spelt:
            raise InputError(f"The setting {name} is given twice. Keep one.")
        require_shallow(value, f"The setting {name}")
        if name in names_with(PART) and isinstance(value, Mapping):
            value = {str(k).strip().replace("-", "_"): item for k, item in value.items()}
        spelt[name] = read_factors(value) if name == "sweep" else value
    return spelt
