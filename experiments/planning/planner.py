"""Turns settings into the envs, tasks and arms of a run, refusing what is wrong before any call."""

import itertools
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mulligan.agents.prompts import Prompts
from mulligan.experiments.config.arms import ALL_MODELS, Arm
from mulligan.experiments.config.compatibility import Rules, old_defaults
from mulligan.experiments.config.files import anchored, read_settings
from mulligan.experiments.config.merging import overlay, validate
from mulligan.experiments.config.settings import Settings
from mulligan.experiments.config.sweep import make_arms
from mulligan.experiments.planning.envs import EnvSpec, env_specs
from mulligan.experiments.planning.first_run import first_run
from mulligan.experiments.planning.plan import Plan, all_tasks
from mulligan.experiments.planning.stages import Stage, make_stages
from mulligan.inputs import InputError
from mulligan.memory.library import Entry
from mulligan.memory.library_file import read_library
from mulligan.memory.saved import SavedMemory, read_memory
from mulligan.records import Episode

_SAME_ENTRIES = {"recent", "relevant"}


@dataclass(frozen=True)
class Frozen:
    """What a run fixed when it began, and keeps when it is resumed."""

    envs: dict[str, EnvSpec] = field(default_factory=dict)
    stages: list[Stage] = field(default_factory=list)
    worlds: list[int] = field(default_factory=list)
    prompts: dict[str, dict[str, str]] = field(default_factory=dict)
    libraries: dict[str, list[Entry]] = field(default_factory=dict)
    memories: dict[str, SavedMemory] = field(default_factory=dict)
    demonstrations: dict[str, list[Episode]] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)


def plan_run(envs: Any = None, *more_envs: Any, **settings: Any) -> Plan:
    """The plan of a new run, from the arguments of `mulligan.run`."""
    named = [*(envs if isinstance(envs, list | tuple) else [envs]), *more_envs]
    files = [env for env in named if str(env).lower().endswith((".toml", ".toml.txt"))]
    if len(files) > 1:
        raise InputError("Give one settings file. To compare settings, make them arms in one file.")
    given = read_settings(files[0]) if files else {}
    given = (old_defaults(files[0], given) if files else {}) | given
    given = overlay(given, anchored(settings, Path.cwd()))
    if named := [env for env in named if env is not None and env not in files]:
        given["envs"] = named
    if files and not (given.get("envs") or given.get("stage")):
        raise InputError(f'{files[0]} names no env. Add, at its top: envs = ["household"]')
    if not (given.get("envs") or given.get("stage")):
        given = first_run(given)
    given["base_url"] = given.get("base_url") or _address_from_environment(given)
    return make_plan(validate(given), Frozen())


def make_plan(settings: Settings, frozen: Frozen, choose_tasks: bool = True) -> Plan:
    arms = make_arms(settings, frozen.prompts)
    if not frozen.rules.keep_own_form:
        arms = [replace(arm, prompts=Prompts(arm.prompts.texts, False)) for arm in arms]
    if settings.learn and not settings.library:
        raise InputError("learn needs a file to learn into. Give --library FILE.toml.")
    if settings.cluster and any(arm.settings.person for arm in arms):
        raise InputError("A person cannot answer on a cluster's workers. Drop --cluster.")
    envs, stages = frozen.envs, frozen.stages
    if choose_tasks:
        envs = env_specs(settings) | envs if settings.stage or not envs else envs
        stages = make_stages(settings, envs)
    if choose_tasks and frozen.stages and settings.protocol != "stream":
        tasks = all_tasks([*stages, *frozen.stages])
        if tasks != all_tasks(stages):  # A resume added some: the settings must name them all.
            settings = settings.model_copy(update={"tasks": tasks})
        stages = [replace(stages[0], tasks=tasks)]
    stages = [_as_played(stage, frozen.rules) for stage in stages]
    played = {env: spec for stage in stages for env, spec in stage.envs.items()}
    envs = {
        env: replace(played.get(env, spec), options=spec.options)
        for env, spec in envs.items()
        if env in played or settings.stage
    }
    libraries = dict(frozen.libraries)
    for path in {arm.settings.library for arm in arms} - {None, *libraries}:
        fresh = settings.learn and path == settings.library and not Path(str(path)).exists()
        libraries[str(path)] = [] if fresh else read_library(str(path))
    shown = dict(frozen.demonstrations)
    for path in {arm.settings.demonstrations for arm in arms} - {None, *shown}:
        shown[str(path)] = _read_demonstrations(str(path), all_tasks(stages))
    worlds, memories = _worlds(settings, stages, frozen.worlds), _memories(arms, frozen.memories)
    return Plan(settings, envs, stages, worlds, arms, libraries, memories, shown, frozen.rules)


def _as_played(stage: Stage, rules: Rules) -> Stage:
    tasks = {env: ids for env, ids in stage.tasks.items() if ids}
    envs = {env: stage.envs[env] for env in tasks}
    if rules.patience:
        envs = {env: replace(spec, patience=rules.patience) for env, spec in envs.items()}
    return replace(stage, envs=envs, tasks=tasks)


def _worlds(settings: Settings, stages: list[Stage], kept: list[int]) -> list[int]:
    """None is a world that a stage names, or that stage would be no other world in one repeat."""
    taken = {*kept, *(spec.world for stage in stages for spec in stage.envs.values())}
    free = (world for world in itertools.count(1000 * settings.seed + 1) if world not in taken)
    return list(itertools.islice(itertools.chain(kept, free), settings.repeats))


def _memories(arms: list[Arm], kept: dict[str, SavedMemory]) -> dict[str, SavedMemory]:
    memories = dict(kept)
    for arm in arms:
        if path := arm.frozen_memory:
            memories[path] = memories.get(path) or read_memory(path)
            kind, own = memories[path].memory, arm.memory.use
            if arm.memory.is_built_in and kind not in (None, own) and {kind, own} != _SAME_ENTRIES:
                raise InputError(
                    f"{path} holds the entries of {kind}, and the arm {arm.name} has the memory "
                    f"{own}. Set frozen_memory in the table of an arm that can read "
                    "it, or delete the file's line `memory`."
                )
    if unread := {arm.settings.frozen_memory for arm in arms} - {None, *memories}:
        raise InputError(
            f"No arm has a memory that can take the entries of {unread.pop()}. Add the arm that "
            "saved them, as in --arms relevant,no-memory."
        )
    return memories


def _address_from_environment(given: dict[str, Any]) -> str | None:
    tables = given["arm"].values() if isinstance(given.get("arm"), dict) else []
    anywhere = [
        given,
        given.get("sweep", {}),
        *(table for table in tables if isinstance(table, dict)),
    ]
    has_model = any(table.get(name) for table in anywhere for name in ALL_MODELS)
    return os.environ.get("OPENAI_BASE_URL") if has_model else None


def _read_demonstrations(path: str, tasks: dict[str, list[str]]) -> list[Episode]:
    from mulligan.experiments.store.importing import read_files
    from mulligan.experiments.store.reader import RunReader

    episodes = RunReader(path).episodes() if Path(path).is_dir() else read_files([Path(path)])[0]
    ids = {task for env_tasks in tasks.values() for task in env_tasks}
    if shown := [
        episode
        for episode in episodes
        if episode.task in ids and episode.steps and not episode.fork
    ]:
        return shown
    raise InputError(f"No episode in {path} is of a task of this run. Check their task ids.")
