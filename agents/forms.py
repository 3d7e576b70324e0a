"""Reading a reply that was asked for as a JSON object."""

import contextlib
import functools
import itertools
import json
import re
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

from mulligan.agents.models.faults import BadReply
from mulligan.agents.reply import without_thinking

F = TypeVar("F")

MOST_OBJECTS = 200  # No more are tried in one reply.
_UNFIT = "It held no JSON object with the keys and the kinds of value that were asked for."
_JSON = json.JSONDecoder(strict=False)  # Models break lines inside strings.
_adapter = functools.cache(TypeAdapter)


def read_form(reply: str, form: type[F]) -> F:
    """The last object that fits, since a model may draft one first. For `str`, the whole reply."""
    text, fitting, end = without_thinking(reply), [], 0
    if form is str and text:
        return cast(F, text)
    for start in itertools.islice(re.finditer(r'\{\s*"', text), MOST_OBJECTS):
        with contextlib.suppress(ValueError, RecursionError):
            if start.start() >= end:
                value, stop = _JSON.raw_decode(text, start.start())
                fitting.append(_adapter(cast(Any, form)).validate_json(json.dumps(value)))
                end = stop
    if not fitting:
        raise BadReply("It was blank." if form is str else _UNFIT)
    return cast(F, fitting[-1])
