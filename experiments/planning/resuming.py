"""The plan of a resumed run: what it stored, with the changes that a resume may make."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from mulligan.envs import registry
from mulligan.experiments.config.arms import ALL_MODELS, is_own_model
from mulligan.experiments.config.compatibility import OLD_RULES, completed
from mulligan.experiments.config.files import anchored, stands_for_python, storable
from mulligan.experiments.config.merging import overlay, validate
from mulligan.experiments.config.settings import ONCE, RESUME, Settings, names_with
from mulligan.experiments.planning.envs import EnvSpec
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.planning.planner import Frozen, make_plan
from mulligan.experiments.planning.stages import Stage
from mulligan.experiments.store.writer import Store
from mulligan.inputs import InputError
from mulligan.memory.library import Entry
from mulligan.memory.saved import SavedMemory
from mulligan.records import Episode


def plan_resume(run: Store, changes: dict[str, Any], accept_changes: bool) -> Plan:
    if not run.settings:
        raise InputError(f"{run.folder} holds imported episodes, so there is nothing to resume.")
    settings = _merged(run, anchored(changes, Path.cwd()))
    frozen = _frozen(run, settings, keep_prompts=run.has_results() and not accept_changes)
    before, after = completed(run.settings), storable(settings)
    changed = any(before[name] != after[name] for name in ("tasks", "stage", "protocol"))
    plan = make_plan(settings, frozen, changed)
    if plan.is_stream and run.has_results():
        _require_same_start(run.meta("stages"), plan)
    return plan


def _require_same_start(stored: list[dict[str, Any]], plan: Plan) -> None:
    if stored != [stage.to_dict() for stage in plan.stages[: len(stored)]]:
        raise InputError(
            "A stream's stages are fixed once it has begun, since its order rests on them. To go "
            "further, give the resume a file with the same [[stage]] tables, and more after them."
        )


def _merged(run: Store, given: dict[str, Any]) -> Settings:
    before = completed(run.settings)
    given.pop("out", None)
    if run.meta("address_from_environment") and os.environ.get("OPENAI_BASE_URL"):
        given.setdefault("base_url", os.environ["OPENAI_BASE_URL"])
    if given.get("preset") == before["preset"]:
        given.pop("preset", None)
    given["sweep"] = _larger_sweep(run, given.get("sweep", {}))
    kept = {k: v for k, v in before.items() if k not in ("preset", *names_with(ONCE))}
    after = validate(overlay(kept, given))
    after = after.model_copy(update={"preset": given.get("preset", before["preset"])})
    _require_same_experiment(run, before, storable(after))
    added = [name for name in after.arm if name not in before["arm"] and "arms" not in given]
    arms = list(dict.fromkeys([*before["arms"], *(after.arms or []), *added]))
    return after.model_copy(update={"arms": arms})


def _larger_sweep(run: Store, given: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """New levels go after the old ones, less the name of a model that has never answered."""
    sweep, answered = completed(run.settings)["sweep"], run.models_that_answered()
    if (new := given.keys() - sweep.keys()) and run.has_results():
        raise InputError(
            f"A resume can add values to a sweep, but not the setting {min(new)}. Start a new run."
        )
    for factor, values in given.items():
        left, levels = list(values), []
        for old in sweep.get(factor, []):
            # An object from Python takes the place of the name that it was stored under.
            if old in (names := storable(left)):
                levels.append(left.pop(names.index(old)))
            elif factor not in ALL_MODELS or is_own_model(old) or str(old) in answered:
                levels.append(old)
        sweep = sweep | {factor: levels + left}
    if lost := [f for f, levels in sweep.items() if stands_for_python(levels)]:
        raise InputError(
            f"The sweep's {lost[0]} was passed from Python. Pass it again, as in "
            f"mulligan.resume(folder, sweep={{{lost[0]!r}: [...]}})."
        )
    return dict(sweep)


def _require_same_experiment(run: Store, before: dict[str, Any], after: dict[str, Any]) -> None:
    answered, has_results = run.models_that_answered(), run.has_results()
    for name, value in after.items():
        if value == before[name] or name in names_with(RESUME):
            continue
        is_named = name in ALL_MODELS and before[name] and not is_own_model(before[name])
        never_answered = is_named and str(before[name]) not in answered
        passed_again = name == "envs" and "<python" in str(value)
        if not (never_answered or passed_again) and (has_results or name in ("envs", "options")):
            raise InputError(
                f"A resumed run cannot change {name}. Start a new run, or add an arm with "
                "that setting."
            )
    if not has_results:
        return
    if after["protocol"] == "stream" and after["trials"] != before["trials"]:
        raise InputError(
            "More trials would change all that a stream's memory learnt after them. Start a new "
            "run, or add an arm with its own trials."
        )
    for name in ("trials", "repeats"):
        if after[name] < before[name]:
            raise InputError(f"The run has {before[name]} {name}. A resume can only add to them.")
    for name in {*run.arms, *(cell["arm"] for cell in run.meta("sweep", {}).values())}:
        old, new = (settings["arm"].get(name, {}) for settings in (before, after))
        changed = {key for key in {*old, *new} if old.get(key) != new.get(key)}
        if changed - ({*names_with(RESUME)} - {"trials"}):
            raise InputError(f"The arm {name} has been played. Give the changed one a new name.")


def _frozen(run: Store, settings: Settings, keep_prompts: bool) -> Frozen:
    """The settings may hold classes or functions passed again, for envs that have no name."""
    named = [*settings.envs, *(env for table in settings.stage for env in table.get("envs", []))]
    passed = {registry.portable(env): env for env in named if callable(env)}
    options, limits = run.meta("env_options"), run.meta("env_limits")
    patience, with_worlds = run.meta("env_patience", {}), run.meta("envs_with_worlds", [])
    begun_with = run.meta("instructions") if keep_prompts else {}
    envs = {
        env: EnvSpec(
            env,
            passed.get(name, name),
            options[env],
            limits[env],
            patience.get(env),
            env in with_worlds,
            instructions=frozenset(begun_with.get(env, {}).values()),
        )
        for env, name in run.meta("env_names").items()
    }
    stages = [Stage.from_dict(stored, envs) for stored in run.meta("stages", [])]
    return Frozen(
        envs,
        stages or [Stage(envs, run.tasks)],
        run.meta("worlds", []) if run.has_results() else [],
        run.meta("prompts") if keep_prompts else {},
        {path: [Entry(**e) for e in kept] for path, kept in run.meta("libraries").items()},
        {path: SavedMemory(**saved) for path, saved in run.meta("memories", {}).items()},
        {
            path: [Episode.from_dict(record) for record in shown]
            for path, shown in run.meta("demonstrations").items()
        },
        replace(OLD_RULES, **run.meta("rules", {})),
    )
