"""The types of settings. Each takes a value as a flag, a TOML file or Python may spell it."""

import json
import os
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, JsonValue, ValidationError

from mulligan.inputs import unknown

T = TypeVar("T")


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return [word.strip() for word in value.split(",") if word.strip()]
    return value if value is None or isinstance(value, list | tuple) else [value]


def _as_path(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value or None


def _none_in_words(value: Any) -> Any:
    return None if value in ("", "none") else value  # Neither TOML nor a flag has a null.


def from_json(value: Any) -> Any:
    return json.loads(value or "null") if isinstance(value, str) else value


def _as_price(value: Any) -> Any:
    if isinstance(value, Mapping) and set(value) <= {"input", "output", "cached"}:
        value = [value.get("input"), value.get("output"), value.get("cached", value.get("input"))]
    prices = _as_list(value)
    if prices is None or len(prices) not in (2, 3, 4):
        raise ValueError(
            "give the price of a million input and output tokens, then cached and written ones"
        )
    return [*prices, prices[0]] if len(prices) == 2 else prices


def _envs(value: Any) -> Any:
    envs = value if isinstance(value, list | tuple) else [value]
    if not all(callable(env) or isinstance(env, str | os.PathLike) for env in envs):
        raise ValueError("give names, paths or classes, not instances or numbers")
    return [_as_path(env) or "" for env in envs]


def _tasks_by_env(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {env: _tasks(wanted) for env, wanted in value.items()}
    return _tasks(value)


def _tasks(value: Any) -> int | list[str] | None:
    if isinstance(value, str) and value.strip().lstrip("-").isdecimal():
        value = int(value)
    if value is None or (type(value) is int and 1 <= value <= 100_000):
        return value
    if isinstance(value, str | list | tuple) and (ids := _as_list(value)):
        return [str(task) for task in ids]
    raise ValueError("give a number from 1 to 100000, or a list of ids")


def _plain_address(value: str | None) -> str | None:
    if value is None:
        return None
    parts = urlsplit(value.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("give an address such as http://127.0.0.1:8000/v1")
    if parts.username or parts.password or parts.query:
        raise ValueError("the address is stored, so keep keys and queries out of it")
    return bare_address(value)


def bare_address(value: str) -> str:
    return value.strip().rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")


def _variable_name(value: str | None) -> str | None:
    if value and not (value.isidentifier() and (value.isupper() or value in os.environ)):
        raise ValueError("give the name of an environment variable, not the key itself")
    return value


def _leaves_the_protocol_alone(value: Any) -> Any:
    if taken := {"model", "messages", "stream", "api_key"} & set(value or {}):
        raise ValueError(f"{min(taken)} cannot be set here")
    return value


def _part(value: Any) -> Any:
    """A part alone, or a table of `use` and its own settings. A blank name is the default part."""
    if isinstance(value, list | tuple):
        return [_part(item) for item in value]
    if not isinstance(value, Mapping):
        return value.strip() or None if isinstance(value, str) else value
    if "api_key" in value:
        raise ValueError("settings are stored, so have the part read its key from the environment")
    if isinstance(use := _part(value.get("use")), Mapping):
        raise ValueError('use names a part, as in use = "mine.py:Mine"')
    own = {key: item for key, item in value.items() if key != "use"}
    return use if not own else own if use is None else {"use": use, **own}


def _stages(value: Any) -> Any:
    tables = [value] if isinstance(value, Mapping) else value
    if not isinstance(tables, list | tuple) or not all(isinstance(t, Mapping) for t in tables):
        raise ValueError("give each stage as a table, under [[stage]]")
    return [_stage(table, number) for number, table in enumerate(tables, 1)]


def _stage(table: Mapping[str, Any], number: int) -> dict[str, Any]:
    """Only what is given: the rest is the run's."""
    given = {str(key).strip().lower(): value for key, value in table.items()}
    if strangers := set(given) - set(_Stage.model_fields):
        said = str(unknown(f"key in stage {number},", min(strangers), _Stage.model_fields))
        raise ValueError(f"{said}{'' if '?' in said else '.'} The run's own go above [[stage]]")
    try:
        stage = _Stage(**given)
    except ValidationError as error:
        problem = error.errors()[0]
        said = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise ValueError(f"in stage {number}, {problem['loc'][0]}: {said}") from None
    return {name: value for name, value in stage if name in given}


Envs = Annotated[list[Any], BeforeValidator(_envs)]
Tasks = Annotated[Any, AfterValidator(_tasks_by_env)]
Names = Annotated[list[str] | None, BeforeValidator(_as_list)]
Location = Annotated[str | None, BeforeValidator(_as_path)]
Address = Annotated[Location, AfterValidator(_plain_address)]
Variable = Annotated[Location, AfterValidator(_variable_name)]
OrNone = Annotated[T | None, BeforeValidator(_none_in_words)]
Price = Annotated[list[Annotated[float, Field(ge=0)]], BeforeValidator(_as_price)]
Fields = dict[str, JsonValue]
Extra = Annotated[T, BeforeValidator(from_json), AfterValidator(_leaves_the_protocol_alone)]
PartValue = Annotated[Any, AfterValidator(_part)]
Stages = Annotated[list[dict[str, Any]], BeforeValidator(_stages)]


class _Stage(BaseModel, defer_build=True):
    envs: Envs = []
    tasks: Tasks = None
    options: dict[str, Any] = {}
    passes: int = Field(1, ge=1, le=1000)
    frozen: bool = False
    overlap: bool = False


def as_table(part: Any) -> dict[str, Any]:
    return part if isinstance(part, dict) else {"use": part}
