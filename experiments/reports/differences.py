"""What, besides luck, sets two arms apart."""

from collections.abc import Mapping

from mulligan.experiments.analysis.results import ArmResults
from mulligan.experiments.config.settings import NEUTRAL, names_with
from mulligan.experiments.config.storing import flattened


def differences(a: ArmResults, b: ArmResults) -> dict[str, list[object]]:
    """Each setting that differs, with its value in `a` and in `b`."""
    ours, theirs = _facts(a), _facts(b)
    both_known = bool(a.settings and b.settings)
    found: dict[str, list[object]] = {
        name: [ours.get(name), theirs.get(name)]
        for name in ours | theirs
        if ours.get(name) != theirs.get(name) and (both_known or (name in ours and name in theirs))
    }
    for name in _changed(a.record.prompts, b.record.prompts):
        found[f"prompt {name}"] = ["one text", "another"]
    for name in _changed(_fixed_arguments(a), _fixed_arguments(b)):
        found[name] = ["one value", "another"]
    if a.run is not b.run:
        found |= _between_runs(a, b)
    return found


def _facts(arm: ArmResults) -> dict[str, object]:
    facts = {k: v for k, v in flattened(arm.settings).items() if k not in names_with(NEUTRAL)}
    return facts | ({"model": ", ".join(sorted(arm.models))} if arm.models else {})


def _fixed_arguments(arm: ArmResults) -> dict[str, str | None]:
    """Digests of the Python objects that the arm's parts were given."""
    parts = arm.record.arguments.items()
    return {f"{name} of {part}": digests[name] for part, digests in parts for name in digests}


def _between_runs(a: ArmResults, b: ArmResults) -> dict[str, list[object]]:
    ours, theirs, found = a.run.manifest, b.run.manifest, dict[str, list[object]]()

    def add(label: str, one: Mapping[str, object], other: Mapping[str, object]) -> None:
        for name in _changed(one, other):
            found[f"{label} of {name}"] = [one[name], other[name]]

    add("version", ours.versions, theirs.versions)
    add("source", ours.sources, theirs.sources)
    if not (a.settings.get("patience") or b.settings.get("patience")):
        stated = ({e: m.envs[e].patience or "cautious" for e in m.envs} for m in (ours, theirs))
        add("patience", *stated)
    worlds = [
        sorted({s.game.world for _, s in arm.every() if s.game.world is not None}) for arm in (a, b)
    ]
    if worlds[0] != worlds[1]:
        found["worlds"] = [*worlds]
    tasks = [{(env, task) for env, ids in m.tasks.items() for task in ids} for m in (ours, theirs)]
    if tasks[0] != tasks[1]:
        found["tasks that the other lacks"] = [len(tasks[0] - tasks[1]), len(tasks[1] - tasks[0])]
    for env in _changed(ours.fingerprints, theirs.fingerprints):
        if changed := _changed(ours.fingerprints[env], theirs.fingerprints[env]):
            found[f"games of {len(changed)} {env} tasks"] = ["one version", "another"]
    return found


def _changed(ours: Mapping[str, object], theirs: Mapping[str, object]) -> list[str]:
    return [name for name in ours if name in theirs and ours[name] != theirs[name]]
