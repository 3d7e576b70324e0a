"""Takes a job through the loop, with the store attached: nothing that is there is played again."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from mulligan.agents.models.faults import Broken
from mulligan.experiments import loop
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.running.ledger import RunLedger
from mulligan.experiments.running.memories import ArmMemory, Batch
from mulligan.experiments.running.player import Assignment, Player, break_off
from mulligan.experiments.running.schedule import Job, Schedule
from mulligan.experiments.running.trials import is_last
from mulligan.experiments.store.writer import Store
from mulligan.memory.records import Episode, Key, Lesson, Task


class Episodes:
    def __init__(
        self,
        plan: Plan,
        started: Mapping[Task, Episode],
        store: Store,
        player: Player,
        ledger: RunLedger,
    ) -> None:
        """`started` has each task as its env's reset showed it."""
        self._plan, self._started, self._store = plan, started, store
        self._player, self._ledger = player, ledger
        self._arms = {arm.name: arm for arm in plan.arms}
        self._stored = store.finished_keys()  # Errors are not among them, so they are played again.
        self._memories = {
            (arm.name, repeat): ArmMemory(plan, arm, repeat, player.models, ledger, self._donated)
            for arm in plan.arms
            for repeat in range(1, plan.settings.repeats + 1)
        }
        self._lock = threading.Lock()
        self._batches: dict[Key, Batch] = {}  # By the keys in them that have yet to begin.
        self._donors: dict[Key, Key | None] = {}
        self._unteachable: dict[Key, str] = {}  # Why the lesson before it could not be written.
        self.broken: set[Key] = set()  # Since this launch.

    def schedule(self) -> Schedule:
        objectives = {task: episode.objective for task, episode in self._started.items()}
        return Schedule(self._plan, objectives, self._stored | self._ledger.paid_for_play)

    def play(self, job: Job) -> Episode:
        arm, batch = self._arms[job.key.arm], self._batch(job)
        self._donors[job.key] = job.donor
        episode = loop.run_episode(
            batch.episodes[job.key],
            batch,
            partial(self._play, arm, job),
            partial(self._reflect, arm),
            reflect_on_wins=arm.settings.reflect_on_wins,
            keep=self._keep,
        )
        del self._donors[job.key]
        if episode.broken:
            self._note_break(arm, job.key)
        last = is_last(arm, episode.trial, episode.outcome)
        self._ledger.progress.finished(episode, last, fresh=job.key not in self._stored)
        return episode

    def _batch(self, job: Job) -> Batch:
        with self._lock:
            if job.key not in self._batches:
                memory = self._memories[job.key.arm, job.key.repeat]
                batch = Batch(memory, [self._unplayed(key) for key in job.batch])
                self._batches |= dict.fromkeys(job.batch, batch)
            return self._batches.pop(job.key)

    def _unplayed(self, key: Key) -> Episode:
        arm = self._arms[key.arm]
        episode = replace(self._started[key[:2]], lessons=[], steps=[], evidence=[], unmet=[])
        episode.arm, episode.repeat, episode.trial = key[2:]
        episode.model, episode.max_steps = arm.player, arm.settings.max_steps
        if key in self._unteachable and key not in self._stored:
            break_off(episode, self._unteachable[key])
        return episode

    def _play(self, arm: Arm, job: Job, episode: Episode) -> Episode:
        if job.key in self._stored:
            return self._read(job.key)
        if episode.broken:
            return episode
        for played in map(self._read, job.shares):
            if played.lessons == episode.lessons:
                payer = played.shared_from or played.arm
                return replace(
                    played, arm=arm.name, shared_from=payer, lesson=None, lesson_author=None
                )
        with self._ledger.catching(job.key, partial(break_off, episode)):
            return self._player.play(self._assignment(arm, episode))
        return episode

    def _reflect(self, arm: Arm, episode: Episode) -> Lesson | None:
        last = is_last(arm, episode.trial, episode.outcome)
        unread = last and arm.per_task and not episode.won  # Until a resume adds trials.
        if episode.lesson_author or unread or not arm.writes_lessons:
            return None
        key, asks = episode.key, arm.reflector.asks
        past = [self._read(key._replace(trial=n)) for n in range(1, key.trial) if "past" in asks]
        shown = self._plan.demonstration(arm, key[:2])
        with self._ledger.catching(key, partial(self._without_lesson, arm, key, last)):
            return self._player.reflect(self._assignment(arm, episode, past, shown))
        return None

    def _without_lesson(self, arm: Arm, key: Key, last: bool, why: str) -> None:
        """The played episode stands. It is the next one that cannot be had."""
        reason = f"The lesson of trial {key.trial} could not be written. {why}"
        following = key._replace(trial=key.trial + 1)
        self._unteachable[following] = reason
        if last or following in self._stored:
            self._ledger.note(f"{key.task}: {reason}")
            self._note_break(arm, following)

    def _donated(self, episode: Episode) -> list[str]:
        """The window that the episode's donor had."""
        if (key := self._donors[episode.key]) is None:
            if episode.trial > 1:
                self._ledger.note(
                    f"The arm {episode.arm} found no donor for some tasks of {episode.env}: no "
                    "task with another objective failed trial 1. They got no lessons, as in retry."
                )
            return []
        if (donor := self._read(key)).broken:
            raise Broken(f"It needs the lessons of {key.task}, whose episode broke.")
        return self._plan.library(self._arms[key.arm]).split(donor.lessons)[1]

    def _note_break(self, arm: Arm, key: Key) -> None:
        self.broken.add(key)
        if not arm.per_task:
            self._ledger.note(
                f"The memory of {arm.name} reads across tasks, and went on without an episode that "
                "broke. Even once resumed, that arm can differ from an unbroken run."
            )

    def _assignment(
        self, arm: Arm, episode: Episode, past: Sequence[Episode] = (), shown: Episode | None = None
    ) -> Assignment:
        calls = self._ledger.earlier_calls(episode.key)
        return Assignment(arm, self._plan.envs[episode.env], episode, calls, past, shown)

    def _read(self, key: Key) -> Episode:
        episode = self._store.episode(key)
        assert episode, "The schedule names only episodes that have finished."
        return episode

    def _keep(self, episode: Episode) -> None:
        if episode.key not in self._stored or episode != self._read(episode.key):
            self._store.add_episodes([episode])
