"""Choosing a stage's tasks, so that no memory is tested on what it has learnt on."""

import contextlib
import fnmatch
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import gymnasium

from mulligan.envs import TextEnv, registry
from mulligan.envs.tasks import Seeds, choose_tasks
from mulligan.experiments import loop
from mulligan.experiments.config.settings import Settings
from mulligan.experiments.planning.envs import EnvSpec, spellings
from mulligan.inputs import InputError, unknown
from mulligan.memory.files import SavedMemory
from mulligan.memory.learnt import Learnt, digest
from mulligan.records import Episode

_PAST_ANY_RUN = 100_000  # The most tasks that a stage can ask for.
_ASK_FOR_IT = "To test on them all the same, give --overlap, or overlap = true in the stage."


class Met(NamedTuple):
    """The tasks of one env that a memory has learnt on."""

    tasks: Collection[str] = ()
    at_least: str | None = None  # The file that lists only some of its own, if one does.


class MetInFiles(NamedTuple):
    """What libraries and saved memories have learnt on, by path."""

    names: Mapping[str, list[str]]
    memories: Mapping[str, SavedMemory]

    def of(self, spec: EnvSpec, settings: Settings) -> Met:
        tasks, at_least = set[str](), None
        for path, names in self.names.items():
            saved = self.memories.get(path)
            if names and (not saved or saved.was_learnt_in(spec.options.get("world"))):
                tasks |= (own := _among(Learnt(names), spec, settings))
                at_least = path if own and saved and saved.tasks is None else at_least
        return Met(tasks, at_least)


def _among(learnt: Learnt, spec: EnvSpec, settings: Settings) -> set[str]:
    """A generated env has tasks to spare, so there the id alone counts."""
    with spec.opened(settings) as env:
        if isinstance(listed := env.get_wrapper_attr("tasks"), Seeds):
            return {task for task in learnt.by_last_word if Seeds.type_of(task) in listed.types}
        names = spellings(spec.label)
        return {t for t in listed if learnt.has(names, t, partial(_objective, env, t))}


def choose(
    settings: Settings, envs: dict[str, EnvSpec], tasks: Any, met_in: Callable[[EnvSpec], Met]
) -> tuple[dict[str, EnvSpec], dict[str, list[str]]]:
    labels = {name: label for label in envs for name in spellings(label)}
    if isinstance(tasks, dict) and (strangers := set(tasks) - set(labels)):
        raise unknown("env in tasks,", min(strangers), envs)
    by_env = {labels[name]: tasks[name] for name in tasks} if isinstance(tasks, dict) else None
    every_id: list[str] = []
    specs, chosen, unmatched = {}, {}, None
    for label, spec in envs.items():
        met = met_in(spec)
        with spec.opened(settings) as env:
            core = env.unwrapped
            assert isinstance(core, TextEnv)
            wanted = tasks if by_env is None else by_env.get(label)
            if isinstance(wanted, list) and by_env is None:  # An id may belong to any of the envs.
                here = [p for p in wanted if p in core.tasks or fnmatch.filter(core.tasks, p)]
                left = wanted if unmatched is None else unmatched
                unmatched = [p for p in left if p not in here]
                wanted, every_id = here, [*every_id, *core.tasks]
            pool = core.tasks if isinstance(wanted, list) else _clear_of(met, spec, core.tasks)
            seed, even = settings.seed, settings.sample == "even"
            draw = partial(choose_tasks, pool, seed=seed, type_of=core.task_type, even=even)
            draw = partial(draw, in_order=(in_order := core.in_order is True))
            ids, left_out = _playable(core, label, wanted, partial(draw, met=met.tasks))
            chosen[label] = ids
            require_unmet(label, ids or draw(wanted), met)
            specs[label] = replace(
                spec,
                left_out=left_out,
                in_order=in_order,
                max_open=core.max_open,
                patience=core._stated_patience(),
                has_worlds=spec.has_worlds or bool(ids and _has_worlds(spec, env, ids[0])),
                seeds=pool if isinstance(pool, Seeds) and not isinstance(wanted, list) else None,
            )
    if unmatched:
        raise unknown("task", unmatched[0], every_id)
    if not any(chosen.values()):
        raise InputError(f"There are no tasks in {', '.join(envs)}.")
    return specs, chosen


def _playable(
    env: TextEnv, label: str, wanted: Any, draw: Callable[[Any], list[str]]
) -> tuple[list[str], tuple[str, ...]]:
    """A number of tasks is made up with the next of the same draw, so that a run can still grow."""
    faults = env.unplayable(ids := draw(wanted))
    while isinstance(wanted, int) and len(more := draw(wanted + len(faults))) > len(ids):
        faults, ids = faults | env.unplayable(sorted({*more} - {*ids})), more
    left_out = tuple(f"{task} of {label} is left out: {faults[task]}." for task in sorted(faults))
    if faults and len(faults) == len(ids):
        raise InputError(f"None of the chosen tasks can be played. {left_out[0]}")
    return [task for task in ids if task not in faults], left_out


def require_unmet(env: str, tasks: list[str], met: Met) -> None:
    if again := [task for task in tasks if task in met.tasks]:
        raise InputError(
            f"The memory has learnt on {len(again):,} of these {len(tasks):,} tasks of {env}, such "
            f"as {again[0]}, so they are no test of it. Choose others, or learn on fewer. "
            f"{_ASK_FOR_IT}"
        )


def _clear_of(met: Met, spec: EnvSpec, tasks: Any) -> Any:
    """The env's tasks, where it is not known just which of them a memory has met."""
    if not met.at_least or (isinstance(tasks, Seeds) and "first" in spec.options):
        return tasks
    if isinstance(tasks, Seeds):
        first = max(Seeds.numbers_in(met.tasks), default=0) + _PAST_ANY_RUN
        return Seeds(tasks.types, first, len(tasks))
    raise InputError(
        f"{met.at_least} does not list all the tasks of {spec.label} that it has learnt on. Save "
        f"it again with `mulligan lessons RUN --out FILE`, or name new tasks by id. {_ASK_FOR_IT}"
    )


def same_games(settings: Settings, one: EnvSpec, other: EnvSpec, tasks: list[str]) -> list[str]:
    """Under other options, such as another file of data, an id may stand for another task."""
    if one.options == other.options or one.seeds:
        return tasks
    if one.options.get("world") != other.options.get("world"):
        return []
    with one.opened(settings) as ours, other.opened(settings) as theirs:
        listed = theirs.get_wrapper_attr("tasks")
        both = (task for task in tasks if task in listed)
        return [task for task in both if _objective(ours, task) == _objective(theirs, task)]


def takes_a_world(spec: EnvSpec) -> bool:
    option = registry.describe_options(spec.name)[0].get("world")
    return option is not None and (option.annotation is int or type(option.default) is int)


def _objective(env: gymnasium.Env[str, str], task: str) -> str | None:
    """Its digest."""
    with contextlib.suppress(Exception):  # A task that cannot start is reported with the others.
        return digest(loop.begin(env, Episode(task=task))["objective"])
    return None


def _has_worlds(spec: EnvSpec, env: gymnasium.Env[str, str], task: str) -> bool:
    if not takes_a_world(spec):
        return False
    _objective(env, task)  # An env may state its secrets only once a task has begun.
    secrets = getattr(env.unwrapped, "secrets", None)
    return isinstance(secrets, Mapping) and bool(secrets)
