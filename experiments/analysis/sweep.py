"""A sweep's figures: a cell for each arm, and each factor's effect with the others held."""

import statistics
from collections.abc import Sequence

from mulligan.experiments.analysis.compare import PairedTest, Rivals, Withheld, correct, unit_of
from mulligan.experiments.analysis.pairs import at_ends
from mulligan.experiments.analysis.results import ArmResults
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.analysis.treatment import why_untested


class SweepCell:
    def __init__(self, levels: dict[str, str | None], arm: Summary) -> None:
        self.levels, self.share = levels, arm.share
        shares = arm.share_by_repeat
        self.spread = statistics.stdev(shares) if len(shares) > 1 else None


class FactorEffect(PairedTest):
    """One test on the mean of its pairs of arms, each of which counts at its own last trial."""

    def __init__(self, factor: str, rivals: Rivals, envs: Sequence[str]) -> None:
        unit, (first, other) = unit_of(rivals), rivals[0]
        self.arm, self.factor = None if factor == "arm" else first.levels["arm"], factor
        self.level, self.against = first.levels[factor], other.levels[factor]
        self.pairs = len(rivals)
        whys = ((each, why_untested(*each, envs, [], each[0].trials(envs))) for each in rivals)
        withheld = next((Withheld(each[why[0]].name, why[1]) for each, why in whys if why), None)
        measured = [m for a, b in rivals for m in at_ends(a, b, envs, unit)]
        super().__init__(measured, rivals, withheld)


class SweepFigures:
    """Of arms that are all of one sweep. Effects are against the first arm's levels."""

    def __init__(
        self, arms: dict[str, ArmResults], summaries: dict[str, Summary], envs: Sequence[str]
    ) -> None:
        manifest = next(iter(arms.values())).run.manifest
        order = {name: place for place, name in enumerate(manifest.arms)}
        shown = [arm.levels for arm in sorted(arms.values(), key=lambda arm: order[arm.name])]
        factors = {
            factor: list(dict.fromkeys(own[factor] for own in shown if factor in own))
            for factor in ["arm", *manifest.settings["sweep"]]
        }
        self.factors = {f: found for f, found in factors.items() if len(found) > (f == "arm")}
        self.cells = {
            name: SweepCell({f: arm.levels.get(f) for f in self.factors}, summaries[name])
            for name, arm in arms.items()
        }
        rivals: dict[tuple[str | None, str, str], list[tuple[ArmResults, ArmResults]]] = {}
        for factor, levels in self.factors.items():
            usual = next(arm.levels[factor] for arm in arms.values() if factor in arm.levels)
            for level in (level for level in levels if level != usual):
                for a, b in _rivals(arms, factor, level, usual):
                    # A control would water down a factor's effect on the arm under study.
                    within = None if factor == "arm" else a.levels["arm"]
                    rivals.setdefault((within, factor, level), []).append((a, b))
        self.effects = [FactorEffect(f, pairs, envs) for (_, f, _), pairs in rivals.items()]
        correct(self.effects)


def _rivals(arms: dict[str, ArmResults], factor: str, level: str, usual: str) -> Rivals:
    """The pairs of arms that are at these two levels, and alike in all else that both have."""
    ours, theirs = ([a for a in arms.values() if a.levels.get(factor) == x] for x in (level, usual))
    return [(a, b) for a in ours for b in theirs if a.is_beside(b, but_for=factor)]
