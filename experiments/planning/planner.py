"""Turns settings into the envs, tasks and arms of a run, refusing what is wrong before any call."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from mulligan.envs import registry
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.config.built_in_arms import PLAIN, with_arms_listed
from mulligan.experiments.config.endpoints import ALL_MODELS
from mulligan.experiments.config.merging import overlay, validate
from mulligan.experiments.config.parts import BUILT_IN, Part, is_agent
from mulligan.experiments.config.paths import anchored, read_settings
from mulligan.experiments.config.settings import Settings
from mulligan.experiments.config.sweep import make_arms
from mulligan.experiments.planning.envs import EnvSpec, env_specs, spellings
from mulligan.experiments.planning.plan import Plan, all_tasks
from mulligan.experiments.planning.refusals import require_compatible, require_effect
from mulligan.experiments.planning.stages import Stage, make_stages, require_playable
from mulligan.experiments.planning.tasks import MetInFiles, require_unmet, takes_a_world
from mulligan.experiments.planning.worlds import own_salt, worlds_of
from mulligan.experiments.store.manifest import Manifest
from mulligan.inputs import InputError, trust_code_in_runs
from mulligan.memory.files import SavedMemory, library_and_tasks, read_memory
from mulligan.records import Episode

# What `mulligan run` plays when it is given no env.
_FIRST_TASKS = {"oddhouse": 28, "textworld-coins": 2}
_FIRST_STREAM = {"envs": ["oddhouse"], "tasks": 40, "repeats": 6}


def plan_run(envs: Any = None, *more_envs: Any, **flags: Any) -> Plan:
    """The plan of a new run, from the arguments of `mulligan.run`."""
    trust_code_in_runs(bool(flags.get("trust")))
    named = [*(envs if isinstance(envs, list | tuple) else [envs]), *more_envs]
    files = [env for env in named if str(env).lower().endswith((".toml", ".toml.txt"))]
    if len(files) > 1:
        raise InputError("Give one settings file. To compare settings, make them arms in one file.")
    named = [env for env in named if env is not None and env not in files]
    given = read_settings(files[0], {"envs": named}) if files else {}
    given |= {"envs": named} if named else {}
    given = overlay(given, anchored(flags, Path.cwd(), given))
    if files and not (given.get("envs") or given.get("stage")):
        raise InputError(f'{files[0]} names no env. Add, at its top: envs = ["household"]')
    if not (given.get("envs") or given.get("stage")):
        given = _first_run(given)
    given["base_url"] = given.get("base_url") or _address_from_environment(given)
    arms = make_arms(settings := with_arms_listed(validate(given)))
    if any(arm.is_outside for arm in arms) and not settings.salt:
        arms = make_arms(settings := settings.model_copy(update={"salt": own_salt(settings.seed)}))
    return make_plan(settings, arms, Manifest())


def make_plan(
    settings: Settings, arms: list[Arm], before: Manifest, choose_tasks: bool = True
) -> Plan:
    """What a run fixed `before` stays as it was."""
    require_compatible(settings, arms)
    libraries, memories = dict(before.libraries), _memories(arms, before.memories)
    met = {path: saved.met for path, saved in memories.items()} | before.met
    for path in {arm.settings.library or "" for arm in arms} - {"", *libraries}:
        fresh = settings.learn and path == settings.library and not Path(path).exists()
        libraries[path], met[path] = ([], []) if fresh else library_and_tasks(path)
    envs = recorded = _recorded_envs(before, settings)
    stages = [Stage.of(record, envs) for record in before.stages] or [Stage(envs, before.tasks)]
    if choose_tasks:
        if settings.stage or not envs:
            known = {name for label in envs for name in spellings(label)}
            new = {env: spec for env, spec in env_specs(settings).items() if env not in known}
            envs = envs | {env: _in_learnt_world(spec, memories) for env, spec in new.items()}
        of_stages = {path: met[path] for path in met if not before.stages or path in before.met}
        stages = make_stages(settings, envs, MetInFiles(of_stages, memories), before, len(arms))
    if choose_tasks and recorded and settings.protocol != "stream":
        tasks = all_tasks([*stages, Stage(envs, before.tasks)])
        if tasks != all_tasks(stages):  # A resume added some: the settings must name them all.
            settings = settings.model_copy(update={"tasks": tasks})
        stages = [replace(stages[0], tasks=tasks)]
    stages = [_as_played(stage, recorded) for stage in stages]
    require_playable(sum(stage.length for stage in stages), len(arms), settings.repeats)
    played = {env: spec for stage in stages for env, spec in stage.envs.items()}
    envs = {
        env: replace(played.get(env, spec), options=spec.options)
        for env, spec in envs.items()
        if env in played or settings.stage
    }
    added = MetInFiles({path: met[path] for path in met.keys() - before.met}, memories)
    for stage in stages if recorded and not settings.overlap else ():
        for env, ids in all_tasks([stage]).items():
            require_unmet(env, ids, added.of(stage.envs[env], settings))
    shown = {path: [*map(Episode.from_dict, kept)] for path, kept in before.demonstrations.items()}
    for path in {arm.settings.demonstrations or "" for arm in arms} - {"", *shown}:
        shown[path] = _read_demonstrations(path, all_tasks(stages))
    files = libraries, memories, shown, met
    worlds, played_arms = worlds_of(settings, stages, before.worlds), frozenset(before.arms)
    is_apart = settings.protocol == "stream" and not settings.stage and len(envs) > 1
    if before.envs_apart and before.stages and not is_apart:
        raise InputError("Each env of this run has a stream of its own, so it can have no stages.")
    is_apart &= before.envs_apart or not before.stages
    plan = Plan(settings, envs, stages, worlds, arms, *files, before.donors, played_arms, is_apart)
    require_effect(plan)
    return plan


def _in_learnt_world(spec: EnvSpec, memories: dict[str, SavedMemory]) -> EnvSpec:
    """A saved memory is tested on the secrets that it has learnt, unless a world is given."""
    worlds = {saved.worlds[-1] for saved in memories.values() if saved.worlds}
    if not worlds or "world" in spec.options or not takes_a_world(spec):
        return spec
    if len(worlds) > 1:
        raise InputError("The saved memories are of different worlds. Choose one: -o world=N.")
    return replace(spec, options=spec.options | {"world": worlds.pop()})


def _first_run(given: dict[str, Any]) -> dict[str, Any]:
    own_arms = list(given.get("arm", {}))
    if given.get("protocol") == "stream":
        first = PLAIN if given.get("memory") or is_agent(given.get("actor")) else "relevant"
        return overlay(_FIRST_STREAM | {"arms": [first, "no-memory", "told", *own_arms]}, given)
    tasks = {env: count for env, count in _FIRST_TASKS.items() if registry.is_available(env)}
    arms = [PLAIN, "retry", "told", *own_arms]
    return overlay({"tasks": tasks, "arms": arms}, given) | {"envs": list(tasks)}


def _recorded_envs(before: Manifest, settings: Settings) -> dict[str, EnvSpec]:
    """The settings may hold classes or functions passed again, for envs that have no name."""
    named = [*settings.envs, *(env for table in settings.stage for env in table.get("envs", []))]
    passed = {registry.portable(env): env for env in named if callable(env)}
    return {
        label: EnvSpec(
            label,
            passed.get(e.name, e.name),
            e.options,
            e.max_open,
            e.patience,
            e.has_worlds,
            is_sample=e.is_sample,
            in_order=e.in_order,
        )
        for label, e in before.envs.items()
    }


def _as_played(stage: Stage, recorded: dict[str, EnvSpec]) -> Stage:
    """Less its envs without a task. An env keeps the patience that the run began with."""
    tasks = {env: ids for env, ids in stage.tasks.items() if ids}
    envs = {env: stage.envs[env] for env in tasks}
    envs |= {e: replace(envs[e], patience=recorded[e].patience) for e in envs if e in recorded}
    return replace(stage, envs=envs, tasks=tasks)


def _memories(arms: list[Arm], kept: dict[str, SavedMemory]) -> dict[str, SavedMemory]:
    memories = dict(kept)
    for arm in arms:
        if path := arm.saved_memory:
            memories[path] = memories.get(path) or read_memory(path)
            if (writer := memories[path].memory) and not _can_read(arm.memory, writer):
                raise InputError(
                    f"{path} holds the entries of {writer}, and the arm {arm.name} has the memory "
                    f"{arm.memory.use}. Give the file in the table of an arm that can read "
                    "it, or delete the file's line `memory`."
                )
    given = {path for a in arms for path in (a.settings.frozen_memory, a.settings.initial_memory)}
    if unread := given - {None, *memories}:
        raise InputError(
            f"No arm has a memory that can take the entries of {unread.pop()}. Add the arm that "
            "saved them, as in --arms relevant,no-memory."
            + " An agent takes a saved folder only in a stream."
            * any(a.is_outside for a in arms)
        )
    return memories


def _can_read(memory: Part, writer: str) -> bool:
    """A built-in memory reads only what it wrote, or what a variant of it did."""
    if not memory.is_built_in or writer not in BUILT_IN["memory"]:
        return not memory.is_built_in
    other = Part("memory", writer).found
    return issubclass(memory.found, other) or issubclass(other, memory.found)


def _address_from_environment(given: dict[str, Any]) -> str | None:
    tables = given["arm"].values() if isinstance(given.get("arm"), dict) else []
    anywhere = [given, given.get("sweep", {}), *(t for t in tables if isinstance(t, dict))]
    has_model = any(table.get(name) for table in anywhere for name in ALL_MODELS)
    return os.environ.get("OPENAI_BASE_URL") if has_model else None


def _read_demonstrations(path: str, tasks: dict[str, list[str]]) -> list[Episode]:
    from mulligan.experiments.store.importing import read_files
    from mulligan.experiments.store.reader import RunReader

    episodes = RunReader(path).episodes() if Path(path).is_dir() else read_files([Path(path)])[0]
    ids = {task for env_tasks in tasks.values() for task in env_tasks}
    if shown := [e for e in episodes if e.task in ids and e.steps and not e.fork]:
        return shown
    raise InputError(f"No episode in {path} is of a task of this run. Check their task ids.")
