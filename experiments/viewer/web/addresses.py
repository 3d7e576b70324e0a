"""What follows `#` in the URL of a view. It also names the part of the viewer that shows it."""

from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import urlencode

from mulligan.inputs import InputError
from mulligan.records import Key

NO_VIEW = "This address names no view."


def address(part: str, key: Key | None = None, **more: object) -> str:
    fields = key.stated() if key else {}
    if part in ("task", "overlay"):
        fields = {name: value for name, value in fields.items() if name not in ("trial", "fork")}
    return f"{part}?{'&'.join([_field(*pair) for pair in (fields | more).items()])}"


@lru_cache(maxsize=4096)  # A grid repeats the same few, thousands of times.
def _field(name: str, value: object) -> str:
    return urlencode({name: value}, errors="replace")


def key_in(query: Mapping[str, str]) -> Key:
    if not query.keys() >= {"env", "task", "arm"}:
        raise InputError(NO_VIEW)
    place = number_in(query, "repeat"), number_in(query, "trial"), number_in(query, "position", 0)
    return Key(query["env"], query["task"], query["arm"], *place, query.get("fork", ""))


def number_in(query: Mapping[str, str], name: str, default: int = 1) -> int:
    try:
        return int(query.get(name, str(default))[:18])
    except ValueError:
        raise InputError(NO_VIEW) from None
