"""Settings come in layers: defaults, a preset, a file, flags, an arm. This makes them one."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from mulligan.experiments.config.factors import HAVE_TABLES, read_factors
from mulligan.experiments.config.parts import BUILT_IN, is_ours
from mulligan.experiments.config.settings import (
    MERGED,
    PART,
    SETTINGS,
    Settings,
    is_short,
    names_with,
    short_name,
)
from mulligan.experiments.config.values import as_table, from_json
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
        return Settings(**_shortened(_with_parts(under, given)))
    except ValidationError as error:
        # The value itself is left out: it could be a key in the wrong place.
        problem = error.errors()[0]
        where = ".".join(str(part) for part in problem["loc"][:2])
        said = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"Bad setting {where}: {said[0].lower()}{said[1:]}.") from None


def overlay(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Later settings over earlier ones, as flags are over a file, and over its sweep."""
    if sweep := under.get("sweep"):
        beaten = swept(over, sweep)
        kept = {factor: sweep[factor] for factor in sweep if factor not in beaten}
        # A swept part comes with a table of its own, so what is set for it becomes a factor.
        own = {f: [value] for f, value in _dotted(over).items() if f.partition(".")[0] in kept}
        under = under | {"sweep": kept | own}
    tables = {
        name: under[name] | over[name]
        for name in names_with(MERGED)
        if isinstance(under.get(name), dict) and isinstance(over.get(name), dict)
    }
    return _with_parts(under, over) | tables


def swept(given: Mapping[str, Any], factors: Iterable[str]) -> list[str]:
    """Those of the factors that are also given one value, in either spelling."""
    names = {short_name(name) for name in _dotted(given)}
    return [factor for factor in factors if short_name(factor) in names]


def is_spelt_otherwise(given: Mapping[str, Any], factor: str) -> bool:
    """Whether it is given under its other name, as `memory.window` is for `window`."""
    return factor not in _dotted(given) and bool(swept(given, [factor]))


def require_one_spelling(given: Mapping[str, Any]) -> None:
    """A table of a part of the user's own may mean something else by the same name."""
    values = _dotted(given)
    for long, value in values.items():
        short = short_name(long)
        if short == long or values.get(short, value) in (value, SETTINGS[short].default):
            continue
        if ":" not in str(values.get(long.partition(".")[0], "")):
            raise InputError(f"{short} is short for {long}, and they differ. Keep one.")


def _dotted(given: Mapping[str, Any]) -> dict[str, Any]:
    """Each value under the name that a sweep has for it, such as `actor.every`."""
    values: dict[str, Any] = {}
    for name, value in given.items():
        if name in HAVE_TABLES and isinstance(value, dict):
            values |= {name if key == "use" else f"{name}.{key}": value[key] for key in value}
        elif value is not None:
            values[name] = value
    return values


def _with_parts(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Naming a part replaces it and its table. Else only what is given changes, however spelt."""
    merged = under | over
    for name in (name for name in names_with(PART) if name in under):
        table = as_table(under[name])
        kept = {k: v for k, v in table.items() if not (k in over and is_short(k, name))}
        if isinstance(over.get(name), dict) and "use" not in over[name]:
            merged[name] = kept | over[name]
        elif name not in over and kept != table:
            merged[name] = kept
    return merged


def _shortened(given: dict[str, Any]) -> dict[str, Any]:
    """Our own parts keep such settings under their short names alone, where the run reads them."""
    moved: dict[str, Any] = {}

    def without(kind: str, value: Any) -> Any:
        if isinstance(value, list):
            return [without(kind, item) for item in value]
        if not isinstance(value, dict):
            return value
        short = [key for key in value if is_short(key, kind) and is_ours(kind, value, key)]
        moved.update({key: value[key] for key in short})
        kept = {key: item for key, item in value.items() if key not in short}
        return {key: without(kind, item) if key == "use" else item for key, item in kept.items()}

    parts = {kind: without(kind, given[kind]) for kind in BUILT_IN if kind != "model"}
    return given | parts | moved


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
        if name.endswith("extra"):
            with contextlib.suppress(ValueError, RecursionError):  # `validate` says what is wrong.
                value = from_json(value)
        spelt[name] = read_factors(value) if name == "sweep" else value
    return spelt
