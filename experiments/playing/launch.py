"""Starting and resuming a run, and stopping it cleanly whatever the cause."""

import contextlib
import itertools
import os
import re
import shlex
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from mulligan.agents.models.faults import Broken, Stopped
from mulligan.agents.models.retries import Halt
from mulligan.experiments.planning import caveats, provenance
from mulligan.experiments.planning.plan import Plan, check_keys, prepare
from mulligan.experiments.playing.crew import Cluster, Crew
from mulligan.experiments.playing.display import Display, say
from mulligan.experiments.playing.learning import Learning
from mulligan.experiments.playing.meter import Meter
from mulligan.experiments.playing.worker import RUN_FAULTS, Job, Opening, Worker, explain
from mulligan.experiments.runner import Lane, Runner
from mulligan.experiments.runs import WritersView
from mulligan.experiments.settings_file import write_settings
from mulligan.experiments.store import Store, StoreError
from mulligan.inputs import InputError
from mulligan.memory.records import Episode

GRACE = 8  # Seconds that calls in flight get to arrive after Ctrl-C or SIGTERM.
UNFINISHED = "The run is still going, or was killed."


class Launch:
    """One process's turn at a run."""

    def __init__(self, plan: Plan) -> None:
        self.plan, settings = plan, plan.settings
        self._halt, self._display = Halt(), Display(settings.verbose)
        self._meter = Meter(settings, self._halt, self._display)
        team = (plan.workers, self._halt, self._meter)
        self._crew = Cluster(settings.cluster, *team) if settings.cluster else Crew(*team)
        # More lanes than workers, so that a lane which waits for the disk leaves none idle.
        self._lanes = ThreadPoolExecutor(min(plan.workers * (len(plan.arms) + 1), 2048))

    def open_tasks(self) -> list[Opening]:
        """Start every task once, so that a bad game is found before anything is paid for."""
        plan = self.plan
        for line in caveats.summary(plan):
            say(line)
        if not plan.settings.cluster:
            prepare(plan)
        jobs = [
            Job(plan.arms[0], plan.envs[env], Episode(env=env, task=task))
            for env, tasks in plan.tasks.items()
            for task in tasks
        ]
        openings = list(self._lanes.map(self._open, jobs))
        if any(arm.settings.actor == "rules" for arm in plan.arms):
            _require_playable(openings)
        _require_same_games(plan, openings)
        return openings

    def play(self, store: Store, openings: list[Opening]) -> None:
        """Play what is missing, and record in the run whether it is now complete."""
        plan, settings = self.plan, self.plan.settings
        tasks = [opening.episode for opening in openings]
        runner = Runner(plan, tasks, store, self._crew, self._meter, self._display)
        total = len(tasks) * len(plan.arms) * settings.repeats
        bar = not (settings.verbose or any(arm.settings.person for arm in plan.arms))
        try:
            with self._display.counting(total, bar), self._stopping_the_run():
                self._meter.attach(store)
                write_settings(store.folder, WritersView(store).settings)
                for warning in caveats.warnings(plan):
                    self._meter.note(warning)
                for lanes in runner.stages():
                    self._finish(lanes)
                if settings.learn:
                    learning = Learning(plan, WritersView(store), self._crew.worker)
                    self._finish(learning.lanes())
                    say(learning.save())
        finally:
            count = len(runner.broken)
            errors = f"{count} episode{'s' * (count > 1)} broke and will be played again."
            stopped = self._halt.reason or (errors if count else None)
            with contextlib.suppress(StoreError):  # On a full disk it stays marked unfinished.
                store.set_meta(stopped=stopped)
            if stopped:
                command = _resume_command(store.folder, stopped)
                say(f"Stopped early. {stopped}")
                say(f"All that was paid for is stored. Go on with: {command}")

    def _open(self, job: Job) -> Opening:
        try:
            return self._crew.do(Worker.open, job)
        except Broken:
            return Opening(job.episode, None)
        except Stopped as stop:
            raise InputError(str(stop)) from None

    def _finish(self, lanes: list[Lane]) -> None:
        """Run the lanes to their end. After a stop, calls in flight still arrive and are stored."""
        futures = [self._lanes.submit(self._guarded, lane) for lane in lanes]
        try:
            self._wait(futures, until=float("inf"))
        except KeyboardInterrupt:
            self._halt.set("It was interrupted.")
            say(f"Waiting up to {GRACE} s for replies in flight. Press Ctrl-C again to leave now.")
            self._wait(futures, until=time.monotonic() + GRACE)
            raise
        self._halt.check()

    def _wait(self, futures: list[Future[None]], until: float) -> None:
        for future in futures:
            while not future.done() and time.monotonic() < until:
                wait([future], timeout=0.2)
                self._display.refresh()

    def _guarded(self, lane: Lane) -> None:
        with self._stopping_the_run():
            self._halt.check()
            lane()

    @contextlib.contextmanager
    def _stopping_the_run(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self._halt.set("It was interrupted.")
            raise
        except (Stopped, *RUN_FAULTS) as fault:
            self._halt.set(str(fault))
        except (Exception, SystemExit) as error:
            self._halt.set(explain(error))

    def close(self) -> None:
        self._halt.set("The run has ended.")
        self._lanes.shutdown(wait=False, cancel_futures=True)
        self._crew.close()


def start(plan: Plan, folder: Path | None) -> Path:
    check_keys(plan)
    with _sigterm_interrupts(), contextlib.closing(Launch(plan)) as launch:
        openings = launch.open_tasks()
        folder = folder or _new_folder()
        meta = provenance.describe(plan, openings)
        name = f"{folder.resolve().name}-{os.urandom(3).hex()}"
        with Store.create(folder, **meta, id=name, stopped=UNFINISHED) as store:
            say(f"Run: {folder}")
            launch.play(store, openings)
    return folder


def go_on(plan: Plan, store: Store, accept_changes: bool) -> None:
    check_keys(plan)
    run = WritersView(store)
    with _sigterm_interrupts(), contextlib.closing(Launch(plan)) as launch:
        openings = launch.open_tasks()
        meta = provenance.describe(plan, openings)
        changed = provenance.changes(run, meta) if run.has_results() else []
        if changed and not accept_changes:
            raise InputError(
                f"Changed since the run began: {'; '.join(changed)}. Put that back, or add "
                "--accept-changes to mix old and new episodes; the report will say so."
            )
        notes = [f"Changed while the run was under way: {change}." for change in changed]
        for note in dict.fromkeys([*notes, *provenance.harmless_changes(run, plan)]):
            say(f"Note: {note}")
            store.add_note(note)
        store.set_meta(**meta | {"versions": run.meta("versions"), "stopped": UNFINISHED})
        launch.play(store, openings)


def _require_playable(openings: list[Opening]) -> None:
    from mulligan.agents.baseline import can_play

    for opening in openings:
        if opening.view and not can_play(opening.view):
            raise InputError(
                f"The rule-based baseline cannot play {opening.episode.env}, so a model is "
                "needed: give --model NAME."
            )


def _require_same_games(plan: Plan, openings: list[Opening]) -> None:
    games = {opening.episode.key[:2]: opening.episode.fingerprint for opening in openings}
    for path, episodes in plan.demonstrations.items():
        for shown in episodes:
            game = games.get(shown.key[:2])
            if game and shown.fingerprint not in (None, game):
                raise InputError(
                    f"The demonstration of {shown.task} in {path} is of another game than this "
                    "run's. Play it with the same -o options, or remove it."
                )


def _new_folder() -> Path:
    stem = Path("runs", time.strftime("%Y%m%d-%H%M%S"))
    names = itertools.chain([stem], (Path(f"{stem}-{n}") for n in itertools.count(2)))
    return next(name for name in names if not name.exists())


def _resume_command(folder: Path, reason: str) -> str:
    budget = re.search(r"spent \((--budget-\w+)\)", reason)
    return f"mulligan resume {shlex.quote(str(folder))}" + (f" {budget[1]} MORE" if budget else "")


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
