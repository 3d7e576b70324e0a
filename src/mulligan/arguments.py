"""The options of an env and the settings of a part: its constructor's arguments, by annotation."""

import contextlib
import inspect
import os
import types
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

from mulligan.inputs import InputError, unknown

Parameters = dict[str, inspect.Parameter]


def parameters(factory: Callable[..., Any]) -> tuple[Parameters, bool]:
    """The options that a class or function names, and whether it takes any others too."""
    function = factory.__init__ if inspect.isclass(factory) else factory
    if function is object.__init__:
        return {}, False
    listed = list(inspect.signature(function).parameters.values())
    listed = listed[1:] if inspect.isclass(factory) else listed  # Less `self`.
    try:
        hints = typing.get_type_hints(function, include_extras=True)
    except (NameError, TypeError):  # Annotations that only a type checker can resolve.
        hints = {}
    named = {
        p.name: p.replace(annotation=hints.get(p.name, Any))
        for p in listed
        if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
    }
    return named, any(p.kind is p.VAR_KEYWORD for p in listed)


def check_options(
    env: str, options: Mapping[str, Any], named: Parameters, takes_others: bool
) -> dict[str, Any]:
    """The options, each as the type that the constructor asks for."""
    for key in options:
        if key not in named and not takes_others:
            if not named:
                raise InputError(f"{env} takes no options, and was given {key!r}.")
            raise unknown(f"{env} option", key, named)
    for key, parameter in named.items():
        if parameter.default is parameter.empty and key not in options:
            raise InputError(f"{env} needs the option {key}. Add -o {key}=VALUE.")
    return {
        key: convert(f"{env} option", key, value, named[key].annotation) if key in named else value
        for key, value in options.items()
    }


def convert(what: str, key: str, value: Any, annotation: Any) -> Any:
    """The value as the annotation's type. `what` says in an error what the key is."""
    import pydantic

    try:
        adapter = pydantic.TypeAdapter(
            annotation, config=pydantic.ConfigDict(arbitrary_types_allowed=True)
        )
    except Exception:  # An annotation that pydantic cannot check is left to the constructor.
        return value
    faults = []
    for reading in _readings(value):
        try:
            converted = adapter.validate_python(reading)
        except pydantic.ValidationError as error:
            faults.append(error.errors()[0]["msg"])
            continue
        if isinstance(value, bool) and type(converted) in (int, float):
            faults.append("Input should be a number")
            continue
        return converted
    if choices := _choices(annotation):
        raise unknown(key, str(value), choices)
    wanted = faults[0].removeprefix("Input ").partition(", unable")[0]
    raise InputError(f"The {what} {key} {wanted}; got {value!r}.")


def _readings(value: Any) -> Iterator[Any]:
    """What a typed value may stand for: `2024` may be a folder, and `a,b` a list."""
    yield value
    if isinstance(value, os.PathLike) or type(value) in (int, float):
        yield str(value)
        yield [value]
    if isinstance(value, str):
        yield [part.strip() for part in value.split(",")]


def _choices(annotation: Any) -> list[str]:
    if typing.get_origin(annotation) is Literal:
        return [str(choice) for choice in typing.get_args(annotation)]
    return [choice for part in typing.get_args(annotation) for choice in _choices(part)]


def is_path(annotation: Any) -> bool:
    with contextlib.suppress(TypeError):
        if issubclass(typing.get_origin(annotation) or annotation, os.PathLike):
            return True
    return any(is_path(part) for part in typing.get_args(annotation))


def as_paths(value: Any, annotation: Any) -> Any:
    """Text as a list, where the annotation takes several paths and no single one."""
    if isinstance(value, str) and value:
        with contextlib.suppress(InputError):  # It is reported where the value is needed.
            if isinstance(found := convert("", "", value, annotation), list | tuple | set):
                return [str(path) for path in found]
    return value


def describe(annotation: Any) -> str:
    """What to type for an option of this type."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Literal:
        return " | ".join(map(str, parts))
    if is_path(annotation):
        return "path"
    if origin is typing.Annotated:
        return describe(parts[0])
    if origin in (typing.Union, types.UnionType):
        return " or ".join(describe(part) for part in parts if part is not type(None))
    if origin in (list, tuple, set, Sequence) and parts:
        return f"list of {describe(parts[0])}"
    words = {str: "text", int: "whole number", float: "number", bool: "true | false", Any: "any"}
    return words.get(annotation) or str(getattr(annotation, "__name__", annotation))
