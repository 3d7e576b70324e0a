"""Reflexion's memory: the last few lessons of each task."""

from collections import defaultdict

from mulligan.records import Episode, Task
from mulligan.tokens import fit_tokens, how_many_fit


class Window:
    per_task = starts_empty = True
    recalls_from = "window"

    def __init__(self, window: int, window_tokens: int) -> None:
        self._size, self._budget = window, window_tokens
        self._lessons: dict[Task, list[str]] = defaultdict(list)

    def remember(self, episode: Episode) -> None:
        if episode.lesson:
            self._lessons[episode.env, episode.task].append(episode.lesson)

    def recall(self, episode: Episode) -> list[str]:
        latest = self._lessons[episode.env, episode.task][::-1][: self._size]
        fitting = latest[: how_many_fit(latest, self._budget)]
        return [fit_tokens(lesson, self._budget) for lesson in reversed(fitting)]
