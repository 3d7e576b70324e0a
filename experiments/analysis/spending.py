"""Tokens and cost. A sum is None if a call did not say its own, and the rest is then `at_least`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from mulligan.agents.models.roles import PLAYING_ROLES
from mulligan.experiments.analysis.results import ArmResults
from mulligan.experiments.analysis.stats import ratio
from mulligan.experiments.store.calls import UNSEEN, Spend
from mulligan.experiments.store.reader import RunReader

AFTERWARDS = "forks"  # The role under which a report puts calls that are no part of any arm.


class Sums:
    def __init__(self, spend: Spend) -> None:
        known = not spend.unknown_tokens
        self.calls = spend.calls
        self.total, self.at_least = spend.tokens if known else None, spend.tokens
        self.input, self.input_at_least = spend.input if known else None, spend.input
        self.cached = spend.cached if known and not spend.unknown_cached else None
        self.cached_at_least = spend.cached
        self.output, self.output_at_least = spend.output if known else None, spend.output
        self.cost, self.cost_at_least = None if spend.unknown_cost else spend.cost, spend.cost


class Spending(Sums):
    def __init__(self, spends: Iterable[tuple[str, Spend]]) -> None:
        roles: dict[str, Spend] = defaultdict(Spend)
        for role, spend in spends:
            roles[role] += spend
        super().__init__(sum(roles.values(), Spend()))
        self.by_role = {role: Sums(roles[role]) for role in sorted(roles)}


class ArmSpending(Spending):
    def __init__(self, arm: ArmResults, envs: Sequence[str], trials: int, solved: int) -> None:
        accounts = {account: spend for account, spend in arm.spend.items() if account.env in envs}
        super().__init__((account.role, spend) for account, spend in accounts.items())
        # A lesson is written after its trial, so it is part of the price of the next one.
        due = [(a.trial + (a.role not in PLAYING_ROLES), s.tokens) for a, s in accounts.items()]
        by_trial = [sum(n for t, n in due if min(t, trials) <= end) for end in range(1, trials + 1)]
        is_known, repeats = self.total is not None, int(arm.settings["repeats"])
        self.by_trial = [tokens / repeats for tokens in by_trial] if is_known else None
        self.tasks = len(list(arm.every(envs)))  # In all its repeats.
        self.per_task_at_least = ratio(self.at_least, self.tasks)
        self.per_task = self.per_task_at_least if is_known else None
        self.per_task_solved_at_least = ratio(self.at_least, solved)
        self.per_task_solved = self.per_task_solved_at_least if is_known else None
        self.calls_per_task_solved = ratio(self.calls, solved)


class PerTask:
    """Of one method, which may have been played in several runs."""

    def __init__(self, arms: Sequence[ArmSpending]) -> None:
        tasks = sum(arm.tasks for arm in arms)
        self.at_least = ratio(sum(arm.at_least for arm in arms), tasks)
        self.tokens = None if any(arm.total is None for arm in arms) else self.at_least
        cost = ratio(sum(arm.cost_at_least for arm in arms), tasks)
        self.cost = None if any(arm.cost is None for arm in arms) else cost


def spent_by(runs: Sequence[RunReader], from_cache: bool) -> Spending | None:
    """What they paid for, or what they took from the cache. It is not known of imports."""
    if not any(run.manifest.settings for run in runs):
        return None
    spends = (pair for run in runs for pair in run.spend(from_cache).items())
    seen = [(AFTERWARDS if key.fork else r, roles[r]) for key, roles in spends for r in roles]
    arms = (arm for run in runs for arm in run.manifest.arms.values() if not from_cache)
    return Spending([*seen, *((role, UNSEEN) for arm in arms for role in arm.unmetered)])
