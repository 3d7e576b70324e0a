"""Reflexion's window, where a retry starts just before the step that its lesson blames."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from mulligan.agents.evaluators.simple import command
from mulligan.memory.window import Window
from mulligan.records import Episode


class Rewind(Window):
    """`tries` are the trials that may fail at one place before it goes further back."""

    recalls_from = "lessons"  # Even with a window of 0, it needs the step that a lesson blames.

    def __init__(self, window: int, tries: Annotated[int, Field(ge=1)] = 3) -> None:
        super().__init__(window)
        self._tries = tries

    def steps_to_copy(self, trials: Sequence[Episode]) -> int:
        """From the last of a task's failed trials.

        Once a place has run out of things to try, it goes half way back, and then to the start. It
        follows the blame again when a trial has got further than any before.
        """
        blames = [_blamed(trial) for trial in trials]
        stuck = trials[blames.index(max(blames)) :]
        spent = [n for n in range(1, len(stuck)) if n + 1 >= self._tries or _repeats(stuck, n)]
        if not spent:
            return blames[-1] - 1
        return min(blames[-1] - 1, trials[-1].replayed // 2) if spent[0] == len(stuck) - 1 else 0


def _blamed(episode: Episode) -> int:
    """Where the reflector named none of its steps, the first that its verdict rests on."""
    named = [episode.blamed or 0, *sorted(episode.evidence)]
    return next((step for step in named if 1 <= step <= len(episode.steps)), 1)


def _repeats(trials: Sequence[Episode], number: int) -> bool:
    """Whether that trial, up to its blamed step, did nothing but what an earlier one had done."""
    length = _blamed(trials[number])
    *earlier, own = ([command(s) for s in t.steps[:length]] for t in trials[: number + 1])
    return own in earlier
