"""What an arm's memory holds, recalls and costs."""

from collections.abc import Sequence
from typing import Any

from mulligan.agents.models.roles import PLAYING_ROLES
from mulligan.experiments.analysis.results import Arm
from mulligan.experiments.analysis.stats import mean
from mulligan.experiments.store.calls import Spend
from mulligan.experiments.store.history import entries_at


def describe_memory(arm: Arm, envs: Sequence[str]) -> dict[str, Any] | None:
    """Sizes are means over repeats, at the end. The rest is over the episodes in `envs`."""
    has_entries = arm.has_entries
    is_judged = any(account.role == "judge" for account in arm.spend)
    if not (arm.settings and (has_entries or is_judged or arm.stages)):
        return None
    repeats, positions = (
        range(1, arm.settings["repeats"] + 1),
        [s.positions for s in arm.stages.values()],
    )
    end = positions[-1][-1] if positions else None
    held = [entries_at(arm.run, arm.name, repeat, end) for repeat in repeats if has_entries]
    bad_replies = sum(
        change["op"] == "bad_reply"
        for repeat in repeats
        for key, changes in arm.run.changes(arm.name, repeat)
        if key.env in envs and (not positions or any(key.position in p for p in positions))
        for change in changes
    )
    trials = [(s, t) for _, s in arm.every(envs) for t in s.trials if t.outcome != "error"]
    asked = [trial for series, trial in trials if is_judged and not series.frozen]
    paid = (s for a, s in arm.spend.items() if a.env in envs and a.role not in PLAYING_ROLES)
    spent = sum(paid, Spend())
    return {
        "entries": mean(map(len, held)),
        "size": mean(entries.size for entries in held),
        "recalled": mean(trial.recalled for _, trial in trials),
        "spent": None if spent.unknown_tokens else spent.tokens,
        "spent_at_least": spent.tokens,
        "bad_replies": bad_replies + sum(trial.judged is None for trial in asked),
        "judged_rightly": mean(t.judged == t.won for t in asked if t.judged is not None),
    }
