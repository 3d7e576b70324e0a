"""What secrets let a report say: the floor, the ceiling, and how many mistakes were made again."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from mulligan.experiments.analysis.results import Arm, Mistake, Series, Trial
from mulligan.experiments.analysis.stats import mean
from mulligan.experiments.planning.order import seeded_order

Turn = list[tuple[Series, Trial]]  # Episodes that a memory recalls for before it is shown any.


def between_the_lines(
    arms: dict[str, Arm], figures: dict[str, Any], envs: Sequence[str]
) -> dict[str, Any] | None:
    """A section's floor, ceiling and worlds. Each arm's `figures` gain their own `secrets`."""
    every = {name: [series for _, series in arm.every(envs)] for name, arm in arms.items()}
    for arm in figures.values():
        arm["secrets"] = None
    if not any(series.has_secrets for listed in every.values() for series in listed):
        return None
    shares = {n: f["solved_by_trial"][-1] / f["tasks"] for n, f in figures.items() if f["tasks"]}
    told = [name for name in shares if arms[name].is_told]

    def ceiling_of(arm: Arm) -> tuple[str | None, float | None]:
        """Where some tasks have no secrets, told is no ceiling: it just tries those again."""
        name = next((name for name in told if arm.is_beside(arms[name], but_for="arm")), None)
        return name, shares[name] if name and all(s.has_secrets for s in every[name]) else None

    floors: list[float | None] = []
    worlds: dict[str, set[Any]] = defaultdict(set)
    for name, arm in arms.items():
        counted = [s for s in every[name] if s.solved_by(figures[name]["trials"]) is not None]
        floors += (own := [series.floor for series in counted])
        floor, way = None if None in own else mean(own), None
        if (ceiling := ceiling_of(arm)[1]) is not None and floor is not None and ceiling > floor:
            way = (shares[name] - floor) / (ceiling - floor)
        figures[name]["secrets"] = {"share_of_way": way, "ceiling": ceiling} | _mistakes(
            arm, every[name]
        )
        for (env, _), repeats in arm.tasks(envs).items():
            worlds[env] |= {series.world for series in repeats.values()} - {None}
    ceilings = {figures[name]["secrets"]["ceiling"] for name in arms}  # A sweep may have several.
    return {
        "floor": None if None in floors else mean(floors),
        "ceiling": ceilings.pop() if len(ceilings) == 1 else None,
        "ceiling_arm": ceiling_of(next(iter(arms.values())))[0],
        "worlds": {env: sorted(found) for env, found in worlds.items() if found},
    }


def _mistakes(arm: Arm, every: list[Series]) -> dict[str, Any]:
    breaks = sum(len(trial.mistakes) for series in every for trial in series.trials)
    repeated = None if arm.is_frozen else sum(series.repeated for series in every)
    share = repeated / breaks if breaks and repeated is not None else None
    return {"breaks": breaks, "repeated": repeated, "repeated_share": share}


def mark_repeated(arm: Arm) -> None:
    """Count, in each series, the mistakes of which the arm's memory had been shown the like."""
    by_repeat: dict[int, list[Series]] = defaultdict(list)
    for repeat, series in arm.every():
        by_repeat[repeat].append(series)
    for repeat, every in by_repeat.items():
        if not any(series.has_secrets for series in every):
            continue
        for turns in _memories(arm, repeat, every):
            made: set[Mistake] = set()
            for turn in turns:
                for series, trial in turn:
                    series.repeated += len(made & trial.mistakes)
                made.update(*(trial.mistakes for series, trial in turn if not series.frozen))


def _memories(arm: Arm, repeat: int, every: list[Series]) -> list[list[Turn]]:
    """The turns of each memory, in the order of the protocol."""
    turns: dict[tuple[int, int], Turn] = defaultdict(list)
    size = arm.settings.get("batch", 1)
    if arm.stages:
        first = {p: p - (p - lap.start) % size for lap in arm.passes for p in lap}
        for series in every:
            for trial in series.trials:
                batch = first.get(series.position, series.position)
                turns[batch, trial.number].append((series, trial))
    elif arm.across_tasks:
        played: dict[int, int] = defaultdict(int)
        order = seeded_order(arm.planned, arm.settings["seed"], repeat)
        for series in filter(None, (arm.series.get(task, {}).get(repeat) for task in order)):
            for trial in series.trials:
                turns[trial.number, played[trial.number] // size].append((series, trial))
                played[trial.number] += 1
    else:
        return [[[(series, trial)] for trial in series.trials] for series in every]
    return [[turns[place] for place in sorted(turns)]]
