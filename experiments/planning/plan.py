"""Turns settings into the envs, tasks and arms of a run, refusing what is wrong before any call."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from mulligan.envs.registry import is_available
from mulligan.experiments.config.arms import MODEL_SETTINGS, Arm, make_arms
from mulligan.experiments.config.compatibility import Rules, old_defaults
from mulligan.experiments.config.files import anchored, read_settings
from mulligan.experiments.config.merging import overlay, validate
from mulligan.experiments.config.settings import Settings
from mulligan.experiments.planning.envs import EnvSpec, choose, env_specs
from mulligan.inputs import InputError
from mulligan.memory.library import Entry, Index
from mulligan.memory.library_file import read_library
from mulligan.memory.records import Episode, Task

FIRST_RUN = {"household": 18, "textworld-coins": 2}
FIRST_ROOMS = {"household.size": 80}  # Too large to search in one trial, or in five by luck.


@dataclass(frozen=True)
class Frozen:
    """What a run fixed when it began, and keeps when it is resumed."""

    envs: dict[str, EnvSpec] = field(default_factory=dict)
    tasks: dict[str, list[str]] = field(default_factory=dict)
    prompts: dict[str, dict[str, str]] = field(default_factory=dict)
    libraries: dict[str, list[Entry]] = field(default_factory=dict)
    demonstrations: dict[str, list[Episode]] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)


@dataclass(frozen=True)
class Plan:
    settings: Settings
    envs: dict[str, EnvSpec]
    tasks: dict[str, list[str]]
    arms: list[Arm]
    libraries: dict[str, list[Entry]]  # Frozen copies, by path.
    demonstrations: dict[str, list[Episode]]  # Likewise.
    rules: Rules

    @cached_property
    def workers(self) -> int:
        if self.settings.workers:
            return self.settings.workers
        parts = (part for arm in self.arms for part in arm.parts)
        if any(part.is_shared and part.kind not in ("model", "memory") for part in parts):
            return 1  # One object plays every episode, and may not be safe in threads.
        has_model = any(arm.models for arm in self.arms)
        return 8 if has_model or self.settings.cluster else min(os.cpu_count() or 1, 4)

    def library(self, arm: Arm) -> Index:
        return self._indexes[arm.settings.library]

    def demonstration(self, arm: Arm, task: Task) -> Episode | None:
        """Of the arm's demonstrations of the task, the shortest win, or else the shortest loss."""
        shown = self._shown.get((arm.settings.demonstrations, task[1]), [])
        of_task = (episode for episode in shown if episode.env in (task[0], "imported"))
        return min(of_task, key=lambda e: (not e.won, len(e.steps)), default=None)

    @cached_property
    def _shown(self) -> dict[tuple[str | None, str], list[Episode]]:
        by_task: dict[tuple[str | None, str], list[Episode]] = {}
        for path, episodes in self.demonstrations.items():
            for episode in episodes:
                by_task.setdefault((path, episode.task), []).append(episode)
        return by_task

    @cached_property
    def _indexes(self) -> dict[str | None, Index]:
        return {None: Index([])} | {path: Index(kept) for path, kept in self.libraries.items()}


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
    if files and not given.get("envs"):
        raise InputError(f'{files[0]} names no env. Add, at its top: envs = ["household"]')
    if not given.get("envs"):
        tasks = {env: count for env, count in FIRST_RUN.items() if is_available(env)}
        arms = ["reflexion", "retry", *given.get("arm", {})]
        first_run = {"tasks": tasks, "arms": arms, "options": FIRST_ROOMS}
        given = overlay(first_run, given) | {"envs": list(tasks)}
    given["base_url"] = given.get("base_url") or _address_from_environment(given)
    return make_plan(validate(given), Frozen())


def make_plan(settings: Settings, frozen: Frozen, more_tasks: bool = True) -> Plan:
    arms = make_arms(settings, frozen.prompts)
    if settings.learn and not settings.library:
        raise InputError("learn needs a file to learn into. Give --library FILE.toml.")
    if settings.cluster and any(arm.settings.person for arm in arms):
        raise InputError("A person cannot answer on a cluster's workers. Drop --cluster.")
    envs, tasks = frozen.envs or env_specs(settings), frozen.tasks
    if more_tasks:
        envs, chosen = choose(settings, envs)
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
    tasks = {env: ids for env, ids in tasks.items() if ids}
    envs = {env: envs[env] for env in tasks}
    if patience := frozen.rules.patience:
        envs = {env: replace(spec, patience=patience) for env, spec in envs.items()}
    return Plan(settings, envs, tasks, arms, libraries, shown, frozen.rules)


def _address_from_environment(given: dict[str, Any]) -> str | None:
    tables = given["arm"].values() if isinstance(given.get("arm"), dict) else []
    anywhere = [given, *(table for table in tables if isinstance(table, dict))]
    has_model = any(table.get(name) for table in anywhere for name in MODEL_SETTINGS)
    return os.environ.get("OPENAI_BASE_URL") if has_model else None


def _read_demonstrations(path: str, tasks: dict[str, list[str]]) -> list[Episode]:
    from mulligan.experiments.store.importing import read_files
    from mulligan.experiments.store.reader import RunReader

    episodes = RunReader(path).episodes() if Path(path).is_dir() else read_files([Path(path)])[0]
    ids = {task for env_tasks in tasks.values() for task in env_tasks}
    if shown := [episode for episode in episodes if episode.task in ids and episode.steps]:
        return shown
    raise InputError(f"No episode in {path} is of a task of this run. Check their task ids.")
