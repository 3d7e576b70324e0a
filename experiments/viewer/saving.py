"""The viewer as one file, which holds every part that its links lead to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

from mulligan.experiments.runs import Run
from mulligan.experiments.viewer.finding import first_trials
from mulligan.experiments.viewer.pages import Pages
from mulligan.experiments.viewer.rendering import address, shell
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


def saved_page(run: Run, held: Sequence[Key]) -> str:
    return shell(run, dict(_parts(Pages(run, held), held)))


def _parts(pages: Pages, held: Sequence[Key]) -> Iterator[tuple[str, str]]:
    yield "overview", pages.overview()
    for key in first_trials(held):
        yield address("task", key), pages.task(key)
        for choice in pages.overlays(key):
            yield address("overlay", key, trials=choice), pages.overlay(key, choice)
    for key in held:
        yield address("episode", key), pages.episode(key)
        yield address("calls", key), pages.calls(key)
