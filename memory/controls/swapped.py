"""A control: real lessons, but another task's."""

from collections.abc import Callable

from mulligan.records import Episode


class Swapped:
    per_task = starts_empty = True
    donor_task, reads_lessons = "other", False

    def __init__(self, donor: Callable[[Episode], list[str]]) -> None:
        self._donor = donor

    def recall(self, episode: Episode) -> list[str]:
        return self._donor(episode)

    def remember(self, episode: Episode) -> None:
        pass
