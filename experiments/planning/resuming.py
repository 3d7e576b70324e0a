"""The plan of a resumed run: what it stored, with the changes that a resume may make."""

import contextlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from mulligan.envs.base import WIN_OPTIONS
from mulligan.experiments.config.arms import Arm, Cell
from mulligan.experiments.config.built_in_arms import with_arms_listed
from mulligan.experiments.config.endpoints import ALL_MODELS
from mulligan.experiments.config.making import blaming, check_arm, home_of, make_arm, settings_of
from mulligan.experiments.config.merging import overlay, respell, swept, validate
from mulligan.experiments.config.parts import is_own_model
from mulligan.experiments.config.paths import anchored
from mulligan.experiments.config.settings import ARM, ONCE, RESUME, Settings, names_with
from mulligan.experiments.config.storing import stands_for_python, storable
from mulligan.experiments.config.sweep import Sweep, make_arms
from mulligan.experiments.planning.envs import EnvSpec, with_options
from mulligan.experiments.planning.places import found_again
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.planning.planner import make_plan
from mulligan.experiments.store.manifest import ArmRecord, Manifest
from mulligan.experiments.store.writer import Store
from mulligan.inputs import InputError, trust_code_in_runs
from mulligan.memory.catalog import load_prompts


def plan_resume(run: Store, changes: dict[str, Any], accept_changes: bool) -> Plan:
    trust_code_in_runs(bool(changes.get("trust")))
    run.assume(found_again(run.manifest, run.folder))
    before, has_results = run.manifest, run.has_results()
    if not before.settings:
        raise InputError(f"{run.folder} holds imported episodes, so there is nothing to resume.")
    given = anchored(changes, Path.cwd(), before.settings)
    before = _with_win_options(before, validate({"options": given.pop("options", {})}).options)
    settings = _merged(run, given)
    changed = {name for name, value in storable(settings).items() if value != before.settings[name]}
    if has_results or changed <= {*names_with(RESUME)} - {"arm", "sweep"}:
        arms = _arms(before, settings, keep_prompts=has_results and not accept_changes)
    else:  # Nothing has been played, so any setting can be mended.
        arms = make_arms(settings := with_arms_listed(settings))
    grows = {"tasks", "stage", "protocol", *(["repeats"] if before.stages else [])} & changed
    kept = before if has_results else replace(before, worlds=[], arms={})
    kept = replace(kept, stages=[]) if grows and not has_results else kept
    plan = make_plan(settings, arms, kept, bool(grows))
    pairs = zip(kept.stages, plan.stages, strict=False)
    has_moved = any(was != replace(stage.record, later=was.later) for was, stage in pairs)
    if has_moved or len(plan.stages) < len(kept.stages):
        raise InputError(
            "A stream's stages are fixed once it has begun, since its order rests on them. To go "
            "further, give the resume a file with the same [[stage]] tables, and more after them."
        )
    if plan.tasks != before.tasks and not plan.is_stream:
        for arm in (arm for arm in plan.arms if arm.name in plan.played and arm.across_tasks):
            raise InputError(
                f"More tasks would come in among those that the memory of {arm.name} has learnt "
                "on, and change its past. Add repeats, or start a new run."
            )
    return plan


def _with_win_options(before: Manifest, options: dict[str, Any]) -> Manifest:
    """Of an env's options, a resume may give only those that say what a win is."""
    specs = {label: EnvSpec(label, env.name, {}) for label, env in before.envs.items()}
    envs, added = dict(before.envs), dict[str, dict[str, Any]]()
    for label, spec in with_options(specs, options).items() if options else ():
        old = envs[label].options
        added[label] = {k: v for k, v in storable(spec.options).items() if v != old.get(k)}
        if fixed := added[label].keys() - WIN_OPTIONS:
            raise InputError(
                f"A resumed run cannot change options ({min(fixed)}). Start a new run."
            )
        envs[label] = replace(envs[label], options=old | added[label])
    stages = [
        replace(stage, options={e: own | added.get(e, {}) for e, own in stage.options.items()})
        for stage in before.stages
    ]
    return replace(before, envs=envs, stages=stages)


def _arms(before: Manifest, run: Settings, keep_prompts: bool) -> list[Arm]:
    """Those on record go on with their own full settings. Only new ones are made from a name."""
    sweep, listed = Sweep(run), run.arms or []
    recorded = {
        name: _as_recorded(record, before.settings, run, sweep, keep_prompts)
        for name, record in before.arms.items()
        if all(label in sweep.levels[factor] for factor, label in record.levels.items())
    }
    if storable(run.sweep) == before.settings["sweep"]:
        added = (name for name in listed if name not in before.settings["arms"])
        cells = [cell for name in added for cell in sweep.cells(name)]
        new = {cell.name: make_arm(cell, run) for cell in cells if cell.name not in recorded}
        return [*recorded.values(), *new.values()]
    return _with_more_levels(recorded, run)


def _with_more_levels(recorded: dict[str, Arm], run: Settings) -> list[Arm]:
    """A new combination is made as the recorded ones were, whatever their names mean today."""
    today = Sweep(run)
    unlike = {arm.cell.arm for arm in recorded.values() if not _makes(today, arm, run)}
    sweep = Sweep(run, only_tables=unlike)
    for name, arm in recorded.items():
        if arm.cell.arm in unlike and not _makes(sweep, arm, run):
            raise InputError(
                f"These settings no longer make the arm {name} as it was played, so new values "
                "could not be compared with it. Start a new run."
            )
    cells = (cell for name in run.arms or [] for cell in sweep.cells(name))
    arms = {c.name: recorded.get(c.name) or _like_recorded(c, recorded, run) for c in cells}
    return list((arms | recorded).values())


def _like_recorded(cell: Cell, recorded: dict[str, Arm], run: Settings) -> Arm:
    """What its memory needs, it gets as its arm's recorded combinations with that memory did."""
    new = make_arm(cell, run)
    for old in reversed(recorded.values()):
        if (old.cell.arm, old.memory) == (cell.arm, new.memory):
            needs = {n: getattr(old.settings, n) for n in new.needs if n not in cell.replaced}
            return replace(new, settings=new.settings.model_copy(update=needs))
    return new


def _makes(sweep: Sweep, arm: Arm, run: Settings) -> bool:
    with contextlib.suppress(InputError):
        made = make_arm(sweep.cell(arm.cell.arm, arm.cell.labels), run, arm.prompts.texts)
        return _method(made) == _method(arm)
    return False


def _as_recorded(
    record: ArmRecord, before: dict[str, Any], run: Settings, sweep: Sweep, keep_prompts: bool
) -> Arm:
    """It takes what a resume may change, unless that is its own by its name or by its memory."""
    table = respell(run.arm.get(record.listed_as, {}))
    cell = sweep.at(Cell(record.listed_as, {}, table), record.levels)
    with blaming(cell, run):
        now, kept = settings_of(cell, run), {}
        for name in names_with(ARM):
            stored = record.settings[name]
            follows = name in cell.replaced or stored == before[name]
            may_change = name in names_with(RESUME) or name in ALL_MODELS
            if not (stands_for_python(stored) or (follows and may_change)):
                kept[name] = stored
        settings = validate(dict(now) | kept)
        edited = {} if keep_prompts else load_prompts(settings.prompts).texts
        arm = Arm.of(cell, settings, record.prompts | edited)  # Forks' names rest on their order.
        check_arm(arm)
    return replace(arm, dropped=record.dropped, home=home_of(run))


def _method(arm: Arm) -> list[Any]:
    return [arm.name, arm.actor, arm.memory, arm.writes_lessons]


def _merged(run: Store, given: dict[str, Any]) -> Settings:
    before = run.settings
    given.pop("out", None)
    altered = {name: value for name, value in given.items() if storable(value) != before[name]}
    if factors := swept(altered, before["sweep"]):
        raise InputError(
            f"This run sweeps {factors[0]}. Add a value with --sweep {factors[0]}=VALUE."
        )
    if run.manifest.address_from_environment and os.environ.get("OPENAI_BASE_URL"):
        given.setdefault("base_url", os.environ["OPENAI_BASE_URL"])
    if given.get("preset") == before["preset"]:
        given.pop("preset", None)
    given["sweep"] = _larger_sweep(run, given.get("sweep", {}))
    kept = {k: v for k, v in before.items() if k not in ("preset", "sweep", *names_with(ONCE))}
    after = validate(overlay(kept, given))
    after = after.model_copy(update={"preset": given.get("preset", before["preset"])})
    # Spelt as `after` is: a stored part's table may hold a setting that has a short name.
    same = validate(overlay(kept, {n: given[n] for n in given.keys() - {*altered, "sweep"}}))
    _require_same_experiment(run, storable(same) | {"preset": before["preset"]}, storable(after))
    added = [name for name in after.arm if name not in before["arm"] and "arms" not in given]
    arms = list(dict.fromkeys([*before["arms"], *(after.arms or []), *added]))
    return after.model_copy(update={"arms": arms})


def _larger_sweep(run: Store, given: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """New levels go after the old ones, less the name of a model that has never answered."""
    sweep, answered = run.settings["sweep"], run.models_that_answered()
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
    for name in {arm.listed_as for arm in run.manifest.arms.values()}:
        old, new = (settings["arm"].get(name, {}) for settings in (before, after))
        changed = {key for key in {*old, *new} if old.get(key) != new.get(key)}
        if changed - ({*names_with(RESUME)} - {"trials"}):
            raise InputError(f"The arm {name} has been played. Give the changed one a new name.")
