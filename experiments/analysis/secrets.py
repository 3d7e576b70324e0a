"""What secrets let a report say: the floor, the ceiling, and how many mistakes were made again."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mulligan.experiments.analysis.results import ArmResults, Mistake, Played, Series
from mulligan.experiments.analysis.stats import mean, ratio


@dataclass
class Bounds:
    floor: float | None
    ceiling: float | None
    ceiling_arm: str | None
    worlds: dict[str, list[int | str]]


class SecretFigures:
    def __init__(self, arm: ArmResults, every: list[Series], ceiling: float | None) -> None:
        self.share_of_way: float | None = None  # From the floor to the ceiling.
        self.ceiling = ceiling
        self.breaks = sum(len(trial.mistakes) for series in every for trial in series.trials)
        self.repeated = repeated = None if arm.is_frozen else sum(s.repeated for s in every)
        self.repeated_share = None if repeated is None else ratio(repeated, self.breaks)


def floor_and_ceiling(
    arms: dict[str, ArmResults], shares: Mapping[str, float | None], envs: Sequence[str]
) -> tuple[Bounds | None, dict[str, SecretFigures]]:
    """Of all the arms, and each one's figures, given the share that each has solved."""
    every = {name: [series for _, series in arm.every(envs)] for name, arm in arms.items()}
    if not any(series.has_secrets for listed in every.values() for series in listed):
        return None, {}
    told = [name for name in arms if arms[name].record.is_told and shares[name] is not None]

    def ceiling_of(arm: ArmResults) -> tuple[str | None, float | None]:
        """Where some tasks have no secrets, told is no ceiling: it just tries those again."""
        name = next((name for name in told if arm.is_beside(arms[name], but_for="arm")), None)
        return name, shares[name] if name and all(s.has_secrets for s in every[name]) else None

    floors: list[float | None] = []
    worlds: dict[str, set[int | str]] = defaultdict(set)
    figures = {name: SecretFigures(a, every[name], ceiling_of(a)[1]) for name, a in arms.items()}
    for name, arm in arms.items():
        trials = arm.trials(envs)
        floors += (own := [s.floor for s in every[name] if s.solved_by(trials) is not None])
        floor, ceiling = None if None in own else mean(own), figures[name].ceiling
        if floor is not None and ceiling is not None and ceiling > floor:
            figures[name].share_of_way = ((shares[name] or 0) - floor) / (ceiling - floor)
        for (env, _), repeats in arm.tasks(envs).items():
            worlds[env] |= {s.game.world for s in repeats.values() if s.game.world is not None}
    ceilings = {own.ceiling for own in figures.values()}  # A sweep may have several.
    return Bounds(
        None if None in floors else mean(floors),
        ceilings.pop() if len(ceilings) == 1 else None,
        ceiling_of(next(iter(arms.values())))[0],
        {env: sorted(found) for env, found in worlds.items() if found},
    ), figures


def mark_repeated(arm: ArmResults) -> None:
    """Count, in each series, the mistakes of which the arm's memory had been shown the like."""
    batches: dict[tuple[int, ...], list[tuple[Series, Played]]] = defaultdict(list)
    for number, (repeat, series) in enumerate(arm.every()):
        memory = 0 if arm.stages or arm.record.across_tasks else number
        for trial in series.trials if series.has_secrets else []:
            batches[repeat, memory, trial.batch, trial.number].append((series, trial))
    made: dict[tuple[int, ...], set[Mistake]] = defaultdict(set)
    for (repeat, memory, *_), batch in sorted(batches.items(), key=lambda item: item[0]):
        for series, trial in batch:
            series.repeated += len(made[repeat, memory] & trial.mistakes)
        shown = (trial.mistakes for series, trial in batch if not series.frozen)
        made[repeat, memory].update(*shown)
