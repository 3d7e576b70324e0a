"""Arguments that several commands share."""

import json
from collections.abc import Callable, Iterable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from mulligan.inputs import InputError

Command = Callable[..., None]
RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")]
EnvOptions = Annotated[
    list[str] | None,
    typer.Option("--options", "-o", metavar="KEY=VALUE", help="An option for the env."),
]
AcceptChanges = Annotated[
    bool, typer.Option("--accept-changes", help="Go on though games or code have changed.")
]
TaskOption = Annotated[
    str | None, typer.Option("--task", metavar="ID", help="A task's id, its start, or a glob.")
]
_FILTERS = {
    "arm": (str, "NAME", "Only this arm."),
    "env": (str, "NAME", "Only this env."),
    "repeat": (int, "N", "Only this repeat."),
    "position": (int, "N", "Only this position of a stream."),
}


def option(takes: str, help: str, default: Any = None, name: str = "", **limits: Any) -> Any:
    return typer.Option(default, *filter(None, [name]), metavar=takes, help=help, **limits)


def switch(name: str, help: str, default: bool | None = False) -> Any:
    return typer.Option(default, name, help=help)


def with_options(added: Iterable[tuple[str, Any, Any]]) -> Callable[[Command], Command]:
    """Each has a name, a type and a default. The command takes them in its last argument, `**`."""

    def decorate(command: Command) -> Command:
        own = [p for p in signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        for name, kind, default in added:
            own.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=kind))
            command.__annotations__[name] = kind
        command.__signature__ = Signature(own)  # type: ignore[attr-defined]
        return command

    return decorate


def with_filters(*names: str) -> Callable[[Command], Command]:
    """The options that pick episodes out of a run: these, or else all."""
    chosen = ((name, *_FILTERS[name]) for name in names or _FILTERS)
    return with_options([(n, kind | None, option(takes, help)) for n, kind, takes, help in chosen])


def parse_pairs(pairs: list[str] | None, option_names: bool = True) -> dict[str, Any]:
    """`KEY=VALUE` words as a dict. A value is read as JSON where it is JSON, else as text."""
    parsed: dict[str, Any] = {}
    for pair in pairs or []:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise InputError(f"Expected KEY=VALUE, got {pair!r}.")
        try:
            value = json.loads(text.lower() if text.lower() in ("true", "false") else text)
        except (ValueError, RecursionError):
            value = text
        if option_names and isinstance(value, float) and repr(value) != text:
            value = text  # `1.10` may be a folder; an option that wants a number converts it.
        parsed[key.replace("-", "_") if option_names else key] = value
    return parsed
