"""Reflexion's memory: the last few lessons of each task. On code, the last submission as well."""

from collections import defaultdict

from mulligan.memory.contract import MOST_TOKENS
from mulligan.records import Episode, Task


class Window:
    per_task = starts_empty = drops_oldest = True
    recalls_from, recall_tokens = "window", MOST_TOKENS

    def __init__(self, window: int) -> None:
        self.window = window
        self.lessons: dict[Task, list[str]] = defaultdict(list)
        self._submitted: dict[Task, str] = {}

    def remember(self, episode: Episode) -> None:
        task = episode.env, episode.task
        self._submitted.pop(task, None)
        if episode.lesson:
            self.lessons[task].append(episode.lesson)
        if episode.multiline and len(episode.steps) == 1 and not episode.won:
            [step] = episode.steps
            self._submitted[task] = (
                f"Your last submission:\n```\n{step.action}\n```\nIts result:\n{step.observation}"
            )

    def recall(self, episode: Episode) -> list[str]:
        task = episode.env, episode.task
        recalled = self.lessons[task][::-1][: self.window][::-1]
        if recalled and task in self._submitted:
            recalled.insert(-1, self._submitted[task])  # Just before the lesson that is about it.
        return recalled
