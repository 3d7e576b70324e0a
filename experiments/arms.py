"""An arm is the run's settings with a few of them replaced."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mulligan.agents.prompts import AFTER_PLAY, Prompts
from mulligan.experiments.planning import parts
from mulligan.experiments.settings import WHOLE_RUN, Settings, respell, validate
from mulligan.inputs import InputError, unknown
from mulligan.memory.records import BASELINE

ARMS: dict[str, dict[str, Any]] = {
    "reflexion": {},
    "retry": {"reflector": "none", "memory": "window", "window": 0, "person": False},
    "last-episode": {"reflector": "none", "memory": "last-episode", "person": False},
    "placebo": {"reflector": "none", "memory": "placebo", "person": False},
    "swapped": {"reflector": "none", "memory": "swapped", "person": False},
    "facts": {"reflector": "facts", "memory": "window", "person": False},
    "no-library": {"library": ""},
}
# What a constructor may ask for, beside the settings.
HANDED = {
    "actor": {"critic"},
    "reflector": {"past", "demonstration"},
    "memory": {"donors"},
}
_FIRST_TRIAL = (
    "max_steps model base_url temperature output_cap context extra critic_model actor admissible "
    "reasks critique strict evaluator patience nudge library"
).split()


@dataclass(frozen=True)
class Arm:
    name: str
    settings: Settings
    prompts: Prompts

    @cached_property
    def found(self) -> dict[str, Any]:
        return {
            kind: parts.find(kind, getattr(self.settings, kind))
            for kind in ("actor", "reflector", "memory")
        }

    @cached_property
    def evaluators(self) -> list[Any]:
        return [parts.find("evaluator", part) for part in _several(self.settings.evaluator)]

    def __getstate__(self) -> dict[str, Any]:
        # A cluster's workers import `file.py:Class` for themselves.
        return {"name": self.name, "settings": self.settings, "prompts": self.prompts}

    @property
    def player(self) -> str:
        """Whose scores these are."""
        if self.settings.actor == "rules":
            return BASELINE
        actor = self.found["actor"]
        if self.settings.model is not None and "model" in parts.needs("actor", actor):
            return model_name(self.settings.model)
        return parts.name_of(actor)

    @property
    def reads_donors(self) -> bool:
        return "donors" in parts.needs("memory", self.found["memory"])

    @property
    def per_task(self) -> bool:
        """Whether its memory keeps tasks apart, so that they may advance independently."""
        return bool(getattr(self.found["memory"], "per_task", False))

    @property
    def writes_lessons(self) -> bool:
        unread = self.settings.memory == "window" and not self.settings.window
        return not unread and (self.found["reflector"] is not None or self.settings.person)

    @cached_property
    def first_trial(self) -> list[Any]:
        """All that affects trial 1. Arms that agree on it play that trial once."""
        asked = [*parts.needs("actor", self.found["actor"])]
        asked += [name for found in self.evaluators for name in parts.needs("evaluator", found)]
        names = sorted({*_FIRST_TRIAL, *asked} & set(Settings.model_fields) - {"prompts"})
        prompts = {k: v for k, v in self.prompts.texts.items() if k not in AFTER_PLAY}
        return [prompts, {name: getattr(self.settings, name) for name in names}]

    def named_parts(self) -> Iterator[tuple[str, Any]]:
        """Each kind of part with its setting's value, a user's own models included."""
        settings = self.settings
        yield from ((kind, getattr(settings, kind)) for kind in self.found)
        yield from (("evaluator", part) for part in _several(settings.evaluator))
        models = (settings.model, settings.reflector_model, settings.critic_model)
        yield from (("model", model) for model in models if is_own_model(model))

    def model_for(self, role: str) -> Any:
        settings = self.settings
        own = {"actor": None, "critic": settings.critic_model, "evaluator": settings.critic_model}
        model = own.get(role, settings.reflector_model)
        return settings.model if model is None else model


def is_own_model(model: Any) -> bool:
    return model is not None and (not isinstance(model, str) or bool(re.search(r"\.py:|^<", model)))


def model_name(model: Any) -> str:
    return parts.name_of(parts.find("model", model)) if is_own_model(model) else str(model)


def make_arms(settings: Settings, stored_prompts: Mapping[str, dict[str, str]]) -> list[Arm]:
    names = list(dict.fromkeys(settings.arms or ["reflexion", *settings.arm]))
    # Arms that are defined but not run are checked too, since a resume may add them.
    arms = {n: make_arm(n, settings, stored_prompts.get(n)) for n in [*names, *settings.arm]}
    for arm in (arms[name] for name in names):
        donor = arm.settings.donor_arm
        if arm.reads_donors and (donor not in names or arms[donor].reads_donors):
            raise InputError(
                f"The arm {arm.name} reads the lessons of {donor}. Add {donor} to the arms, or "
                "set donor_arm to an arm that writes lessons."
            )
    return [arms[name] for name in names]


def make_arm(name: str, run: Settings, prompts: dict[str, str] | None = None) -> Arm:
    if name not in ARMS and name not in run.arm:
        raise unknown("arm", name, {*ARMS, *run.arm})
    if not re.fullmatch(r"[^\x00-\x1f,]{1,80}", name):
        raise InputError(f"An arm's name has up to 80 characters and no comma, unlike {name!r}.")
    own = ARMS.get(name, {}) | respell(run.arm.get(name, {}))
    if shared := WHOLE_RUN & set(own):
        raise InputError(
            f"The arm {name} sets {min(shared)}, which all arms share. Move it to the top of the "
            "file, above the first [table]."
        )
    if name == "no-library" and not run.library:
        raise InputError("The arm no-library is a control for a library. Give --library FILE.")
    if run.model is not None and own.get("base_url", run.base_url) != run.base_url:
        own = {"api_key_env": None} | own  # The run's key is for the run's own address.
    try:
        settings = _with_defaults(validate(own, base=dict(run)))
    except InputError as error:
        raise InputError(f"In the arm {name}: {error}") from None
    arm = Arm(
        name,
        settings,
        Prompts(Prompts.load().texts | prompts) if prompts else Prompts.load(settings.prompts),
    )
    for kind, part in arm.named_parts():
        _check_constructor(arm, kind, parts.find(kind, part))
    return arm


def _with_defaults(settings: Settings) -> Settings:
    chosen: dict[str, Any] = {}
    if settings.actor is None:
        chosen["actor"] = "rules" if settings.model is None else "react"
    if settings.reflector is None:
        has_model = settings.model is not None or settings.reflector_model is not None
        chosen["reflector"] = "model" if has_model else "rules"
    if chosen.get("actor", settings.actor) == "rules":
        chosen["admissible"] = "shown"
    return settings.model_copy(update=chosen)


def _check_constructor(arm: Arm, kind: str, found: Any) -> None:
    for name, required in parts.needs(kind, found).items():
        if required and name not in {*Settings.model_fields, *HANDED.get(kind, ())}:
            raise InputError(
                f"{parts.name_of(found)}() asks for {name!r}, which a run does not have. Give it a "
                "default, or ask for model, seed, prompts or a setting."
            )
        if required and name == "model" and arm.model_for(kind) is None:
            raise InputError(f"The {kind} {parts.name_of(found)} needs a model. Give --model NAME.")


def _several(evaluator: Any) -> list[Any]:
    if isinstance(evaluator, str):
        return [name.strip() for name in evaluator.split(",")]
    return list(evaluator) if isinstance(evaluator, list | tuple) else [evaluator]
