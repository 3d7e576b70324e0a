"""Starting and resuming a run, and saying how it ended."""

import contextlib
import itertools
import os
import signal
import threading
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from mulligan.agents.models.faults import Stopped
from mulligan.agents.models.stop_signal import StopSignal
from mulligan.envs.catalog import BUILT_IN
from mulligan.errors import explain
from mulligan.experiments.causes.forks import Forks
from mulligan.experiments.config import files
from mulligan.experiments.planning import caveats, provenance
from mulligan.experiments.planning.addresses import OPENAI, check_keys
from mulligan.experiments.planning.plan import Plan, Started
from mulligan.experiments.running import run_log
from mulligan.experiments.running.calls.ledger import RunLedger
from mulligan.experiments.running.episode.cluster import ClusterPlayer
from mulligan.experiments.running.episode.episodes import Episodes
from mulligan.experiments.running.episode.player import Player
from mulligan.experiments.running.library_learning import learn, learnt_before
from mulligan.experiments.running.preflight import start_tasks
from mulligan.experiments.running.progress import say
from mulligan.experiments.running.runner import INTERRUPTED, Runner
from mulligan.experiments.running.schedule import Job
from mulligan.experiments.running.tracker import Tracker, tracking
from mulligan.experiments.store.status import UNFINISHED, more_budget, resume_command
from mulligan.experiments.store.writer import Store, StoreError, require_free
from mulligan.inputs import InputError


def start(plan: Plan, on_episode: Tracker | None) -> Path:
    folder = Path(plan.settings.out).expanduser() if plan.settings.out else None
    if folder:
        require_free(folder)
    with _launched(plan, on_episode) as launch:
        started = launch.start_tasks()
        folder = folder or _new_folder()
        meta = provenance.describe(plan, started)
        name = f"{folder.resolve().name}-{os.urandom(3).hex()}"
        with Store.create(folder, **meta, id=name, learnt={}, stopped=UNFINISHED) as store:
            launch.ledger.say(f"Run: {folder}")
            launch.play(store, started)
    return folder


def resume(plan: Plan, store: Store, accept_changes: bool, on_episode: Tracker | None) -> None:
    with _launched(plan, on_episode) as launch:
        own_envs = any(spec.name not in BUILT_IN for spec in plan.envs.values())
        if store.stopped == UNFINISHED and own_envs and not plan.settings.isolate:
            launch.ledger.say("This run was killed. If its env crashed the process, add --isolate.")
        launch.trust_addresses(store)
        started = launch.start_tasks()
        meta = provenance.describe(plan, started)
        changed = provenance.changes(store, meta) if store.has_results() else []
        if changed and not accept_changes:
            raise InputError(
                f"Changed since the run began: {'; '.join(changed)}. Put that back, or add "
                "--accept-changes to mix old and new episodes; the report will say so."
            )
        notes = [f"{provenance.CHANGED}: {change}." for change in changed]
        for note in dict.fromkeys([*notes, *provenance.harmless_changes(store, plan)]):
            launch.ledger.say(f"Note: {note}")
            store.add_note(note)
        meta = provenance.carried_over(store, meta)
        store.set_meta(**meta, learnt=learnt_before(store), stopped=UNFINISHED)
        launch.play(store, started)


def finish_forks(plan: Plan, store: Store, accept_changes: bool) -> None:
    """Those that a command left. However that goes, the run stays complete."""
    with forking(plan, store, {}) as forks:
        if left := forks.left_unplayed():
            say(f"Finishing the forks that were last asked for ({len(left):,}).")
            forks.play(forks.checked(left, accept_changes))


@contextlib.contextmanager
def forking(plan: Plan, store: Store, result: dict[str, Any]) -> Iterator[Forks]:
    """If it stops early, `result` is told why. The run itself stays as complete as it was."""
    with _launched(plan) as launch, launch.ledger.log.writing_in(store.folder):
        launch.trust_addresses(store)
        try:
            yield launch.forks(store)
        except (Stopped, KeyboardInterrupt) as stop:
            result["stopped"] = reason = str(stop) or INTERRUPTED
            budget, calls = more_budget(reason), launch.ledger.budget.spend.calls
            reason += f" It covers the whole run, which has made {calls:,} calls." * bool(budget)
            launch.ledger.say(
                f"Stopped early. {reason}\nAll that was paid for is stored. To go on, give the "
                f"same command again{f' with{budget}' if budget else ''}."
            )
            if isinstance(stop, KeyboardInterrupt):
                raise


class Launch:
    """One process's turn at a run."""

    def __init__(self, plan: Plan, on_episode: Tracker | None) -> None:
        if not (on_episode is None or callable(on_episode)):
            raise InputError("on_episode takes a function of one episode, as in on_episode=print.")
        self._on_episode = on_episode
        self._plan, settings, self._stop = plan, plan.settings, StopSignal()
        self.ledger = RunLedger(settings, self._stop)
        player = partial(ClusterPlayer, settings.cluster) if settings.cluster else Player
        self._player = player(self._stop, self.ledger)
        self._runner = Runner(plan.workers, self._stop, self.ledger.progress, settings.debug)

    def start_tasks(self) -> Started:
        for line in caveats.summary(self._plan):
            self.ledger.say(line)
        return start_tasks(self._plan, self._runner, self._player, self.ledger)

    def trust_addresses(self, store: Store) -> None:
        """Silence at an address that has answered this run is an outage, and no mistake."""
        answered = store.models_that_answered()
        for settings in store.arms.values():
            for role in ("", "reflector_", "embedding_"):
                if str(settings.get(f"{role}model") or settings["model"]) in answered:
                    url = settings.get(f"{role}base_url") or settings["base_url"] or OPENAI
                    self._player.models.addresses[url].is_right = True

    def forks(self, store: Store) -> Forks:
        return Forks(self._plan, store, self._runner, self._player, self.ledger)

    def play(self, store: Store, started: Started) -> None:
        """Play what is missing, and record in the run whether it is now complete."""
        plan, ledger = self._plan, self.ledger
        total = sum(stage.length for stage in plan.stages) * len(plan.arms) * plan.settings.repeats
        bar = not (plan.settings.verbose or any(arm.settings.person for arm in plan.arms))
        with ledger.log.writing_in(store.folder), self._concluding(store):
            ledger.attach(store)
            store.write_file(files.FILE, files.as_toml(store.settings))
            for warning in caveats.warnings(plan):
                ledger.note(warning)
            episodes = Episodes(plan, started, store, self._player, ledger)
            schedule = episodes.schedule()
            with (
                tracking(self._on_episode, store, ledger, plan.settings.debug) as track,
                ledger.progress.counting(total, bar),
            ):

                def finish(job: Job, outcome: str) -> None:
                    schedule.finish(job.key, outcome)
                    track(job.key)

                self._runner.run(schedule.take, episodes.play, finish)
            if plan.settings.learn:
                ledger.say(learn(plan, store, self._runner, self._player.models, ledger))
            if count := len(episodes.broken):
                broke = f"{count} episode{'s' * (count > 1)} broke and will be played again."
                self._stop.set(broke + " A stream waits where it broke." * plan.is_stream)

    def close(self) -> None:
        self._stop.set("The run has ended.")
        self._runner.close()
        self._player.close()

    @contextlib.contextmanager
    def _concluding(self, store: Store) -> Iterator[None]:
        """Whatever ends the run, it is marked with the reason. Only Ctrl-C and debug raise."""
        try:
            yield
        except KeyboardInterrupt:
            self._stop.set(INTERRUPTED)
            raise
        except Stopped as stop:
            self._stop.set(str(stop))
        except (Exception, SystemExit) as error:
            self._stop.set(explain(error))
            self.ledger.log.error("The run failed", error)
            if self._plan.settings.debug:
                raise
        finally:
            with contextlib.suppress(StoreError):  # On a full disk it stays marked unfinished.
                store.set_meta(stopped=self._stop.reason)
            if reason := self._stop.reason:
                self.ledger.say(f"Stopped early. {reason}")
                if self.ledger.log.has_errors:
                    self.ledger.say(f"The tracebacks are in {store.folder / run_log.FILE}.")
                command = resume_command(store.folder, reason)
                self.ledger.say(f"All that was paid for is stored. Go on with: {command}")


@contextlib.contextmanager
def _launched(plan: Plan, on_episode: Tracker | None = None) -> Iterator[Launch]:
    check_keys(plan)
    with _sigterm_interrupts(), contextlib.closing(Launch(plan, on_episode)) as launch:
        yield launch


def _new_folder() -> Path:
    stem = Path("runs", time.strftime("%Y%m%d-%H%M%S"))
    names = itertools.chain([stem], (Path(f"{stem}-{n}") for n in itertools.count(2)))
    return next(name for name in names if not name.exists())


@contextlib.contextmanager
def _sigterm_interrupts() -> Iterator[None]:
    """A scheduler's SIGTERM gets the same clean stop as Ctrl-C."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before: Any = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before or signal.SIG_DFL)
