"""The table `[sweep]`, however it is spelt, as a list of levels for each factor."""

import contextlib
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

from mulligan.experiments.config.settings import ARM, PART, SETTINGS, names_with, short_name
from mulligan.inputs import InputError, unknown

MOST_COMBINATIONS = 500
HAVE_TABLES = (*names_with(PART), "extra", "reflector_extra")


def read_factors(table: Any) -> dict[str, list[Any]]:
    """A key within a table, such as a part's own setting, becomes the factor `actor.every`."""
    if not isinstance(table, Mapping):
        raise InputError("Give sweep as one table: [sweep], and under it window = [1, 3].")
    factors: dict[str, list[Any]] = {}
    for path, given in _leaves(table):
        if short_name(factor := _spelt(path)) in map(short_name, factors):
            raise InputError(f"The sweep has {short_name(factor)} twice. Keep one.")
        factors[factor] = levels = _levels(given)
        if not 1 <= len(levels) <= MOST_COMBINATIONS:
            raise InputError(f"Give the sweep from 1 to {MOST_COMBINATIONS} values of {factor}.")
        if twice := [level for n, level in enumerate(levels) if _is_among(level, levels[:n])]:
            raise InputError(f"The sweep has {factor} = {twice[0]} twice. Keep one.")
    if (count := math.prod(map(len, factors.values()))) > MOST_COMBINATIONS:
        raise InputError(
            f"The sweep has {count:,} combinations, and the most is {MOST_COMBINATIONS}. Sweep "
            "fewer settings or values."
        )
    return factors


def _is_among(level: Any, others: list[Any]) -> bool:
    """Several objects from Python are stored under one name."""
    return level in others and "<python " not in str(level)


def _leaves(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from ((f"{key}.{rest}", item) for rest, item in _leaves(value))
        else:
            yield str(key), value


def _spelt(path: str) -> str:
    first, *keys = (word.strip() for word in path.split("."))
    name = first.lower().replace("-", "_").replace(" ", "_")
    if name in ("seed", "seeds"):
        raise InputError("All arms share their seeds. For three, put repeats = 3 above [sweep].")
    if name not in SETTINGS:
        raise unknown("setting in the sweep,", first, names_with(ARM))
    if name not in names_with(ARM):
        raise InputError(
            f"All arms share {name}, so it cannot be swept. Move it to the top of the file, above "
            "the first [table]."
        )
    if keys and name not in HAVE_TABLES:
        raise InputError(f"{name} has no settings of its own. Sweep it as {name} = [A, B].")
    if name in names_with(PART):
        keys = [] if keys == ["use"] else [key.replace("-", "_") for key in keys]
    return ".".join([name, *keys])


def _levels(given: Any) -> list[Any]:
    if isinstance(given, str):  # As a flag has them.
        return [_as_typed(word.strip()) for word in given.split(",") if word.strip()]
    given = _plain(given)
    return list(map(_plain, given)) if isinstance(given, list | tuple | range) else [given]


def _plain(value: Any) -> Any:
    """NumPy's numbers would be stored as objects, by name alone."""
    return value.tolist() if type(value).__module__ == "numpy" else value


def _as_typed(word: str) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(word)
    return word
