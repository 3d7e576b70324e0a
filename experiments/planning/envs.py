"""A run's envs: their names, the options that go to each, and their tasks."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import gymnasium

from mulligan.envs import registry
from mulligan.envs.base import class_baseline
from mulligan.envs.catalog import HAVE_SAMPLES, is_ours
from mulligan.envs.exam import World
from mulligan.envs.ideal.theory import Theory
from mulligan.envs.tasks import Seeds
from mulligan.errors import explain
from mulligan.experiments.config.settings import Settings
from mulligan.inputs import InputError, unknown

_SAMPLES = "-samples"


@dataclass(frozen=True)
class EnvSpec:
    label: str  # Its name in the run.
    name: registry.EnvName
    options: dict[str, Any]
    max_open: int | None = None
    patience: int | None = None
    has_worlds: bool = False  # It has secrets, which its option `world` draws.
    variant: str = ""  # The stage and world, where a run has the env in several.
    is_sample: bool = False  # Its tasks are Mulligan's own few, in place of a benchmark's.
    seeds: Seeds | None = None  # Its tasks, where it generates them and they were not named.
    in_order: bool = False  # Its tasks are played in the order of their ids.
    left_out: tuple[str, ...] = ()  # A sentence on each task that was drawn and is unplayable.

    @property
    def title(self) -> str:
        return self.label + self.variant

    @property
    def world(self) -> int | None:
        world = self.options.get("world") if self.has_worlds else None
        return None if world is None else int(world)

    @property
    def baseline(self) -> type | None:
        """Its own rule-based player."""
        return class_baseline(registry.definition(self.name))

    @property
    def theory(self) -> Callable[[str], Theory] | None:
        """From its instructions, what the ideal learner knows of it."""
        theory = getattr(registry.definition(self.name), "theory", None)
        return theory if callable(theory) and self.baseline else None

    @property
    def is_exam(self) -> bool:
        kind = registry.definition(self.name)
        return isinstance(kind, type) and issubclass(kind, World)

    def at(self, stage: int, world: int) -> "EnvSpec":
        """In that world, unless it has been given one."""
        variant, options = f", stage {stage}" if stage > 1 else "", self.options
        if self.has_worlds and self.world is None:
            variant, options = f"{variant}, world {world}", options | {"world": world}
        return replace(self, variant=variant, options=options)

    def make(self, settings: Settings) -> gymnasium.Env[str, str]:
        deadline = None if is_ours(self.name) else settings.engine_timeout
        return registry.make_env(
            self.name, self.options, settings.strict, settings.isolate, deadline
        )

    @contextlib.contextmanager
    def opened(self, settings: Settings) -> Iterator[gymnasium.Env[str, str]]:
        """For work before play, when there is no episode to put an error down to."""
        try:
            with self.make(settings) as env:
                yield env
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"The env {self.label} failed. {explain(error)}") from error


def env_specs(settings: Settings) -> dict[str, EnvSpec]:
    names: dict[str, Any] = {}
    staged = [env for table in settings.stage for env in table.get("envs", [])]
    for env in dict.fromkeys([*settings.envs, *staged]):
        portable = registry.portable(env)
        if env not in settings.envs and portable in map(registry.portable, names.values()):
            continue
        # A label without folders is the same on every machine, so that runs can be paired.
        label = Path(portable).name if Path(portable).is_absolute() else portable
        if isinstance(env, str) and not any(sign in env for sign in "/:.\\"):
            label = env
        names[portable if label in names else label] = env if callable(env) else portable
    bare = {label: EnvSpec(label, name, {}) for label, name in names.items()}
    specs = (_named_truly(spec, settings) for spec in with_options(bare, settings.options).values())
    return {spec.label: spec for spec in specs}


def _named_truly(spec: EnvSpec, settings: Settings) -> EnvSpec:
    """No table may offer a few home-made tasks under a benchmark's name."""
    if spec.name not in HAVE_SAMPLES or spec.options.get("data"):
        return spec
    staged = [t for t in settings.stage if spec.name in (t.get("envs") or settings.envs)]
    keys = [str(key) for table in staged for key in table.get("options", {})]
    if any(key in ("data", f"{spec.name}.data", spec.name) for key in keys):
        return spec
    return replace(spec, label=spec.label + _SAMPLES, is_sample=True)


def spellings(label: str) -> list[str]:
    """Settings may name a benchmark or its samples, whichever of the two is played."""
    benchmark = label.removesuffix(_SAMPLES)
    return [benchmark, benchmark + _SAMPLES] if benchmark in HAVE_SAMPLES else [label]


def with_options(envs: dict[str, EnvSpec], options: Mapping[str, Any]) -> dict[str, EnvSpec]:
    routed = _route_options(options, {label: spec.name for label, spec in envs.items()})
    return {
        env: replace(s, options=s.options | registry.portable_options(s.name, routed[env]))
        for env, s in envs.items()
    }


def _route_options(options: Mapping[str, Any], names: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """An option goes to the env that it names, or else to every env that takes it."""
    routed: dict[str, dict[str, Any]] = {label: {} for label in names}
    spelt = {name.replace("-", "_"): label for label in names for name in spellings(label)}
    own: dict[str, dict[str, Any]] = {label: {} for label in names}
    for key, value in options.items():
        env, _, option = key.replace("-", "_").rpartition(".")
        if isinstance(value, Mapping) and (label := spelt.get(key.replace("-", "_"))):
            own[label].update(value)
        elif env:
            if env not in spelt:
                raise unknown("env in an option,", env, names)
            own[spelt[env]][option] = value
        else:
            accepted = {label: registry.accepted_options(name) for label, name in names.items()}
            takers = [
                label
                for label, taken in accepted.items()
                if taken is None or option in {*taken, "isolate"}
            ]
            if not takers and len(names) > 1:
                known = {name for taken in accepted.values() for name in taken or ()}
                raise unknown("option", key, known)
            for label in takers or names:
                routed[label][option] = value
    return {label: routed[label] | own[label] for label in names}
