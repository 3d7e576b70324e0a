"""The stretches of a stream, each with its own envs and tasks. A run of trials is one stage."""

from dataclasses import dataclass, field, replace
from typing import Any

from mulligan.envs import registry
from mulligan.experiments.config.settings import Settings
from mulligan.experiments.config.storing import storable
from mulligan.experiments.planning.envs import EnvSpec, spellings, with_options
from mulligan.experiments.planning.tasks import Met, MetInFiles, choose, same_games
from mulligan.experiments.store.manifest import Manifest, StageRecord
from mulligan.inputs import InputError
from mulligan.records import MOST_EPISODES, MOST_POSITIONS

Tasks = dict[str, list[str]]  # By env.
REPEATS_APART = 10_000  # In their tasks' numbers, so that more stages or repeats move no others.


@dataclass(frozen=True)
class Stage:
    envs: dict[str, EnvSpec]
    tasks: Tasks  # Of the first repeat.
    passes: int = 1
    frozen: bool = False
    overlap: bool = False
    # Those that other repeats have in their place.
    later: list[Tasks] = field(default_factory=list)

    @property
    def length(self) -> int:
        return self.passes * sum(map(len, self.tasks.values()))

    def tasks_of(self, repeat: int) -> Tasks:
        return self.tasks | (self.later[repeat - 2] if 2 <= repeat < len(self.later) + 2 else {})

    def only(self, env: str) -> "Stage":
        later = [{env: tasks[env]} if env in tasks else {} for tasks in self.later]
        return replace(self, envs={env: self.envs[env]}, tasks={env: self.tasks[env]}, later=later)

    @property
    def record(self) -> StageRecord:
        options = {label: storable(spec.options) for label, spec in self.envs.items()}
        return StageRecord(self.tasks, options, self.passes, self.frozen, self.overlap, self.later)

    @classmethod
    def of(cls, record: StageRecord, envs: dict[str, EnvSpec]) -> "Stage":
        own = {env: replace(envs[env], options=given) for env, given in record.options.items()}
        return cls(own, record.tasks, record.passes, record.frozen, record.overlap, record.later)


def make_stages(
    settings: Settings, envs: dict[str, EnvSpec], files: MetInFiles, before: Manifest, arms: int
) -> list[Stage]:
    """`envs` are all that the run names anywhere, with the run's own options."""
    if settings.stage and settings.protocol != "stream":
        raise InputError('Only a stream has stages. Add, above [[stage]]: protocol = "stream"')
    stages: list[Stage] = []
    for number, table in enumerate(settings.stage or [{}], 1):
        record = before.stages[number - 1] if number <= len(before.stages) else None
        kept = {"overlap": record.overlap} if record else {}
        try:
            stage = _stage(settings, envs, table | kept, files, stages)
        except InputError as error:
            if not settings.stage:
                raise
            raise InputError(f"In stage {number}: {error}") from error.__cause__
        if sum(each.length for each in [*stages, stage]) > MOST_POSITIONS:
            raise InputError(f"A stream has at most {MOST_POSITIONS:,} positions. Shorten it.")
        require_playable(sum(each.length for each in [*stages, stage]), arms, settings.repeats)
        if record:
            padding: list[Tasks] = [{}] * (before.settings["repeats"] - 1 - len(record.later))
            stage = replace(stage, later=record.later + padding)
        # Demonstrations are of particular tasks, which every repeat must then have.
        tables = [dict(settings), settings.sweep, *settings.arm.values()]
        if settings.protocol == "stream" and not any(t.get("demonstrations") for t in tables):
            stage = _with_later_repeats(settings, stage, files, stages)
        stages.append(stage)
    return stages


def require_playable(tasks: int, arms: int, repeats: int) -> None:
    if (count := tasks * arms * repeats) > MOST_EPISODES:
        raise InputError(
            f"Its tasks, arms and repeats make {count:,} first trials, and a run has at most "
            f"{MOST_EPISODES:,}. Ask for fewer, or split it into several runs."
        )


def _stage(
    settings: Settings,
    every: dict[str, EnvSpec],
    table: dict[str, Any],
    files: MetInFiles,
    earlier: list[Stage],
) -> Stage:
    envs, wanted = every, table.get("tasks", settings.tasks)
    if settings.stage:
        named = {registry.portable(env) for env in table.get("envs") or settings.envs}
        envs = {env: spec for env, spec in every.items() if registry.portable(spec.name) in named}
        if not envs:
            raise InputError('It has no env. Add, there or at the top: envs = ["oddhouse"]')
        envs = with_options(envs, table.get("options", {}))
    if "tasks" not in table and isinstance(wanted, dict):  # The run's may name others' envs too.
        others = {name for env in every.keys() - envs for name in spellings(env)}
        wanted = {env: tasks for env, tasks in wanted.items() if env not in others}
    frozen, overlap = table.get("frozen", False), table.get("overlap", settings.overlap)

    def met_in(spec: EnvSpec) -> Met:
        in_files = files.of(spec, settings)
        learnt = {
            task
            for stage in _teachers(earlier, frozen, spec.label)
            for task in same_games(settings, stage.envs[spec.label], spec, stage.tasks[spec.label])
        }
        return in_files._replace(tasks={*in_files.tasks, *learnt})

    chosen = choose(settings, envs, wanted, (lambda _: Met()) if overlap else met_in)
    return Stage(*chosen, table.get("passes", 1), frozen, overlap)


def _teachers(earlier: list[Stage], frozen: bool, env: str) -> list[Stage]:
    """The stages whose tasks a frozen one must not have."""
    return [stage for stage in earlier if frozen and not stage.frozen and env in stage.tasks]


def _with_later_repeats(
    settings: Settings, stage: Stage, files: MetInFiles, earlier: list[Stage]
) -> Stage:
    """Each repeat gets new tasks of the envs that generate them."""
    later = list(stage.later)
    generated = {env: spec.seeds for env, spec in stage.envs.items() if spec.seeds}
    in_files = {env: files.of(stage.envs[env], settings).tasks for env in generated}
    for repeat in range(len(later) + 2, settings.repeats + 1) if generated else ():
        later.append(own := {})
        for env, seeds in generated.items():
            teachers, count = _teachers(earlier, stage.frozen, env), len(stage.tasks[env])
            met = {task for teacher in teachers for task in teacher.tasks_of(repeat)[env]}
            met = set() if stage.overlap else met.union(in_files[env])
            apart = REPEATS_APART * (1 + (count - 1) // REPEATS_APART)
            own[env] = seeds.take(count, met, after=(repeat - 1) * apart)
    return replace(stage, later=later)
