"""What, besides luck, sets two arms apart."""

from typing import Any

from mulligan.experiments.analysis.results import Arm
from mulligan.experiments.config.compatibility import OLD_RULES, completed
from mulligan.experiments.config.files import flattened
from mulligan.experiments.config.settings import NEUTRAL, names_with


def differences(a: Arm, b: Arm) -> dict[str, list[Any]]:
    """Each setting that differs, with its value in `a` and in `b`."""
    ours, theirs = _facts(a), _facts(b)
    both_known = bool(a.settings and b.settings)
    found = {
        name: [ours.get(name), theirs.get(name)]
        for name in ours | theirs
        if ours.get(name) != theirs.get(name) and (both_known or (name in ours and name in theirs))
    }
    prompts = [arm.run.meta("prompts", {}).get(arm.name, {}) for arm in (a, b)]
    for name in _changed(*prompts):
        found[f"prompt {name}"] = ["one text", "another"]
    for name in _changed(_fixed_arguments(a), _fixed_arguments(b)):
        found[name] = ["one value", "another"]
    if a.run is not b.run:
        found |= _between_runs(a, b)
    return found


def _facts(arm: Arm) -> dict[str, Any]:
    settings = completed(arm.settings) if arm.settings else {}
    facts = {k: v for k, v in flattened(settings).items() if k not in names_with(NEUTRAL)}
    return facts | ({"model": ", ".join(sorted(arm.models))} if arm.models else {})


def _fixed_arguments(arm: Arm) -> dict[str, str | None]:
    """Digests of the Python objects that the arm's parts were given."""
    return {
        f"{name} of {part.removesuffix(f' in {arm.name}')}": digest
        for part, digests in arm.run.meta("arguments", {}).items()
        if part.endswith(f" in {arm.name}")
        for name, digest in digests.items()
    }


def _between_runs(a: Arm, b: Arm) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for kind, label in (("versions", "version of"), ("sources", "source of")):
        ours, theirs = a.run.meta(kind, {}), b.run.meta(kind, {})
        found |= {f"{label} {name}": [ours[name], theirs[name]] for name in _changed(ours, theirs)}
    if not (a.settings.get("patience") or b.settings.get("patience")):
        stated, other = _patiences(a), _patiences(b)
        found |= {f"patience of {e}": [stated[e], other[e]] for e in _changed(stated, other)}
    worlds = [sorted({series.world for _, series in arm.every()} - {None}) for arm in (a, b)]
    if worlds[0] != worlds[1]:
        found["worlds"] = worlds
    tasks = [{(env, t) for env, ids in arm.run.tasks.items() for t in ids} for arm in (a, b)]
    if tasks[0] != tasks[1]:
        found["tasks that the other lacks"] = [len(tasks[0] - tasks[1]), len(tasks[1] - tasks[0])]
    ours, theirs = a.run.meta("fingerprints", {}), b.run.meta("fingerprints", {})
    for env in _changed(ours, theirs):
        if changed := _changed(ours[env], theirs[env]):
            found[f"games of {len(changed)} {env} tasks"] = ["one version", "another"]
    return found


def _patiences(arm: Arm) -> dict[str, int | str]:
    """What the default evaluator takes in each env."""
    stated = arm.run.meta("env_patience", {})
    return {env: stated.get(env, OLD_RULES.patience) or "cautious" for env in arm.planned}


def _changed(ours: dict[str, Any], theirs: dict[str, Any]) -> list[str]:
    return [name for name in ours if name in theirs and ours[name] != theirs[name]]
