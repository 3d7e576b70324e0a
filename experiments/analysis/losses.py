"""The share of an arm's losses that each cause has."""

from collections import Counter
from typing import Any

from mulligan.experiments.analysis.stats import wilson
from mulligan.experiments.store.losses import CAUSES, SortedLosses


class LossFigures:
    """First contacts are counted. The other shares are estimated from a sample, by noisy forks."""

    def __init__(self, found: SortedLosses, arm: str, player: str) -> None:
        self.arm, self.player, self.only, self.total = arm, player, found.only, found.total
        counts = Counter(loss.cause for loss in found.losses)
        self.losses: dict[str, int] = {cause: counts[cause] for cause in CAUSES}
        self.first_contacts = counts["first_contact"]
        self.sampled = len(found.losses) - self.first_contacts
        # Of those not written, the ones that an entry would have saved, had it been kept.
        self.removed = sum(bool(loss.removed) for loss in found.losses)
        self.mostly_removed = 2 * self.removed > counts["not_written"]
        first = self.first_contacts / self.total if self.total else 0
        self.shares = {"first_contact": first} if self.total else {}
        self.intervals = {cause: [share, share] for cause, share in self.shares.items()}
        for cause in CAUSES[1:]:
            if ends := wilson(counts[cause], self.sampled):
                self.shares[cause] = (1 - first) * counts[cause] / self.sampled
                self.intervals[cause] = [(1 - first) * end for end in ends]
        # Of each cause, a usual loss with the fewest entries to read.
        plainest = sorted(found.losses, key=lambda loss: len(loss.unrecalled or loss.recalled))
        plainest.sort(key=lambda loss: bool(loss.removed) != self.mostly_removed)
        first_of = {loss.cause: loss.key for loss in reversed(plainest)}
        self.examples: dict[str, dict[str, Any]] = {
            cause: first_of[cause].stated() for cause in CAUSES if counts[cause]
        }
