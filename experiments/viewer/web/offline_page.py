"""The viewer as one file, which holds every part that its links lead to."""

import base64
import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, product, zip_longest

from mulligan.experiments.analysis.losses import LossFigures
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.selection import first_trials
from mulligan.experiments.viewer.graphs.drawing import ROOMS
from mulligan.experiments.viewer.web.addresses import address
from mulligan.experiments.viewer.web.memory import memories_of
from mulligan.experiments.viewer.web.pages import Pages
from mulligan.experiments.viewer.web.rendering import shell
from mulligan.records import Key, Task
from mulligan.seeds import seed_for

MOST_FORKS = 200  # That have a page. All of them count in the branches.
MOST_EPISODES, MOST_MB = 2000, 30  # Unless a limit is given. The second is of the episodes' text.


def within(run: RunReader, keys: Sequence[Key], limit: int | None) -> list[Key]:
    """Whole tasks: those of `why`'s examples, then a seeded draw from each env and type in turn."""
    wanted, sizes = set(keys), Counter[Task]()
    tasks: dict[Task, list[Key]] = defaultdict(list)
    kinds: dict[tuple[str, str | None], set[Task]] = defaultdict(set)
    for episode in (episode for episode in run.episodes() if episode.key in wanted):
        tasks[task := episode.key.env_task].append(episode.key)
        kinds[episode.env, episode.task_type].add(task)
        said = (text for step in episode.steps for text in (step.thought, step.observation))
        sizes[task] += 0 if limit else sum(map(len, chain(said, episode.lessons)))
    figures = (LossFigures(found, "", "") for found in run.manifest.losses)
    examples = [Key(**key).env_task for each in figures for key in each.examples.values()]
    drawn = (sorted(own, key=lambda task: seed_for(0, *task)) for own in kinds.values())
    held, size, limit = list[Key](), 0, limit or MOST_EPISODES
    for task in dict.fromkeys(filter(tasks.__contains__, chain(examples, *zip_longest(*drawn)))):
        if len(held) + len(tasks[task]) > limit or (size := size + sizes[task]) > MOST_MB << 20:
            return held or tasks[task][:limit]
        held += tasks[task]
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
