"""The ceiling: the task's own secrets, as perfect lessons would state them."""

from collections.abc import Callable

from mulligan.records import Episode


class Told:
    per_task = True
    recalls_from, reads_lessons = "secrets", False

    def __init__(self, task_secrets: Callable[[], list[str]]) -> None:
        self._secrets = task_secrets

    def recall(self, episode: Episode) -> list[str]:
        return self._secrets()

    def remember(self, episode: Episode) -> None:
        pass
