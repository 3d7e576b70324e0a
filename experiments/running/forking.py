"""One episode, and the forks of it that a user asks for."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral

from mulligan.experiments.config.arms import Arm
from mulligan.experiments.running.forks import Fork, Forks
from mulligan.inputs import InputError
from mulligan.memory.records import Episode

MOST_TIMES = 1000


class Forking:
    def __init__(
        self, forks: Forks, parent: Episode, as_arm: str | None, steps: int, accept_changes: bool
    ) -> None:
        """`steps` are the most that its forks will copy."""
        if parent.broken:
            raise InputError(
                f"Trial {parent.trial} of {parent.task} ended in an error. Resume the run first."
            )
        if not (isinstance(steps, Integral) and 0 <= steps <= len(parent.steps)):
            raise InputError(
                f"--step is how many steps to copy, so from 0 to {len(parent.steps)} in trial "
                f"{parent.trial}, and not {steps!r}."
            )
        self._forks: Forks = forks
        self._parent: Episode = parent
        self.arm: Arm = forks.player_of(parent, as_arm)
        other = None if self.arm.name == parent.arm else self.arm.name
        self.lessons: list[str] = forks.lessons_of(parent, other)
        [self._plain] = forks.checked([Fork(parent.key, int(steps), other)], accept_changes)

    def changed_lessons(
        self, without: int | Sequence[int] | None, added: str | Sequence[str] | None
    ) -> list[str]:
        numbers = without if isinstance(without, Sequence) else [without] * (without is not None)
        texts, most = [added] if isinstance(added, str) else [*(added or ())], len(self.lessons)
        if strangers := [n for n in numbers if n not in range(1, most + 1)]:
            there = f"Choose from 1 to {most}." if most else "It was given none."
            raise InputError(f"Trial {self._parent.trial} has no lesson {strangers[0]!r}. {there}")
        if not all(isinstance(text, str) and text.strip() for text in texts):
            raise InputError("--lesson takes the text of a lesson, and was given none.")
        return [*(text for n, text in enumerate(self.lessons, 1) if n not in numbers), *texts]

    def at(
        self, times: int, step: int, lessons: list[str], action: str | None = None, first: int = 1
    ) -> list[Fork]:
        if not (isinstance(times, Integral) and 1 <= times <= MOST_TIMES):
            raise InputError(f"--times is a whole number from 1 to {MOST_TIMES:,}, not {times!r}.")
        if action is not None and not (isinstance(action, str) and action.strip()):
            raise InputError("--action takes a command, and was given none.")
        if action and step == len(self._parent.steps):
            raise InputError(
                f"No action can follow the last step. Give a --step from 0 to {step - 1}."
            )
        own = None if lessons == self._parent.lessons else lessons
        fork = replace(self._plain, steps=int(step), lessons=own, action=action and action.strip())
        return [replace(fork, draw=first + number) for number in range(times)]

    def afresh(self, times: int, step: int, lessons: list[str]) -> list[Episode]:
        """Without the parent's own seeds, whose outcome is known and would bias the share."""
        return self._forks.play(self.at(times, step, lessons, first=2))
