"""An arm's wins along a stream, and in each of its orders."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from mulligan.experiments.analysis.repeats import Cell, over_repeats
from mulligan.experiments.analysis.results import ArmResults, Series
from mulligan.experiments.analysis.stats import mean

BLOCKS, SHORTEST_BLOCK = 12, 5  # One position is too few to draw, so a curve has about this many.
AtPosition = dict[int, list[tuple[int, Series]]]  # With each one's repeat.


@dataclass
class RepeatWins:
    repeat: int
    tasks: int
    solved: int


class Stretch:
    """Some positions."""

    def __init__(self, start: int, counted: list[tuple[int, Series]], trial: int) -> None:
        self.stage, self.frozen = counted[0][1].stage, counted[0][1].frozen
        self.from_, self.to = start, max(series.position for _, series in counted)
        cells = [Cell(s.game.task, repeat, bool(s.solved_by(trial))) for repeat, s in counted]
        self.share = sum(cell.value for cell in cells) / len(cells)
        self.interval = over_repeats(self.share, cells, typical=False)
        floors = [series.floor for _, series in counted]
        self.floor = None if None in floors else mean(floors)


class StreamFigures:
    def __init__(self, arm: ArmResults, envs: Sequence[str], trial: int) -> None:
        orders: dict[int, list[bool]] = defaultdict(list)
        for repeat, series in arm.every(envs):
            orders[repeat] += [] if (solved := series.solved_by(trial)) is None else [solved]
        retries = [t for _, series in arm.every(envs) for t in series.trials if t.number > trial]
        self.curve = curve_of(arm.positions(envs), arm.every(envs), trial)
        self.by_repeat = [RepeatWins(n, len(own), sum(own)) for n, own in sorted(orders.items())]
        self.retries, self.won_on_retry = len(retries), sum(retry.won for retry in retries)


def wins_by_position(arm: ArmResults, envs: Sequence[str], trial: int) -> list[float | None]:
    at = _by_position(arm.every(envs))
    positions = (position for span in arm.positions(envs) for position in span)
    return [mean(series.result(trial) for _, series in at[position]) for position in positions]


def curve_of(
    spans: Sequence[range], every: Iterable[tuple[int, Series]], trial: int
) -> list[Stretch]:
    at, curve = _by_position(every), []
    size = max(sum(map(len, spans)) / BLOCKS, SHORTEST_BLOCK)
    for positions in spans:
        count = max(round(len(positions) / size), 1)
        for start, stop in pairwise(len(positions) * n // count for n in range(count + 1)):
            played = [pair for position in positions[start:stop] for pair in at[position]]
            if counted := [(r, s) for r, s in played if s.solved_by(trial) is not None]:
                curve.append(Stretch(positions[start], counted, trial))
    return curve


def _by_position(every: Iterable[tuple[int, Series]]) -> AtPosition:
    at: AtPosition = defaultdict(list)
    for repeat, series in every:
        at[series.position].append((repeat, series))
    return at
