"""Where a run's own files are: its user's code and data, which may move with it or be left."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mulligan.envs import registry
from mulligan.experiments.config.settings import PATH, names_with
from mulligan.experiments.planning import user_code
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.store.manifest import Manifest
from mulligan.experiments.store.writer import Store

_HOLD_PATHS = "settings arms envs stages libraries memories demonstrations met sources files learnt"


def paths_of(plan: Plan) -> list[str]:
    """Every file and folder that the run reads, by its whole path."""
    parts = [part for arm in plan.arms for part in arm.parts]
    paths = set(user_code.paths_taken([spec for spec, _ in plan.games], parts))
    paths |= {getattr(arm.settings, name) or "" for arm in plan.arms for name in names_with(PATH)}
    for spec in plan.envs.values():
        source, _, name = (portable := registry.portable(spec.name)).rpartition(":")
        paths |= {source if source.endswith(".py") and name else portable}
        paths |= {*user_code.module_digests(registry.definition(spec.name))}
    for part in (part for part in parts if not part.is_built_in):
        paths |= {*user_code.module_digests(part.use), str(user_code.named_file(part.use))}
    paths |= set(map(str, user_code.agents_files(plan.arms)))
    return sorted(path for path in paths if Path(path).is_absolute())


def kept_in(store: Store, manifest: Manifest, paths: list[str]) -> Manifest:
    """With each path as seen from the run's folder, which gets a copy of those that are code."""
    folder = store.folder.resolve()
    code = [Path(p) for p in paths if p.endswith(".py") and not Path(p).is_relative_to(folder)]
    root = os.path.commonpath([file.parent for file in code]) if code else ""
    copies = {str(file): file.relative_to(root).as_posix() for file in code}
    for file, copy in copies.items():
        store.write_file(copy, Path(file).read_bytes())
    return replace(manifest, paths={p: os.path.relpath(p, folder) for p in paths}, copies=copies)


def found_again(manifest: Manifest, folder: Path) -> Manifest:
    """Each path is where it lies from the run's folder, or else where it was, or else the copy."""

    def choices(path: str) -> Iterator[str]:
        yield from (os.path.normpath(folder.resolve() / manifest.paths[path]), path)
        if path in manifest.copies:
            yield str(folder.resolve() / manifest.copies[path])

    now = {path: next(filter(os.path.exists, choices(path)), path) for path in manifest.paths}
    if not (moved := {path: new for path, new in now.items() if new != path}):
        return manifest
    fields = manifest.as_dict()
    fields |= {name: respelt(fields[name], moved, name != "envs") for name in _HOLD_PATHS.split()}
    return Manifest.checked(fields)


def respelt(value: Any, paths: Mapping[str, str], in_keys: bool = False) -> Any:
    """With these paths replaced, where they stand alone or in `file.py:Class`."""
    if not paths:
        return value
    listed = "|".join(map(re.escape, sorted(paths, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![^,])(?:{listed})(?=$|:\w)")
    return _mapped(value, lambda text: pattern.sub(lambda found: paths[found[0]], text), in_keys)


def _mapped(value: Any, change: Callable[[str], str], in_keys: bool) -> Any:
    if isinstance(value, dict):
        return {
            change(key) if in_keys else key: _mapped(item, change, in_keys)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_mapped(item, change, in_keys) for item in value]
    return change(value) if isinstance(value, str) else value
