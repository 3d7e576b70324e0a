"""The one pool of workers. It takes jobs as they become ready, and stops cleanly for any cause."""

import contextlib
import queue
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from mulligan.agents.models.faults import Stopped, StopSignal
from mulligan.errors import explain
from mulligan.experiments.running.progress import Display, say

GRACE = 8  # Seconds that calls in flight get to arrive after Ctrl-C or SIGTERM.
INTERRUPTED = "It was interrupted."

J = TypeVar("J")
R = TypeVar("R")


class Runner:
    def __init__(self, workers: int, stop: StopSignal, progress: Display, debug: bool) -> None:
        self._workers, self._stop, self._progress, self._debug = workers, stop, progress, debug
        self._pool = ThreadPoolExecutor(workers, "mulligan-worker")
        self._failures: list[BaseException] = []

    def run(
        self, take: Callable[[], J | None], work: Callable[[J], R], finish: Callable[[J, R], None]
    ) -> None:
        """Work until no job is ready or running. Only `work` leaves the calling thread.

        After a stop no job is begun, and calls in flight still arrive and are stored.
        """
        running: dict[Future[R], J] = {}
        done: queue.SimpleQueue[Future[R]] = queue.SimpleQueue()
        try:
            while not (self._debug and self._failures):
                while len(running) < self._workers and not self._stop.reason:
                    if (job := take()) is None:
                        break
                    running[future := self._pool.submit(self._guarded, work, job)] = job
                    future.add_done_callback(done.put)
                if not running:
                    break
                with contextlib.suppress(queue.Empty):
                    job = running.pop(future := done.get(timeout=0.2))
                    if not future.exception():
                        finish(job, future.result())
                self._progress.refresh()
        except KeyboardInterrupt:
            self._stop.set(INTERRUPTED)
            say(f"Waiting up to {GRACE} s for replies in flight. Press Ctrl-C again to leave now.")
            raise
        except BaseException as error:
            self._stop.set(explain(error))
            raise
        finally:
            wait(running, GRACE)
        if self._failures:
            raise self._failures[0]
        self._stop.check()

    def map(self, work: Callable[[J], R], jobs: Sequence[J]) -> list[R]:
        """The results of jobs that wait for nothing, in order."""
        results: dict[int, R] = {}
        numbers = iter(range(len(jobs)))
        self.run(lambda: next(numbers, None), lambda n: work(jobs[n]), results.__setitem__)
        return [results[number] for number in range(len(jobs))]

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _guarded(self, work: Callable[[J], R], job: J) -> R:
        try:
            return work(job)
        except (Stopped, KeyboardInterrupt) as stop:
            self._stop.set(str(stop) or INTERRUPTED)
            raise
        except BaseException as error:
            self._failures.append(error)
            self._stop.set(explain(error))
            raise
