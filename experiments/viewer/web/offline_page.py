"""The viewer as one file, which holds every part that its links lead to."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, zip_longest

from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.viewer.selection import first_trials
from mulligan.experiments.viewer.web.pages import Pages
from mulligan.experiments.viewer.web.rendering import address, shell
from mulligan.memory.records import Key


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
    pages, firsts = Pages(run, held), set(first_trials(held))
    parts = {"overview": pages.overview()}
    for key in held:
        parts[address("episode", key)] = pages.episode(key)
        parts[address("calls", key)] = pages.calls(key)
        if key in firsts:
            parts[address("task", key)] = pages.task(key)
            for choice in pages.overlays(key):
                parts[address("overlay", key, trials=choice)] = pages.overlay(key, choice)
        advance(1)
    return shell(run, parts)
