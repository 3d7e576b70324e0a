"""A sweep's figures: a cell for each arm, and each factor's effect with the others held."""

import statistics
from collections.abc import Sequence
from typing import Any

from mulligan.experiments.analysis.compare import Rivals, compare_pooled
from mulligan.experiments.analysis.results import Arm


def describe_sweep(
    arms: dict[str, Arm], summaries: dict[str, Any], envs: Sequence[str]
) -> dict[str, Any] | None:
    """None unless the arms are all of one sweep. Effects are against the first arm's levels."""
    levels, runs = {name: arm.levels for name, arm in arms.items()}, {a.run for a in arms.values()}
    if len(runs) != 1 or not all(levels.values()):
        return None
    [run] = runs
    shown = [own for own in run.meta("sweep").values() if own in levels.values()]  # In its order.
    factors = {
        factor: list(dict.fromkeys(own[factor] for own in shown if factor in own))
        for factor in ["arm", *run.settings["sweep"]]
    }
    factors = {f: found for f, found in factors.items() if len(found) > (f == "arm")}
    usual = {f: next(own[f] for own in levels.values() if f in own) for f in factors}
    rivals: dict[tuple[str | None, str, str], list[tuple[Arm, Arm]]] = {}
    for factor, level in ((f, level) for f in factors for level in factors[f] if level != usual[f]):
        for a, b in _rivals(arms, factor, level, usual[factor]):
            # A control would water down the effect that a factor has on the arm under study.
            within = None if factor == "arm" else a.levels["arm"]
            rivals.setdefault((within, factor, level), []).append((a, b))
    tests = compare_pooled(list(rivals.values()), envs)
    return {
        "factors": factors,
        "cells": {name: _cell(levels[name], factors, summaries[name]) for name in levels},
        "effects": [
            {"arm": arm, "factor": f, "level": level, "against": usual[f], "pairs": len(pairs)}
            | test
            for ((arm, f, level), pairs), test in zip(rivals.items(), tests, strict=True)
        ],
    }


def _rivals(arms: dict[str, Arm], factor: str, level: str, usual: str) -> Rivals:
    """The pairs of arms that are at these two levels, and alike in all else that both have."""
    ours, theirs = ([a for a in arms.values() if a.levels.get(factor) == x] for x in (level, usual))
    return [(a, b) for a in ours for b in theirs if a.is_beside(b, but_for=factor)]


def _cell(
    levels: dict[str, str], factors: dict[str, list[str]], arm: dict[str, Any]
) -> dict[str, Any]:
    shares = arm["share_by_repeat"]
    return {
        "levels": {factor: levels.get(factor) for factor in factors},
        "share": arm["solved_by_trial"][-1] / arm["tasks"] if arm["tasks"] else None,
        "spread": statistics.stdev(shares) if shares[1:] else None,
    }
