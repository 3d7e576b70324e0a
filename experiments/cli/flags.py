"""What the commands that play have in common: flags made from the settings, and Ctrl-C."""

import contextlib
import os
import sys
from collections.abc import Callable, Collection, Iterator
from typing import Any

import typer

from mulligan.experiments.cli.options import Command, parse_pairs, with_options
from mulligan.experiments.config.credentials import require_no_credentials
from mulligan.experiments.config.merging import respell, swept, validate
from mulligan.experiments.config.settings import PART, SETTINGS, names_with
from mulligan.experiments.config.values import as_table
from mulligan.inputs import InputError, unknown


def with_flags(
    shown: Collection[str], names: Collection[str] = (), defaults: bool = False
) -> Callable[[Command], Command]:
    """Gives a command a flag for each setting that is shown or named.

    Only a new run has `defaults`. A stored one keeps its own settings.
    """
    return with_options([_flag(name, name in shown, defaults) for name in names or shown])


def _flag(name: str, shown: bool, defaults: bool) -> tuple[str, Any, Any]:
    setting, flag = SETTINGS[name], f"--{name.replace('_', '-')}"
    kind: Any = list[str] | None if setting.is_table else str | None
    names = [flag, "-o"] if name == "options" else [flag]
    if setting.is_switch:
        kind, names = bool | None, [flag if shown else f"{flag}/--no-{flag[2:]}"]
    has_default = defaults and setting.default not in (None, {}, False)
    option = typer.Option(
        None,
        *names,
        help=f"{setting.help} [default: {setting.default}]" if has_default else setting.help,
        metavar=None if setting.is_switch else setting.flag or "VALUE",
        hidden=not shown,
        rich_help_panel={"run": "The run", "model": "The model"}.get(setting.group, "The method"),
    )
    return name, kind, option


def given(flags: dict[str, Any], sets: list[str] | None = None) -> dict[str, Any]:
    """What was typed, in the form that Python gives it."""
    found = {name: value for name, value in flags.items() if value not in (None, [])}
    for name, value in found.items():
        if isinstance(value, list):  # A table, a word at a time.
            each = (_table(name, word) for word in value)
            found[name] = {key: item for table in each for key, item in table.items()}
            if name == "sweep" and len(found[name]) < len(value):
                raise InputError("Give a factor's values together, as in --sweep window=1,3.")
    for path, value in parse_pairs(sets, option_names=False).items():
        name, _, key = path.replace("-", "_").partition(".")
        if not key and name in flags:
            found[name] = value
        elif name in names_with(PART) and key:
            found[name] = as_table(found.get(name, {})) | {key: value}
        elif key:
            raise unknown("part in --set,", name, names_with(PART))
        else:
            raise InputError(f"--set takes a part and its setting, as in --set actor.{name}=VALUE.")
    require_no_credentials(found)  # Before any message that could quote one.
    if "sweep" in found and (both := swept(spelt := respell(found), spelt["sweep"])):
        raise InputError(f"{both[0]} is given one value, and is swept too. Keep one of the two.")
    return found


def _table(name: str, word: str) -> dict[str, Any]:
    if name.endswith("extra") and word.lstrip().startswith("{"):
        return dict(getattr(validate({name: word}), name))
    return parse_pairs([word], option_names=name == "options")


@contextlib.contextmanager
def leaving_when_interrupted() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        sys.stdout.flush()
        os._exit(1)  # The run is stored; a normal exit would wait for threads stuck in a call.
