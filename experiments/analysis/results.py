"""Reads runs one task at a time, and keeps only the few numbers that a report needs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mulligan.agents.models.roles import PLAYING_ROLES
from mulligan.experiments.analysis.audit import Mark, audit_task
from mulligan.experiments.config.merging import as_table
from mulligan.experiments.planning.order import seeded_order
from mulligan.experiments.store.calls import Spend
from mulligan.experiments.store.reader import RunReader
from mulligan.memory.records import Episode, Key, Outcome, Task, ended_by_evaluator


class Trial(NamedTuple):
    """An episode without its text."""

    number: int
    outcome: str
    won: bool
    correct: bool | None
    steps: int
    max_steps: int | None
    score: float | None  # As a share of the most that the game gives.
    rejected: int | None  # None where the env does not say.
    repaired: int
    reasked: int
    cut: bool  # The evaluator ended it.


@dataclass(slots=True)
class Series:
    """The trials of one task in one arm and repeat."""

    trials: list[Trial]
    task_type: str | None
    marks: list[Mark]
    counts_to: float = math.inf  # The last trial whose figures may rest on it.

    def __post_init__(self) -> None:
        self.trials.sort(key=lambda trial: trial.number)

    @property
    def broken(self) -> bool:
        return self.trials[-1].outcome == Outcome.ERROR

    @property
    def settled_to(self) -> float:
        """The last trial by which nothing more will become known of it."""
        return math.inf if self.broken or self.won_by(math.inf) else self.trials[-1].number

    def broke_by(self, number: int) -> bool:
        """Whether an error, and nothing else, keeps it out of that trial's figures."""
        return self.broken and number <= self.counts_to and self.solved_by(number) is None

    def won_by(self, number: float) -> bool:
        return any(trial.won for trial in self.trials if trial.number <= number)

    def solved_by(self, number: int) -> bool | None:
        """None where an error or a stop came first. The latest answer counts, if it is marked."""
        won, correct, reached = False, None, False
        for trial in self.trials:
            if trial.outcome != Outcome.ERROR:
                reached |= trial.number >= number
                if trial.number <= number:
                    won |= trial.won
                    correct = correct if trial.correct is None else trial.correct
        if not (won or reached) or number > self.counts_to:
            return None
        return won if correct is None else correct


@dataclass
class Arm:
    """All that one arm of one run did."""

    run: RunReader
    name: str  # Within its run.
    settings: dict[str, Any]  # Empty for imports.
    planned: dict[str, list[str]]  # The tasks of each env, played or not.
    across_tasks: bool | None = False  # Its tasks share a memory. None if the run does not say.
    told_at_first: bool = False  # Some task had lessons before its own first trial.
    models: set[str] = field(default_factory=set)
    series: dict[Task, dict[int, Series]] = field(default_factory=dict)
    spend: dict[tuple[str, int, str], Spend] = field(default_factory=dict)  # Env, trial, role.
    sample: Episode | None = None  # One with a lesson; at best, a lesson that a win followed.

    def tasks(self, envs: Sequence[str]) -> dict[Task, dict[int, Series]]:
        return {task: repeats for task, repeats in self.series.items() if task[0] in envs}

    @property
    def by_repeat(self) -> bool:
        """Whether its tasks may sway one another, so that only repeats are independent."""
        return self.across_tasks is not False

    def last_trial(self, envs: Sequence[str]) -> int:
        every = (s for repeats in self.tasks(envs).values() for s in repeats.values())
        return max((series.trials[-1].number for series in every), default=1)

    def limit(self, envs: Sequence[str]) -> float:
        """The trials that each task was allowed: endless for an import that solved them all."""
        if "trials" in self.settings:
            return int(self.settings["trials"])
        unsolved = {
            env
            for (env, _), repeats in self.tasks(envs).items()
            if not all(any(trial.won for trial in s.trials) for s in repeats.values())
        }
        return min((self.last_trial([env]) for env in unsolved), default=math.inf)


def read_arms(run: RunReader, spend: dict[Key, dict[str, Spend]]) -> dict[str, Arm]:
    settings, keys, own = run.settings, run.keys(), run.arms
    stated = run.meta("across_tasks", {})
    planned = run.tasks if settings else {}
    arms = {
        name: Arm(run, name, settings | own[name], planned, _across_tasks(name, own, stated))
        for name in own
    }
    helpful: set[str] = set()
    for env, task in dict.fromkeys(key[:2] for key in keys):
        groups = defaultdict(list)
        for episode in run.episodes(env=env, task=task):
            groups[episode.arm, episode.repeat].append(episode)
        for (name, repeat), episodes in groups.items():
            arm = arms.setdefault(name, Arm(run, name, settings, planned))
            marks = audit_task(episodes)
            series = Series(
                [_trial(e, bool(settings)) for e in episodes], episodes[0].task_type, marks
            )
            arm.series.setdefault((env, task), {})[repeat] = series
            arm.told_at_first |= any(e.lessons for e in episodes if e.trial == 1)
            arm.models |= {episode.model for episode in episodes if episode.model}
            if marks and name not in helpful and (marks[-1].next_won or not arm.sample):
                arm.sample = next(e for e in episodes if e.trial == marks[-1].trial)
                helpful |= {name} if marks[-1].next_won else set()
            for episode in episodes:
                if episode.shared_from:
                    paid = spend.get(episode.key._replace(arm=episode.shared_from), {})
                    _charge(arm, episode.key, {r: paid[r] for r in paid if r in PLAYING_ROLES})
    for key, roles in spend.items():
        if key.arm in arms:
            _charge(arms[key.arm], key, roles)
    for arm in arms.values():
        _keep_fair_sample(arm, side_by_side=(settings.get("workers") or 8) // len(arms))
    return arms


def _across_tasks(name: str, arms: dict[str, Any], stated: dict[str, bool]) -> bool | None:
    memory = arms[name].get("memory", "window")
    if as_table(memory).get("use") in ("placebo", "swapped"):  # As alike as what they read.
        return _across_tasks(arms[name]["donor_arm"], arms, stated)
    # Mulligan 0.1 did not store it, and only its own memories are known to keep tasks apart.
    return stated.get(name, False if memory in ("window", "last-episode") else None)


def _keep_fair_sample(arm: Arm, side_by_side: int) -> None:
    """Count only the stretch of the order of play that is complete from its start.

    Wins finish first, so until a run is over, the tasks that have finished are no fair sample.
    Nor is a stretch shorter than what was played side by side: only its speed would set it apart.
    """
    complete_to = math.inf
    for repeat in range(1, arm.settings.get("repeats", 1) + 1):
        order = seeded_order(arm.planned, arm.settings.get("seed", 0), repeat)
        played = [arm.series.get(task, {}).get(repeat) for task in order]
        settled = [series.settled_to if series else 0 for series in played]
        if repeat == 1:
            complete_to = min(settled[:side_by_side], default=math.inf)
        elif arm.by_repeat:  # A memory that is half way is not like one that is done.
            complete_to = min([complete_to, *settled])
        for series, trial in zip(played, settled, strict=True):
            complete_to = min(complete_to, trial)
            if series:
                series.counts_to = complete_to


def _charge(arm: Arm, key: Key, roles: dict[str, Spend]) -> None:
    for role, spend in roles.items():
        account = key.env, key.trial, role
        arm.spend[account] = arm.spend.get(account, Spend()) + spend


def _trial(episode: Episode, played_here: bool) -> Trial:
    steps = episode.steps
    score = next((step.score for step in reversed(steps) if step.score is not None), None)
    told = [step.rejected for step in steps if step.rejected is not None]
    return Trial(
        episode.trial,
        episode.outcome or ("won" if episode.won else "lost"),
        episode.won,
        episode.correct,
        len(steps),
        episode.max_steps,
        score / episode.max_score if score is not None and episode.max_score else None,
        sum(told) if told else None,
        sum(step.sent not in (None, step.action) for step in steps),
        sum(step.reasks > 0 for step in steps),
        ended_by_evaluator(episode, played_here),
    )
