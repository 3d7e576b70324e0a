"""Reflexion's memory: the last few lessons of each task."""

import math
from collections import defaultdict

from mulligan.memory.records import Episode, Task

BYTES_A_TOKEN = 3  # On the safe side for game text, which is full of numbers and odd names.


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / BYTES_A_TOKEN)


class Window:
    per_task = starts_empty = True

    def __init__(self, window: int, window_tokens: int) -> None:
        self._size, self._budget = window, window_tokens
        self._lessons: dict[Task, list[str]] = defaultdict(list)

    def remember(self, episode: Episode) -> None:
        if episode.lesson:
            self._lessons[episode.env, episode.task].append(episode.lesson)

    def recall(self, episode: Episode) -> list[str]:
        lessons = self._lessons[episode.env, episode.task][-self._size :] if self._size else []
        while len(lessons) > 1 and sum(map(estimate_tokens, lessons)) > self._budget:
            del lessons[0]
        return [_within(lesson, self._budget) for lesson in lessons]


def _within(lesson: str, tokens: int) -> str:
    """Cut the middle of an overlong lesson: the mistake comes first and the plan last."""
    if estimate_tokens(lesson) <= tokens:
        return lesson
    data, half = lesson.encode(errors="replace"), max(tokens * BYTES_A_TOKEN - 7, 2) // 2
    return (data[:half] + b" [...] " + data[-half:]).decode(errors="ignore")
