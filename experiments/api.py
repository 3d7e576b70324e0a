"""`mulligan.run` and `mulligan.resume`."""

import os
from pathlib import Path
from typing import Any

from mulligan.envs.registry import is_available
from mulligan.experiments.arms import is_own_model
from mulligan.experiments.planning import provenance
from mulligan.experiments.planning.plan import Plan, make_plan
from mulligan.experiments.playing import launch
from mulligan.experiments.runs import Run, WritersView, load
from mulligan.experiments.settings import RESUMABLE, Settings, validate
from mulligan.experiments.settings_file import anchored, read_settings, storable
from mulligan.experiments.store import Store, require_free
from mulligan.inputs import InputError

FIRST_RUN = {"household": 18, "textworld-coins": 2}
FIRST_ROOMS = {"household.size": 80}  # Too large to search in one trial, or in five by luck.
_MODELS = ("model", "reflector_model", "critic_model")


def run(envs: Any = None, *more_envs: Any, **settings: Any) -> Run:
    """Run an experiment on the envs, or as a TOML file describes it, and return it for reading.

    The keyword arguments are the settings. If it stops early, the result's `stopped` says why.
    """
    plan = plan_run(envs, *more_envs, **settings)
    folder = Path(plan.settings.out).expanduser() if plan.settings.out else None
    if folder:
        require_free(folder)
    return load(launch.start(plan, folder))


def resume(folder: str | Path, *, accept_changes: bool = False, **settings: Any) -> Run:
    """Go on with a run, replaying what it has paid for. It can gain trials, tasks and arms."""
    with Store(load(folder).folder) as store:
        stored = WritersView(store)
        if not stored.settings:
            raise InputError(f"{folder} holds imported episodes, so there is nothing to resume.")
        given = anchored(settings, Path.cwd())
        merged = _merged(stored, given)
        keep_prompts = stored.has_results() and not accept_changes
        frozen = provenance.frozen_parts(stored, merged.envs, keep_prompts)
        more_tasks = storable(merged.tasks) != stored.settings["tasks"]
        launch.go_on(make_plan(merged, frozen, more_tasks), store, accept_changes)
    return load(folder)


def plan_run(envs: Any = None, *more_envs: Any, **settings: Any) -> Plan:
    named = [*(envs if isinstance(envs, list | tuple) else [envs]), *more_envs]
    files = [env for env in named if str(env).lower().endswith((".toml", ".toml.txt"))]
    if len(files) > 1:
        raise InputError("Give one settings file. To compare settings, make them arms in one file.")
    given = read_settings(files[0]) if files else {}
    given = _overlaid(given, anchored(settings, Path.cwd()))
    if named := [env for env in named if env is not None and env not in files]:
        given["envs"] = named
    if files and not given.get("envs"):
        raise InputError(f'{files[0]} names no env. Add, at its top: envs = ["household"]')
    if not given.get("envs"):
        tasks = {env: count for env, count in FIRST_RUN.items() if is_available(env)}
        arms = ["reflexion", "retry", *given.get("arm", {})]
        first_run = {"tasks": tasks, "arms": arms, "options": FIRST_ROOMS}
        given = _overlaid(first_run, given) | {"envs": list(tasks)}
    given["base_url"] = given.get("base_url") or _address_from_environment(given)
    return make_plan(validate(given))


def _overlaid(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    tables = {
        name: under[name] | value
        for name, value in over.items()
        if name in ("options", "arm", "prices", "extra")
        and isinstance(value, dict)
        and isinstance(under.get(name), dict)
    }
    return under | over | tables


def _address_from_environment(given: dict[str, Any]) -> str | None:
    tables = given["arm"].values() if isinstance(given.get("arm"), dict) else []
    anywhere = [given, *(table for table in tables if isinstance(table, dict))]
    has_model = any(table.get(name) for table in anywhere for name in _MODELS)
    return os.environ.get("OPENAI_BASE_URL") if has_model else None


def _merged(run: WritersView, given: dict[str, Any]) -> Settings:
    """The stored settings with the changes that a resume may make."""
    before = run.settings
    given.pop("out", None)
    if run.meta("address_from_environment") and os.environ.get("OPENAI_BASE_URL"):
        given.setdefault("base_url", os.environ["OPENAI_BASE_URL"])
    if given.get("preset") == before["preset"]:
        given.pop("preset", None)
    after = validate(_overlaid({k: v for k, v in before.items() if k != "preset"}, given))
    after = after.model_copy(update={"preset": given.get("preset", before["preset"])})
    answered = run.models_that_answered()
    for name, value in storable(after).items():
        is_named = name in _MODELS and before[name] and not is_own_model(before[name])
        never_answered = is_named and before[name] not in answered
        if value != before.get(name, value) and name not in RESUMABLE and not never_answered:
            fixed = name in ("envs", "options") and not (name == "envs" and "<python" in str(value))
            if fixed or (run.has_results() and name != "envs"):
                raise InputError(
                    f"A resumed run cannot change {name}. Start a new run, or add an arm with "
                    "that setting."
                )
    for name in ("trials", "repeats"):
        if getattr(after, name) < before[name] and run.has_results():
            raise InputError(f"The run has {before[name]} {name}. A resume can only add to them.")
    for name in run.arms:
        if storable(after.arm.get(name)) != before["arm"].get(name) and run.has_results():
            _require_same_arm(name, before["arm"].get(name, {}), storable(after.arm.get(name, {})))
    added = [name for name in after.arm if name not in before["arm"] and "arms" not in given]
    arms = list(dict.fromkeys([*run.arms, *(after.arms or []), *added]))
    return after.model_copy(update={"arms": arms})


def _require_same_arm(name: str, before: dict[str, Any], after: dict[str, Any]) -> None:
    changed = {key for key in {*before, *after} if before.get(key) != after.get(key)}
    if changed - (RESUMABLE - {"trials"}):
        raise InputError(f"The arm {name} has been played. Give the changed one a new name.")
