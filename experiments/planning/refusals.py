"""Arms and settings that could not do their work, and so would give a finding of no effect."""

from collections.abc import Iterable

from mulligan.agents.protocols import View
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.config.built_in_arms import IDEAL
from mulligan.experiments.config.relevance import reads, unread
from mulligan.experiments.config.settings import NEUTRAL, Settings, names_with
from mulligan.experiments.config.values import as_table
from mulligan.experiments.planning.envs import EnvSpec
from mulligan.experiments.planning.plan import Plan
from mulligan.inputs import InputError
from mulligan.records import Episode


def require_compatible(settings: Settings, arms: list[Arm]) -> None:
    if settings.learn and not settings.library:
        raise InputError("learn needs a file to learn into. Give --library FILE.toml.")
    if settings.cluster and any(arm.settings.person for arm in arms):
        raise InputError("A person cannot answer on a cluster's workers. Drop --cluster.")
    if settings.cluster and any(arm.is_outside for arm in arms):
        raise InputError("An outside agent is started on this machine. Drop --cluster.")
    donors = {arm.name for arm in arms if not arm.traits.donor_task}
    for arm in (arm for arm in arms if arm.traits.donor_task):
        if arm.in_stream and arm.traits.donor_task == "other":
            raise InputError(
                f"The arm {arm.name} swaps lessons between retried tasks, so it has no place in a "
                'stream. For lessons that do not fit the task, give an arm ranker = "random".'
            )
        if (donor := arm.settings.donor_arm) not in donors:
            raise InputError(
                f"The arm {arm.name} reads the lessons of {donor}. Add {donor} to the arms, or "
                "set donor_arm to an arm that writes lessons."
            )


def require_effect(plan: Plan) -> None:
    """By the settings alone. An arm that has been begun may always go on."""
    for arm in plan.new_arms:
        _require_something_to_recall(plan, arm)
        if arm.is_ideal and (env := next((e for e in plan.envs.values() if not e.theory), None)):
            raise InputError(
                f"The arm {arm.name} reasons about a world's hidden rules, and {env.label} states "
                "none. Drop that arm, or play only oddhouse or the exam."
            )
        if arm.is_outside and not plan.settings.salt and any(s.has_worlds for s, _ in plan.games):
            raise InputError(
                f"The worlds of this run are small numbers, which the agent of {arm.name} could "
                "find by trying them. Start a new run that has that arm."
            )
        tries = max(arm.settings.trials, *(stage.passes for stage in plan.stages))
        if arm.is_ideal and tries > 1 and any(env.is_exam for env in plan.envs.values()):
            raise InputError(
                "The exam gives one try at each task, since most show their answer as they end. "
                "Give --trials 1, and no passes."
            )
        if arm.cell.arm == IDEAL and plan.is_exam and arm.batch > 1:
            raise InputError(
                "A task of the exam may rest on the one just before it, so none could be learnt "
                "in a batch. Drop --batch; the abilities and repeats are played at once anyway."
            )
        for other in plan.arms:
            if {arm.cell.arm, other.cell.arm} & plan.settings.arm.keys():
                _require_difference(arm, other)
    settings, arms = plan.settings, [] if plan.played else plan.arms
    for name, argument in (("demonstrations", "demonstration"), ("check_lessons", "check_lessons")):
        asking = [arm for arm in arms if getattr(arm.settings, name)]
        if asking and not any(argument in arm.reflector.parameters for arm in asking):
            raise InputError(
                f"The setting {name} needs a model as the reflector. Give --model NAME."
            )
    given, used = as_table(settings.memory), [as_table(arm.settings.memory) for arm in arms]
    for key, value in given.items() if arms else ():
        is_default = key == "use" and value in (None, "window")
        swept = "memory." if key == "use" else f"memory.{key}"
        is_swept = any(factor.startswith(swept) for factor in settings.sweep)
        if not (is_default or is_swept or any(key in own and own[key] == value for own in used)):
            name = "memory" if key == "use" else f"memory.{key}"
            raise InputError(
                f"The setting {name} would have no effect, since no arm's memory takes it or each "
                "has its own. List such a memory in --arms, or set it in an arm's table."
            )
    for kind in ("actor", "evaluator", "reflector") if arms else ():
        is_replaced = all(as_table(arm.cell.replaced.get(kind)).get("use") for arm in arms)
        if is_replaced and (keys := as_table(getattr(settings, kind)).keys() - {"use"}):
            raise InputError(
                f"The setting {kind}.{min(keys)} would have no effect, since each arm names its "
                f"own {kind}. Set it in the arm's table."
            )


def _require_something_to_recall(plan: Plan, arm: Arm) -> None:
    if arm.traits.donor_task:
        [donor] = (other for other in plan.arms if other.name == arm.settings.donor_arm)
        if donor.recalls_nothing and not donor.cell.labels:
            raise InputError(
                f"The arm {arm.name} reads the lessons of {donor.name}, which has none. Set "
                "donor_arm to an arm that writes lessons."
            )
    has_lessons = arm.writes_lessons or arm.frozen_memory
    lacks_writer = arm.traits.reads_lessons is True and not has_lessons
    if arm.has_entries and arm.memory.is_built_in and lacks_writer:
        raise InputError(f"The memory of {arm.name} keeps lessons, so it needs a reflector.")
    is_never_retried = plan.is_stream and arm.settings.trials == 1
    if is_never_retried and arm.recalls == "at retries" and not arm.traits.donor_task:
        order, has_test = plan.order(1), any(stage.frozen for stage in plan.stages)
        first = {task: position for position, task in reversed([*enumerate(order, 1)])}
        scored = (lap for lap in plan.passes if plan.stages[lap.stage - 1].frozen == has_test)
        if all(first[order[p - 1]] == p for lap in scored for p in lap.positions):
            raise InputError(
                f"The memory of {arm.name} keeps tasks apart, and this stream scores only new "
                "ones, so it would recall nothing. The arm relevant carries lessons to other tasks."
            )


def _require_difference(arm: Arm, other: Arm) -> None:
    theirs = dict(other.settings)
    differing = [
        name for name, value in arm.settings if value is not theirs[name] and value != theirs[name]
    ]
    if differing and not any(
        name in (*names_with(NEUTRAL), *each.needs) or reads(each, name)
        for name in differing
        for each in (arm, other)
    ):
        raise InputError(
            f"The arms {other.name} and {arm.name} differ only in {', '.join(differing)}, which no "
            f"part of theirs reads here. Drop one of them.{unread(differing[0])}"
        )


def require_fitting_envs(plan: Plan, starts: Iterable[tuple[Episode, View]]) -> None:
    """By how tasks start. It reads no more of them than it must."""
    envs, lacks, objectives = ", ".join(plan.envs), dict[str, str](), set[str]()
    for arm in plan.new_arms:
        if arm.is_told:
            lacks["secrets"] = (
                f"The arm {arm.name} is given each task's secrets, and {envs} states none. Drop "
                "that arm, or play an env that has some, such as oddhouse."
            )
        if arm.traits.donor_task == "other":
            lacks["objectives"] = (
                f"The arm {arm.name} gets the lessons of a task with another objective, and these "
                f"tasks of {envs} all have the same. Use the control placebo, or add tasks."
            )
        if arm.traits.steps_to_copy:
            lacks["steps"] = (
                f"The arm {arm.name} goes back to an earlier step, and an episode of {envs} has "
                "only one. Drop that arm."
            )
        if arm.cell.replaced.get("admissible") == "hidden":
            lacks["commands"] = (
                f"The arm {arm.name} hides the list of commands, and {envs} has none. Give every "
                "arm the same admissible."
            )
        if arm.actor.use == "choose":
            lacks["commands"] = (
                f"The actor choose picks from a list of commands, and {envs} has none. Use react."
            )
    for episode, view in starts if lacks else ():
        objectives.add(episode.objective)
        has = {
            "secrets": episode.secrets,
            "objectives": len(objectives) > 1,
            "steps": not view.multiline,
            "commands": view.admissible is not None,
        }
        if not (lacks := {need: why for need, why in lacks.items() if not has[need]}):
            return
    if objectives:  # Else no task could start, which is reported as such.
        raise InputError(next(iter(lacks.values())))


def require_a_reader_of_secrets(arm: Arm, spec: EnvSpec, episode: Episode) -> None:
    if arm.actor.use == "rules" and episode.secrets and not spec.baseline:
        raise InputError(
            f"The rule-based baseline cannot read the secrets of {spec.label}, so telling it one "
            "would show nothing. Play with --model NAME, or give the env a baseline of its own."
        )
