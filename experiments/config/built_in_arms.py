"""What an arm's name stands for. A built-in name always means the built-in arm."""

import re
from typing import Any

from mulligan.envs.catalog import ABILITIES
from mulligan.experiments.config.merging import overlay, respell
from mulligan.experiments.config.parts import AGENT, BUILT_IN, Part, is_agent
from mulligan.experiments.config.settings import ARM, Settings, names_with
from mulligan.experiments.config.values import as_table
from mulligan.inputs import InputError, unknown
from mulligan.memory.catalog import NO_ARMS

PLAIN, IDEAL, NO_MEMORY = "reflexion", "ideal", "no-memory"
DEFECTS = {f"lacks-{ability}": ability for ability in ABILITIES}
# The settings that make each arm what it is. Its table cannot change these.
ARMS: dict[str, dict[str, Any]] = {
    PLAIN: {"memory": "window"},
    **{name: {"memory": "window", "window": 0} for name in ("retry", "no-memory")},
    "facts": {"reflector": "facts"},
    "no-library": {"library": ""},
    "baseline": {"actor": "rules"},
    **{name: {"memory": name} for name in BUILT_IN["memory"] if name not in NO_ARMS},
    IDEAL: {"memory": {"use": IDEAL, "lacks": None}, "actor": "rules"},
    **{n: {"memory": {"use": IDEAL, "lacks": a}, "actor": "rules"} for n, a in DEFECTS.items()},
}
# So that a run's settings for its model neither bill a scripted learner nor hamper it.
_SCRIPTED = {"reflector": "none", "person": False, "critique": False, "evaluator": "watch"}
_SCRIPTED |= {"feedback": "env", "library": "", "window_tokens": "none"}
# What some have besides, unless their table says otherwise.
_USUAL: dict[str, dict[str, Any]] = {
    **{name: {"reflector": "none", "person": False} for name in ("retry", "no-memory")},
    "facts": {"memory": "window", "person": False},
    "baseline": {"reflector": "rules", "memory": "window", "critique": False},
    **dict.fromkeys([IDEAL, *DEFECTS], _SCRIPTED),
}


def with_arms_listed(run: Settings) -> Settings:
    """The run's own memory takes the place of `reflexion`, unless both are listed."""
    own = _own_arm(run)
    listed = list(dict.fromkeys(run.arms or [own, *run.arm]))
    is_window = own == PLAIN and "memory" not in run.sweep
    if run.protocol == "stream" and is_window and not (run.arms or run.arm):
        listed = ["relevant", "no-memory"]  # A window carries nothing to the next task.
    elif run.protocol == "stream" and is_window and _never_retries(run):
        listed = [*dict.fromkeys([*run.arm, NO_MEMORY])]
    # In a sweep, reflexion at one combination is named by its levels alone.
    levels = tuple(f"{factor}=" for factor in run.sweep)
    plain = [name for name in listed if name == PLAIN or name.startswith(levels)]
    has_own = any(name == own or name.startswith(f"{own} ") for name in run.arms or run.arm)
    if own != PLAIN and plain and not has_own:
        if PLAIN in run.arm:
            raise InputError(
                f"The run's memory makes the arm {own}, and {PLAIN} always has the window. Name "
                f"the table [arm.{own}], or list both in arms."
            )
        renamed = {name: own if name == PLAIN else f"{own} {name}" for name in plain}
        listed, plain = [renamed.get(name, name) for name in listed], []
    donor = own if run.donor_arm == PLAIN and not plain else run.donor_arm
    return run.model_copy(update={"arms": listed, "donor_arm": donor})


def _never_retries(run: Settings) -> bool:
    """Whether `reflexion` would be there unasked, with no task that it could recall for."""
    is_unasked = not (run.arms or run.sweep or PLAIN in run.arm)
    return is_unasked and bool(run.window) and run.trials == 1 and not run.stage


def known_arms(run: Settings) -> list[str]:
    return [*ARMS, *run.arm, _own_arm(run)]


def own_settings(name: str, run: Settings) -> dict[str, Any]:
    """Those that the arm has in place of the run's."""
    if name not in known_arms(run):
        raise unknown("arm", name, set(known_arms(run)))
    if not re.fullmatch(r"[^\x00-\x1f\ud800-\udfff,]{1,80}", name):
        raise InputError(f"An arm's name has up to 80 characters and no comma, unlike {name!r}.")
    table, fixed = respell(run.arm.get(name, {})), ARMS.get(name, {})
    if shared := set(table) - set(names_with(ARM)):
        raise InputError(
            f"The arm {name} sets {min(shared)}, which all arms share. Move it to the top of the "
            "file, above the first [table]."
        )
    for setting, value in fixed.items():
        given = table.get(setting, as_table(table.get("memory")).get(setting, value))
        wanted = as_table(value)
        if any((as_table(given).get(k, v) or None) != (v or None) for k, v in wanted.items()):
            raise InputError(
                f"{name} is a built-in arm, and with another {setting} it would not be that arm. "
                f"Give the table [arm.{name}] a name of your own."
            )
    if name == "no-library" and not run.library:
        raise InputError("The arm no-library is a control for a library. Give --library FILE.")
    built_in = _USUAL.get(name, {}) | fixed
    if name == "baseline" and run.protocol == "stream":
        built_in["memory"] = "relevant"
    if "memory" in run.sweep:  # The levels then name it.
        takes_the_runs = built_in.get("memory") == "window" and "window" not in fixed
    else:  # Where it is the run's own memory, it keeps that one's table.
        takes_the_runs = as_table(run.memory).get("use") == built_in.get("memory") != "window"
    if takes_the_runs:
        built_in.pop("memory", None)
    return _with_shared_values(overlay(built_in, table), run)


def _with_shared_values(own: dict[str, Any], run: Settings) -> dict[str, Any]:
    """A run's memory.count, where the run names no memory, is for each memory that takes it."""
    memory, shared = as_table(own.get("memory")), as_table(run.memory)
    if not memory.get("use") or shared.get("use") not in (None, "window"):
        return own
    part = Part.of("memory", memory)
    keys = (key for key in shared if key != "use" and f"memory.{key}" not in run.sweep)
    taken = {key: shared[key] for key in keys if part.accepts(key)}
    return own | {"memory": taken | memory} if taken else own


def _own_arm(run: Settings) -> str:
    """The name of the arm that has the run's memory."""
    memory = Part.of("memory", run.memory)
    if memory.use in (None, "window") or "memory" in run.sweep:
        return AGENT if is_agent(run.actor) else PLAIN
    if memory.is_built_in:
        return str(memory.use)
    return f"own {memory.name}" if memory.name in ARMS else memory.name
