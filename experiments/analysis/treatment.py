"""Whether an arm got what it is named for. If not, a test of it would be of something else."""

from collections.abc import Sequence
from typing import Any

from mulligan.agents.models.roles import Role
from mulligan.experiments.analysis.pairs import Pair
from mulligan.experiments.analysis.results import ArmResults
from mulligan.experiments.analysis.stats import ratio
from mulligan.experiments.planning.envs import spellings
from mulligan.experiments.store.conditions import Conditions, Lack
from mulligan.records import Outcome


def lack_of(arm: ArmResults, envs: Sequence[str]) -> Lack | None:
    if not arm.settings:
        return arm.stated.lack
    played = [t for _, s in arm.every(envs) for t in s.trials if t.outcome != Outcome.ERROR]
    if 2 * (silent := sum(not trial.has_moves for trial in played)) > len(played):
        return Lack("moves", silent, len(played))
    for asked, unusable in arm.replies.values():
        if 2 * unusable > asked:
            return Lack("replies", unusable, asked)
    if arm.settings["library"] and played and not any(trial.from_library for trial in played):
        # An empty one that is being learnt into is no treatment yet.
        return None if arm.settings["learn"] else Lack("library", len(played), len(played))
    # Any memory must recall something if it has had the chance, though it may choose to seldom.
    had_chance = arm.by_repeat or arm.is_frozen or any(trial.number > 1 for trial in played)
    is_idle = not any(trial.was_told or trial.replayed for trial in played)
    if arm.record.recalls not in (None, "nothing") and played and had_chance and is_idle:
        return Lack("lessons", len(played), len(played))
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
        if trial > 1 and _cannot_vary(arm) and _learns(other):
            return side, Lack("variation")
        if any(_parameter(arm, name) != _parameter(other, name) for name in arm.record.dropped):
            return side, Lack("parameter")
    if pairs and a.run is b.run and all(p.a.players(trial) == p.b.players(trial) for p in pairs):
        return 1, Lack("own_play")
    return None


def conditions_of(arm: ArmResults, envs: Sequence[str]) -> Conditions:
    last = arm.trials(envs)
    known = [series for _, series in arm.every(envs) if series.solved_by(last) is not None]
    recorded, stated = arm.run.manifest.envs, arm.stated
    samples = {*stated.sample_envs, *(env for env in recorded if recorded[env].is_sample)}
    met = ratio(sum(series.was_met for series in known), len(known)) or 0
    return Conditions(
        lack=lack_of(arm, envs),
        overlap=max(met, stated.overlap),
        cannot_vary=_cannot_vary(arm),
        has_changed=arm.run.manifest.has_changed or stated.has_changed,
        sample_envs=[env for env in envs if env in samples or env in spellings(env)[1:]],
    )


def to_export(arm: ArmResults) -> dict[str, Any]:
    """Its conditions, less those that an import finds in the episodes."""
    found = conditions_of(arm, list(arm.planned))
    found.sample_envs = [env for env in found.sample_envs if env not in spellings(env)[1:]]
    found.overlap *= bool(arm.is_frozen or arm.settings.get("library"))
    return found.model_dump(exclude_defaults=True)


def _learns(arm: ArmResults) -> bool:
    """Whether a retry may be told more than trial 1 was."""
    if not arm.settings:
        return any(trial.was_told for _, series in arm.every() for trial in series.trials[1:])
    return arm.record.recalls not in ("nothing", "always") and not arm.is_frozen


def _cannot_vary(arm: ArmResults) -> bool:
    """Its retries only repeat trial 1, and so are no measure of luck."""
    asks_a_model = any(a.role == Role.ACTOR and spend.calls for a, spend in arm.spend.items())
    is_greedy = asks_a_model and _parameter(arm, "temperature") == 0
    repeats_itself = is_greedy and arm.record.recalls == "nothing" and arm.settings["trials"] > 1
    return arm.stated.cannot_vary or repeats_itself


def _parameter(arm: ArmResults, name: str) -> object:
    return arm.settings.get("extra", {}).get(name, arm.settings.get(name))
