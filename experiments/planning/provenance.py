"""What a run records about itself, and noticing on resume that some of it has changed."""

import contextlib
import importlib.metadata
import os
import platform
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from mulligan.agents.prompts import Prompts
from mulligan.envs import registry
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.config.files import stands_for_python, storable
from mulligan.experiments.config.old_wording import checksum
from mulligan.experiments.config.sweep import listed_arms
from mulligan.experiments.planning import user_code
from mulligan.experiments.planning.caveats import paper_differences
from mulligan.experiments.planning.plan import Plan, Started
from mulligan.experiments.store.reader import RunReader
from mulligan.inputs import InputError

CHANGED = "Changed while the run was under way"  # How a note on an accepted change begins.
_PACKAGES = ("mulligan", "gymnasium", "textworld", "jericho", "scienceworld")


def describe(plan: Plan, started: Started) -> dict[str, Any]:
    """The run's meta table."""
    names = {label: registry.portable(spec.name) for label, spec in plan.envs.items()}
    options = {label: storable(spec.options) for label, spec in plan.envs.items()}
    fingerprints: dict[str, dict[str, str | None]] = {spec.title: {} for spec, _ in plan.games}
    instructions: dict[str, dict[str, int]] = {title: {} for title in fingerprints}
    for (title, task), episode in started.items():
        if not episode.broken:
            fingerprints[title][task] = episode.fingerprint
            instructions[title][task] = checksum(episode.instructions)
    settings = plan.settings
    whole_run = {
        "envs": [*map(registry.portable, settings.envs)] if settings.stage else [*names.values()],
        "options": {label: given for label, given in options.items() if given},
        "stage": [_portable(table) for table in settings.stage],
        "arms": listed_arms(settings),
    }
    return {
        "settings": storable(settings) | whole_run,
        "arms": {arm.name: storable(arm.settings) | whole_run for arm in plan.arms},
        "sweep": {a.name: {"arm": a.cell.arm} | a.cell.labels for a in plan.arms if settings.sweep},
        "tasks": plan.tasks,
        "stages": [stage.to_dict() for stage in plan.stages if plan.is_stream],
        "worlds": plan.worlds,
        "envs_with_worlds": [label for label, spec in plan.envs.items() if spec.has_worlds],
        "env_names": names,
        "env_options": options,
        "env_limits": {label: spec.max_open for label, spec in plan.envs.items()},
        "env_patience": {
            env: s.patience for env, s in plan.envs.items() if not plan.rules.patience
        },
        "across_tasks": {arm.name: arm.across_tasks for arm in plan.arms},
        "fingerprints": fingerprints,
        "instructions": instructions,
        "prompts": {arm.name: arm.prompts.texts for arm in plan.arms},
        "sources": _sources(plan),
        "arguments": _arguments(plan),
        "rules": asdict(plan.rules),
        "libraries": {path: list(map(asdict, kept)) for path, kept in plan.libraries.items()},
        "memories": {path: saved.model_dump() for path, saved in plan.memories.items()},
        "with_entries": {arm.name: _memory_name(arm) for arm in plan.arms if arm.has_entries},
        "demonstrations": {
            path: [episode.to_dict() for episode in shown]
            for path, shown in plan.demonstrations.items()
        },
        "paper_differences": paper_differences(plan),
        "versions": _versions(),
        "address_from_environment": plan.settings.base_url
        == os.environ.get("OPENAI_BASE_URL", "").rstrip("/"),
    }


def _portable(stage: dict[str, Any]) -> Any:
    envs = {"envs": [*map(registry.portable, stage["envs"])]} if "envs" in stage else {}
    return storable(stage | envs)


def _memory_name(arm: Arm) -> str:
    return str(arm.memory.use) if arm.memory.is_built_in else arm.memory.name


def _sources(plan: Plan) -> dict[str, str]:
    digests = {}
    parts = {id(p.use): p.use for arm in plan.arms for p in arm.parts if not p.is_built_in}
    for use in parts.values():
        if digest := user_code.source_digest(use):
            digests[storable(use)] = digest
        digests |= user_code.module_digests(use)
    for spec in plan.envs.values():  # Its own file is in its games' fingerprints.
        digests |= user_code.module_digests(registry.definition(spec.name), with_own=False)
    return digests


def _arguments(plan: Plan) -> dict[str, dict[str, str | None]]:
    found = {
        f"the env {label}": user_code.argument_digests(spec.name, {})
        for label, spec in plan.envs.items()
    }
    for arm, part in ((a, p) for a in plan.arms for p in a.parts):
        objects = {k: v for k, v in part.table.items() if stands_for_python(storable(v))}
        name = f"the {part.kind} {part.name} in {arm.name}"
        found[name] = user_code.argument_digests(part.use, objects)
    return {name: digests for name, digests in found.items() if digests}


def carried_over(run: RunReader, now: dict[str, Any]) -> dict[str, Any]:
    """The meta table after a resume. What could not be seen this time stays as it was."""
    kept = {"versions": run.meta("versions")}
    for name in ("fingerprints", "instructions"):
        before = run.meta(name)
        kept[name] = {env: before.get(env, {}) | now[name][env] for env in now[name]}
    before = run.meta("arguments", {})
    kept["arguments"] = {
        part: digests | {k: None for k, v in before.get(part, {}).items() if not v}
        for part, digests in now["arguments"].items()
    }
    return now | kept


def changes(run: RunReader, now: dict[str, Any]) -> list[str]:
    """What would make new episodes incomparable with the stored ones."""
    found = []
    for name, what in (("fingerprints", "games"), ("instructions", "instructions")):
        for env, before in run.meta(name).items():
            after = now[name].get(env, {})
            if tasks := [task for task in before if after.get(task, before[task]) != before[task]]:
                more = f" and {len(tasks) - 3} more" if len(tasks) > 3 else ""
                found.append(f"the {what} of {env} ({', '.join(tasks[:3])}{more})")
    sources = run.meta("sources")
    found += [f"the source of {p}" for p, h in sources.items() if now["sources"].get(p, h) != h]
    for part, before in run.meta("arguments", {}).items():
        after = now["arguments"].get(part, {})
        edited = [
            name for name in before | after if before.get(name, "?") not in (None, after.get(name))
        ]
        found += [f"the {name} of {part}" for name in edited]
    for arm, texts in run.meta("prompts").items():
        after = now["prompts"].get(arm, texts)
        edited = [name for name in texts if after.get(name) != texts[name]]
        found += [f"the prompt {name}.jinja" for name in edited]
    return list(dict.fromkeys(found))


def harmless_changes(run: RunReader, plan: Plan) -> Iterator[str]:
    """What has changed and is worth a note, but does not stand in the way."""
    for package, version in _versions().items():
        if (before := run.meta("versions").get(package, version)) != version:
            yield f"The run began with {package} {before} and was resumed with {version}."
    for arm in plan.arms:
        if (
            plan.tasks != run.tasks
            and not plan.is_stream
            and arm.name in run.arms
            and (arm.donor_task or not arm.per_task)
        ):
            yield (
                f"Tasks were added after {arm.name} had begun. It reads other episodes, so it can "
                "differ from a run that had them all from the start."
            )
        with contextlib.suppress(InputError):  # Its folder may be gone; the run has the text.
            texts = Prompts.load(arm.settings.prompts).texts
            for name in (name for name in texts if texts[name] != arm.prompts.texts.get(name)):
                yield (
                    f"The prompt {name}.jinja has changed since the run began. The run keeps the "
                    "text that it stored; --accept-changes takes the new one."
                )


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return versions
