"""A memory's whole history, from which the page shows it as it was at any position."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Any, NamedTuple

from mulligan.experiments.store.history import entries_after
from mulligan.experiments.store.manifest import Manifest
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.viewer.captions import MARKS, standing, verdict
from mulligan.experiments.viewer.web.addresses import address
from mulligan.inputs import InputError, printable
from mulligan.memory.entries import Change
from mulligan.memory.folder import readable
from mulligan.records import Episode, Key


class Owner(NamedTuple):
    """The name of one memory."""

    arm: str
    env: str | None  # Where each has a stream of its own.
    repeat: int

    @classmethod
    def of(cls, manifest: Manifest, key: Key) -> "Owner":
        return cls(key.arm, manifest.stream_of(key.env), key.repeat)

    @property
    def name(self) -> str:
        return f"{self.arm} in {self.env}" if self.env else self.arm

    def address(self, **more: object) -> str:
        env = {"env": self.env} if self.env else {}
        return address("memory", None, **more, arm=self.arm, repeat=self.repeat, **env)


def memories_of(run: RunReader, keys: Iterable[Key]) -> list[Owner]:
    """Those of the keys' memories that have entries."""
    manifest = run.manifest
    played = sorted({Owner.of(manifest, key) for key in keys})
    arms = (name for name, arm in manifest.arms.items() if arm.entries_of)
    return [owner for arm in arms for owner in played if owner.arm == arm]


def memory_history(run: RunReader, owner: Owner, holds: Callable[[Key], bool]) -> dict[str, Any]:
    """Each entry has its changes, and the episodes that were shown it, as places in `episodes`.

    Outside a stream there are no positions, so the episodes that changed it are counted.
    """
    (arm, env, repeat), manifest = owner, run.manifest
    record, is_stream = manifest.arms.get(arm), env in map(manifest.stream_of, manifest.envs)
    repeats = record.settings["repeats"] if record and record.entries_of and is_stream else 0
    if not 0 < repeat <= repeats:
        raise InputError(f"This run has no memory of entries in {owner.name}, repeat {repeat}.")
    turns = run.changes(arm, repeat, env)
    episodes = list(run.episodes(arm=arm, repeat=repeat, env=env))
    places = {episode.key: place for place, episode in enumerate(episodes)}
    positions = [key.position or turn for turn, (key, _) in enumerate(turns, 1)]
    # As in `entries_at`: what a batch's retries rest on counts from their position.
    positions = list(accumulate(reversed(positions), min))[::-1]
    changes: dict[int, list[Change]] = defaultdict(list)
    for entry in entries_after(run, arm, []):
        changes[entry.id].append(_shown({"op": "add"} | entry.to_dict(), 0, 0, None))
    for turn, (position, (key, made)) in enumerate(zip(positions, turns, strict=True), 1):
        for change in (change for change in made if "id" in change):
            changes[change["id"]].append(_shown(change, turn, position, places.get(key)))
    shown = defaultdict(list)
    for place, episode in enumerate(episodes):
        for id in dict.fromkeys(episode.recalled):
            shown[id].append(place)
    return {
        "last": max([0, *positions, *(episode.position or 0 for episode in episodes)]),
        "unit": "position" if run.manifest.stages else "change",
        "frozen": bool(record and record.settings["frozen_memory"]),
        "turns": [[at, places.get(key)] for at, (key, _) in zip(positions, turns, strict=True)],
        "episodes": [_link(episode, holds(episode.key)) for episode in episodes],
        "entries": [{"id": id, "changes": changes[id], "shown": shown[id]} for id in changes],
    }


def _shown(change: Change, turn: int, position: int, episode: int | None) -> Change:
    texts = {n: printable(readable(change[n])) for n in ("text", "kind", "origin") if n in change}
    counts = change.get("counters", {})
    counters = {name: f"{n:.3g}" if n % 1 else f"{n:.0f}" for name, n in counts.items()}
    when = {"turn": turn, "at": position, "by": episode}
    return {"op": change["op"], "counters": counters} | when | texts


def _link(episode: Episode, is_held: bool) -> dict[str, Any]:
    position = f"position {episode.position}, " if episode.position else ""
    trial = f", trial {episode.trial}" if episode.trial > 1 or not position else ""
    return {
        "address": address("episode", episode.key) if is_held else None,
        "name": printable(f"{position}{episode.task}{trial}: {verdict(episode)}"),
        "position": episode.position,
        "standing": standing(episode),
        "mark": MARKS[standing(episode)],
    }
