"""An arm is the run's settings with a few of them replaced."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from mulligan.agents.models.roles import PLAYING_ROLES, Role
from mulligan.agents.prompts import AFTER_PLAY, Prompts
from mulligan.experiments.config.merging import as_table, overlay, respell, validate
from mulligan.experiments.config.parts import Part, evaluators_of
from mulligan.experiments.config.settings import (
    ARM,
    FIRST,
    PART,
    SETTINGS,
    UNSEEN,
    Settings,
    names_with,
)
from mulligan.inputs import InputError, unknown
from mulligan.records import BASELINE

_FIRST_ARMS: dict[str, dict[str, Any]] = {
    "reflexion": {},
    "retry": {"reflector": "none", "memory": "window", "window": 0, "person": False},
    "last-episode": {"reflector": "none", "memory": "last-episode", "person": False},
    "placebo": {"reflector": "none", "memory": "placebo", "person": False},
    "swapped": {"reflector": "none", "memory": "swapped", "person": False},
    "facts": {"reflector": "facts", "memory": "window", "person": False},
    "no-library": {"library": ""},
}
_METHODS = ("exprag", "expel", "awm", "cheatsheet", "ace", "reasoningbank", "memrl")
ARMS: dict[str, dict[str, Any]] = _FIRST_ARMS | {
    "told": {"memory": "told"},
    "rewind": {"memory": "rewind"},
    "baseline": {"actor": "rules", "reflector": "rules", "memory": "window", "critique": False},
    "no-memory": _FIRST_ARMS["retry"],
    **{name: {"memory": name, "reflect_on_wins": True} for name in ("recent", "relevant")},
    **{name: {"memory": name} for name in _METHODS},
}
_IN_A_STREAM: dict[str, dict[str, Any]] = {"baseline": ARMS["relevant"], "expel": {"trials": 4}}
_SETTINGS_OF_ENTRIES = {"ranker", "feedback", "embedding_model", "frozen_memory"}
# What a constructor may ask for, beside the settings.
HANDED = {
    "actor": {"critic"},
    "reflector": {"past", "demonstration", "rewinds"},
    "memory": {"entries", "embed"},
}
MODEL_SETTINGS = ("model", "critic_model", "reflector_model")
ALL_MODELS = (*MODEL_SETTINGS, "embedding_model")


@dataclass(frozen=True)
class Cell:
    """What makes an arm: the name of a built-in one or of a table, and its place in a sweep."""

    PLAIN: ClassVar[str] = "reflexion"  # It replaces nothing, so a sweep need not name it.

    arm: str
    labels: dict[str, str]  # Its level of each factor that it takes.
    replaced: dict[str, Any]  # The settings that it has in place of the run's.

    @property
    def name(self) -> str:
        levels = [f"{factor}={label}" for factor, label in self.labels.items()]
        return " ".join([self.arm] * (self.arm != self.PLAIN or not levels) + levels)


@dataclass(frozen=True)
class Arm:
    cell: Cell
    settings: Settings
    prompts: Prompts
    actor: Part
    evaluators: list[Part]
    reflector: Part
    memory: Part
    models: dict[str, Part | str]  # By setting: a user's own model, or an endpoint's name for one.

    @cached_property
    def name(self) -> str:
        return self.cell.name

    @property
    def parts(self) -> list[Part]:
        own_models = [model for model in self.models.values() if isinstance(model, Part)]
        return [self.actor, *self.evaluators, self.reflector, self.memory, *own_models]

    @cached_property
    def offered(self) -> dict[str, Any]:
        """What a constructor gets by naming it, unless the part's own table has it."""
        return {name: value for name, value in self.settings if name not in names_with(UNSEEN)}

    def setting(self, part: Part, name: str) -> Any:
        """A setting as the run must follow it: one of our own parts may have it in its table."""
        is_ours = part.is_built_in or part.extends_react
        return part.own.get(name, self.offered[name]) if is_ours else self.offered[name]

    def model_for(self, role: Role) -> Part | str | None:
        if role == Role.EMBEDDING:
            return self.settings.embedding_model
        own = "critic_model" if role in PLAYING_ROLES else "reflector_model"
        return self.models.get(own if role != Role.ACTOR and own in self.models else "model")

    def model_name(self, role: Role) -> str | None:
        return model.name if isinstance(model := self.model_for(role), Part) else model

    @property
    def player(self) -> str:
        """Whose scores these are."""
        if self.actor.use == "rules":
            return BASELINE
        return ("model" in self.actor.asks and self.model_name(Role.ACTOR)) or self.actor.name

    @property
    def plays_with_a_model(self) -> bool:
        asks = any("model" in part.asks for part in (self.actor, *self.evaluators))
        return asks and self.model_for(Role.CRITIC) is not None

    @property
    def per_task(self) -> bool:
        """Whether its memory keeps tasks apart, so that they may advance independently."""
        return bool(getattr(self.memory.found, "per_task", False)) and not self.has_entries

    @property
    def across_tasks(self) -> bool:
        """Whether one task may sway another. A `functools.partial` hides its class's word on it."""
        kind = getattr(self.memory.found, "func", None)
        return not (self.per_task or getattr(kind, "per_task", False) or self.frozen_memory)

    @property
    def in_stream(self) -> bool:
        return self.settings.protocol == "stream"

    @cached_property
    def has_entries(self) -> bool:
        return self.memory.takes("entries")

    @property
    def frozen_memory(self) -> str | None:
        """The file that its memory's entries come from. They then never change."""
        return self.settings.frozen_memory if self.has_entries else None

    @property
    def starts_empty(self) -> bool:
        """Whether its memory is known to recall nothing at trial 1."""
        return bool(getattr(self.memory.found, "starts_empty", False))

    @property
    def donor_task(self) -> str | None:
        """Whose lessons its memory reads in the donor arm: its `own` task's, or an `other`'s."""
        return getattr(self.memory.found, "donor_task", None)

    @property
    def rewinds(self) -> bool:
        """Whether its memory says how many of the last trial's steps the next one starts with."""
        return hasattr(self.memory.found, "steps_to_copy")

    @property
    def writes_lessons(self) -> bool:
        unread = self.memory.use == "window" and not self.setting(self.memory, "window")
        unread |= not getattr(self.memory.found, "reads_lessons", True)
        return not unread and (self.reflector.found is not None or self.settings.person)

    @property
    def lessons_are_for_retries(self) -> bool:
        """Whether a lesson is read by its own task alone."""
        return self.per_task or getattr(self.memory.found, "reads_lessons", None) == "to retry"

    @property
    def learns(self) -> bool:
        return self.writes_lessons or self.across_tasks or not self.memory.is_built_in

    @cached_property
    def is_judged(self) -> bool:
        """Whether a model is asked how each episode went, which is only where something learns."""
        return self.settings.feedback == "model" and self.learns and not self.frozen_memory

    @cached_property
    def first_trial(self) -> list[Any]:
        """All that affects trial 1. Arms that agree on it play that trial once."""
        models = [self.models.get(name) for name in ("model", "critic_model")]
        playing = [self.actor, *self.evaluators, *models]
        asked = {name for part in playing if isinstance(part, Part) for name in part.asks}
        names = {*names_with(FIRST)} - {*names_with(PART)} | asked - {"prompts"}
        prompts = {k: v for k, v in self.prompts.texts.items() if k not in AFTER_PLAY}
        return [prompts, playing, {k: v for k, v in self.offered.items() if k in names}]


def is_own_model(model: Any) -> bool:
    use = as_table(model).get("use")
    return use is not None and (not isinstance(use, str) or bool(re.search(r"\.py:|^<", use)))


def make_arm(cell: Cell, run: Settings, prompts: dict[str, str] | None = None) -> Arm:
    arm = unchecked_arm(cell, run, prompts)
    with _blaming(cell, run):
        for part in arm.parts:
            _check_constructor(arm, part)
        _check_models(arm)
    return arm


def unchecked_arm(cell: Cell, run: Settings, prompts: dict[str, str] | None = None) -> Arm:
    """Its parts are found, but may yet lack what their constructors need."""
    texts = Prompts(Prompts.load().texts | prompts) if prompts else None
    with _blaming(cell, run):
        settings = _with_defaults(validate(_without_stray_key(cell.replaced, run), base=dict(run)))
        named = {name: getattr(settings, name) for name in MODEL_SETTINGS}
        arm = Arm(
            cell,
            settings,
            texts or Prompts.load(settings.prompts),
            Part.of("actor", settings.actor),
            evaluators_of(settings.evaluator),
            Part.of("reflector", settings.reflector),
            Part.of("memory", settings.memory),
            {name: _model(name, value) for name, value in named.items() if value is not None},
        )
        for part in arm.parts:
            part.found  # noqa: B018 - a part that cannot be loaded is this arm's fault.
    return arm


@contextlib.contextmanager
def _blaming(cell: Cell, run: Settings) -> Iterator[None]:
    """Name the arm in an error, unless the setting at fault can only be the whole run's."""
    try:
        yield
    except InputError as error:
        if cell.arm in run.arm or cell.labels:
            raise InputError(f"In the arm {cell.name}: {error}") from error.__cause__
        raise


def own_settings(name: str, run: Settings) -> dict[str, Any]:
    if name not in ARMS and name not in run.arm:
        raise unknown("arm", name, {*ARMS, *run.arm})
    if not re.fullmatch(r"[^\x00-\x1f,]{1,80}", name):
        raise InputError(f"An arm's name has up to 80 characters and no comma, unlike {name!r}.")
    built_in = _built_in(name, run)
    if as_table(run.memory).get("use") == built_in.get("memory") and "window" not in built_in:
        built_in.pop("memory", None)  # It is the run's own memory, so it keeps that one's table.
    given = respell(run.arm.get(name, {}))
    if shared := set(given) - set(names_with(ARM)):
        raise InputError(
            f"The arm {name} sets {min(shared)}, which all arms share. Move it to the top of the "
            "file, above the first [table]."
        )
    if name == "no-library" and not run.library:
        raise InputError("The arm no-library is a control for a library. Give --library FILE.")
    return overlay(built_in, given)


def _without_stray_key(own: dict[str, Any], run: Settings) -> dict[str, Any]:
    """The run's key is for the run's own address."""
    has_model = run.model is not None or "model" in run.sweep
    is_elsewhere = has_model and own.get("base_url", run.base_url) != run.base_url
    return {"api_key_env": None} | own if is_elsewhere else own


def _built_in(name: str, run: Settings) -> dict[str, Any]:
    if run.protocol == "stream":
        retries = not (run.frozen_memory and name == "expel")  # It retries only to learn.
        return ARMS.get(name, {}) | (_IN_A_STREAM.get(name, {}) if retries else {})
    return {} if shadows_built_in(name, run) else dict(ARMS.get(name, {}))


def shadows_built_in(name: str, run: Settings) -> bool:
    """Users had arms called `baseline` and the like before Mulligan did, and those stay theirs."""
    if run.protocol == "stream" or name not in run.arm or name not in ARMS.keys() - _FIRST_ARMS:
        return False
    return not _SETTINGS_OF_ENTRIES & respell(run.arm[name]).keys()


def _with_defaults(settings: Settings) -> Settings:
    has_model = settings.model is not None or settings.reflector_model is not None
    defaults = {
        "actor": "rules" if settings.model is None else "react",
        "reflector": "model" if has_model else "rules",
        "evaluator": SETTINGS["evaluator"].default,
        "memory": SETTINGS["memory"].default,
    }
    chosen: dict[str, Any] = {}
    for name, use in defaults.items():
        value = getattr(settings, name)
        if as_table(value).get("use") is None:
            chosen[name] = {"use": use, **value} if value else use
    if as_table(chosen.get("actor", settings.actor))["use"] == "rules":
        chosen["admissible"] = "shown"
    return settings.model_copy(update=chosen)


def _model(setting: str, value: Any) -> Part | str:
    if is_own_model(value):
        return Part.of("model", value)
    if isinstance(value, dict):
        raise InputError(
            f"Only a model class of your own has a table of settings, and {setting} names none. "
            "Set temperature and the like beside it, and other fields of a request in extra."
        )
    return str(value)


def _check_constructor(arm: Arm, part: Part) -> None:
    handed = {*arm.offered, *HANDED.get(part.kind, ()), *part.own}
    handed |= {"donor"} if arm.donor_task else set()
    handed |= {"task_secrets"} if part.is_built_in else set()
    for name in (name for name, required in part.asks.items() if required):
        if name not in handed:
            raise InputError(
                f"{part.name}() asks for {name!r}, which a run does not have. Give it a default, "
                f"or a value, as in --set {part.kind}.{name}=VALUE."
            )
        if name == "model" and part.kind != "model" and arm.model_for(Role(part.kind)) is None:
            raise InputError(f"The {part.kind} {part.name} needs a model. Give --model NAME.")


def _check_models(arm: Arm) -> None:
    settings = arm.settings
    if arm.is_judged and arm.model_for(Role.JUDGE) is None:
        raise InputError('feedback = "model" needs a model to ask. Give --model NAME.')
    ranks = arm.has_entries and settings.ranker == "embeddings"
    if (ranks or arm.memory.asks.get("embed")) and not settings.embedding_model:
        raise InputError(f"The memory {arm.memory.name} needs embeddings. Give --embedding-model.")
