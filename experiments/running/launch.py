"""Starting and resuming a run, and saying how it ended."""

import contextlib
import itertools
import os
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mulligan.agents.models.faults import Stopped, StopSignal
from mulligan.agents.models.roles import Role
from mulligan.envs.catalog import is_ours
from mulligan.errors import explain
from mulligan.experiments.config import storing
from mulligan.experiments.config.endpoints import LOCAL, endpoint_of
from mulligan.experiments.config.settings import Settings
from mulligan.experiments.planning import caveats, places, provenance
from mulligan.experiments.planning.plan import Plan, Started
from mulligan.experiments.running import run_log
from mulligan.experiments.running.calls.ledger import RunLedger
from mulligan.experiments.running.episode.cluster import ClusterPlayer
from mulligan.experiments.running.episode.episodes import Episodes
from mulligan.experiments.running.episode.player import Player
from mulligan.experiments.running.preflight import check_agents, start_tasks
from mulligan.experiments.running.runner import INTERRUPTED, Runner
from mulligan.experiments.running.schedule import Job
from mulligan.experiments.running.tracker import Tracker, tracking
from mulligan.experiments.running.verifying import verify
from mulligan.experiments.store.manifest import Ending
from mulligan.experiments.store.status import resume_command
from mulligan.experiments.store.writer import Store, StoreError, require_free
from mulligan.inputs import InputError

_ROLES_WITH_AN_ADDRESS = (Role.ACTOR, Role.CRITIC, Role.REFLECTOR, Role.EMBEDDING)


def start(plan: Plan, on_episode: Tracker | None) -> Path:
    folder = Path(plan.settings.out).expanduser() if plan.settings.out else None
    if folder:
        require_free(folder)
    with launched(plan, on_episode) as launch:
        started = launch.start_tasks(folder or Path("runs"))
        folder = folder or _new_folder()
        name = f"{folder.resolve().name}-{os.urandom(3).hex()}"
        manifest = replace(provenance.describe(plan, started), id=name, ending=Ending("unfinished"))
        with Store.create(folder, manifest) as store:
            launch.ledger.say(f"Run: {folder}")
            launch.play(store, started)
    return folder


def resume(plan: Plan, store: Store, accept_changes: bool, on_episode: Tracker | None) -> None:
    with launched(plan, on_episode) as launch:
        before = store.manifest
        own_envs = not all(is_ours(spec.name) for spec in plan.envs.values())
        if before.ending.state == "unfinished" and own_envs and not plan.settings.isolate:
            launch.ledger.say("This run was killed. If its env crashed the process, add --isolate.")
        launch.trust_addresses(store)
        now = provenance.describe(plan, started := launch.start_tasks(store.folder))
        changed = provenance.changes(store, plan, now) if store.has_results() else []
        # Code that has been mended is no change if it would have played all the same so far.
        if changed and before.ending.has_errors and not verify(store, plan, exactly=True).different:
            changed = []
        if changed and not accept_changes:
            raise InputError(
                f"Changed since the run began: {'; '.join(changed)}. Put that back if you can, or "
                "add --accept-changes to mix old and new episodes; the report will say so."
            )
        notes = [f"Changed while the run was under way: {change}." for change in changed]
        for note in dict.fromkeys([*notes, *provenance.harmless_changes(before, plan)]):
            launch.ledger.say(f"Note: {note}")
            store.add_note(note)
        now, has_changed = provenance.carried_over(before, now), before.has_changed or bool(changed)
        store.save(replace(now, has_changed=has_changed, ending=Ending("unfinished")))
        launch.play(store, started, accept_changes)


@contextlib.contextmanager
def launched(plan: Plan, on_episode: Tracker | None = None) -> Iterator["Launch"]:
    for arm, role in itertools.product(plan.arms, _ROLES_WITH_AN_ADDRESS):
        # A memory stays in this process, even on a cluster.
        is_here, model = role == Role.EMBEDDING or not plan.settings.cluster, arm.model_for(role)
        if is_here and isinstance(model, str) and not model.startswith(LOCAL):
            arm.access(role)  # A missing one is found before any work.
    with _sigterm_interrupts(), contextlib.closing(Launch(plan, on_episode)) as launch:
        yield launch


class Launch:
    """One process's turn at a run."""

    def __init__(self, plan: Plan, on_episode: Tracker | None) -> None:
        if not (on_episode is None or callable(on_episode)):
            raise InputError("on_episode takes a function of one episode, as in on_episode=print.")
        self._on_episode, self._unconfined = on_episode, list[str]()
        self.plan, settings, self.stop = plan, plan.settings, StopSignal()
        self.ledger = RunLedger(settings, self.stop)
        player = partial(ClusterPlayer, settings.cluster) if settings.cluster else Player
        self.player = player(self.stop, self.ledger)
        self.runner = Runner(plan.workers, self.stop, self.ledger.progress, settings.debug)

    def start_tasks(self, folder: Path) -> Started:
        self._unconfined = check_agents(self.plan, folder)
        for line in caveats.summary(self.plan):
            self.ledger.say(line)
        return start_tasks(self.plan, self.runner, self.player, self.ledger)

    def trust_addresses(self, store: Store) -> None:
        """Silence at an address that has answered this run is an outage, and no mistake."""
        answered = store.models_that_answered()
        for arm, role in itertools.product(store.manifest.arms.values(), _ROLES_WITH_AN_ADDRESS):
            spec = endpoint_of(Settings.model_construct(**arm.settings), role)
            if str(arm.settings[spec.setting]) in answered:
                self.player.models.addresses[spec.url].has_answered = True

    def play(self, store: Store, started: Started, accept_changes: bool = False) -> None:
        """Play what is missing, and record in the run whether it is now complete."""
        plan, ledger = self.plan, self.ledger
        total = sum(stage.length for stage in plan.stages) * len(plan.arms) * plan.settings.repeats
        bar = not (plan.settings.verbose or any(arm.settings.person for arm in plan.arms))
        with ledger.log.writing_in(store.folder), self._concluding(store):
            ledger.attach(store)
            store.save(places.kept_in(store, store.manifest, places.paths_of(plan)))
            settings = storing.as_toml(places.respelt(store.settings, store.manifest.paths))
            store.write_file(storing.FILE, settings.encode(errors="backslashreplace"))
            ledger.past.read(store, plan.arms)
            for warning in (*caveats.warnings(plan), *self._unconfined):
                ledger.note(warning)
            episodes = Episodes(plan, started, store, self.player, ledger)
            schedule, episodes.accepts_changes = episodes.schedule(), accept_changes
            with (
                episodes.with_memories(),
                tracking(self._on_episode, store, ledger, plan.settings.debug) as track,
                ledger.progress.counting(total, bar),
            ):

                def finish(job: Job, outcome: str) -> None:
                    schedule.finish(job.key, outcome)
                    track(job.key)

                self.runner.run(partial(episodes.take, schedule), episodes.play, finish)
                store.flush()
            if episodes.halted:
                raise Stopped(" ".join(dict.fromkeys(episodes.halted.values())))
            if plan.settings.learn:
                from mulligan.experiments.running.library_learning import learn

                ledger.say(learn(plan, store, self.runner, self.player.models, ledger))
            if count := len(episodes.broken):
                broke = f"{count} episode{'s' if count > 1 else ''} broke and will be played again."
                waits = plan.is_stream or any(arm.across_tasks for arm in plan.arms)
                self.stop.set(broke + " A memory across tasks waits where it broke." * waits)

    def close(self) -> None:
        self.stop.set("The run has ended.")
        self.runner.close()
        self.player.close()

    @contextlib.contextmanager
    def _concluding(self, store: Store) -> Iterator[None]:
        """Whatever ends the run, it is marked with the reason. Only Ctrl-C and debug raise."""
        try:
            yield
        except KeyboardInterrupt:
            self.stop.set(INTERRUPTED)
            raise
        except Stopped as stop:
            self.stop.set(str(stop))
        except (Exception, SystemExit) as error:
            self.stop.set(explain(error))
            self.ledger.log.error("The run failed", error)
            if self.plan.settings.debug:
                raise
        finally:
            with contextlib.suppress(StoreError):  # On a full disk it stays marked unfinished.
                has_errors = self.ledger.log.has_errors
                stopped = Ending("stopped", self.stop.reason, self.stop.budget, has_errors)
                manifest = provenance.without_outputs(store.manifest)
                store.save(replace(manifest, ending=stopped if stopped.reason else Ending()))
            if reason := self.stop.reason:
                lines = [f"Stopped early. {reason}"]
                if self.ledger.log.has_errors:
                    lines.append(f"The tracebacks are in {store.folder / run_log.FILE}.")
                command = resume_command(store.folder, self.stop.budget)
                lines.append(f"All that was paid for is stored. Go on with: {command}")
                self.ledger.say("\n".join(lines), even_if_quiet=True)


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
