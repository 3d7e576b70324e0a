"""An arm's wins along a stream, and in each of its orders."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from mulligan.experiments.analysis.results import Arm, Series
from mulligan.experiments.analysis.stats import mean, student, wilson

BLOCKS, SHORTEST_BLOCK = 12, 5  # One position is too few to draw, so a curve has about this many.


def along_stream(arm: Arm, envs: Sequence[str], trial: int) -> dict[str, Any]:
    if not arm.stages:
        return {"wins_by_position": None, "stream": None}
    at: dict[int, list[tuple[int, Series]]] = defaultdict(list)
    orders: dict[int, list[Series]] = defaultdict(list)
    for repeat, series in arm.every(envs):
        at[series.position].append((repeat, series))
        orders[repeat] += [series] if series.solved_by(trial) is not None else []
    retries = [t for _, series in arm.every(envs) for t in series.trials if t.number > trial]
    positions = [position for stage in arm.stages.values() for position in stage.positions]
    return {
        "wins_by_position": [mean(s.result(trial) for _, s in at[p]) for p in positions],
        "stream": {
            "curve": list(_curve(arm, at, trial, max(len(positions) / BLOCKS, SHORTEST_BLOCK))),
            "by_repeat": [
                {
                    "repeat": repeat,
                    "tasks": len(counted),
                    "solved": sum(bool(series.solved_by(trial)) for series in counted),
                }
                for repeat, counted in sorted(orders.items())
            ],
            "retries": len(retries),
            "won_on_retry": sum(retry.won for retry in retries),
        },
    }


def _curve(
    arm: Arm, at: dict[int, list[tuple[int, Series]]], trial: int, size: float
) -> Iterator[dict[str, Any]]:
    for number, (positions, frozen) in arm.stages.items():
        count = max(round(len(positions) / size), 1)
        for start, stop in pairwise(len(positions) * n // count for n in range(count + 1)):
            played = [pair for position in positions[start:stop] for pair in at[position]]
            if counted := [(r, s) for r, s in played if s.solved_by(trial) is not None]:
                last = max(series.position for _, series in counted)
                place = {"stage": number, "frozen": frozen, "from": positions[start], "to": last}
                yield place | _block(counted, trial)


def _block(counted: list[tuple[int, Series]], trial: int) -> dict[str, Any]:
    """The band is Student's over the repeats, and never narrower than Wilson's over episodes."""
    wins = defaultdict(list)
    for repeat, series in counted:
        wins[repeat].append(bool(series.solved_by(trial)))
    won = sum(map(sum, wins.values()))
    low, high = wilson(won, len(counted)) or (0, 1)
    if len(wins) > 1:
        (lower, higher), _ = student([sum(results) / len(results) for results in wins.values()])
        low, high = max(min(low, lower), 0.0), min(max(high, higher), 1.0)
    floors = [series.floor for _, series in counted]
    floor = None if None in floors else mean(floors)
    return {"share": won / len(counted), "interval": [low, high], "floor": floor}
