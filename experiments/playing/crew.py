"""Hands jobs to an executor: threads of this process, or a Dask cluster."""

import contextlib
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import TypeVar

from mulligan.agents.models.faults import Broken, Stopped
from mulligan.agents.models.retries import Halt
from mulligan.experiments.calls import Call
from mulligan.experiments.playing.meter import Meter
from mulligan.experiments.playing.worker import RUN_FAULTS, Job, Worker, explain
from mulligan.inputs import InputError
from mulligan.memory.records import Episode, Key

T = TypeVar("T")


class Crew:
    def __init__(self, workers: int, halt: Halt, meter: Meter) -> None:
        self.worker = Worker(halt, meter)
        self._executor: Executor = ThreadPoolExecutor(workers)

    def do(self, work: Callable[[Worker, Job], T], job: Job) -> T:
        return self._executor.submit(work, self.worker, job).result()

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        self.worker.close()


class Cluster(Crew):
    """A worker returns a whole episode with its calls, and this process stores them."""

    def __init__(self, address: str, workers: int, halt: Halt, meter: Meter) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--cluster needs Dask: pip install 'mulligan[dask]'") from None
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
        self.worker = Worker(halt, meter)  # For memories and libraries, which stay here.
        self._executor = self._client.get_executor(pure=False)
        self._halt, self._meter, self._launch = halt, meter, uuid.uuid4().hex
        self._places = threading.Semaphore(workers)

    def do(self, work: Callable[[Worker, Job], T], job: Job) -> T:
        with self._places:
            self._meter.check()
            try:
                future = self._executor.submit(_work_remotely, self._launch, work, job)
                result, calls, notes = future.result()
            except Exception as error:
                if self._client.status != "running":
                    raise Stopped("The connection to the Dask scheduler was lost.") from None
                raise Broken(f"The cluster lost this episode. {explain(error)}") from None
            for call in calls:
                self._meter.record(call)
        for note in notes:
            self._meter.note(note)
        if isinstance(result, BaseException):
            raise result
        return result

    def close(self) -> None:
        with contextlib.suppress(Exception):  # The cluster may be gone.
            self._client.run(_dismiss, self._launch)
        self._client.close()
        self.worker.close()


class _Receipts:
    """The ledger of a cluster's worker process."""

    def __init__(self) -> None:
        self.calls: dict[Key, list[Call]] = {}
        self.notes: set[str] = set()

    def admit(self, role: str) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def record(self, call: Call) -> None:
        self.calls.setdefault(call.key, []).append(call)

    def has_answered(self, model: str) -> bool:
        return True  # One worker cannot tell, and must not stop the run for one prompt.

    def note(self, text: str) -> None:
        self.notes.add(text)

    def say(self, text: str) -> None:
        pass

    def watch(self, episode: Episode) -> None:
        pass


_hired: dict[str, tuple[Worker, _Receipts, Halt]] = {}


def _work_remotely(
    launch: str, work: Callable[[Worker, Job], T], job: Job
) -> tuple[T | BaseException, list[Call], list[str]]:
    halt, receipts = Halt(), _Receipts()
    worker, receipts, _ = _hired.setdefault(launch, (Worker(halt, receipts), receipts, halt))
    result: T | BaseException
    try:
        result = work(worker, job)
    except (Stopped, *RUN_FAULTS) as stop:
        result = stop
    except Exception as error:
        result = Broken(explain(error))
    return result, receipts.calls.pop(job.episode.key, []), list(receipts.notes)


def _dismiss(launch: str) -> None:
    if hired := _hired.pop(launch, None):
        worker, _, halt = hired
        halt.set("The run has ended.")
        worker.close()
