"""All workers' way to one model: the first call alone, then retries that slow everyone down."""

import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import tenacity

from mulligan.agents.models.attempt import Attempt
from mulligan.agents.models.faults import (
    BadRequest,
    Broken,
    ContextFull,
    Filtered,
    Passing,
    Stopped,
    Unreachable,
)
from mulligan.agents.models.stop_signal import StopSignal

LONGEST_PAUSE = 900  # Seconds. A longer Retry-After stops the run, rather than idle a machine.
WAIT_FOR_SERVER = 3600
BROKEN_IN_A_ROW = 5


@dataclass
class Address:
    """Shared by all the models at one base URL."""

    is_right: bool = False  # One of them has answered there, so silence is an outage.


class Retrier:
    """One for each model and address, shared by every arm and worker that calls it."""

    def __init__(
        self,
        stop: StopSignal,
        wait: bool,
        say: Callable[[str], None],
        has_answered: bool = False,
        address: Address | None = None,
    ) -> None:
        self._address = address or Address()
        self._has_answered = has_answered  # Before a resume: a fault may then be one prompt's own.
        self._stop, self._wait, self._say = stop, wait, say
        self._first_call = threading.Lock()
        self._proven = False  # The address, the key and the model's name are right.
        self._not_before = 0.0
        self._broken = 0

    def call(self, send: Callable[[], Attempt], retries: int) -> Attempt:
        if not self._proven:
            with self._first_call:
                if not self._proven:
                    return self._call(send, retries)
        return self._call(send, retries)

    def _call(self, send: Callable[[], Attempt], retries: int) -> Attempt:
        try:
            answered = self._with_retries(send, retries)
        except Stopped as stop:
            self._stop.set(str(stop))  # Before the next worker gets its turn at a first call.
            raise
        except (Filtered, ContextFull):
            self._proven = self._address.is_right = True
            raise
        except (Broken, Passing) as fault:
            raise self._give_up(fault) from None
        self._proven, self._address.is_right, self._broken = True, True, 0
        return answered

    def _give_up(self, fault: Exception) -> BaseException:
        refused = isinstance(fault, BadRequest)
        self._broken += not refused  # A refusal is free, and would recur at every resume.
        if isinstance(fault, Unreachable) and self._address.is_right:
            self._stop.set(
                f"{fault} It answered before, so resume when it is back, or with --wait."
            )
        elif isinstance(fault, Unreachable):
            self._stop.set(f"{fault} Check the base URL, or add --wait if the server is loading.")
        elif not (self._proven or self._has_answered) and (refused or isinstance(fault, Passing)):
            self._stop.set(str(fault))
        elif self._broken >= BROKEN_IN_A_ROW:
            self._stop.set(f"{self._broken} episodes in a row broke. The last: {fault}")
        return Stopped(self._stop.reason) if self._stop.reason else Broken(str(fault))

    def _with_retries(self, send: Callable[[], Attempt], retries: int) -> Attempt:
        def attempt() -> Attempt:
            while (pause := self._not_before - time.monotonic()) > 0:
                self._stop.sleep(pause)
            self._stop.check()
            return send()

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Passing),
            stop=partial(self._out_of_tries, retries),
            wait=self._pause,
            sleep=self._stop.sleep,
            reraise=True,
        )(attempt)

    def _out_of_tries(self, retries: int, state: tenacity.RetryCallState) -> bool:
        fault = _fault(state)
        if self._wait and not fault.billed and (isinstance(fault, Unreachable) or not self._proven):
            return time.monotonic() - state.start_time > WAIT_FOR_SERVER
        if isinstance(fault, Unreachable) and not self._address.is_right:
            return True
        return state.attempt_number > retries

    def _pause(self, state: tenacity.RetryCallState) -> float:
        fault, tries = _fault(state), state.attempt_number
        if fault.wait and fault.wait > LONGEST_PAUSE:
            raise Stopped(f"The endpoint asks for a pause of {fault.wait:.0f} s. {fault}")
        longest = 60 if self._address.is_right else 5
        backoff = min(0.2 * 2.0 ** min(tries - 1, 10), longest) * random.uniform(0.75, 1)
        pause = max(fault.wait or 0, backoff)
        # One stray fault is this worker's bad luck; a crowded or failing server is everyone's.
        if fault.crowded or fault.wait or tries > 2:
            self._not_before = max(self._not_before, time.monotonic() + pause)
        if pause > 3:
            self._say(f"Waiting for the endpoint: {fault}")
        return pause


def _fault(state: tenacity.RetryCallState) -> Passing:
    assert state.outcome
    fault = state.outcome.exception()
    assert isinstance(fault, Passing)
    return fault
