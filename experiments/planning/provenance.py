"""What a run records about itself, and noticing on resume that some of it has changed."""

import contextlib
import importlib.metadata
import os
import platform
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from mulligan.envs import registry
from mulligan.envs.base import WIN_OPTIONS
from mulligan.envs.catalog import BUILT_IN
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.config.storing import stands_for_python, storable
from mulligan.experiments.planning import user_code
from mulligan.experiments.planning.caveats import paper_differences
from mulligan.experiments.planning.plan import Plan, Started
from mulligan.experiments.store.manifest import ArmRecord, Digests, EnvRecord, Manifest
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.upgrade import changed_rules
from mulligan.inputs import InputError
from mulligan.memory.catalog import load_prompts

_PACKAGES = "mulligan gymnasium textworld jericho scienceworld gem-llm textarena mem0ai".split()


def describe(plan: Plan, started: Started) -> Manifest:
    envs = {
        label: EnvRecord(
            registry.portable(spec.name),
            storable(spec.options),
            spec.max_open,
            spec.patience,
            spec.has_worlds,
            user_code.argument_digests(spec.name, {}),
            spec.is_sample,
            spec.in_order,
        )
        for label, spec in plan.envs.items()
    }
    fingerprints: dict[str, dict[str, Any]] = {spec.title: {} for spec, _ in plan.games}
    instructions: dict[str, dict[str, int]] = {title: {} for title in fingerprints}
    for (title, task), episode in started.items():
        if not episode.broken:
            fingerprints[title][task] = episode.fingerprint
            instructions[title][task] = zlib.crc32(ascii(episode.instructions).encode())
    settings, names = plan.settings, [env.name for env in envs.values()]
    whole_run = {
        "envs": [*map(registry.portable, settings.envs)] if settings.stage else names,
        "options": {label: env.options for label, env in envs.items() if env.options},
        "stage": [_portable(table) for table in settings.stage],
    }
    return Manifest(
        settings=storable(settings) | whole_run,
        arms={arm.name: _arm_record(plan, arm, whole_run) for arm in plan.arms},
        envs=envs,
        tasks=plan.tasks,
        stages=[stage.record for stage in plan.stages if plan.is_stream],
        envs_apart=plan.envs_apart,
        worlds=plan.worlds,
        workers=plan.workers,
        donors=plan.donors,
        address_from_environment=settings.base_url == os.getenv("OPENAI_BASE_URL", "").rstrip("/"),
        paper_differences=paper_differences(plan),
        libraries=plan.libraries,
        memories=plan.memories,
        demonstrations={p: [e.to_dict() for e in own] for p, own in plan.demonstrations.items()},
        met=plan.met,
        fingerprints=fingerprints,
        instructions=instructions,
        sources=_sources(plan),
        files=_files(plan),
        versions=_versions(),
    )


def _arm_record(plan: Plan, arm: Arm, whole_run: dict[str, Any]) -> ArmRecord:
    arguments, memory = {}, arm.memory.use if arm.memory.is_built_in else arm.memory.name
    for part in arm.parts:
        objects = {k: v for k, v in part.table.items() if stands_for_python(storable(v))}
        if digests := user_code.argument_digests(part.use, objects):
            arguments[f"the {part.kind} {part.name}"] = digests
    return ArmRecord(
        storable(arm.settings) | whole_run,
        arm.cell.arm,
        arm.cell.labels,
        arm.prompts.texts,
        arguments,
        entries_of=memory if arm.has_entries else None,
        across_tasks=plan.across_tasks(arm),
        is_told=arm.is_told,
        recalls=arm.recalls,
        dropped=arm.dropped,
        unmetered=arm.unmetered,
    )


def _portable(stage: dict[str, Any]) -> Any:
    envs = {"envs": [*map(registry.portable, stage["envs"])]} if "envs" in stage else {}
    return storable(stage | envs)


def _sources(plan: Plan) -> dict[str, str]:
    digests = {str(f): user_code.file_digest(f) for f in user_code.agents_files(plan.arms)}
    parts = {id(p.use): p.use for arm in plan.arms for p in arm.parts if not p.is_built_in}
    for use in parts.values():
        if digest := user_code.source_digest(use):
            digests[storable(use)] = digest
        digests |= user_code.module_digests(use)
    for spec in plan.envs.values():  # Its own file is in its games' fingerprints.
        digests |= user_code.module_digests(registry.definition(spec.name), with_own=False)
    return digests


def _files(plan: Plan) -> dict[str, dict[str, str]]:
    """Behind the paths that the user's own envs and parts take. Ours have fingerprints."""
    envs = [spec for spec, _ in plan.games if spec.name not in BUILT_IN]
    parts = [part for arm in plan.arms for part in arm.parts if not part.is_built_in]
    parts += [arm.actor for arm in plan.arms if arm.is_outside]
    paths = set(user_code.paths_taken(envs, parts))
    return {path: user_code.file_digests(Path(path)) for path in sorted(paths)}


def carried_over(before: Manifest, now: Manifest) -> Manifest:
    """The manifest after a resume. What could not be seen this time stays as it was."""

    def still_empty(old: Digests, new: Digests) -> Digests:
        return new | {name: None for name in old if not old[name]}

    arms = dict(now.arms)
    for name in arms.keys() & before.arms:
        old, new = before.arms[name].arguments, arms[name].arguments
        kept = {part: still_empty(old.get(part, {}), new[part]) for part in new}
        arms[name] = replace(arms[name], arguments=kept)
    envs = dict(now.envs)
    for name in envs.keys() & before.envs:
        digests = still_empty(before.envs[name].arguments, envs[name].arguments)
        envs[name] = replace(envs[name], arguments=digests)
    # A file that has appeared since the run began is something that it writes.
    files = {
        path: {name: found[name] for name in before.files.get(path, found) if name in found}
        for path, found in now.files.items()
    }
    return replace(
        now,
        files=files,
        id=before.id,
        arms=arms,
        envs=envs,
        fingerprints={e: before.fingerprints.get(e, {}) | t for e, t in now.fingerprints.items()},
        instructions={e: before.instructions.get(e, {}) | t for e, t in now.instructions.items()},
        versions=before.versions,
        learnt=before.learnt,
        forks_asked=before.forks_asked,
        causes=before.causes,
    )


def without_outputs(manifest: Manifest) -> Manifest:
    """A file that has been added to during a launch is one that the run writes, such as a log."""
    files = {}
    for path, own in manifest.files.items():
        grown = [name for name in own if user_code.has_grown(Path(path, name), own[name])]
        files[path] = {name: own[name] for name in own if name not in grown}
    return replace(manifest, files=files)


def changes(run: RunReader, plan: Plan, now: Manifest) -> list[str]:
    """What would make new episodes incomparable with the stored ones."""
    before, found = run.manifest, []
    for what, old, new in (
        ("games", before.fingerprints, now.fingerprints),
        ("instructions", before.instructions, now.instructions),
    ):
        for env, then in old.items():
            today = then | new.get(env, {})
            if tasks := [task for task in then if today[task] != then[task]]:
                more = f" and {len(tasks) - 3} more" if len(tasks) > 3 else ""
                found.append(f"the {what} of {env} ({', '.join(tasks[:3])}{more})")
    found += [f"the source of {p}" for p, h in before.sources.items() if now.sources.get(p, h) != h]
    for path, files in before.files.items():
        edited = [name for name in files if now.files.get(path, files).get(name) != files[name]]
        found += [f"the file {Path(path, name)}" for name in edited[:3]]
    for env in (env for env in before.envs if env in now.envs):
        found += _edited(before.envs[env].arguments, now.envs[env].arguments, f"the env {env}")
        had, has = before.envs[env].options, now.envs[env].options
        found += [f"the {key} of {env}" for key in WIN_OPTIONS if had.get(key) != has.get(key)]
    for name in (name for name in before.arms if name in now.arms):
        was, arm = before.arms[name], now.arms[name]
        for part, digests in was.arguments.items():
            found += _edited(digests, arm.arguments.get(part, {}), f"{part} in {name}")
        edited = [prompt for prompt, text in was.prompts.items() if arm.prompts.get(prompt) != text]
        found += [f"the prompt {prompt}.jinja" for prompt in edited]
    return list(dict.fromkeys([*found, *changed_rules(before, plan.arms, run.episodes)]))


def _edited(before: Digests, after: Digests, owner: str) -> list[str]:
    names = (n for n in before | after if before.get(n, "?") not in (None, after.get(n)))
    return [f"the {name} of {owner}" for name in names] if before else []


def harmless_changes(before: Manifest, plan: Plan) -> Iterator[str]:
    """What has changed and is worth a note, but does not stand in the way."""
    for package, version in _versions().items():
        if (then := before.versions.get(package, version)) != version:
            yield f"The run began with {package} {then} and was resumed with {version}."
    for arm in plan.arms:
        has_grown = plan.tasks != before.tasks and arm.name in before.arms and not plan.is_stream
        if has_grown and arm.traits.donor_task:
            yield (
                f"Tasks were added after {arm.name} had begun. It reads other episodes, so it can "
                "differ from a run that had them all from the start."
            )
        with contextlib.suppress(InputError):  # Its folder may be gone; the run has the text.
            texts = load_prompts(arm.settings.prompts).texts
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
