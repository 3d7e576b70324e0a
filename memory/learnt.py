"""The tasks that a library or a saved memory has learnt on.

Each is named "env task #digest". The digest is of its objective, so that a task is known again in
an env that has been renamed, and is not confused with another file's task of the same id.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from mulligan.records import Episode


def digest(objective: str) -> str:
    return f"{zlib.crc32(objective.encode(errors='replace')):08x}"


def name_of(episode: Episode) -> str:
    return f"{episode.env} {episode.task} #{digest(episode.objective)}"


def without_digest(name: str) -> str:
    return re.sub(r" #[0-9a-f]{8}$", "", name)


class Learnt:
    def __init__(self, names: Iterable[str]) -> None:
        self.by_last_word: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for name in names:
            bare = without_digest(name)
            self.by_last_word[bare.rpartition(" ")[2]].append((bare, name[len(bare) + 2 :]))

    def has(self, envs: Collection[str], task: str, own_digest: Callable[[], str | None]) -> bool:
        """`envs` are the env's names, which decide where a task has no digest."""
        return any(
            digest == own_digest() if digest else name.removesuffix(f" {task}") in envs
            for name, digest in self.by_last_word.get(task.rpartition(" ")[2], ())
            if name.endswith(f" {task}")
        )
