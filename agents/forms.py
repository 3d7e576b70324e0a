"""Reading a reply that was asked for as a JSON object, as models really write one."""

import contextlib
import dataclasses
import functools
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from mulligan.agents.models.faults import BadReply
from mulligan.agents.reply import without_thinking

F = TypeVar("F")

MOST_OBJECTS, MOST_REPAIRS, MOST_SLIPS = 200, 20, 200  # No more are tried in one reply.
_UNFIT = "It held no JSON object with the keys and the kinds of value that were asked for."
_JSON = json.JSONDecoder(strict=False)  # Models break lines inside strings.
_START = re.compile(r"""\{\s*(?:["'“/]|\w+\s*:)|\[\s*\{|^\[\s*\]$""", re.MULTILINE)
_BRACKET = re.compile(r'"(?:\\.|[^"\\])*"|([\[{])|([\]}])')
# In the words that lead up to an object.
_ASIDE = re.compile(r"\b(?:draft|example|like|would|could|otherwise|left out|asked)\b", re.I)
_adapter = functools.cache(TypeAdapter)


def read_form(reply: str, form: type[F], template: str = "") -> F:
    """The answer among the reply's objects, less any bad items. For `str`, the whole reply.

    A model may draft an object first, remark on it afterwards, or copy the `template`'s example.
    """
    text = without_thinking(reply)
    if form is str and text:
        return cast(F, text)
    placeholders = {"...", "…", *re.findall(r'[\[:] *"([^"\n]* [^"\n]*)"', template)}
    answers, end = [], 0
    for start, stop, value in _objects(text):
        if start < end:
            continue
        own = _without(placeholders, value)
        is_whole = own == value  # Before it is fitted, which changes it.
        if (answer := _fitted(own, form)) is not None:
            lead_in = re.sub(r"```\w*", "", text[end:start]).rstrip()[-200:]
            is_aside = _ASIDE.search(re.split(r"[\n.!?]\s*(?=\S)", lead_in)[-1])
            answers.append(((is_whole, not is_aside, start), answer))
            end = stop
    if not answers:
        raise BadReply("It was blank." if form is str else _UNFIT)
    return max(answers, key=lambda pair: pair[0])[1]


def _objects(text: str) -> Iterator[tuple[int, int, Any]]:
    """Where each object or list of objects starts and stops, and its value."""
    import json_repair

    repairs = itertools.count()
    for found in itertools.islice(_START.finditer(text), MOST_OBJECTS):
        start = found.start()
        try:
            value, stop = _JSON.raw_decode(text, start)
            yield start, stop, value
        except RecursionError:
            return
        except ValueError:
            nearly = _bracketed(text[start:])
            # The repair would end a sentence that was cut, and choose for one who has not.
            is_unfinished = nearly[-1] not in "]}\"'" or re.search(r": *true or false", nearly)
            if not is_unfinished and next(repairs) < MOST_REPAIRS:
                with contextlib.suppress(ValueError, RecursionError):
                    yield start, start + len(nearly), json_repair.loads(nearly)


def _bracketed(text: str) -> str:
    """Up to the bracket that closes the first, or to the end."""
    depth = 0
    for mark in _BRACKET.finditer(text):
        depth += bool(mark[1]) - bool(mark[2])
        if not depth:
            return text[: mark.end()]
    return text.rstrip("` \n")


def _without(placeholders: set[str], value: Any, depth: int = 20) -> Any:
    def is_own(item: Any) -> bool:
        return not (isinstance(item, str) and item.strip() in placeholders)

    if isinstance(value, dict) and depth:
        return {k: _without(placeholders, v, depth - 1) for k, v in value.items() if is_own(v)}
    if isinstance(value, list) and depth:
        return [_without(placeholders, item, depth - 1) for item in value if is_own(item)]
    return value


def _fitted(value: Any, form: type[F]) -> F | None:
    """The value as the form, once its slips are mended and its bad items are left out."""
    fields = dataclasses.fields(form) if dataclasses.is_dataclass(form) else ()
    if isinstance(value, list) and len(fields) == 1 and "list" in str(fields[0].type):
        value = {fields[0].name: value}
    for _ in range(MOST_SLIPS):
        try:
            return cast(F, _adapter(cast(Any, form)).validate_json(json.dumps(value)))
        except ValidationError as error:
            [problem, *_] = error.errors()
            if not _mend(value, problem["loc"], problem["type"]):
                break
    return None


def _mend(within: Any, path: tuple[int | str, ...], problem: str) -> bool:
    """Change or remove what is at the end of the path. Says whether anything could be done."""
    if not path or not isinstance(within, dict | list):
        return False
    place, is_list = cast(Any, path[0]), isinstance(within, list)
    if place not in (range(len(within)) if is_list else within):
        return False
    if _mend(within[place], path[1:], problem):
        if within[place] == []:  # No item was good, which is not the same as having none.
            del within[place]
    elif len(path) == 1 and (meant := _meant(within[place], problem)) is not None:
        within[place] = meant
    else:
        del within[place]
    return True


def _meant(value: Any, problem: str) -> Any:
    match problem, value:
        case "list_type", str() if re.fullmatch(r"[\d\W]+", value):
            return re.findall(r"\d+", value)
        case "list_type", str() | int() | dict():
            return [value]
        case "string_type", [str(), *_]:
            return "\n".join(map(str, value))
        case "literal_error", str() if value != value.lower():
            return value.lower()
        case "int_parsing" | "int_type", str() if found := re.fullmatch(r"\D*(\d{1,9})\D*", value):
            return int(found[1])
    return None
