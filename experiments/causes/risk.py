"""The patience that saves the most steps while the share of wins cut stays under a risk."""

import bisect
import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from mulligan.experiments.analysis.stats import ALPHA, upper_bound
from mulligan.experiments.causes.judge import Factory, played_once, stopping_step
from mulligan.records import Episode

MOST_PATIENCE = 10_000


def choose_patience(
    episodes: Sequence[Episode], at: Callable[[int], Factory], risk: float
) -> dict[str, Any]:
    """Patiences are tried from the most cautious down, as far as the first that fails.

    In that fixed order no correction is needed for trying many.
    """
    wins = [e for e in played_once(episodes).values() if e.won and e.steps]
    totals = Counter(win.key[:2] for win in wins)
    needs = [(_least_patience(win, at), win.key[:2]) for win in wins]
    chosen: dict[str, Any] = {"patience": None, "wins_cut_at_most": None}
    # Between two wins' needs the same wins are cut, and the lowest patience saves the most.
    for patience in sorted({1, *(min(need, MOST_PATIENCE) for need, _ in needs)}, reverse=True):
        cut = Counter(task for need, task in needs if need > patience)
        if (bound := upper_bound([(cut[task], total) for task, total in totals.items()])) > risk:
            break
        chosen = {"patience": patience, "wins_cut_at_most": bound}
    enough = math.ceil(math.log(ALPHA) / math.log1p(-risk))  # If none of them is cut.
    more = 0 if chosen["patience"] else max(enough - len(wins), 1)
    return chosen | {"risk": risk, "more_wins_needed": more, "tasks_won": len(totals)}


def _least_patience(win: Episode, at: Callable[[int], Factory]) -> int:
    """More patience never cuts sooner, so the least that spares the win can be bisected for."""

    def spares(patience: int) -> bool:
        return stopping_step(win, at(patience)) is None

    return 1 + bisect.bisect_left(range(1, MOST_PATIENCE + 1), True, key=spares)
