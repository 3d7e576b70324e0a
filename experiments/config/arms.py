"""An arm is the run's settings with a few of them replaced, and the parts that those name."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from mulligan.agents.models.access import Access
from mulligan.agents.models.context import recall_limit
from mulligan.agents.models.roles import Role
from mulligan.agents.prompts import IN_PLAY, Prompts
from mulligan.experiments.config.built_in_arms import PLAIN
from mulligan.experiments.config.endpoints import MODEL_SETTINGS, endpoint_of
from mulligan.experiments.config.parts import AGENT, Part, is_agent, is_own_model, parts_of
from mulligan.experiments.config.settings import FIRST, PART, SETTINGS, Settings, names_with
from mulligan.experiments.config.values import as_table
from mulligan.inputs import InputError
from mulligan.memory.catalog import FOLDERS, load_prompts
from mulligan.memory.contract import MOST_TOKENS, Traits
from mulligan.records import BASELINE, USUAL_STEPS

# When an arm's memory is meant to tell the actor something.
Recalls = Literal["nothing", "at retries", "always", "at will"]


@dataclass(frozen=True)
class Cell:
    """What makes an arm: the name of a built-in one or of a table, and its place in a sweep."""

    arm: str
    labels: dict[str, str]  # Its level of each factor that it takes.
    replaced: dict[str, Any]  # The settings that it has in place of the run's.

    @property
    def name(self) -> str:
        levels = [f"{factor}={label}" for factor, label in self.labels.items()]
        return " ".join(levels if levels and self.arm == PLAIN else [self.arm, *levels])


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
    home: str = ""  # The run's own address.
    dropped: tuple[str, ...] = ()  # Parameters of the user's that it has been played without.

    @classmethod
    def of(cls, cell: Cell, settings: Settings, prompts: Mapping[str, str] = {}) -> "Arm":
        """With these full settings, and with stored prompts in place of their folder's."""
        settings = _with_default_parts(settings)
        named = {name: getattr(settings, name) for name in MODEL_SETTINGS}
        # Stored ones come first too, since their order is part of a fork's name.
        texts = {**prompts, **load_prompts(None if prompts else settings.prompts).texts, **prompts}
        arm = cls(
            cell,
            settings,
            Prompts(texts, settings.memory_reasks),
            Part.of("actor", settings.actor),
            parts_of("evaluator", settings.evaluator),
            Part.of("reflector", settings.reflector),
            Part.of("memory", settings.memory),
            {name: _model(name, value) for name, value in named.items() if value is not None},
        )
        for part in arm.parts:
            part.found  # noqa: B018 - a part that cannot be loaded is this arm's fault.
        return arm

    @cached_property
    def name(self) -> str:
        return self.cell.name

    @property
    def parts(self) -> list[Part]:
        own_models = [model for model in self.models.values() if isinstance(model, Part)]
        return [self.actor, *self.evaluators, self.reflector, self.memory, *own_models]

    @property
    def traits(self) -> Traits:
        return self.memory.traits

    @cached_property
    def offered(self) -> dict[str, Any]:
        usual = {
            "max_steps": self.settings.max_steps or USUAL_STEPS,
            "window_tokens": self.settings.window_tokens or self.traits.recall_tokens,
        }
        return dict(self.settings) | usual | {"prompts": self.prompts}

    def model_for(self, role: Role) -> Part | str | None:
        if role == Role.EMBEDDING:
            return self.settings.embedding_model
        return self.models.get(endpoint_of(self.settings, role).setting)

    def access(self, role: Role) -> Access:
        return endpoint_of(self.settings, role).access(self.home)

    def model_name(self, role: Role) -> str | None:
        return model.name if isinstance(model := self.model_for(role), Part) else model

    @cached_property
    def player(self) -> str:
        """Whose scores these are."""
        if self.actor.use == "rules":
            return BASELINE
        model = self.actor.calls_model and self.model_name(Role.ACTOR)
        if self.is_outside:
            return f"outside agent on {model}" if model else "outside agent"
        return model or self.actor.name

    @property
    def is_outside(self) -> bool:
        return is_agent(self.actor.use)

    @property
    def keeps_a_folder(self) -> bool:
        return self.traits.recalls_from == "folder"

    @property
    def is_a_product(self) -> bool:
        """Whether its memory keeps what it knows where the run cannot see it."""
        return self.memory.uses_proxy or self.memory.takes("folder")

    @property
    def unmetered(self) -> tuple[str, ...]:
        """Its parts that may well call a model, in a way that the run cannot see."""
        own = (part for part in (self.actor, self.memory) if not part.is_built_in)
        unseen = [p.kind for p in own if not p.calls_model and p.traits.calls_an_episode]
        has_own_key = self.is_outside and self.actor.own.get("variables")
        return ("actor", *unseen) if has_own_key else tuple(unseen)

    @property
    def plays_with_a_model(self) -> bool:
        asks = any(part.calls_model for part in (self.actor, *self.evaluators))
        return asks and self.model_for(Role.CRITIC) is not None

    @cached_property
    def is_free(self) -> bool:
        """Whether only our own rules play and learn in it, so that playing again loses nothing."""
        asks = any(part.calls_model for part in self.parts) or self.is_judged
        return all(part.is_built_in for part in self.parts) and not (asks or self.settings.person)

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
    def saved_memory(self) -> str | None:
        """The file of the entries that its memory starts with."""
        return self.frozen_memory or (self.settings.initial_memory if self.has_entries else None)

    @property
    def most_recalled(self) -> int:
        """The tokens at which the run cuts what its memory recalls."""
        return recall_limit(self.settings.window_tokens or MOST_TOKENS, self.settings.context)

    @property
    def window_tokens(self) -> int:
        """What its memory may fill: the window that it is offered, within the run's limit."""
        return min(int(self.offered["window_tokens"]), self.most_recalled)

    @property
    def is_equipped(self) -> bool:
        """Whether its memory hands what it recalls to the actor in a way of its own."""
        return bool(self.traits.equip and self.settings.model and "model" in self.actor.asks)

    @property
    def per_task(self) -> bool:
        """Whether its tasks may advance independently. Entries are one store for all of them."""
        return self.traits.per_task and not self.has_entries

    @property
    def across_tasks(self) -> bool:
        """Whether one task may sway another."""
        return not (self.per_task or self.frozen_memory)

    @property
    def batch(self) -> int:
        """A memory recalls for a whole batch at once, and cannot read that far ahead of a donor."""
        return 1 if self.traits.donor_task else self.settings.batch

    @property
    def is_told(self) -> bool:
        """Whether its memory is handed each task's secrets."""
        return self.traits.recalls_from == "secrets"

    @property
    def is_ideal(self) -> bool:
        """Whether its memory reasons from its env's theory."""
        return self.traits.recalls_from == "theory"

    @property
    def recalls_nothing(self) -> bool:
        return self.traits.recalls_from == "window" and not self.writes_lessons

    @property
    def recalls(self) -> Recalls:
        if self.recalls_nothing:
            return "nothing"
        if self.is_told:
            return "always"
        return "at retries" if self.traits.starts_empty and self.per_task else "at will"

    @property
    def writes_lessons(self) -> bool:
        has_no_room = self.traits.recalls_from == "window" and not self.settings.window
        has_writer = self.reflector.found is not None or self.settings.person
        return bool(self.traits.reads_lessons) and has_writer and not has_no_room

    @property
    def lessons_are_for_retries(self) -> bool:
        """Whether a lesson is read by its own task alone."""
        return self.per_task or self.traits.reads_lessons == "to retry"

    @property
    def writes_for_other_tasks(self) -> bool:
        return self.in_stream and self.across_tasks and self.settings.trials == 1

    @property
    def learns(self) -> bool:
        return self.writes_lessons or self.across_tasks or not self.memory.is_built_in

    @cached_property
    def is_judged(self) -> bool:
        """Whether a model is asked how each episode went, which is only where something learns."""
        return self.settings.feedback == "model" and self.learns and not self.frozen_memory

    @property
    def needs(self) -> dict[str, Any]:
        """The settings that its memory must have, unless the arm's own table says otherwise."""
        needs: dict[str, Any] = {"reflect_on_wins": True} if self.traits.reads_wins else {}
        if self.traits.learning_trials and self.in_stream and not self.frozen_memory:
            needs["trials"] = self.traits.learning_trials
        return needs

    @cached_property
    def first_trial(self) -> list[Any]:
        """All that affects trial 1. Arms that agree on it play that trial once."""
        models = [self.models.get(name) for name in ("model", "critic_model")]
        playing = [self.actor, *self.evaluators, *models]
        asked = {name for part in playing if isinstance(part, Part) for name in part.asks}
        names = {*names_with(FIRST)} - {*names_with(PART)} | asked - {"prompts"}
        prompts = [self.prompts.texts[name] for name in IN_PLAY + (AGENT,) * self.is_outside]
        return [prompts, playing, {name: value for name, value in self.settings if name in names}]


def _with_default_parts(settings: Settings) -> Settings:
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
    has_window = as_table(chosen.get("memory", settings.memory))["use"] == "window"
    has_writer = as_table(settings.reflector).get("use") not in (None, "none") or settings.person
    if is_agent(settings.actor) and has_window and settings.window and not has_writer:
        keeps = Part.of("actor", settings.actor).own.get("keep", True)
        chosen |= {"memory": FOLDERS[settings.protocol]} if keeps else {"window": 0}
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
