"""Every setting of a run: the one source of flags, TOML keys and `mulligan.run` arguments."""

import json
import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    field_validator,
)

from mulligan.inputs import InputError, unknown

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
# These describe the experiment as a whole, so an arm cannot have its own.
WHOLE_RUN = frozenset(
    "envs tasks options seed repeats arms arm out workers cluster verbose wait engine_timeout "
    "budget_calls budget_tokens budget_cost prices learn".split()
)
# These leave what has been played as it is, so a resumed run may change them.
RESUMABLE = frozenset(
    "tasks trials repeats arms arm base_url api_key_env reflector_base_url reflector_api_key_env "
    "output_cap context timeout retries wait workers cluster verbose engine_timeout "
    "budget_calls budget_tokens budget_cost prices learn".split()
)


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return [word.strip() for word in value.split(",") if word.strip()]
    return value if value is None or isinstance(value, list | tuple) else [value]


def _as_path(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value or None


def _from_json(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _as_price(value: Any) -> Any:
    if isinstance(value, Mapping) and set(value) <= {"input", "output", "cached"}:
        value = [value.get("input"), value.get("output"), value.get("cached", value.get("input"))]
    prices = _as_list(value)
    if prices is None or len(prices) not in (2, 3):
        raise ValueError("give the price of a million input, output and (optionally) cached tokens")
    return [*prices, prices[0]][:3]


Part = Any  # A built-in name, `file.py:Class`, or from Python a class or an object.
Location = Annotated[str | None, BeforeValidator(_as_path)]
Names = Annotated[list[str] | None, BeforeValidator(_as_list)]
Price = Annotated[list[Annotated[float, Field(ge=0)]], BeforeValidator(_as_price)]
Fields = Annotated[dict[str, JsonValue], BeforeValidator(_from_json)]


def _setting(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    envs: list[Any] = _setting([], "Env names, game files or folders, or file.py:Class.")
    options: dict[str, Any] = _setting({}, "Options for the envs; ENV.KEY is for that env alone.")
    tasks: Any = _setting(None, "How many tasks of each env, or their ids and globs.")
    trials: int = _setting(5, "The most episodes for a task.", ge=1, le=1000)
    max_steps: int = _setting(50, "The most steps in an episode.", ge=1, le=100_000)
    arms: Names = _setting(None, "The arms to compare, such as reflexion,retry.")
    arm: dict[str, dict[str, Any]] = _setting({}, "Arms of your own, each a table of settings.")
    seed: int = _setting(0, "Seeds the sample of tasks and every choice.")
    repeats: int = _setting(1, "Play everything this many times, with new seeds.", ge=1, le=1000)
    preset: Literal["paper"] | None = _setting(None, "paper: the Reflexion paper's protocol.")
    out: Location = _setting(None, "The run's folder. By default a new one in runs/.")

    model: Part = _setting(None, "The model's name. Without it the rule-based baseline plays.")
    base_url: Location = _setting(None, "The endpoint. By default $OPENAI_BASE_URL, or OpenAI.")
    api_key_env: Location = _setting(
        "OPENAI_API_KEY", "The environment variable that holds the key."
    )
    temperature: float = _setting(0.7, "For every model.", ge=0, le=2)
    output_cap: int = _setting(8192, "The most tokens in a reply, reasoning included.", ge=1)
    context: int | None = _setting(None, "The model's context, to cut prompts in time.", ge=256)
    extra: Fields = _setting({}, "More fields for every request to the model.")
    timeout: float = _setting(300, "Seconds to wait for a reply.", gt=0, le=86_400)
    retries: int = _setting(10, "Further tries of a call after passing faults.", ge=0, le=1000)
    wait: bool = _setting(False, "Wait up to an hour for a server that is still loading.")
    reflector_model: Part = _setting(None, "A model for lessons and memory. By default --model.")
    reflector_base_url: Location = _setting(None, "That model's endpoint, if it has its own.")
    reflector_api_key_env: Location = _setting(None, "The variable that holds the reflector's key.")
    reflector_extra: Fields | None = _setting(None, "More fields for the reflector's requests.")
    critic_model: Part = _setting(None, "A model for critiques and opinions. By default --model.")

    actor: Part = _setting(None, "react, act, cot, plan, rules or file.py:Class.")
    admissible: Literal["shown", "hidden", "enforced"] = _setting(
        "shown", "Whether the actor gets the env's list of commands."
    )
    reasks: int = _setting(2, "Further tries after a reply with no action.", ge=0, le=10)
    critique: bool = _setting(False, "A critic reads each plan, or else each move, first.")
    prompts: Location = _setting(None, "A folder of templates that replace the built-in ones.")
    strict: bool = _setting(False, "Do not repair near-miss commands.")

    evaluator: Part = _setting("progress", "progress, paper, repeat, model, none or file.py:Class.")
    patience: int | None = _setting(None, "How long progress waits before it cuts.", ge=1)
    nudge: bool = _setting(False, "progress warns the actor once before it cuts.")

    reflector: Part = _setting(None, "model, rules, facts, none or file.py:Class.")
    evidence: bool = _setting(True, "The reflector gets the verdict's evidence.")
    carry_forward: bool = _setting(True, "Each lesson keeps what is still true of older ones.")
    check_lessons: bool = _setting(False, "Send an ungrounded or repeated lesson back once.")
    demonstrations: Location = _setting(None, "Episodes to compare a failure with, by task.")
    reflect_on_wins: bool = _setting(False, "Also write a lesson on what worked.")
    person: bool = _setting(False, "You read each failed episode and edit its lesson.")

    memory: Part = _setting("window", "window, last-episode, placebo, swapped or file.py:Class.")
    window: int = _setting(3, "Lessons kept for each task; 0 turns them off.", ge=0, le=1000)
    window_tokens: int = _setting(2000, "The window's budget of tokens.", ge=16)
    donor_arm: str = _setting("reflexion", "The arm whose lessons placebo and swapped read.")
    batch: int = _setting(8, "Tasks played at once by a memory that reads across tasks.", ge=1)
    library: Location = _setting(None, "A file of general lessons to recall from.")
    learn: bool = _setting(False, "After the run, add what it taught to the library.")

    workers: int | None = _setting(None, "Episodes at once; 8 with a model.", ge=1, le=1024)
    cluster: Location = _setting(None, "The address of a Dask scheduler.")
    engine_timeout: float = _setting(60, "Seconds for a step of your own env.", gt=0, le=86_400)
    budget_calls: int | None = _setting(None, "Stop, resumably, after this many calls.", ge=0)
    budget_tokens: int | None = _setting(None, "Stop, resumably, after this many tokens.", ge=0)
    budget_cost: float | None = _setting(None, "Stop, resumably, at this cost.", ge=0)
    prices: dict[str, Price] = _setting({}, "MODEL=INPUT,OUTPUT[,CACHED], for a million tokens.")
    verbose: bool = _setting(False, "Stream every step.")

    @field_validator("envs", mode="before")
    @classmethod
    def _one_or_more(cls, value: Any) -> Any:
        envs = value if isinstance(value, list | tuple) else [value]
        if not all(callable(env) or isinstance(env, str | os.PathLike) for env in envs):
            raise ValueError("give names, paths or classes, not instances or numbers")
        return [_as_path(env) or "" for env in envs]

    @field_validator("tasks")
    @classmethod
    def _count_or_ids(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {env: _tasks(wanted) for env, wanted in value.items()}
        return _tasks(value)

    @field_validator(
        "context",
        "patience",
        "workers",
        "cluster",
        "budget_calls",
        "budget_tokens",
        "budget_cost",
        mode="before",
    )
    @classmethod
    def _none_in_words(cls, value: Any) -> Any:
        return None if value in ("", "none") else value  # Neither TOML nor a flag has a null.

    @field_validator("model", "reflector_model", "critic_model", "actor", "reflector")
    @classmethod
    def _blank_is_default(cls, value: Any) -> Any:
        return value.strip() or None if isinstance(value, str) else value

    @field_validator("base_url", "reflector_base_url")
    @classmethod
    def _plain_address(cls, value: str | None) -> str | None:
        if value is None:
            return None
        parts = urlsplit(value.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("give an address such as http://127.0.0.1:8000/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("the address is stored, so keep keys and queries out of it")
        return value.strip().rstrip("/").removesuffix("/chat/completions")

    @field_validator("api_key_env", "reflector_api_key_env")
    @classmethod
    def _variable_name(cls, value: str | None) -> str | None:
        if value and not (value.isidentifier() and (value.isupper() or value in os.environ)):
            raise ValueError("give the name of an environment variable, not the key itself")
        return value

    @field_validator("extra", "reflector_extra")
    @classmethod
    def _leaves_the_protocol_alone(cls, value: Fields | None) -> Fields | None:
        if taken := {"model", "messages", "stream", "api_key"} & set(value or {}):
            raise ValueError(f"{min(taken)} cannot be set here")
        return value


def _tasks(value: Any) -> int | list[str] | None:
    if isinstance(value, str) and value.strip().lstrip("-").isdecimal():
        value = int(value)
    if value is None or (type(value) is int and 1 <= value <= 100_000):
        return value
    if isinstance(value, str | list | tuple) and (ids := _as_list(value)):
        return [str(task) for task in ids]
    raise ValueError("give a number from 1 to 100000, or a list of ids")


def validate(given: Mapping[str, Any], base: Mapping[str, Any] | None = None) -> Settings:
    """Settings from what a user gave, over the preset that it names, over `base`."""
    given = respell(given)
    preset = PRESETS.get(str(given.get("preset")), {})
    try:
        return Settings(**{**(base or {}), **preset, **given})
    except ValidationError as error:
        # The value itself is left out: it could be a key in the wrong place.
        problem = error.errors()[0]
        where = ".".join(str(part) for part in problem["loc"][:2])
        said = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"Bad setting {where}: {said[0].lower()}{said[1:]}.") from None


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
        if name not in Settings.model_fields:
            raise unknown("setting", key, Settings.model_fields)
        if name in spelt:
            raise InputError(f"The setting {name} is given twice. Keep one.")
        spelt[name] = value
    return spelt
