"""Sees when an episode keeps wasting steps and finds nothing new.

A step makes progress when it shows new text, reaches a new state or sets a best score. From
there on, a step is wasted when it shows what another step has shown since, and all commands with
no effect show the same. So walking back through known rooms is free, and going round again is not.
"""

import math
from dataclasses import replace

from mulligan.agents.evaluators.simple import command, quoted
from mulligan.records import USUAL_STEPS, Episode, Outcome, Step, Verdict

_FEWEST = 4  # However late it is, a few slips do not end an episode.
# With no patience given: the share of the steps left that may be wasted, and the fewest.
_CAUTIOUS_SHARE, _CAUTIOUS_FEWEST = 0.6, 10
_NUDGE = (
    "You are going round in circles: your last moves brought nothing new. Try something different"
)


class Progress:
    """`patience` is the wasted steps allowed at the start. It shrinks with the steps left.

    Without it, the env's is taken. If the env states none, it is cautious and grows with the limit.
    """

    _threat = ", or this attempt will be stopped."

    def __init__(
        self, patience: int | None = None, nudge: bool = False, env_patience: int | None = None
    ) -> None:
        self.patience = patience or env_patience
        self._may_nudge = nudge
        self._read = 0
        self._texts: set[str] = set()
        self._states: set[str | None] = {None}
        self._score = self._best = 0.0
        self._last_progress = 0
        self._shown_since: set[tuple[str | None, str] | None] = set()
        self._wasted: list[int] = []

    def evaluate(self, episode: Episode) -> Verdict | str | None:
        if not self._read:
            self._texts.add(episode.intro)
            self._states.add(episode.start_state)
        for step in episode.steps[self._read :]:
            self._take(step)
        if len(self._wasted) < self._allowance(episode):
            return None
        if self._may_nudge:
            self._may_nudge, self._wasted = False, []
            return _NUDGE + self._threat
        return self._verdict(episode.steps)

    def _take(self, step: Step) -> None:
        self._read += 1
        self._score = self._score + step.reward if step.score is None else step.score
        if self._read == 1:
            self._best = min(0.0, self._score)  # Some games count up from below zero.
        no_effect = step.rejected or not step.action
        new_text = not no_effect and step.observation not in self._texts
        shown = None if no_effect else (step.state, step.observation)
        if new_text or self._score > self._best or (step.action and step.state not in self._states):
            self._last_progress, self._shown_since, self._wasted = self._read, set(), []
        elif shown in self._shown_since:
            self._wasted.append(self._read)
        self._best = max(self._best, self._score)
        self._texts.add(step.observation)
        self._states.add(step.state)
        self._shown_since.add(shown)

    def _allowance(self, episode: Episode) -> int:
        if self.patience is None:
            left = episode.max_steps - len(episode.steps) if episode.max_steps else USUAL_STEPS
            return max(_CAUTIOUS_FEWEST, math.ceil(round(_CAUTIOUS_SHARE * left, 9)))
        share_left = 1 - len(episode.steps) / episode.max_steps if episode.max_steps else 1
        return max(min(_FEWEST, self.patience), math.ceil(round(self.patience * share_left, 9)), 1)

    def _verdict(self, steps: list[Step]) -> Verdict:
        count = len(steps)
        if period := _period(steps):
            first = count - period
            while first and _same(steps[first - 1], steps[first - 1 + period]):
                first -= 1
            moves = [quoted(step) for step in steps[first : first + period]]
            listed = ", ".join(moves if period <= 4 else [*moves[:4], "..."])
            what = listed if period == 1 else f"a cycle of {period} moves ({listed})"
            reason = f"Steps {first + 1} to {count} repeat {what} and get the same replies."
            return Verdict(Outcome.LOOP, reason, tuple(range(first + 1, count + 1)))
        reason = (
            f"Steps {self._last_progress + 1} to {count} brought nothing new, and "
            f"{len(self._wasted)} of them had no effect or showed the same thing again."
        )
        return Verdict(Outcome.STALL, reason, tuple(self._wasted))


class Watch(Progress):
    """The default evaluator. It says the same, and lets the episode go on."""

    _threat = "."

    def evaluate(self, episode: Episode) -> Verdict | str | None:
        said = super().evaluate(episode)
        return replace(said, stops=False) if isinstance(said, Verdict) else said


def _same(a: Step, b: Step) -> bool:
    return (command(a), a.observation, a.state) == (command(b), b.observation, b.state)


def _period(steps: list[Step]) -> int | None:
    """The length of the shortest cycle that the steps end with twice over."""
    for period in range(1, len(steps) // 2 + 1):
        if all(_same(steps[-back], steps[-back - period]) for back in range(1, period + 1)):
            return period
    return None
