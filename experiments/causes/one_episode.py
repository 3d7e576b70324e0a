"""Forks of one episode, as a user asks for them, and what they came to."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

from mulligan.experiments.analysis.stats import wilson
from mulligan.experiments.causes.forks import Forks, Result, check_times, forking
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.reports.blocks import Block, Table
from mulligan.experiments.reports.formatting import percent, plural, span
from mulligan.experiments.store.forks import Fork
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.selection import pick_episode
from mulligan.inputs import InputError
from mulligan.records import BASELINE, Episode
from mulligan.tokens import shorten

MOST_LISTED = 20


class Won:
    def __init__(self, forks: Sequence[Episode]) -> None:
        self.times, self.wins = len(forks), sum(fork.solved for fork in forks)
        self.interval = wilson(self.wins, self.times)

    def __str__(self) -> str:
        return f"{self.wins} of {self.times}"

    @property
    def cells(self) -> list[str]:
        """For the columns `won` and `share (95%)`."""
        return [str(self), f"{percent(self.wins / self.times)} ({span(self.interval)})"]


class OfEpisode(Result):
    """Which episode is forked, and who plays on."""

    @contextlib.contextmanager
    def forking(
        self,
        run: RunReader,
        task: str | Episode | None,
        as_arm: str | None,
        accept_changes: bool,
        more: dict[str, Any],
    ) -> Iterator[None]:
        """`more` picks the episode, or changes settings as a resume could."""
        self._parent: Episode = pick_episode(run, task, more)
        self._as_arm = as_arm
        with forking(run, more, accept_changes, self) as forks:
            self._forks: Forks = forks
            yield

    def _check(self, steps: int) -> None:
        """Before anything is paid for. `steps` are the most that its forks will copy."""
        parent, forks = self._parent, self._forks
        if parent.broken:
            raise InputError(
                f"Trial {parent.trial} of {parent.task} ended in an error. Resume the run first."
            )
        if not (isinstance(steps, Integral) and 0 <= steps <= len(parent.steps)):
            raise InputError(
                f"--step is how many steps to copy, so from 0 to {len(parent.steps)} in trial "
                f"{parent.trial}, and not {steps!r}."
            )
        self._arm: Arm = forks.player_of(parent, self._as_arm)
        other = None if self._arm.name == parent.arm else self._arm.name
        self._lessons: list[str] = forks.lessons_of(parent, other)
        self._plain: Fork = forks.checked([Fork(parent.key, int(steps), other)])[0]
        ending = {"outcome": parent.outcome, "solved": parent.solved, "steps": len(parent.steps)}
        self.parent = parent.key.stated() | ending
        self.player: str = self._arm.player
        self.as_: str = self._arm.name

    def _asked(
        self, times: int, step: int, lessons: list[str], action: str | None = None, first: int = 1
    ) -> list[Fork]:
        own = None if lessons == self._parent.lessons else lessons
        fork = replace(self._plain, steps=int(step), lessons=own, action=action)
        return [replace(fork, draw=first + number) for number in range(check_times(times))]

    def heading(self) -> str:
        parent = self._parent
        place = f", repeat {parent.repeat}" if parent.repeat > 1 else ""
        place += f", position {parent.position}" if parent.position else ""
        player = f"{BASELINE} (not a model)" if self.player == BASELINE else self.player
        other = "" if self.as_ == parent.arm else f", with the lessons of {self.as_}"
        return (
            f"{parent.env} {parent.task}, {parent.arm}{place}, trial {parent.trial}: "
            f"{_ending(parent)} after {plural(len(parent.steps), 'step')}.\n"
            f"Forks are played by: {player}{other}."
        )


class Forked(OfEpisode, Won):
    """What `mulligan fork` finds."""

    def play(
        self,
        step: int,
        times: int,
        without: int | Sequence[int] | None,
        added: str | Sequence[str] | None,
        action: str | None,
    ) -> None:
        self._check(step)
        parent, step = self._parent, int(step)
        if action is not None and not (isinstance(action, str) and action.strip()):
            raise InputError("--action takes a command, and was given none.")
        if action and step == len(parent.steps):
            raise InputError(
                f"No action can follow the last step. Give a --step from 0 to {step - 1}."
            )
        self.step, self.action = step, action and action.strip()
        asked = self._asked(times, step, self._changed_lessons(without, added), self.action)
        self.unchanged = asked[0] == Fork(parent.key, step) and step >= parent.replayed
        try:
            self._forks.play(asked)
        finally:
            stored = (self._forks.store.episode(fork.key) for fork in asked)
            self.episodes = [episode for episode in stored if episode and not episode.broken]
            Won.__init__(self, self.episodes)
            self.interval = self.interval if self.times == times else None  # Wins finish first.

    def _changed_lessons(
        self, without: int | Sequence[int] | None, added: str | Sequence[str] | None
    ) -> list[str]:
        numbers = without if isinstance(without, Sequence) else [] if without is None else [without]
        texts, most = [added] if isinstance(added, str) else [*(added or ())], len(self._lessons)
        if strangers := [n for n in numbers if n not in range(1, most + 1)]:
            there = f"Choose from 1 to {most}." if most else "It was given none."
            raise InputError(f"Trial {self._parent.trial} has no lesson {strangers[0]!r}. {there}")
        if not all(isinstance(text, str) and text.strip() for text in texts):
            raise InputError("--lesson takes the text of a lesson, and was given none.")
        return [*(text for n, text in enumerate(self._lessons, 1) if n not in numbers), *texts]

    def blocks(self) -> Iterator[Block]:
        yield self.heading()
        rows = []
        for time, fork in enumerate(self.episodes[:MOST_LISTED], 1):
            own = "; ".join(step.action for step in fork.steps[fork.replayed :])
            rows.append([str(time), _ending(fork), shorten(own, 90), str(len(fork.steps))])
        first = f" (the first {MOST_LISTED})" if self.times > MOST_LISTED else ""
        title = f"Forks after {plural(self.step, 'copied step')}{first}"
        yield Table(title, ["time", "verdict", "then played", "steps"], rows, labels=3)
        if self.action and self.episodes[0].steps[self.step].rejected:
            yield f'Note: The game refused "{shorten(self.action, 80)}", so it had no effect.'
        if self.unchanged:
            yield "Note: Nothing was changed, so time 1, with the parent's seeds, is no new try."
        share, interval = percent(self.wins / self.times), span(self.interval)
        yield f"Won {self.wins} of {self.times}: {share} (95% interval {interval})."


def _ending(episode: Episode) -> str:
    truth = ", but correct" if episode.solved else ", but not correct"
    return f"{episode.outcome}{truth if episode.solved != episode.won else ''}"
