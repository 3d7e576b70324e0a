"""Takes a job through the loop, with the store attached: nothing that is there is played again."""

import contextlib
import threading
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from mulligan.agents.models.faults import REFUSED, Broken, ContextFull, Stopped
from mulligan.agents.models.roles import Role
from mulligan.experiments import loop
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.planning.plan import Plan, Started
from mulligan.experiments.running.calls.journal import Journal
from mulligan.experiments.running.calls.ledger import RunLedger
from mulligan.experiments.running.episode.batch import Batch
from mulligan.experiments.running.episode.branch import Branch
from mulligan.experiments.running.episode.memories import ArmMemory
from mulligan.experiments.running.episode.player import Assignment, Player, break_off
from mulligan.experiments.running.episode.useless import UselessReplies
from mulligan.experiments.running.schedule import Job, Schedule
from mulligan.experiments.store.manifest import Place
from mulligan.experiments.store.writer import Store
from mulligan.memory.feedback import opinion
from mulligan.records import Episode, Key, Lesson, Outcome


class Episodes:
    def __init__(
        self, plan: Plan, started: Started, store: Store, player: Player, ledger: RunLedger
    ) -> None:
        self._plan, self._started, self._store = plan, started, store
        self._player, self._ledger = player, ledger
        self._arms = {arm.name: arm for arm in plan.arms}
        self._stored = store.finished_keys()  # Errors are not among them, so they are played again.
        self._useless = UselessReplies(self._arms, self._stored)
        self._memories: dict[tuple[str, int, str | None] | Key, ArmMemory] = {}
        self._lock = threading.Lock()
        self._batches: dict[Key, Batch] = {}  # By the keys in them that have yet to begin.
        self._donors: dict[Key, Key | None] = {}
        self._unteachable: dict[Key, str] = {}  # Why the lesson before it could not be written.
        self._never_played: set[Key] = set()  # Their errors are their own arm's, and not shared.
        self.broken: set[Key] = set()  # Since this launch.
        self.halted: dict[str, str] = {}  # Why an arm has episodes left, by its name.
        self.accepts_changes = False

    @contextlib.contextmanager
    def with_memories(self) -> Iterator[None]:
        plan = self._plan
        shared = (arm for arm in plan.arms if not _has_one_for_each_task(arm))
        try:
            for arm, repeat, stream in product(
                shared, range(1, plan.settings.repeats + 1), plan.streams
            ):
                self._memories[arm.name, repeat, stream] = self._new_memory(arm, repeat, stream)
            yield
        finally:
            for memory in list(self._memories.values()):
                memory.close()

    def schedule(self, *first: Collection[Key]) -> Schedule:
        objectives = {e.key.env_task: e.objective for e in reversed(self._started.values())}
        begun = self._stored | self._ledger.paid_for_play
        schedule = Schedule(self._plan, objectives, *first, begun)
        stored = self._store.places()
        # Tasks that a resume adds come in among the others, and so move those back.
        kept = (key for key in stored if key.arm in self._arms)
        places = {key: stored[key]._replace(rank=schedule.rank(key)) for key in kept}
        self._store.add_episodes([], dict(places.items() - stored.items()))
        return schedule

    def take(self, schedule: Schedule) -> Job | None:
        """The next job of an arm that may go on."""
        while (job := schedule.take()) and (why := self._useless.stopped.get(job.key.arm)):
            self.halted[job.key.arm] = why
        return job

    def play(self, job: Job) -> str:
        """Gives the outcome, as the schedule must take it."""
        arm = self._arms[job.key.arm]
        shared = arm.name, job.key.repeat, self._plan.stream_of(job.key)
        owner = job.key.series if _has_one_for_each_task(arm) else shared
        if owner not in self._memories:
            self._memories[owner] = self._new_memory(arm, job.key.repeat, None)
        batch = self._batch(job, memory := self._memories[owner])
        self._donors[job.key] = job.donor
        episode = loop.run_episode(
            batch.episodes[job.key],
            batch,
            lambda episode: self._judged(arm, batch, self._play(arm, job, memory, episode)),
            partial(self._reflect, arm, batch),
            keep=partial(self._keep, job.place),
        )
        del self._donors[job.key]
        if episode.broken:
            self.broken.add(job.key)
        if batch.failure:
            self.halted[arm.name] = batch.failure
        last = self._plan.is_last(arm, job.key, episode.outcome)
        if last and _has_one_for_each_task(arm):
            self._memories.pop(owner).close()
        if not self._ledger.is_offline:
            self._ledger.progress.finished(episode, last, fresh=job.key not in self._stored)
        return str(Outcome.ERROR if batch.held else episode.outcome)

    def _new_memory(self, arm: Arm, repeat: int, stream: str | None) -> ArmMemory:
        models, heard, plan = self._player.models, self._useless.hear, self._plan.streams[stream]
        streams = len(self._plan.streams)
        return ArmMemory(plan, arm, repeat, models, self._ledger, self._donated, heard, streams)

    def _batch(self, job: Job, memory: ArmMemory) -> Batch:
        with self._lock:
            if job.key not in self._batches:
                arm = self._arms[job.key.arm]
                waits = arm.in_stream or arm.across_tasks
                batch = Batch(memory, [self._unplayed(key) for key in job.batch], waits)
                self._batches |= dict.fromkeys(job.batch, batch)
            return self._batches.pop(job.key)

    def _unplayed(self, key: Key) -> Episode:
        arm, plan = self._arms[key.arm], self._plan
        start = self._started[plan.env_of(key).title, key.task]
        episode = replace(start, lessons=[], recalled=[], edits=[], steps=[], evidence=[], unmet=[])
        episode.arm, episode.repeat, episode.trial = key.arm, key.repeat, key.trial
        episode.model, episode.max_steps = arm.player, arm.offered["max_steps"]
        if key.position:
            episode.position, episode.stage = key.position, plan.stage_of(key)
            episode.frozen = plan.in_frozen_stage(key)
        if key in self._unteachable and key not in self._stored:
            break_off(episode, self._unteachable[key])
        return episode

    def _play(self, arm: Arm, job: Job, memory: ArmMemory, episode: Episode) -> Episode:
        if job.key in self._stored:
            stored = self._read(job.key)
            if arm.is_a_product and not self._store.manifest.has_changed:
                self._require_same_recall(stored, episode)
            return stored
        episode.shared_memory = self._shares_a_memory(arm, episode)
        if episode.broken:
            self._never_played.add(job.key)
            return episode
        for played in (self._read(key) for key in job.shares if key not in self._never_played):
            if played.lessons == episode.lessons:
                copy = replace(played, arm=arm.name, recalled=episode.recalled, judged=None)
                copy.dropped = played.dropped if arm.is_equipped else episode.dropped
                copy.judged_why = ""
                copy.lesson = copy.lesson_author = copy.blamed = None
                payer = played.shared_from or played.arm
                return replace(copy, shared_from=payer, shared_memory=episode.shared_memory)
        with self._ledger.catching(job.key, partial(break_off, episode)):
            branch = self._branch(memory, job.key) if arm.traits.steps_to_copy else None
            episode = self._played(arm, memory, episode, branch)
        stated = self._player.models.small_context(arm) or episode.context
        episode.context = self._ledger.past.contexts.get(job.key, stated)
        return episode

    def _require_same_recall(self, then: Episode, now: Episode) -> None:
        """What a full context cut from it is no difference."""
        if not now.broken and (then.lessons == now.lessons or then.dropped > now.dropped):
            return
        how = now.reason or "It recalls something else."
        said = f"The memory of {then.arm} was rebuilt, and is not as it was for {then.key}. {how}"
        if not self.accepts_changes:
            raise Stopped(
                f"{said} Have it keep all in its `folder`, and draw nothing from the clock or by "
                "chance. Or add --accept-changes to go on with this one; the report will say so."
            )
        self._store.save(replace(self._store.manifest, has_changed=True))
        self._ledger.note(f"Changed while the run was under way: what {then.arm} recalls.")

    def _played(
        self, arm: Arm, memory: ArmMemory, episode: Episode, branch: Branch | None
    ) -> Episode:
        """Where even one step does not fit beside its lessons, it starts again with fewer."""
        while True:
            try:
                return self._player.play(replace(self._assignment(arm, episode), branch=branch))
            except ContextFull:
                if not memory.make_room(episode):
                    raise
                episode.steps, episode.stuck_at = [], None

    def _shares_a_memory(self, arm: Arm, episode: Episode) -> bool | None:
        """None where an import would take the right thing for granted."""
        shares = self._plan.across_tasks(arm)
        if arm.in_stream:
            return None if shares else False
        from_others = episode.trial == 1 or arm.traits.donor_task == "other"
        return shares if shares or (episode.lessons and from_others and not arm.is_told) else None

    def _branch(self, memory: ArmMemory, key: Key) -> Branch | None:
        trials = self._trials_before(key)
        steps = memory.steps_to_copy(trials) if trials else 0
        return Branch.for_same_player(self._store, trials[-1], steps, True) if steps else None

    def _judged(self, arm: Arm, batch: Batch, episode: Episode) -> Episode:
        def failed(why: str) -> None:
            batch.held, batch.failure = True, f"The judge of {arm.name}'s results failed. {why}"

        if arm.is_judged and episode.judged is None and not (episode.broken or episode.frozen):
            calls = self._ledger.earlier_calls(episode.key)
            journal = Journal(episode, arm.settings.seed, calls, self._ledger)
            model = journal.asker(self._player.models, arm, Role.JUDGE)
            assert model
            with self._ledger.catching(episode.key, failed), contextlib.suppress(*REFUSED):
                episode.judged, episode.judged_why = opinion(model, arm.prompts, episode)
        return episode

    def _reflect(self, arm: Arm, batch: Batch, episode: Episode) -> Lesson | None:
        if not arm.writes_lessons or arm.frozen_memory or batch.failure:
            return None
        key, settings = episode.key, arm.settings
        last = self._plan.is_last(arm, key, episode.outcome)
        comes_again = not last or (arm.per_task and self._plan.comes_again(key))
        is_read = comes_again or not arm.lessons_are_for_retries
        if not loop.needs_lesson(episode, settings.feedback, settings.reflect_on_wins, is_read):
            return None  # A resume that adds trials or stages asks again.
        past = self._trials_before(key) if "past" in arm.reflector.asks else []
        shown = self._plan.demonstration(arm, key.env_task)
        with self._ledger.catching(key, partial(self._without_lesson, batch, key, last)):
            with contextlib.suppress(*REFUSED if batch.waits else ()):
                return self._player.reflect(self._assignment(arm, episode, past, shown))
            self._ledger.note(f"Some prompts of the reflector of {arm.name} were refused.")
            return Lesson("", "model")  # Else its memory would wait for ever.
        return None

    def _without_lesson(self, batch: Batch, key: Key, last: bool, why: str) -> None:
        """The played episode stands. It is the next one that cannot be had."""
        reason = f"The lesson of trial {key.trial} could not be written. {why}"
        following = key._replace(trial=key.trial + 1)
        self._unteachable[following], batch.held = reason, batch.waits
        if batch.waits or last or following in self._stored:
            self._ledger.note(f"{key.task}: {reason}")
            self.broken.add(following)

    def _donated(self, episode: Episode) -> list[str]:
        """The window that the episode's donor had."""
        if (key := self._donors[episode.key]) is None:
            return []
        if (donor := self._read(key)).broken:
            raise Broken(f"It needs the lessons of {key.task}, whose episode broke.")
        library = self._plan.library(self._arms[key.arm])
        lessons = self._ledger.past.donated.get(episode.key, donor.lessons)
        return library.split(lessons)[1] if library else lessons

    def _assignment(
        self, arm: Arm, episode: Episode, past: Sequence[Episode] = (), shown: Episode | None = None
    ) -> Assignment:
        calls = self._ledger.earlier_calls(episode.key)
        return Assignment(arm, self._plan.env_of(episode.key), episode, calls, past, shown)

    def _read(self, key: Key) -> Episode:
        episode = self._store.episode(key)
        assert episode, "The schedule names only episodes that have finished."
        return episode

    def _trials_before(self, key: Key) -> list[Episode]:
        return [self._read(key._replace(trial=n)) for n in range(1, key.trial)]

    def _keep(self, place: Place, episode: Episode) -> None:
        if episode.key not in self._stored:
            is_free = self._arms[episode.arm].is_free
            self._store.add_episodes([episode], {episode.key: place}, can_wait=is_free)
        elif episode != self._read(episode.key):
            self._store.add_episodes([episode])


def _has_one_for_each_task(arm: Arm) -> bool:
    """A memory is called by one thread at a time, and tasks must not queue for its model calls."""
    return arm.per_task and arm.memory.calls_model and not arm.in_stream
