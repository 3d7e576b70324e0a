"""What a run will play: its envs, stages, tasks and arms."""

import bisect
import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from mulligan.experiments.config.arms import Arm
from mulligan.experiments.config.built_in_arms import IDEAL
from mulligan.experiments.config.settings import Settings
from mulligan.experiments.planning.envs import EnvSpec, spellings
from mulligan.experiments.planning.stages import Stage
from mulligan.memory.entries import Entry
from mulligan.memory.files import SavedMemory
from mulligan.memory.library import Library
from mulligan.records import Episode, Key, Outcome, Task
from mulligan.seeds import seed_for


class Pass(NamedTuple):
    """Once through the tasks of a stream's stage."""

    stage: int
    number: int
    positions: range


def seeded_order(tasks: dict[str, list[str]], seed: int, repeat: int, *more: int) -> list[Task]:
    """Any first stretch of it is a fair sample."""
    every = [(env, task) for env, ids in tasks.items() for task in ids]
    return sorted(every, key=lambda task: seed_for(seed, repeat, *more, *task))


# Each task as its env's reset showed it, by the env's title and the task's id.
Started = dict[tuple[str, str], Episode]


@dataclass(frozen=True)
class Plan:
    settings: Settings
    envs: dict[str, EnvSpec]  # With the run's own options.
    stages: list[Stage]
    worlds: list[int]  # One for each repeat, for envs that are given none.
    arms: list[Arm]
    libraries: dict[str, list[Entry]]  # Frozen copies, by path.
    memories: dict[str, SavedMemory]  # Likewise.
    demonstrations: dict[str, list[Episode]]  # Likewise.
    met: dict[str, list[str]]  # What each library and saved memory has learnt on.
    donors: Literal["nearest", "hashed"]
    played: frozenset[str]  # The arms that an earlier launch has begun.
    envs_apart: bool = False  # Each env has a stream and a memory of its own.

    @property
    def is_stream(self) -> bool:
        return self.settings.protocol == "stream"

    @property
    def is_exam(self) -> bool:
        has_ideal = any(arm.cell.arm == IDEAL for arm in self.arms)
        return self.is_stream and has_ideal and all(spec.is_exam for spec in self.envs.values())

    @property
    def new_arms(self) -> list[Arm]:
        return [arm for arm in self.arms if arm.name not in self.played]

    @cached_property
    def streams(self) -> dict[str | None, "Plan"]:
        """The plan of each env that has a memory to itself, or under None that of all envs."""
        if not self.envs_apart:
            return {None: self}
        [stage] = self.stages
        return {
            env: replace(self, stages=[stage.only(env)], envs_apart=False) for env in stage.envs
        }

    def stream_of(self, key: Key) -> str | None:
        return key.env if self.envs_apart else None

    @cached_property
    def tasks(self) -> dict[str, list[str]]:
        return all_tasks(self.stages)

    @cached_property
    def passes(self) -> list[Pass]:
        passes, start = [], 1
        for number, stage in enumerate(self.stages, 1):
            for lap in range(1, stage.passes + 1):
                positions = range(start, start := start + stage.length // stage.passes)
                passes.append(Pass(number, lap, positions))
        return passes

    @cached_property
    def games(self) -> list[tuple[EnvSpec, list[str]]]:
        """Each env in each stage and world, with the tasks that are played there."""
        games: dict[str, tuple[EnvSpec, dict[str, None]]] = {}
        for (stage, env, repeat), spec in self._variants.items():
            _, tasks = games.setdefault(spec.title, (spec, {}))
            tasks.update(dict.fromkeys(self.stages[stage - 1].tasks_of(repeat)[env]))
        return [(spec, list(tasks)) for spec, tasks in games.values()]

    def order(self, repeat: int) -> list[Task]:
        """The same for all arms. Each pass of a stream has an order of its own."""
        seed = self.settings.seed
        if not self.is_stream:
            return self._shuffled(self.tasks, seed, repeat)
        order = []
        for stage, lap, _ in self.passes:
            tasks = self.stages[stage - 1].tasks_of(repeat)
            order += self._shuffled(tasks, seed, repeat, stage, lap)
        return order

    def _shuffled(self, tasks: dict[str, list[str]], *seeds: int) -> list[Task]:
        kept = {env: iter(sorted(ids)) for env, ids in tasks.items() if self.envs[env].in_order}
        drawn = seeded_order(tasks, *seeds)
        return [(env, next(kept[env]) if env in kept else task) for env, task in drawn]

    def env_of(self, key: Key) -> EnvSpec:
        return self._variants[self.stage_of(key), key.env, key.repeat]

    def stage_of(self, key: Key) -> int:
        found = bisect.bisect(self.passes, key.position, key=lambda lap: lap.positions.stop)
        return self.passes[found].stage

    def in_frozen_stage(self, key: Key) -> bool:
        return self.stages[self.stage_of(key) - 1].frozen

    def is_last(self, arm: Arm, key: Key, outcome: str | None) -> bool:
        """Whether no trial follows this one. An arm's extra trials are for learning alone."""
        trials = arm.settings.trials
        trials = min(trials, self.settings.trials) if self.in_frozen_stage(key) else trials
        return outcome in (Outcome.WON, Outcome.ERROR) or key.trial == trials

    def comes_again(self, key: Key) -> bool:
        """Whether a stream has the task at a later position."""
        return self.is_stream and self._last_pass[key.repeat, key.env_task] > key.position

    @cached_property
    def _last_pass(self) -> dict[tuple[int, Task], int]:
        starts = {lap.stage: lap.positions.start for lap in self.passes}
        return {
            (repeat, (env, task)): starts[number]
            for repeat in range(1, self.settings.repeats + 1)
            for number, stage in enumerate(self.stages, 1)
            for env, ids in stage.tasks_of(repeat).items()
            for task in ids
        }

    @cached_property
    def _variants(self) -> dict[tuple[int, str, int], EnvSpec]:
        return {
            (number, env, repeat): spec.at(number, world)
            for number, stage in enumerate(self.stages, 1)
            for env, spec in stage.envs.items()
            for repeat, world in enumerate(self.worlds, 1)
        }

    @cached_property
    def workers(self) -> int:
        if self.settings.workers:
            return self.settings.workers
        parts = (part for arm in self.arms for part in arm.parts)
        if any(part.is_shared and part.kind not in ("model", "memory") for part in parts):
            return 1  # One object plays every episode, and may not be safe in threads.
        has_model = any(arm.models for arm in self.arms)
        return 8 if has_model or self.settings.cluster else min(os.cpu_count() or 1, 4)

    def library(self, arm: Arm) -> Library | None:
        return self._libraries.get(arm.settings.library or "")

    def across_tasks(self, arm: Arm) -> bool:
        """Whether one of its tasks may sway another, in its own memory or in its donor's."""
        donor = arm.settings.donor_arm if arm.traits.donor_task else None
        return arm.across_tasks or any(a.across_tasks for a in self.arms if a.name == donor)

    def demonstration(self, arm: Arm, task: Task) -> Episode | None:
        """Of the arm's demonstrations of the task, the shortest win, or else the shortest loss."""
        shown = self._shown.get((arm.settings.demonstrations, task[1]), [])
        of_task = (episode for episode in shown if episode.env in (*spellings(task[0]), "imported"))
        return min(of_task, key=lambda e: (not e.won, len(e.steps)), default=None)

    @cached_property
    def _shown(self) -> dict[tuple[str | None, str], list[Episode]]:
        by_task: dict[tuple[str | None, str], list[Episode]] = {}
        for path, episodes in self.demonstrations.items():
            for episode in episodes:
                by_task.setdefault((path, episode.task), []).append(episode)
        return by_task

    @cached_property
    def _libraries(self) -> dict[str, Library]:
        return {path: Library(entries) for path, entries in self.libraries.items()}


def all_tasks(stages: list[Stage]) -> dict[str, list[str]]:
    envs = dict.fromkeys(env for stage in stages for env, ids in stage.tasks.items() if ids)
    every = [tasks for stage in stages for tasks in (stage.tasks, *stage.later)]
    return {env: sorted({task for tasks in every for task in tasks.get(env, [])}) for env in envs}
