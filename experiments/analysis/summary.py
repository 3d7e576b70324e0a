"""One arm's figures over some envs. None always means unknown."""

import hashlib
import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from mulligan.agents.models.roles import PLAYING_ROLES
from mulligan.agents.prompts import Prompts
from mulligan.experiments.analysis.audit import sum_marks
from mulligan.experiments.analysis.memories import describe_memory
from mulligan.experiments.analysis.results import Arm, Series, Trial
from mulligan.experiments.analysis.stats import mean, student, wilson
from mulligan.experiments.analysis.streams import along_stream
from mulligan.experiments.config.files import flattened
from mulligan.experiments.store.calls import Spend
from mulligan.records import Outcome

Repeats = dict[int, Series]
AFTERWARDS = "forks"  # The role under which a report puts calls that are no part of any arm.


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
    counted = [t for s in every for t in s.trials if t.number <= s.counts_to]
    solved = sum(series.result(last) is True for series in every)
    planned = repeats * sum(len(arm.planned.get(env, ())) for env in envs)
    episodes = [trial for series in every for trial in series.trials]
    marked = any(trial.correct is not None for trial in episodes)
    return {
        "models": sorted(arm.models),
        "part_settings": {k: v for k, v in flattened(arm.settings).items() if "." in k},
        "prompts": _prompts(arm),
        "unit": "repeat" if arm.by_repeat else "task",
        "trials": last,
        "repeats": repeats,
        "tasks": curve[-1][1],
        "errors": errors,
        "unfinished": results.count(None) - errors + max(planned - len(every), 0),
        "solved_by_trial": [solved for solved, _ in curve],
        "known_by_trial": [known for _, known in curve],
        "interval_by_trial": [_interval(arm, tasks, trial) for trial in trials],
        "visible_by_trial": [_count(tasks, _visible, t)[0] for t in trials] if marked else None,
        "share_by_repeat": _shares_by_repeat(tasks, last),
        "by_type": _by_type(arm, tasks, last),
        "by_env": {env: _in_env(arm, env, last) for env in envs if arm.tasks([env])},
        "verdicts": dict(Counter(trial.outcome for trial in episodes).most_common()),
        "episodes": len(episodes),
        "ended_by_evaluator": sum(trial.cut for trial in episodes),
        "score": mean(s.trials[:last][-1].score for s in every if s.solved_by(last) is not None),
        "steps_to_win": mean(trial.steps for trial in counted if trial.won and trial.steps),
        **_steps([trial for trial in episodes if trial.outcome != Outcome.ERROR], solved),
        "tokens": _tokens(arm, envs, last, repeats, solved) if arm.settings else None,
        "audit": sum_marks([mark for series in every for mark in series.marks]),
        **along_stream(arm, envs, last),
        "memory": describe_memory(arm, envs),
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


def _interval(arm: Arm, tasks: Sequence[Repeats], trial: int) -> list[float] | None:
    """Wilson's, widened to hold Student's over the repeats where tasks share a memory."""
    interval = wilson(*_count(tasks, Series.solved_by, trial))
    if interval is None or not arm.by_repeat:
        return interval
    shares = _shares_by_repeat(tasks, trial)
    low, high = student(shares)[0] if len(shares) > 1 else interval
    return [max(min(low, interval[0]), 0.0), min(max(high, interval[1]), 1.0)]


def _shares_by_repeat(tasks: Sequence[Repeats], trial: int) -> list[float]:
    results = defaultdict(list)
    for number, series in (item for repeats in tasks for item in repeats.items()):
        results[number].append(series.solved_by(trial))
    shares = (mean(results[number]) for number in sorted(results))
    return [share for share in shares if share is not None]


def _in_env(arm: Arm, env: str, trial: int) -> dict[str, Any]:
    tasks = list(arm.tasks([env]).values())
    return _solved(arm, tasks, trial) | {"by_type": _by_type(arm, tasks, trial)}


def _solved(arm: Arm, tasks: list[Repeats], trial: int) -> dict[str, Any]:
    solved, known = _count(tasks, Series.solved_by, trial)
    return {"tasks": known, "solved": solved, "interval": _interval(arm, tasks, trial)}


def _prompts(arm: Arm) -> dict[str, Any] | None:
    """A digest of the arm's templates, and those that are not this release's own."""
    if not (texts := arm.run.meta("prompts", {}).get(arm.name)):
        return None
    built_in = Prompts.load().texts
    return {
        "digest": hashlib.sha256(json.dumps(texts, sort_keys=True).encode()).hexdigest()[:12],
        "replaced": sorted(name for name, text in texts.items() if text != built_in.get(name)),
    }


def _by_type(arm: Arm, tasks: list[Repeats], trial: int) -> dict[str, Any]:
    groups = defaultdict(list)
    for repeats in _placed_by_type(tasks) if arm.stages else tasks:
        if kind := next(filter(None, (series.task_type for series in repeats.values())), None):
            groups[kind].append(repeats)
    return {kind: _solved(arm, groups[kind], trial) for kind in sorted(groups)}


def _placed_by_type(places: list[Repeats]) -> list[Repeats]:
    """A place in a stream has another type in each repeat, so each type gets places of its own."""
    seen: Counter[tuple[str | None, int]] = Counter()
    regrouped: dict[tuple[str | None, int], Repeats] = defaultdict(dict)
    every = (pair for repeats in places for pair in repeats.items())
    for repeat, series in sorted(every, key=lambda pair: pair[1].position):
        seen[series.task_type, repeat] += 1
        regrouped[series.task_type, seen[series.task_type, repeat]][repeat] = series
    return list(regrouped.values())


def _steps(episodes: list[Trial], solved: int) -> dict[str, Any]:
    """Of the steps that were chosen, and not copied from an earlier trial."""
    steps = sum(trial.steps - trial.replayed for trial in episodes)
    told = sum(trial.steps - trial.replayed for trial in episodes if trial.rejected is not None)
    return {
        "steps": steps,
        "replayed_steps": sum(trial.replayed for trial in episodes),
        "steps_per_task_solved": steps / solved if solved else None,
        "rejected": sum(trial.rejected or 0 for trial in episodes) / told if told else None,
        "repaired_steps": sum(trial.repaired for trial in episodes),
        "repaired": sum(trial.repaired for trial in episodes) / steps if steps else None,
        "reasked": sum(trial.reasked for trial in episodes) / steps if steps else None,
    }


def _tokens(arm: Arm, envs: Sequence[str], last: int, repeats: int, solved: int) -> dict[str, Any]:
    accounts = [(a.trial, a.role, spend) for a, spend in arm.spend.items() if a.env in envs]
    figures = describe_spend((role, spend) for _, role, spend in accounts)
    # A lesson is written after its trial, so it is part of the price of the next one.
    due = [(trial + (role not in PLAYING_ROLES), spend.tokens) for trial, role, spend in accounts]
    by_trial = [sum(n for t, n in due if min(t, last) <= trial) for trial in range(1, last + 1)]
    known = figures["total"] is not None
    return figures | {
        "by_trial": [tokens / repeats for tokens in by_trial] if known else None,
        "per_task_solved": figures["total"] / solved if known and solved else None,
        "per_task_solved_at_least": figures["at_least"] / solved if solved else None,
        "calls_per_task_solved": figures["calls"] / solved if solved else None,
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
        **{
            f"{name}_at_least": getattr(spend, name)
            for name in ("input", "cached", "output", "cost")
        },
    }
