"""What an arm's memory holds, recalls and costs."""

from collections.abc import Sequence

from mulligan.agents.models.roles import PLAYING_ROLES, Role
from mulligan.experiments.analysis.results import ArmResults
from mulligan.experiments.analysis.stats import mean
from mulligan.experiments.store.calls import Spend
from mulligan.experiments.store.history import entries_at


class MemoryFigures:
    """Sizes are means over memories, at the end. The rest is over the episodes in `envs`."""

    def __init__(self, arm: ArmResults, envs: Sequence[str], is_judged: bool) -> None:
        repeats = range(1, arm.settings["repeats"] + 1)
        positions = [stage.positions for stage in arm.stages.values()]
        end = positions[-1][-1] if positions else None
        own = arm.planned.keys() & envs if arm.record.entries_of else ()
        streams = set(map(arm.run.manifest.stream_of, own))
        held = [entries_at(arm.run, arm.name, n, end, env) for n in repeats for env in streams]
        bad_replies = sum(
            key.env in envs and (not positions or any(key.position in p for p in positions))
            for key in arm.bad_replies
        )
        trials = [(s, t) for _, s in arm.every(envs) for t in s.trials if t.outcome != "error"]
        asked = [trial for series, trial in trials if is_judged and not series.frozen]
        paid = (s for a, s in arm.spend.items() if a.env in envs and a.role not in PLAYING_ROLES)
        spent = sum(paid, Spend())
        self.entries, self.size = mean(map(len, held)), mean(entries.size for entries in held)
        self.recalled = mean(trial.recalled for _, trial in trials)
        self.dropped = mean(trial.dropped for _, trial in trials)
        self.episodes_cut = sum(trial.dropped > 0 for _, trial in trials)
        self.spent = None if spent.unknown_tokens else spent.tokens
        self.spent_at_least = spent.tokens
        self.bad_replies = bad_replies + sum(trial.judged is None for trial in asked)
        self.judged_rightly = mean(t.judged == t.won for t in asked if t.judged is not None)


def memory_figures(arm: ArmResults, envs: Sequence[str]) -> MemoryFigures | None:
    is_judged = any(account.role == Role.JUDGE for account in arm.spend)
    was_cut = any(trial.dropped for _, series in arm.every(envs) for trial in series.trials)
    has_figures = arm.settings and (arm.record.entries_of or is_judged or arm.stages or was_cut)
    return MemoryFigures(arm, envs, is_judged) if has_figures else None
