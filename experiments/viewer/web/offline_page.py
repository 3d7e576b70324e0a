"""The viewer as one file, which holds every part that its links lead to."""

import base64
import gzip
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, product, zip_longest

from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.selection import first_trials
from mulligan.experiments.viewer.graphs.drawing import ROOMS
from mulligan.experiments.viewer.web.addresses import address
from mulligan.experiments.viewer.web.memory import memories_of
from mulligan.experiments.viewer.web.pages import Pages
from mulligan.experiments.viewer.web.rendering import shell
from mulligan.records import Key

MOST_FORKS = 200  # That have a page. All of them count in the branches.


def within(keys: Sequence[Key], limit: int) -> list[Key]:
    """At most `limit` episodes: whole tasks, from each env in turn."""
    envs: dict[str, dict[str, list[Key]]] = defaultdict(lambda: defaultdict(list))
    for key in keys:
        envs[key.env][key.task].append(key)
    held: list[Key] = []
    for task in chain(*zip_longest(*(tasks.values() for tasks in envs.values()), fillvalue=[])):
        if len(held) + len(task) > limit:
            return held or task[:limit]
        held += task
    return held


def saved_page(run: RunReader, held: Sequence[Key], advance: Callable[[int], None]) -> str:
    """`advance(1)` is called after each episode."""
    parents = {key.parent for key in held}
    forks = [key for key in run.fork_keys() if key.parent in parents][:MOST_FORKS]
    pages, firsts = Pages(run, [*held, *forks]), set(first_trials(held))
    parts, pictures = {"overview": pages.overview()}, dict[str, str]()
    parts |= {owner.address(): pages.memory(owner) for owner in memories_of(run, held)}
    for arm, scores in pages.report().exam.items():
        for env in (score.env for score in scores.values()):
            parts[address("ability", arm=arm, env=env)] = pages.ability(arm, env)
    for key in [*held, *forks]:
        parts[address("episode", key)] = pages.episode(key)
        parts[address("calls", key)] = pages.calls(key)
        pictures |= {address("graph", key, room=room): pages.graph(key, room) for room in ROOMS}
        if key in firsts:
            parts[address("task", key)] = pages.task(key)
            for choice, room in product(pages.overlays(key), ROOMS):
                name = address("overlay", key, trials=choice, room=room)
                pictures[name] = pages.overlay(key, choice, room)
        advance(not key.fork)
    return shell(run, 0, pages.status(), parts, _packed(pictures))


def _packed(pictures: dict[str, str]) -> str:
    """Each picture once, after the names that it goes by."""
    names = defaultdict(list)
    for name, picture in pictures.items():
        names[picture].append(name)
    listed = json.dumps([[each, picture] for picture, each in names.items()])
    return base64.b64encode(gzip.compress(listed.encode(), 6, mtime=0)).decode()
