"""One episode, and the forks of it that a user asks for."""

from collections.abc import Sequence
from dataclasses import replace

from mulligan.experiments.running.forks import Fork, Forks
from mulligan.inputs import InputError
from mulligan.memory.records import Episode

MOST_TIMES = 1000


class Forking:
    def __init__(self, forks: Forks, parent: Episode, as_arm: str | None, times: int) -> None:
        if parent.broken:
            raise InputError(
                f"Trial {parent.trial} of {parent.task} ended in an error. Resume the run first."
            )
        if type(times) is not int or not 1 <= times <= MOST_TIMES:
            raise InputError(f"--times is a whole number from 1 to {MOST_TIMES:,}, not {times!r}.")
        self._forks, self._parent, self._times = forks, parent, times
        self._other = None if as_arm == parent.arm else as_arm
        self.arm = forks.player_of(parent, self._other)
        self.lessons = forks.lessons_of(parent, self._other)

    def changed_lessons(self, without: Sequence[int], added: Sequence[str]) -> list[str]:
        if strangers := [n for n in without if n not in range(1, len(self.lessons) + 1)]:
            there = (
                f"Choose from 1 to {len(self.lessons)}." if self.lessons else "It was given none."
            )
            raise InputError(f"Trial {self._parent.trial} has no lesson {strangers[0]!r}. {there}")
        if not all(isinstance(text, str) and text.strip() for text in added):
            raise InputError("--lesson takes the text of a lesson, and was given none.")
        return [*(text for n, text in enumerate(self.lessons, 1) if n not in without), *added]

    def at(
        self, step: int, lessons: list[str], action: str | None = None, first_draw: int = 1
    ) -> list[Fork]:
        parent = self._parent
        last = len(parent.steps) - (action is not None)  # No action can follow the last step.
        if type(step) is not int or not 0 <= step <= last:
            raise InputError(
                f"Trial {parent.trial} ended at step {len(parent.steps)}. Give a --step from 0 to "
                f"{last}: the number of steps to copy."
            )
        if action is not None and not action.strip():
            raise InputError("--action takes a command, and was given none.")
        own = None if lessons == parent.lessons else lessons
        fork = Fork(parent.key, step, self._other, own, action and action.strip())
        return [replace(fork, draw=first_draw + number) for number in range(self._times)]

    def afresh(self, step: int, lessons: list[str]) -> list[Episode]:
        """Without the parent's own seeds, whose outcome is known and would bias the share."""
        return self._forks.play(self.at(step, lessons, first_draw=2))
