"""Every setting of a run, declared once. Flags, help, checks and shared trials follow from this."""

import functools
from enum import Flag, auto
from typing import Any, Literal, NamedTuple, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field

from mulligan.experiments.config.values import (
    Address,
    Envs,
    Extra,
    Fields,
    Location,
    Names,
    OrNone,
    PartValue,
    Price,
    Stages,
    Tasks,
    Variable,
)

Group = Literal["run", "model", "actor", "evaluator", "reflector", "memory"]


class Trait(Flag):
    ARM = auto()  # An arm may have its own.
    RESUME = auto()  # A resume may change it: what has been played stays as it is.
    FIRST = auto()  # It affects trial 1, which arms share only if they agree on it.
    NEUTRAL = auto()  # Reports do not list it as a difference between arms.
    PART = auto()  # It names a part, which may have a table of its own.
    PATH = auto()  # Taken from the folder of the file that gives it.
    MERGED = auto()  # Flags add keys to a file's table, and do not replace it.
    HEADER = auto()  # A run prints it as it starts.
    SHORT = auto()  # It is short for a setting of its group's part, as window for memory.window.
    ONCE = auto()  # It holds for one launch, and is not kept for a resume.


ARM, RESUME, FIRST, NEUTRAL, PART, PATH, MERGED, HEADER, SHORT, ONCE = Trait
FIXED = Trait(0)  # One value for the whole run, from start to end.
PLAY = ARM | FIRST
ROUTE = RESUME | NEUTRAL  # How the work gets done, and not what comes of it.


def _declare(
    group: Group, default: Any, help: str, traits: Trait, flag: str | None = None, **limits: Any
) -> Any:
    """With `flag`, the word for what it takes, `--help` lists it too."""
    about: dict[str, Any] = {"group": group, "traits": traits.value, "flag": flag}
    return Field(default, description=help, json_schema_extra=about, **limits)


_run = functools.partial(_declare, "run")
_model = functools.partial(_declare, "model")
_actor = functools.partial(_declare, "actor")
_evaluator = functools.partial(_declare, "evaluator")
_reflector = functools.partial(_declare, "reflector")
_memory = functools.partial(_declare, "memory")


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    envs: Envs = _run([], "Env names, game files or folders, or file.py:Class.", FIXED)
    options: dict[str, Any] = _run(
        {}, "Options for the envs; ENV.KEY is for that env alone.", MERGED, "KEY=VALUE"
    )
    tasks: Tasks = _run(
        None, "How many tasks of each env, or their ids and globs.", RESUME | NEUTRAL, "N|ID,ID"
    )
    sample: Literal["proportional", "even"] = _run(
        "proportional", "How a number of tasks is spread over types: proportional or even.", FIXED
    )
    protocol: Literal["trials", "stream"] = _run(
        "trials", "trials retries each task; stream carries a memory through them.", FIXED, "NAME"
    )
    stage: Stages = _run([], "A stream's stages, each a [[stage]] table.", RESUME)
    trials: int = _run(
        5, "The most episodes for a task.", ARM | RESUME | HEADER, "N", ge=1, le=1000
    )
    max_steps: OrNone[int] = _run(
        None,
        "Steps in an episode: the env's own limit, or 50.",
        PLAY | HEADER,
        "N",
        ge=1,
        le=100_000,
    )
    arms: Names = _run(None, "The arms to compare, such as reflexion,retry.", ROUTE, "A,B")
    arm: dict[str, dict[str, Any]] = _run(
        {}, "Arms of your own, each a table of settings.", ROUTE | MERGED
    )
    sweep: dict[str, list[Any]] = _run(
        {}, "Play each arm at every combination of these.", ROUTE | MERGED, "KEY=A,B"
    )
    seed: int = _run(0, "Seeds the sample of tasks and every choice.", HEADER, "N")
    salt: Location = _run(None, "Seeds worlds that an outside agent cannot guess.", NEUTRAL)
    repeats: int = _run(
        1, "Play everything this many times, with new seeds.", RESUME | HEADER, "N", ge=1, le=1000
    )
    preset: Literal["paper"] | None = _run(None, "paper: the Reflexion paper's protocol.", ARM)
    out: Location = _run(None, "The run's folder. By default a new one in runs/.", NEUTRAL, "RUN")

    model: PartValue = _model(
        None, "The model's name. Without it the rule-based baseline plays.", PLAY | PART, "NAME"
    )
    base_url: Address = _model(
        None, "The endpoint. By default $OPENAI_BASE_URL, or OpenAI.", PLAY | ROUTE | HEADER, "URL"
    )
    api: Literal["chat", "responses"] = _model(
        "chat", "The endpoint's API: chat or responses.", PLAY
    )
    api_key_env: Variable = _model(
        None, "The variable that holds the key for --base-url.", ARM | ROUTE
    )
    temperature: float = _model(0.7, "For every model.", PLAY | SHORT | HEADER, ge=0, le=2)
    output_cap: int = _model(
        8192,
        "The most tokens in a reply, reasoning included.",
        PLAY | SHORT | RESUME | HEADER,
        ge=1,
    )
    context: OrNone[int] = _model(
        None, "The model's context, to shorten prompts in time.", PLAY | SHORT | RESUME, ge=256
    )
    extra: Extra[Fields] = _model(
        {}, "More fields for every request to the model.", PLAY | SHORT | MERGED
    )
    timeout: float = _model(300, "Seconds to wait for a whole reply.", ARM | ROUTE, gt=0, le=86_400)
    retries: int = _model(
        10, "Further tries of a call after transient faults.", ARM | ROUTE, ge=0, le=1000
    )
    wait: bool = _model(False, "Wait up to an hour for a server that is loading or down.", ROUTE)
    reflector_model: PartValue = _model(
        None, "A model for lessons and memory. By default --model.", ARM | PART
    )
    reflector_base_url: Address = _model(
        None, "That model's endpoint, if it has its own.", ARM | ROUTE
    )
    reflector_api: OrNone[Literal["chat", "responses"]] = _model(
        None, "That endpoint's API, if it is another.", ARM
    )
    reflector_api_key_env: Variable = _model(
        None, "The variable that holds the reflector's key.", ARM | ROUTE
    )
    reflector_extra: Extra[Fields | None] = _model(
        None, "More fields for the reflector's requests.", ARM | MERGED
    )
    critic_model: PartValue = _model(
        None, "A model for critiques and opinions. By default --model.", PLAY | PART
    )
    embedding_model: Location = _model(
        None, "An endpoint's model for embeddings, or local:NAME.", ARM
    )
    embedding_base_url: Address = _model(
        None, "That model's endpoint, if it has its own.", ARM | ROUTE
    )
    embedding_api_key_env: Variable = _model(
        None, "The variable that holds that endpoint's key.", ARM | ROUTE
    )

    actor: PartValue = _actor(
        None,
        "react, act, choose, cot, plan, tools, agent or file.py:Class.",
        PLAY | PART | HEADER,
        "NAME",
    )
    admissible: Literal["shown", "hidden", "enforced"] = _actor(
        "shown", "Whether the actor gets the env's list of commands.", PLAY | SHORT | HEADER
    )
    reasks: int = _actor(
        2, "Further tries after a reply with no action.", PLAY | SHORT, ge=0, le=10
    )
    critique: bool = _actor(
        False, "A critic reads each plan, or else each move, first.", PLAY | SHORT
    )
    prompts: Location = _actor(  # Their texts are what is compared, and not their folder.
        None, "A folder of templates that replace the built-in ones.", ARM | PATH | NEUTRAL
    )
    strict: bool = _actor(False, "Do not repair near-miss commands.", PLAY)

    evaluator: PartValue = _evaluator(
        "watch",
        "To stop stuck episodes: progress, paper, repeat, model or file.py:Class.",
        PLAY | PART | HEADER,
        "NAME",
    )
    patience: OrNone[int] = _evaluator(
        None, "The wasted steps after which an episode is stuck.", PLAY | SHORT, ge=1
    )
    nudge: bool = _evaluator(False, "Warn the actor once when it is stuck.", PLAY | SHORT)

    reflector: PartValue = _reflector(
        None, "model, rules, facts, none or file.py:Class.", ARM | PART | HEADER
    )
    evidence: bool = _reflector(True, "The reflector gets the verdict's evidence.", ARM | SHORT)
    carry_forward: bool = _reflector(
        True, "Each lesson keeps what is still true of older ones.", ARM | SHORT
    )
    check_lessons: bool = _reflector(
        False, "Send an ungrounded or stale lesson back once.", ARM | SHORT
    )
    demonstrations: Location = _reflector(
        None, "Episodes to compare a failure with, by task.", ARM | PATH
    )
    reflect_on_wins: bool = _reflector(False, "Also write a lesson on what worked.", ARM)
    person: bool = _reflector(False, "You read each failed episode and edit its lesson.", ARM)
    memory: PartValue = _memory(
        "window", "window, the memory of a built-in arm, or file.py:Class.", ARM | PART, "NAME"
    )
    window: int = _memory(
        3, "Lessons kept for each task; 0 turns them off.", ARM | SHORT | HEADER, ge=0, le=1000
    )
    window_tokens: OrNone[int] = _memory(
        None,
        "The most tokens that a memory may recall, if not its own size.",
        ARM | SHORT,
        ge=16,
    )
    ranker: OrNone[Literal["text", "embeddings", "recency", "random"]] = _memory(
        None, "How entries are found: text, embeddings, recency or random.", ARM
    )
    feedback: Literal["env", "model", "none"] = _memory(
        "env", "Who tells a memory the result: env, model or none.", ARM
    )
    frozen_memory: Location = _memory(
        None, "A file of entries to start from, and never change.", ARM | PATH
    )
    initial_memory: Location = _memory(
        None, "A file of entries to start from, and go on learning.", ARM | PATH
    )
    overlap: bool = _memory(False, "Test a memory on tasks that it has learnt on.", RESUME)
    memory_reasks: int = _memory(
        2, "Further tries after a reply for a memory in the wrong form.", ARM, ge=0, le=10
    )
    donor_arm: str = _memory("reflexion", "The arm whose lessons placebo and swapped read.", ARM)
    batch: int = _memory(8, "Tasks played at once by a memory that reads across tasks.", ARM, ge=1)
    library: Location = _memory(None, "A file of general lessons to recall from.", PLAY | PATH)
    learn: bool = _memory(False, "After the run, add what it taught to the library.", RESUME)

    workers: OrNone[int] = _run(
        None, "Episodes at once; 8 with a model.", ROUTE, "N", ge=1, le=1024
    )
    cluster: OrNone[Location] = _run(None, "The address of a Dask scheduler.", ROUTE)
    isolate: bool = _run(False, "Keep each env in a child process, in case it crashes.", ROUTE)
    engine_timeout: float = _run(60, "Seconds for a step of your own env.", RESUME, gt=0, le=86_400)
    cache: Location = _run(
        None, "A file of replies, so that no call is paid for twice.", ROUTE | PATH, "FILE"
    )
    budget_calls: OrNone[int] = _run(None, "Stop, resumably, after this many calls.", ROUTE, ge=0)
    budget_tokens: OrNone[int] = _run(
        None, "Stop, resumably, after this many tokens.", ROUTE, "N", ge=0
    )
    budget_cost: OrNone[float] = _run(None, "Stop, resumably, at this cost.", ROUTE, ge=0)
    prices: dict[str, Price] = _run(
        {}, "MODEL=INPUT,OUTPUT[,CACHED[,WRITTEN]], for a million tokens.", ROUTE | MERGED
    )
    trust: bool = _run(False, "Import code that lies inside a run's folder.", ROUTE | ONCE)
    verbose: bool = _run(False, "Print every step.", ROUTE, "")
    quiet: bool = _run(
        False, "Print no progress and no notes, but only why a run stops.", ROUTE | ONCE
    )
    debug: bool = _run(False, "Stop at the first error, and raise it.", ROUTE | ONCE)


class Setting(NamedTuple):
    default: Any
    help: str
    is_switch: bool
    is_table: bool
    group: Group
    traits: Trait
    flag: str | None


def _read(field: Any) -> Setting:
    about = field.json_schema_extra | {"traits": Trait(field.json_schema_extra["traits"])}
    is_table = any(get_origin(a) is dict for a in [field.annotation, *get_args(field.annotation)])
    return Setting(field.default, field.description, field.annotation is bool, is_table, **about)


SETTINGS = {name: _read(field) for name, field in Settings.model_fields.items()}


@functools.cache
def names_with(trait: Trait) -> tuple[str, ...]:
    return tuple(name for name, setting in SETTINGS.items() if trait in setting.traits)


def short_name(name: str) -> str:
    """As `window` is for `memory.window`. Most settings have only one name."""
    kind, _, key = name.partition(".")
    return key if is_short(key, kind) else name


def is_short(name: str, kind: str) -> bool:
    """Whether it is a setting of this kind of part."""
    return name in names_with(SHORT) and SETTINGS[name].group == kind
