"""Plays a plan: the loop for each task of each arm, with storage attached from outside."""

import copy
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from mulligan.agents.models.faults import Broken
from mulligan.experiments.arms import Arm
from mulligan.experiments.loop import run_trials
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.playing.crew import Crew
from mulligan.experiments.playing.display import Display
from mulligan.experiments.playing.journal import seed_for
from mulligan.experiments.playing.meter import Meter
from mulligan.experiments.playing.recall import ArmMemory
from mulligan.experiments.playing.worker import RUN_FAULTS, Job, Worker, broken, explain
from mulligan.experiments.runs import WritersView
from mulligan.experiments.store import Store
from mulligan.memory.library import FROM_LIBRARY
from mulligan.memory.records import Episode, Key

Lane = Callable[[], None]  # Work that can go on beside all the other lanes of its stage.


class Runner:
    def __init__(
        self,
        plan: Plan,
        tasks: list[Episode],
        store: Store,
        crew: Crew,
        meter: Meter,
        display: Display,
    ) -> None:
        self._plan, self._tasks, self._store, self._run = plan, tasks, store, WritersView(store)
        self._crew, self._meter, self._display = crew, meter, display
        self._first_trials: dict[Key, threading.Lock] = {}
        self.broken: set[Key] = set()  # Since this launch; older errors are played again.

    def stages(self) -> Iterator[list[Lane]]:
        """Arms that read other tasks, or another arm, wait until what they read is settled."""
        arms = self._plan.arms
        yield self._lanes([arm for arm in arms if arm.per_task and not arm.reads_donors])
        for arm in arms:
            if not arm.per_task and not arm.reads_donors:
                yield self._lanes([arm])
        yield self._lanes([arm for arm in arms if arm.reads_donors])

    def _lanes(self, arms: list[Arm]) -> list[Lane]:
        settings = self._plan.settings
        lanes: list[Lane] = []
        for repeat in range(1, settings.repeats + 1):
            memories = {
                arm.name: ArmMemory(self._plan, arm, repeat, self._run, self._crew, self._meter)
                for arm in arms
            }
            # In a seeded order, so that a run stopped by its budget has a fair sample of tasks.
            tasks = sorted(
                self._tasks, key=lambda t: seed_for(settings.seed, repeat, t.env, t.task)
            )
            groups = [([task], arm) for task in tasks for arm in arms if arm.per_task]
            groups += [(tasks, arm) for arm in arms if not arm.per_task]
            lanes += [partial(self._lane, g, arm, repeat, memories[arm.name]) for g, arm in groups]
        return lanes

    def _lane(self, tasks: list[Episode], arm: Arm, repeat: int, memory: ArmMemory) -> None:
        settings = arm.settings
        past: dict[tuple[str, str], list[Episode]] = defaultdict(list)

        def attempt(episode: Episode) -> Episode:
            done = self._attempt(arm, episode, past[episode.env, episode.task])
            past[episode.env, episode.task].append(done)
            return done

        def attempt_all(episodes: list[Episode]) -> list[Episode]:
            if len(episodes) == 1:
                return [attempt(episodes[0])]
            with ThreadPoolExecutor(len(episodes)) as batch:
                return list(batch.map(attempt, episodes))

        own = {
            "arm": arm.name,
            "repeat": repeat,
            "model": arm.player,
            "max_steps": settings.max_steps,
        }
        tasks = [replace(task, **own) for task in tasks]  # type: ignore[arg-type]
        run_trials(tasks, settings.trials, memory, attempt_all, settings.batch)

    def _attempt(self, arm: Arm, planned: Episode, past: list[Episode]) -> Episode:
        """The episode and its lesson: from the store where they are there already."""
        episode = stored = self._stored(planned.key)
        if episode is None:
            episode = self._first(arm, planned) if planned.trial == 1 else self._play(arm, planned)
        last = episode.won or episode.outcome == "error" or episode.trial == arm.settings.trials
        if self._wants_lesson(arm, episode, last):
            try:
                self._reflect(arm, episode, past)
            except RUN_FAULTS:
                raise
            except Exception as error:
                episode, last = self._without_lesson(planned, episode, last, explain(error)), True
        if episode.outcome == "error" and not arm.per_task:
            self._meter.note(
                f"The memory of {arm.name} reads across tasks, and went on without an episode that "
                "broke. Even once resumed, that arm can differ from an unbroken run."
            )
        self._display.finished(episode, last, fresh=stored is None)
        return episode

    def _stored(self, key: Key) -> Episode | None:
        episode = self._run.episode(key)
        stale = episode and episode.outcome == "error" and key not in self.broken
        return None if stale else episode

    def _first(self, arm: Arm, planned: Episode) -> Episode:
        """Trial 1, played once for all the arms that agree on it and paid for by the first."""
        peers = [peer for peer in self._plan.arms if peer.first_trial == arm.first_trial]
        keys = [planned.key._replace(arm=peer.name) for peer in peers]
        with self._first_trials.setdefault(keys[0], threading.Lock()):
            if planned.outcome:
                return self._play(arm, planned)
            played = (self._stored(key) for key in [planned.key, *keys])
            episode = next((e for e in played if e and e.lessons == planned.lessons), None)
            if episode is None:
                payer = self._payer(peers, arm, planned)
                episode = self._play(payer, replace(planned, arm=payer.name))
            if episode.arm != arm.name:
                payer_name = episode.shared_from or episode.arm
                episode = replace(copy.deepcopy(episode), arm=arm.name, shared_from=payer_name)
                episode.lesson = episode.lesson_author = None
                self._save(episode)
            return episode

    def _payer(self, peers: list[Arm], arm: Arm, planned: Episode) -> Arm:
        """The same whichever lane comes first: an arm whose memory has nothing to say yet."""

        def has_begun(peer: Arm) -> bool:
            return any(call.step for call in self._run.calls(planned.key._replace(arm=peer.name)))

        if has_begun(arm) or not all(text.startswith(FROM_LIBRARY) for text in planned.lessons):
            return arm
        return next((p for p in peers if p.settings.memory in ("window", "last-episode")), arm)

    def _play(self, arm: Arm, episode: Episode) -> Episode:
        if episode.outcome is None:  # Else recalling has already broken it.
            try:
                episode = self._crew.do(Worker.play, self._job(arm, episode))
            except Broken as lost:
                broken(episode, str(lost))
        self._save(episode)
        return episode

    def _wants_lesson(self, arm: Arm, episode: Episode, last: bool) -> bool:
        if episode.lesson_author or episode.outcome == "error" or not arm.writes_lessons:
            return False
        if episode.won:
            return arm.settings.reflect_on_wins
        return not (last and arm.per_task)  # Nothing would read it, until a resume adds trials.

    def _reflect(self, arm: Arm, episode: Episode, past: list[Episode]) -> None:
        shown = self._plan.demonstrations.get(arm.settings.demonstrations or "", [])
        of_task = [
            e for e in shown if e.task == episode.task and e.env in (episode.env, "imported")
        ]
        best = min(of_task, key=lambda e: (not e.won, len(e.steps)), default=None)
        job = replace(self._job(arm, episode), past=tuple(past), demonstration=best)
        lesson = self._crew.do(Worker.reflect, job)
        episode.lesson, episode.lesson_author = lesson.text or None, lesson.author
        self._save(episode)

    def _without_lesson(self, planned: Episode, played: Episode, last: bool, why: str) -> Episode:
        """The played episode stands. It is the next one that cannot be had."""
        reason = f"The lesson of trial {played.trial} could not be written. {why}"
        following = replace(planned, trial=played.trial + 1, steps=[], lessons=[], unmet=[])
        if last or self._stored(following.key):
            self._meter.note(f"{played.task}: {reason}")
            self.broken.add(following.key)
            return played
        self._save(broken(following, reason))
        return following

    def _job(self, arm: Arm, episode: Episode) -> Job:
        return Job(arm, self._plan.envs[episode.env], episode, self._run.calls(episode.key))

    def _save(self, episode: Episode) -> None:
        if episode.outcome == "error":
            self.broken.add(episode.key)
        self._store.add_episodes([episode])
