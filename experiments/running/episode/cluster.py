"""A player whose work is done on a Dask cluster. The schedule, memories and store stay here."""

import contextlib
import dataclasses
import sys
import traceback
import uuid
from collections.abc import Callable
from typing import TypeVar, cast

from mulligan.agents.models.faults import Broken, Stopped, StopSignal
from mulligan.agents.models.roles import Role
from mulligan.agents.protocols import View
from mulligan.errors import explain
from mulligan.experiments.running.calls.ledger import RunLedger
from mulligan.experiments.running.calls.past import Past
from mulligan.experiments.running.episode.player import Assignment, Player
from mulligan.experiments.running.run_log import RunLog
from mulligan.experiments.store.calls import Call
from mulligan.inputs import InputError, how_to_install
from mulligan.records import Episode, Key, Lesson

T = TypeVar("T")


class ClusterPlayer(Player):
    """A cluster's worker returns an episode with all its calls, and this process stores them."""

    def __init__(self, address: str, stop: StopSignal, ledger: RunLedger) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(f"--cluster needs Dask. {how_to_install('dask')}") from None
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
        super().__init__(stop, ledger)
        self._budget, self._launch = ledger.budget, uuid.uuid4().hex

    def start(self, given: Assignment) -> View:
        return self._send(Player.start, given)

    def play(self, given: Assignment) -> Episode:
        return self._send(Player.play, given)

    def reflect(self, given: Assignment) -> Lesson:
        return self._send(Player.reflect, given)

    def close(self) -> None:
        with contextlib.suppress(Exception):  # The cluster may be gone.
            self._client.run(_close_player, self._launch)
        self._client.close()
        super().close()

    def _send(self, work: Callable[[Player, Assignment], T], given: Assignment) -> T:
        if work is not Player.start:
            self._budget.check()
        try:
            future = self._client.submit(_work_remotely, self._launch, work, given, pure=False)
            result, episode, calls, notes = future.result()
        except Exception as error:
            if self._client.status != "running":
                raise Stopped("The connection to the Dask scheduler was lost.") from None
            raise Broken(f"The cluster lost this episode. {explain(error)}") from error
        for call in calls:
            self._ledger.record(call)
        for note in notes:
            self._ledger.note(note)
        for field in dataclasses.fields(episode):
            setattr(given.episode, field.name, getattr(episode, field.name))
        if isinstance(result, BaseException):
            raise result
        return cast(T, result)


class _WorkerLedger:
    """The ledger of a cluster's worker process."""

    def __init__(self) -> None:
        self.calls: dict[Key, list[Call]] = {}
        self.notes: set[str] = set()
        self.past, self.log, self.is_offline = Past(), RunLog(), False

    def admit(self, role: Role) -> contextlib.AbstractContextManager[None]:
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


_players_by_launch: dict[str, tuple[Player, _WorkerLedger, StopSignal]] = {}


def _work_remotely(
    launch: str, work: Callable[[Player, Assignment], T], given: Assignment
) -> tuple[T | BaseException, Episode, list[Call], list[str]]:
    _stop_profiler()
    stop, ledger = StopSignal(), _WorkerLedger()
    player, ledger, _ = _players_by_launch.setdefault(launch, (Player(stop, ledger), ledger, stop))
    result: T | BaseException
    try:
        result = work(player, given)
    except (Stopped, InputError) as fault:
        result = fault
    except Exception as error:  # It may be of a class that the other side cannot unpickle.
        result = Broken(explain(error))
        result.add_note(f"On the cluster:\n{traceback.format_exc()}")
    return result, given.episode, ledger.calls.pop(given.episode.key, []), list(ledger.notes)


def _stop_profiler() -> None:
    """Dask samples its workers' stacks, which can deadlock Python 3.11 (CPython's gh-106883)."""
    from distributed import get_worker

    worker = get_worker()
    if sys.version_info < (3, 12) and (profiler := worker.periodic_callbacks.get("profile")):
        worker.loop.add_callback(profiler.stop)


def _close_player(launch: str) -> None:
    if found := _players_by_launch.pop(launch, None):
        player, _, stop = found
        stop.set("The run has ended.")
        player.close()
