"""From what a user typed to the episodes that they mean."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import Any

from mulligan.experiments.store.reader import RunReader
from mulligan.inputs import InputError, unknown
from mulligan.records import Episode, Key


def find_keys(run: RunReader, tasks: Sequence[str] = (), **which: Any) -> list[Key]:
    """The stored episodes with these fields. A task is an id, a glob or the start of an id."""
    keys = run.keys()
    if not keys:
        raise InputError(f"{run.folder} holds no episodes yet.")
    keys = _narrow(keys, "env", which.get("env"))
    if tasks:
        ids = {key.task for key in keys}
        for task in set(tasks) - ids:
            if any(task in planned for planned in run.tasks.values()):
                raise InputError(f"No episode of {task} is stored in {run.folder} yet.")
        wanted = {task for pattern in tasks for task in matching(pattern, ids)}
        keys = [key for key in keys if key.task in wanted]
    for field in ("arm", "repeat", "position"):
        keys = _narrow(keys, field, which.get(field))
    return keys


def find_trials(run: RunReader, task: str | None, **which: Any) -> list[Episode]:
    """One task's trials, in the run's first arm, repeat and position unless others are named."""
    keys = find_keys(run, [] if task is None else [task], **which)
    if which.get("position"):  # Each repeat has another task there.
        keys = _narrow(keys, "repeat", min(key.repeat for key in keys))
    only("task", {key.task for key in keys})
    only("env", {key.env for key in keys})
    return run.trials(in_arm_order(run, keys)[0])


def pick_trials(episodes: Sequence[Episode], numbers: Sequence[int]) -> list[Episode]:
    stored = [episode.trial for episode in episodes]
    if missing := [number for number in numbers if number not in stored]:
        first = episodes[0]
        raise InputError(
            f"{first.task} has no trial {missing[0]} in the arm {first.arm}. "
            f"Choose from: {', '.join(map(str, stored))}."
        )
    return [episode for episode in episodes if episode.trial in numbers or not numbers]


def pick_trial(episodes: Sequence[Episode], number: int | None) -> Episode:
    """The last, unless a number is given."""
    return pick_trials(episodes, [] if number is None else [number])[-1]


def in_arm_order(run: RunReader, keys: Sequence[Key]) -> list[Key]:
    place = {arm: number for number, arm in enumerate(run.manifest.arms)}
    return sorted(keys, key=lambda k: (k.env_task, place.get(k.arm, len(place)), k.series, k))


def first_trials(keys: Sequence[Key]) -> list[Key]:
    """One key for each line of trials: a task in one arm, repeat and position."""
    return list({key.series: key for key in reversed(keys)}.values())[::-1]


def matching(pattern: str, ids: Collection[str]) -> list[str]:
    if pattern in ids:
        return [pattern]
    if found := [task for task in ids if task.startswith(pattern) or fnmatchcase(task, pattern)]:
        return found
    raise unknown("task", pattern, ids)


def only(kind: str, names: Collection[str]) -> str:
    first, *others = found = sorted(names)
    if others:
        listed = ", ".join(found if len(found) <= 5 else [*found[:5], "..."])
        raise InputError(f"{len(found)} {kind}s match: {listed}. Choose one with --{kind}.")
    return first


def _narrow(keys: list[Key], field: str, value: object) -> list[Key]:
    kept = [key for key in keys if value in (None, getattr(key, field))]
    if not kept:
        raise unknown(field, str(value), {str(getattr(key, field)) for key in keys})
    return kept


def pick_episode(run: RunReader, task: str | Episode | None, asked: dict[str, Any]) -> Episode:
    """One that is no fork. The arguments that pick it are taken out of `asked`."""
    which = {name: asked.pop(name, None) for name in "env arm repeat position trial".split()}
    if isinstance(task, Episode):
        if task.fork:
            raise InputError("A fork cannot be forked. Fork its parent.")
        which |= task.key.stated()
    trial, which["task"] = which.pop("trial"), which.get("task", task)
    return pick_trial(find_trials(run, **which), trial)


def pick_memory(
    run: RunReader, arm: str | None, repeat: int | None, at: int | None, env: str | None
) -> tuple[str, int, int | None, str | None]:
    """The same four, once they are seen to name one memory of entries and a position of it."""
    if not (arms := arms_with_entries(run, arm, repeat, at)):
        raise InputError(f"{arm or run.folder} has no memory of entries.")
    stream = only("env", [each or "" for each in streams_of(run, env)])
    return only("arm", arms), repeat or 1, at, stream or None


def arms_with_entries(
    run: RunReader, arm: str | None, repeat: int | None, at: int | None
) -> list[str]:
    keys = run.keys()
    if arm is not None and arm not in run.arms:
        raise unknown("arm", arm, run.arms)
    if repeat is not None and repeat not in (repeats := {key.repeat for key in keys}):
        raise unknown("repeat", str(repeat), map(str, repeats))
    last = max((key.position for key in keys), default=0)
    if at is not None and (at not in range(last + 1) or not last):
        reached = f"has got to position {last}" if last else "has played no stream"
        raise InputError(f"{run.folder} {reached}, so there is no position {at!r}.")
    arms = run.manifest.arms
    return [name for name in arms if arms[name].entries_of and arm in (None, name)]


def streams_of(run: RunReader, env: str | None) -> list[str | None]:
    """The chosen envs that have a memory to themselves, or None for the one that all share."""
    if env is not None and env not in run.tasks:
        raise unknown("env", env, run.tasks)
    return list(dict.fromkeys(map(run.manifest.stream_of, [env] if env else run.tasks)))
