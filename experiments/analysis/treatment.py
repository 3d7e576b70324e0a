"""Whether an arm got what it is named for. If not, a test of it would be of something else."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from mulligan.agents.models.roles import Role
from mulligan.experiments.analysis.pairs import Pair
from mulligan.experiments.analysis.results import ArmResults
from mulligan.records import Outcome


@dataclass
class Lack:
    """What an arm went without: in so many `episodes`, `of` those that should have had it."""

    what: Literal[
        "moves", "replies", "lessons", "library", "variation", "parameter", "own_play", "same_games"
    ]
    episodes: int = 0
    of: int = 0


def lack_of(arm: ArmResults, envs: Sequence[str]) -> Lack | None:
    if not arm.settings:
        return None
    played = [t for _, s in arm.every(envs) for t in s.trials if t.outcome != Outcome.ERROR]
    if 2 * (silent := sum(not trial.has_moves for trial in played)) > len(played):
        return Lack("moves", silent, len(played))
    for asked, unusable in arm.replies.values():
        if 2 * unusable > asked:
            return Lack("replies", unusable, asked)
    if arm.settings["library"] and played and not any(trial.from_library for trial in played):
        # An empty one that is being learnt into is no treatment yet.
        return None if arm.settings["learn"] else Lack("library", len(played), len(played))
    if arm.record.recalls == "at will":  # It may well choose to recall seldom.
        due = [trial for trial in played if trial.batch > 1 or arm.is_frozen]
        has_nothing = arm.record.entries_of and not (arm.wrote_entries or arm.is_frozen)
        is_idle = due and not has_nothing and not any(trial.was_told for trial in played)
        return Lack("lessons", len(due), len(due)) if is_idle else None
    due = played if arm.record.recalls == "always" else [t for t in played if t.number > 1]
    untold = sum(not (trial.was_told or trial.replayed) for trial in due)
    is_due = arm.record.recalls in ("always", "at retries")
    return Lack("lessons", untold, len(due)) if is_due and 2 * untold > len(due) else None


def why_untested(
    a: ArmResults, b: ArmResults, envs: Sequence[str], pairs: Sequence[Pair], trial: int
) -> tuple[int, Lack] | None:
    """The side, 0 or 1, that keeps these two from being tested, and what it lacks."""
    for side, (arm, other) in enumerate([(a, b), (b, a)]):
        if lack := lack_of(arm, envs):
            return side, lack
        if trial > 1 and _cannot_vary(arm) and not _cannot_vary(other):
            return side, Lack("variation")
        if any(_parameter(arm, name) != _parameter(other, name) for name in arm.record.dropped):
            return side, Lack("parameter")
    if pairs and a.run is b.run and all(p.a.players(trial) == p.b.players(trial) for p in pairs):
        return 1, Lack("own_play")
    return None


def _cannot_vary(arm: ArmResults) -> bool:
    """Its retries only repeat trial 1, and so are no measure of luck."""
    asks_a_model = any(account.role == Role.ACTOR for account in arm.spend)
    return arm.record.recalls == "nothing" and asks_a_model and _parameter(arm, "temperature") == 0


def _parameter(arm: ArmResults, name: str) -> object:
    return arm.settings.get("extra", {}).get(name, arm.settings.get(name))
