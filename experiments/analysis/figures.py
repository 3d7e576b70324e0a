"""All the figures of some arms in some envs."""

from collections.abc import Sequence

from mulligan.experiments.analysis.compare import compare
from mulligan.experiments.analysis.results import ArmResults
from mulligan.experiments.analysis.secrets import floor_and_ceiling
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.analysis.sweep import SweepFigures


class Figures:
    def __init__(self, arms: dict[str, ArmResults], envs: Sequence[str]) -> None:
        arms = {n: a for n, a in arms.items() if a.tasks(envs) or any(e in a.planned for e in envs)}
        self.arms = {name: Summary(arm, envs) for name, arm in arms.items()}
        self.comparisons = compare(arms, envs)
        shares = {name: summary.share for name, summary in self.arms.items()}
        self.secrets, of_arms = floor_and_ceiling(arms, shares, envs)
        for name, secrets in of_arms.items():
            self.arms[name].secrets = secrets
        is_sweep = len({a.run for a in arms.values()}) == 1 and all(a.levels for a in arms.values())
        self.sweep = SweepFigures(arms, self.arms, envs) if is_sweep else None
