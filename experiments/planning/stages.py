"""The stretches of a stream, each with its own envs and tasks. A run of trials is one stage."""

from dataclasses import dataclass, replace
from typing import Any

from mulligan.envs import registry
from mulligan.experiments.config.settings import Settings
from mulligan.experiments.config.storing import storable
from mulligan.experiments.planning.envs import EnvSpec, choose, with_options
from mulligan.experiments.store.manifest import StageRecord
from mulligan.inputs import InputError
from mulligan.records import MOST_POSITIONS


@dataclass(frozen=True)
class Stage:
    envs: dict[str, EnvSpec]
    tasks: dict[str, list[str]]
    passes: int = 1
    frozen: bool = False

    @property
    def length(self) -> int:
        return self.passes * sum(map(len, self.tasks.values()))

    @property
    def record(self) -> StageRecord:
        options = {label: storable(spec.options) for label, spec in self.envs.items()}
        return StageRecord(self.tasks, options, self.passes, self.frozen)

    @classmethod
    def of(cls, record: StageRecord, envs: dict[str, EnvSpec]) -> "Stage":
        own = {env: replace(envs[env], options=given) for env, given in record.options.items()}
        return cls(own, record.tasks, record.passes, record.frozen)


def make_stages(settings: Settings, envs: dict[str, EnvSpec]) -> list[Stage]:
    """`envs` are all that the run names anywhere, with the run's own options."""
    if not settings.stage:
        return [Stage(*choose(settings, envs, settings.tasks))]
    if settings.protocol != "stream":
        raise InputError('Only a stream has stages. Add, above [[stage]]: protocol = "stream"')
    stages: list[Stage] = []
    for number, table in enumerate(settings.stage, 1):
        try:
            stages.append(_stage(settings, envs, table))
        except InputError as error:
            raise InputError(f"In stage {number}: {error}") from error.__cause__
        if sum(stage.length for stage in stages) > MOST_POSITIONS:
            raise InputError(f"A stream has at most {MOST_POSITIONS:,} positions. Shorten it.")
    return stages


def _stage(settings: Settings, every: dict[str, EnvSpec], table: dict[str, Any]) -> Stage:
    named = {registry.portable(env) for env in table.get("envs") or settings.envs}
    envs = {label: spec for label, spec in every.items() if registry.portable(spec.name) in named}
    if not envs:
        raise InputError('It has no env. Add, there or at the top: envs = ["oddhouse"]')
    wanted = table.get("tasks", settings.tasks)
    if "tasks" not in table and isinstance(wanted, dict):  # The run's may name others' envs too.
        wanted = {env: tasks for env, tasks in wanted.items() if env in envs or env not in every}
    chosen = choose(settings, with_options(envs, table.get("options", {})), wanted)
    return Stage(*chosen, table.get("passes", 1), table.get("frozen", False))
