"""One arm's figures over some envs. None always means unknown."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from mulligan.agents.models.roles import PLAYING_ROLES
from mulligan.experiments.analysis.audit import sum_marks
from mulligan.experiments.analysis.results import Arm, Series, Trial
from mulligan.experiments.analysis.stats import mean, wilson
from mulligan.experiments.config.files import flattened
from mulligan.experiments.store.calls import Spend
from mulligan.memory.records import Outcome

Repeats = dict[int, Series]


def summarise(arm: Arm, envs: Sequence[str]) -> dict[str, Any]:
    tasks = list(arm.tasks(envs).values())
    every = [series for repeats in tasks for series in repeats.values()]
    limit = arm.limit(envs)
    last = arm.last_trial(envs) if math.isinf(limit) else int(limit)
    trials = range(1, last + 1)
    curve = [_count(tasks, Series.solved_by, trial) for trial in trials]
    repeats = arm.settings.get("repeats") or max(map(len, tasks), default=1)
    results = [series.solved_by(last) for series in every]
    errors = sum(s.broken and result is None for s, result in zip(every, results, strict=True))
    planned = repeats * sum(len(arm.planned.get(env, ())) for env in envs)
    episodes = [trial for series in every for trial in series.trials]
    marked = any(trial.correct is not None for trial in episodes)
    return {
        "models": sorted(arm.models),
        "part_settings": {k: v for k, v in flattened(arm.settings).items() if "." in k},
        "trials": last,
        "repeats": repeats,
        "tasks": curve[-1][1],
        "errors": errors,
        "unfinished": results.count(None) - errors + max(planned - len(every), 0),
        "solved_by_trial": [solved for solved, _ in curve],
        "known_by_trial": [known for _, known in curve],
        "interval_by_trial": [wilson(*point) for point in curve],
        "visible_by_trial": [_count(tasks, _visible, t)[0] for t in trials] if marked else None,
        "by_type": _by_type(tasks, last),
        "verdicts": dict(Counter(trial.outcome for trial in episodes).most_common()),
        "score": mean(s.trials[-1].score for s in every if s.solved_by(last) is not None),
        **_steps([trial for trial in episodes if trial.outcome != Outcome.ERROR]),
        "tokens": _tokens(arm, envs, last, repeats, results.count(True)) if arm.settings else None,
        "audit": sum_marks([mark for series in every for mark in series.marks]),
    }


def _visible(series: Series, trial: int) -> bool | None:
    return None if series.solved_by(trial) is None else series.won_by(trial)


def _count(
    tasks: Iterable[Repeats], result: Callable[[Series, int], bool | None], trial: int
) -> tuple[float, int]:
    """The tasks solved, each by its mean over repeats, and the tasks whose result is known."""
    means = [mean(result(series, trial) for series in repeats.values()) for repeats in tasks]
    known = [share for share in means if share is not None]
    solved = round(math.fsum(known), 9)
    return int(solved) if solved == int(solved) else solved, len(known)


def _by_type(tasks: list[Repeats], trial: int) -> dict[str, Any]:
    groups = defaultdict(list)
    for repeats in tasks:
        if kind := next(filter(None, (series.task_type for series in repeats.values())), None):
            groups[kind].append(repeats)
    counts = {kind: _count(groups[kind], Series.solved_by, trial) for kind in sorted(groups)}
    return {
        kind: {"tasks": known, "solved": solved, "interval": wilson(solved, known)}
        for kind, (solved, known) in counts.items()
    }


def _steps(episodes: list[Trial]) -> dict[str, Any]:
    steps = sum(trial.steps for trial in episodes)
    told = sum(trial.steps for trial in episodes if trial.rejected is not None)
    return {
        "steps": steps,
        "steps_to_win": mean(trial.steps for trial in episodes if trial.won and trial.steps),
        "rejected": sum(trial.rejected or 0 for trial in episodes) / told if told else None,
        "repaired": sum(trial.repaired for trial in episodes) / steps if steps else None,
        "reasked": sum(trial.reasked for trial in episodes) / steps if steps else None,
    }


def _tokens(arm: Arm, envs: Sequence[str], last: int, repeats: int, solved: int) -> dict[str, Any]:
    accounts = [(t, role, spend) for (env, t, role), spend in arm.spend.items() if env in envs]
    figures = describe_spend((role, spend) for _, role, spend in accounts)
    # A lesson is written after its trial, so it is part of the price of the next one.
    due = [(trial + (role not in PLAYING_ROLES), spend.tokens) for trial, role, spend in accounts]
    by_trial = [sum(n for t, n in due if min(t, last) <= trial) for trial in range(1, last + 1)]
    known = figures["total"] is not None
    return figures | {
        "by_trial": [tokens / repeats for tokens in by_trial] if known else None,
        "per_task_solved": figures["total"] / solved if known and solved else None,
    }


def describe_spend(spends: Iterable[tuple[str, Spend]]) -> dict[str, Any]:
    """The sums of (role, spend) pairs, in all and by role."""
    roles: dict[str, Spend] = defaultdict(Spend)
    for role, spend in spends:
        roles[role] += spend
    by_role = {role: _figures(roles[role]) for role in sorted(roles)}
    return _figures(sum(roles.values(), Spend())) | {"by_role": by_role}


def _figures(spend: Spend) -> dict[str, Any]:
    known = not spend.unknown_tokens
    return {
        "calls": spend.calls,
        "total": spend.tokens if known else None,
        "at_least": spend.tokens,
        "input": spend.input if known else None,
        "cached": spend.cached if known and not spend.unknown_cached else None,
        "output": spend.output if known else None,
        "cost": None if spend.unknown_cost else spend.cost,
    }
