"""What an arm did, without its text: the few numbers that a report needs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mulligan.experiments.analysis.audit import audit_task
from mulligan.experiments.store.calls import Spend
from mulligan.experiments.store.conditions import Conditions
from mulligan.experiments.store.manifest import ArmRecord, Place, StoredSettings
from mulligan.experiments.store.reader import RunReader
from mulligan.memory.library import FROM_LIBRARY
from mulligan.records import Episode, Key, Outcome, Task
from mulligan.tokens import tokens_in

Mistake = tuple[str, str, str]  # An env, the secret that was broken, and how.


class Account(NamedTuple):
    """What tokens are put down to."""

    env: str
    stage: int
    trial: int
    role: str


class Span(NamedTuple):
    """A stage of a stream."""

    positions: range
    frozen: bool


class Game(NamedTuple):
    """What shows that two episodes were of the same game. None is not known."""

    task: Task
    world: int | str | None
    objective: str | None  # A digest, as the next is.
    intro: str | None
    fingerprint: str | None
    options: str | None  # Of an env of the user's own, whose fingerprint may not follow them.

    def is_like(self, other: "Game") -> bool:
        return all(a is None or b is None or a == b for a, b in zip(self, other, strict=True))


class Played:
    """An episode without its text."""

    def __init__(self, episode: Episode, batch: int) -> None:
        chosen = episode.steps[episode.replayed :]  # Copied ones count where they were chosen.
        score = next((s.score for s in reversed(episode.steps) if s.score is not None), None)
        told = [step.rejected for step in chosen if step.rejected is not None]
        self.number, self.batch = episode.trial, batch
        self.outcome = episode.outcome or ("won" if episode.won else "lost")
        self.won, self.correct, self.judged = episode.won, episode.correct, episode.judged
        self.cut, self.max_steps = episode.by_evaluator, episode.max_steps
        self.steps, self.replayed = len(episode.steps), len(episode.steps) - len(chosen)
        self.score = score / episode.max_score if score is not None and episode.max_score else None
        self.rejected = sum(told) if told else None  # Where the env says.
        self.repaired = sum(step.sent not in (None, step.action) for step in chosen)
        self.reasked = sum(step.reasks > 0 for step in chosen)
        self.has_moves = not episode.steps or any(step.action for step in episode.steps)
        self.stuck_at, self.played_by = episode.stuck_at, episode.paid_by.arm
        self.tokens_while_stuck: int | None = 0  # After that step.
        general = sum(lesson.startswith(FROM_LIBRARY) for lesson in episode.lessons)
        self.from_library, self.was_told = general > 0, len(episode.lessons) > general
        self.recalled, self.dropped = tokens_in(episode.lessons), episode.dropped
        self.mistakes: set[Mistake] = {
            (episode.env, episode.secrets.get(step.broke, step.broke), step.how_broken)
            for step in chosen
            if step.broke and not episode.broken
        }
        self.repeated: set[Mistake] = set()  # Those that its memory had been shown before.


class Series:
    """The trials of one task in one arm and repeat, at one position."""

    def __init__(self, episodes: list[Episode], places: dict[Key, Place], game: Game) -> None:
        first, unplaced = episodes[0], Place(0, episodes[0].position or 0)  # As an import is.
        played = (Played(e, places.get(e.key, unplaced).batch) for e in episodes)
        self.trials, self.marks = sorted(played, key=lambda t: t.number), audit_task(episodes)
        self.task_type, self.rank = first.task_type, places.get(first.key, unplaced).rank
        self.position, self.stage, self.frozen = first.position or 0, first.stage or 1, first.frozen
        self.has_secrets, self.floor, self.game = bool(first.secrets), first.floor, game
        self.ability = first.ability
        self.was_met = False  # Its memory had learnt on it already.
        self.counts_to = math.inf  # The last trial whose figures may rest on it.
        self.counts_from = 1  # The first. An import may lack the early ones.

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

    def players(self, number: int) -> list[str]:
        """The arms that played its trials up to that one."""
        return [trial.played_by for trial in self.trials if trial.number <= number]

    def won_by(self, number: float) -> bool:
        return any(trial.won for trial in self.trials if trial.number <= number)

    def solved_by(self, number: int) -> bool | None:
        """None too where it is outside the fair sample."""
        return self.result(number) if self.counts_from <= number <= self.counts_to else None

    def result(self, number: int) -> bool | None:
        """None where an error or a stop came first. The latest answer counts, if it is marked."""
        won, correct, reached = False, None, False
        for trial in self.trials:
            if trial.outcome != Outcome.ERROR:
                reached |= trial.number >= number
                if trial.number <= number:
                    won |= trial.won
                    correct = correct if trial.correct is None else trial.correct
        if not (won or reached):
            return None
        return won if correct is None else correct


@dataclass
class ArmResults:
    """All that one arm of one run did.

    In a stream its "tasks" are places, such as the fifth of an env in stage 2. So they are alike
    in how much the memory has met, though each repeat has another task there.
    """

    run: RunReader
    name: str  # Within its run.
    record: ArmRecord
    planned: dict[str, list[str]]  # The tasks of each env, played or not.
    stated: Conditions = field(default_factory=Conditions)  # By an import.
    bad_replies: list[Key] = field(default_factory=list)  # An episode for each, to its memory.
    # For each role that it learns through, the episodes that asked it and that got nothing usable.
    replies: dict[str, tuple[int, int]] = field(default_factory=dict)
    models: set[str] = field(default_factory=set)
    series: dict[Task, dict[int, Series]] = field(default_factory=dict)
    spend: dict[Account, Spend] = field(default_factory=dict)
    stages: dict[int, Span] = field(default_factory=dict)  # Of a stream.

    @property
    def settings(self) -> StoredSettings:
        return self.record.settings

    @property
    def levels(self) -> dict[str, str]:
        """In a sweep: the listed `arm` that it was made of, and its level of each factor."""
        is_swept = self.settings.get("sweep")
        return {"arm": self.record.listed_as} | self.record.levels if is_swept else {}

    def tasks(self, envs: Sequence[str]) -> dict[Task, dict[int, Series]]:
        return {task: repeats for task, repeats in self.series.items() if task[0] in envs}

    def every(self, envs: Sequence[str] | None = None) -> Iterator[tuple[int, Series]]:
        """Each series, with its repeat."""
        tasks = self.series if envs is None else self.tasks(envs)
        return (pair for repeats in tasks.values() for pair in repeats.items())

    def positions(self, envs: Sequence[str]) -> list[range]:
        """Of each stage. Of envs with streams of their own, only those that all of them have."""
        if self.run.manifest.envs_apart:
            lengths = (len(self.planned[env]) for env in envs if env in self.planned)
            return [range(1, min(lengths, default=0) + 1)]
        return [stage.positions for stage in self.stages.values()]

    def in_stage(self, stage: int) -> "ArmResults":
        here = f"{stage} "
        planned = {env: [t for t in ids if t.startswith(here)] for env, ids in self.planned.items()}
        return replace(
            self,
            planned={env: ids for env, ids in planned.items() if ids},
            series={task: found for task, found in self.series.items() if task[1].startswith(here)},
            spend={account: paid for account, paid in self.spend.items() if account.stage == stage},
            stages={number: span for number, span in self.stages.items() if number == stage},
        )

    def is_beside(self, other: "ArmResults", but_for: str) -> bool:
        """Whether they are at the same level of every other factor that both have."""
        return all(
            other.levels.get(f, own) == own for f, own in self.levels.items() if f != but_for
        )

    @property
    def is_swayed(self) -> bool:
        """Whether its memory may carry one task's luck to the others."""
        return self.record.across_tasks is not False

    @property
    def by_repeat(self) -> bool:
        """Whether its tasks may sway one another, so that only repeats are independent."""
        return self.is_swayed or bool(self.stages)

    @property
    def is_frozen(self) -> bool:
        """Whether its entries came from a file."""
        return bool(self.record.entries_of and self.settings["frozen_memory"])

    def last_trial(self, envs: Sequence[str]) -> int:
        return max((series.trials[-1].number for _, series in self.every(envs)), default=1)

    def trials(self, envs: Sequence[str]) -> int:
        """Those that its figures cover."""
        return self.last_trial(envs) if math.isinf(limit := self.limit(envs)) else int(limit)

    def limit(self, envs: Sequence[str]) -> float:
        """The trials that each task was allowed: endless for an import that solved them all."""
        if self.stages and self.settings:  # Its further trials are for learning, and not counted.
            return int(min(self.settings["trials"], self.run.manifest.settings["trials"]))
        if self.settings:
            return int(self.settings["trials"])
        unsolved = {
            env
            for (env, _), repeats in self.tasks(envs).items()
            if not all(any(trial.won for trial in s.trials) for s in repeats.values())
        }
        return min((self.last_trial([env]) for env in unsolved), default=math.inf)
