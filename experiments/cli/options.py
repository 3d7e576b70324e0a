"""Arguments that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from mulligan.inputs import InputError

RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")]
EnvOptions = Annotated[
    list[str] | None,
    typer.Option("--options", "-o", metavar="KEY=VALUE", help="An option for the env."),
]
AcceptChanges = Annotated[
    bool, typer.Option("--accept-changes", help="Go on though games or code have changed.")
]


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


TaskOption = Annotated[
    str | None, typer.Option("--task", metavar="ID", help="A task's id, its start, or a glob.")
]
EnvOption = Annotated[str | None, typer.Option("--env", metavar="NAME", help="Only this env.")]
ArmOption = Annotated[str | None, typer.Option("--arm", metavar="NAME", help="Only this arm.")]
PositionOption = Annotated[
    int | None, typer.Option("--position", metavar="N", help="Only this position of a stream.")
]
RepeatOption = Annotated[
    int | None, typer.Option("--repeat", metavar="N", help="Only this repeat.")
]
