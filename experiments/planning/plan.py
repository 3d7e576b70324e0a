"""Turns settings into the envs, tasks and arms of a run, refusing what is wrong before any call."""

import fnmatch
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mulligan.envs import TextEnv, registry
from mulligan.envs.tasks import choose_tasks
from mulligan.experiments.arms import Arm, is_own_model, make_arms
from mulligan.experiments.planning import parts
from mulligan.experiments.playing.env_pool import EnvSpec
from mulligan.experiments.playing.sources import address
from mulligan.experiments.settings import Settings
from mulligan.inputs import InputError, unknown
from mulligan.memory.library import Entry
from mulligan.memory.library_file import read_library
from mulligan.memory.records import Episode

_ROLES = ("actor", "critic", "reflector")


@dataclass(frozen=True)
class Plan:
    settings: Settings
    envs: dict[str, EnvSpec]
    tasks: dict[str, list[str]]
    arms: list[Arm]
    libraries: dict[str, list[Entry]]  # Frozen copies, by path.
    demonstrations: dict[str, list[Episode]]  # Likewise.

    @property
    def workers(self) -> int:
        if self.settings.workers:
            return self.settings.workers
        found = [(k, parts.find(k, part)) for arm in self.arms for k, part in arm.named_parts()]
        if any(kind not in ("model", "memory") and parts.is_shared(kind, p) for kind, p in found):
            return 1  # One object plays every episode, and may not be safe in threads.
        has_model = any(arm.model_for(role) is not None for arm in self.arms for role in _ROLES)
        return 8 if has_model or self.settings.cluster else min(os.cpu_count() or 1, 4)


@dataclass(frozen=True)
class Frozen:
    """What a run fixed when it began, and keeps when it is resumed."""

    envs: dict[str, EnvSpec]
    tasks: dict[str, list[str]]
    prompts: dict[str, dict[str, str]]
    libraries: dict[str, list[Entry]]
    demonstrations: dict[str, list[Episode]]


def make_plan(settings: Settings, frozen: Frozen | None = None, more_tasks: bool = True) -> Plan:
    frozen = frozen or Frozen({}, {}, {}, {}, {})
    arms = make_arms(settings, frozen.prompts)
    if settings.learn and not settings.library:
        raise InputError("learn needs a file to learn into. Give --library FILE.toml.")
    if settings.cluster and any(arm.settings.person for arm in arms):
        raise InputError("A person cannot answer on a cluster's workers. Drop --cluster.")
    envs, tasks = frozen.envs or _env_specs(settings), frozen.tasks
    if more_tasks:
        envs, chosen = _choose(settings, envs)
        tasks = {env: sorted({*chosen[env], *tasks.get(env, [])}) for env in envs}
        if tasks != chosen:  # A resume added some: the settings must still name them all.
            settings = settings.model_copy(update={"tasks": tasks})
    libraries = dict(frozen.libraries)
    for path in {arm.settings.library for arm in arms} - {None, *libraries}:
        fresh = settings.learn and path == settings.library and not Path(str(path)).exists()
        libraries[str(path)] = [] if fresh else read_library(str(path))
    shown = dict(frozen.demonstrations)
    for path in {arm.settings.demonstrations for arm in arms} - {None, *shown}:
        shown[str(path)] = _read_demonstrations(str(path), tasks)
    return Plan(
        settings,
        {env: envs[env] for env in tasks if tasks[env]},
        _filled(tasks),
        arms,
        libraries,
        shown,
    )


def check_keys(plan: Plan) -> None:
    for arm in plan.arms:
        for role in _ROLES:
            model = arm.model_for(role)
            if model is not None and not is_own_model(model) and not plan.settings.cluster:
                address(arm.settings, role)


def prepare(plan: Plan) -> None:
    """Compile games and the like now, side by side, rather than one by one in mid-run."""
    for label, spec in plan.envs.items():
        with registry.make_env(spec.name, spec.options) as env:
            env.get_wrapper_attr("prepare")(plan.tasks[label])


def _filled(tasks: dict[str, list[str]]) -> dict[str, list[str]]:
    return {env: ids for env, ids in tasks.items() if ids}


def _env_specs(settings: Settings) -> dict[str, EnvSpec]:
    names: dict[str, Any] = {}
    for env in dict.fromkeys(settings.envs):
        portable = registry.portable(env)
        # A label without folders is the same on every machine, so that runs can be paired.
        label = Path(portable).name if Path(portable).is_absolute() else portable
        if isinstance(env, str) and not any(sign in env for sign in "/:.\\"):
            label = env
        names[portable if label in names else label] = env if callable(env) else portable
    routed = _route_options(settings.options, names)
    return {
        label: EnvSpec(label, name, registry.portable_options(name, routed[label]))
        for label, name in names.items()
    }


def _route_options(options: Mapping[str, Any], names: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """An option goes to the env that it names, or else to every env that takes it."""
    routed: dict[str, dict[str, Any]] = {label: {} for label in names}
    spelt = {label.replace("-", "_"): label for label in names}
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
                label for label, taken in accepted.items() if taken is None or option in taken
            ]
            if not takers and len(names) > 1:
                raise unknown(
                    "option", key, {o for taken in accepted.values() for o in taken or ()}
                )
            for label in takers or names:
                routed[label][option] = value
    return {label: routed[label] | own[label] for label in names}


def _choose(
    settings: Settings, envs: dict[str, EnvSpec]
) -> tuple[dict[str, EnvSpec], dict[str, list[str]]]:
    by_env = settings.tasks if isinstance(settings.tasks, dict) else None
    if strangers := set(by_env or ()) - set(envs):
        raise unknown("env in tasks,", min(strangers), envs)
    every_id: list[str] = []
    specs, chosen, unmatched = {}, {}, None
    for label, spec in envs.items():
        with registry.make_env(spec.name, spec.options) as env:
            core = env.unwrapped
            assert isinstance(core, TextEnv)
            wanted = settings.tasks if by_env is None else by_env.get(label)
            if isinstance(wanted, list) and by_env is None:  # An id may belong to any of the envs.
                here = [p for p in wanted if p in core.tasks or fnmatch.filter(core.tasks, p)]
                unmatched = [
                    p for p in (wanted if unmatched is None else unmatched) if p not in here
                ]
                wanted, every_id = here, [*every_id, *core.tasks]
            chosen[label] = choose_tasks(core.tasks, wanted, settings.seed, core.task_type)
            specs[label] = replace(spec, max_open=core.max_open)
    if unmatched:
        raise unknown("task", unmatched[0], every_id)
    if not any(chosen.values()):
        raise InputError(f"There are no tasks in {', '.join(envs)}.")
    return specs, chosen


def _read_demonstrations(path: str, tasks: dict[str, list[str]]) -> list[Episode]:
    from mulligan.experiments.importing import read_files
    from mulligan.experiments.runs import load

    episodes = load(path).episodes() if Path(path).is_dir() else read_files([Path(path)])[0]
    ids = {task for env_tasks in tasks.values() for task in env_tasks}
    if shown := [episode for episode in episodes if episode.task in ids and episode.steps]:
        return shown
    raise InputError(f"No episode in {path} is of a task of this run. Check their task ids.")
