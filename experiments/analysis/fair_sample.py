"""Which of an arm's episodes its figures may rest on, in a run or a log that is not whole."""

import itertools
import math
from collections import Counter

from mulligan.experiments.analysis.results import ArmResults


def keep_fair_sample(arm: ArmResults, side_by_side: int) -> None:
    if arm.stages:
        _keep_common_start(arm)
    else:
        _keep_whole_stretch(arm, side_by_side)
    if not arm.settings:
        _skip_missing_start(arm)


def _keep_whole_stretch(arm: ArmResults, side_by_side: int) -> None:
    """Count only the stretch of the order of play that is complete from its start.

    Wins finish first, so until a run is over, the tasks that have finished are no fair sample.
    Nor is a stretch shorter than what was played side by side: only its speed would set it apart.
    """
    complete_to = math.inf
    ranked = {(repeat, series.rank): series for repeat, series in arm.every()}
    ranks = range(1, sum(map(len, arm.planned.values())) + 1)
    for repeat in range(1, arm.settings.get("repeats", 1) + 1):
        played = [ranked.get((repeat, rank)) for rank in ranks]
        settled = [series.settled_to if series else 0 for series in played]
        if repeat == 1:
            complete_to = min(settled[:side_by_side], default=math.inf)
        elif arm.by_repeat:  # A memory that is half way is not like one that is done.
            complete_to = min([complete_to, *settled])
        for series, trial in zip(played, settled, strict=True):
            complete_to = min(complete_to, trial)
            if series:
                series.counts_to = complete_to


def _skip_missing_start(arm: ArmResults) -> None:
    """Where a log begins at a later trial, none before it is known to have solved nothing."""
    for env in {env for env, _ in arm.series}:
        first = min(series.trials[0].number for _, series in arm.every([env]))
        for _, series in arm.every([env]):
            series.counts_from = first


def _keep_common_start(arm: ArmResults) -> None:
    """Count only the positions that every repeat has played, so that all have learnt as long."""
    if arm.settings:
        trial, is_apart = int(arm.limit([])), arm.run.manifest.envs_apart
        for envs in [[env] for env in arm.planned] if is_apart else [list(arm.planned)]:
            known = Counter(s.position for _, s in arm.every(envs) if s.result(trial) is not None)
            first_gap = next(p for p in itertools.count(1) if known[p] < arm.settings["repeats"])
            for _, series in arm.every(envs):
                series.counts_to = math.inf if series.position < first_gap else 0
