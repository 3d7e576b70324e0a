"""Decides, after each attempt at a call, whether to try again, end the episode or stop the run."""

import itertools
import random
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mulligan.agents.models.attempt import Attempt
from mulligan.agents.models.faults import (
    BadRequest,
    Broken,
    ContextFull,
    Fault,
    Filtered,
    Refitted,
    Stopped,
    StopSignal,
    Transient,
    Unreachable,
)
from mulligan.agents.models.refusals import UNPARSED
from mulligan.agents.protocols import Reply
from mulligan.tokens import shorten

LONGEST_PAUSE = 900  # Seconds. A longer Retry-After stops the run, rather than idle a machine.
WAIT_FOR_SERVER = 3600
BROKEN_IN_A_ROW = 5
MOST_USELESS = 3
_SPOILT = (Fault.CUT_SHORT, Fault.FILTERED)

Send = Callable[[int], Attempt]  # Makes and stores one attempt, with its seed changed by so much.


class Limits(NamedTuple):
    retries: int = 0
    cap: int = 0
    has_context: bool = False  # The user has stated one.
    forgiving: bool = False  # Replies that stay useless are handed back, and are no error.


@dataclass
class Address:
    """Shared by all the models at one base URL."""

    has_answered: bool = False  # If so, silence is an outage and not a mistyped address.


class Retrier:
    """One for each model and address, shared by every arm and worker that calls it."""

    def __init__(
        self,
        stop: StopSignal,
        say: Callable[[str], None],
        address: Address,
        wait: bool = False,
        has_answered: bool = False,
    ) -> None:
        self._stop, self._say, self._address, self._wait = stop, say, address, wait
        self.is_known = has_answered  # It has answered, so a fault may be one prompt's own.
        self._first_call = threading.Lock()
        self._proven = False  # The address, the key and the model's name are right.
        self._not_before = 0.0
        self._broken = 0

    def call(self, send: Send, limits: Limits, earlier: Sequence[Reply]) -> Attempt:
        """`earlier` are the replies that this call got before a resume."""
        if _is_given_up(limits, earlier):
            return Attempt(Reply("", fault=Fault.NO_ANSWER))
        if not self._proven:
            with self._first_call:  # It is made alone, so a wrong setting costs one request.
                if not self._proven:
                    return self._call(send, limits, earlier)
        return self._call(send, limits, earlier)

    def _call(self, send: Send, limits: Limits, earlier: Sequence[Reply]) -> Attempt:
        try:
            answered = self._until_answered(send, limits, earlier)
        except Stopped as stop:
            self._stop.set(str(stop))  # Before the next worker gets its turn at a first call.
            raise
        except (Filtered, ContextFull):
            self._proven = self._address.has_answered = True
            raise
        except (Broken, Transient) as fault:
            raise self._give_up(fault, limits) from None
        self._proven = self.is_known = self._address.has_answered = True
        self._broken = 0
        return answered

    def _until_answered(self, send: Send, limits: Limits, earlier: Sequence[Reply]) -> Attempt:
        began, tries, broken = time.monotonic(), itertools.count(1), list[Reply]()
        while True:
            while (pause := self._not_before - time.monotonic()) > 0:
                self._stop.sleep(pause)
            self._stop.check()
            try:
                attempt = send(_seeds_spent(earlier, broken))
                broken += [attempt.reply] if attempt.reply.fault else []
                if attempt.error:
                    raise attempt.error
                if not attempt.reply.fault or _is_given_up(limits, [*earlier, *broken]):
                    return attempt
                raise _fault_of(broken, limits)
            except Refitted:
                continue
            except Transient as fault:
                pause = self._pause(fault, tried := next(tries))
                if not self._may_retry(fault, tried <= limits.retries, time.monotonic() - began):
                    raise
                self._stop.sleep(pause)

    def _may_retry(self, fault: Transient, has_tries: bool, seconds: float) -> bool:
        is_silent = isinstance(fault, Unreachable)
        if self._wait and not fault.billed and (is_silent or not self._proven):
            return seconds <= WAIT_FOR_SERVER
        return has_tries and (self._address.has_answered or not is_silent)

    def _pause(self, fault: Transient, tries: int) -> float:
        if fault.wait and fault.wait > LONGEST_PAUSE:
            raise Stopped(f"The endpoint asks for a pause of {fault.wait:.0f} s. {fault}")
        longest = 60 if self._address.has_answered else 5
        backoff = min(0.2 * 2.0 ** min(tries - 1, 10), longest) * random.uniform(0.75, 1)
        pause = max(fault.wait or 0, backoff)
        # One stray fault is this worker's bad luck; a crowded or failing server is everyone's.
        if fault.crowded or fault.wait or tries > 2:
            self._not_before = max(self._not_before, time.monotonic() + pause)
        if pause > 3:
            self._say(f"Waiting for the endpoint: {fault}")
        return pause

    def _give_up(self, fault: Exception, limits: Limits) -> BaseException:
        refused = isinstance(fault, BadRequest)
        self._broken += not refused  # A refusal is free, and would recur at every resume.
        if isinstance(fault, Unreachable):
            outage = "It answered before, so resume when it is back, or with --wait."
            absent = "Check the base URL, or add --wait if the server is loading."
            self._stop.set(f"{fault} {outage if self._address.has_answered else absent}")
        elif not (self._proven or self.is_known) and (refused or isinstance(fault, Transient)):
            if limits.forgiving and not self._stop.reason:  # It may be one memory's prompt alone.
                return Broken(str(fault))
            self._stop.set(str(fault))
        elif self._broken >= BROKEN_IN_A_ROW:
            self._stop.set(f"{self._broken} episodes in a row broke. The last: {fault}")
        if self._stop.reason:
            return Stopped(self._stop.reason)
        return (BadRequest if refused else Broken)(str(fault))


def _seeds_spent(earlier: Sequence[Reply], broken: Sequence[Reply]) -> int:
    """A seed that ran on, or keeps giving nothing, would only be paid for again."""
    blank = sum(reply.fault == Fault.NO_ANSWER for reply in broken)
    return sum(map(_is_spoilt, [*earlier, *broken])) + max(blank - 3, 0)


def _is_spoilt(reply: Reply) -> bool:
    is_unparsed = reply.fault == Fault.ERROR and bool(UNPARSED.match(reply.text))
    return reply.fault in _SPOILT or is_unparsed


def _is_given_up(limits: Limits, replies: Sequence[Reply]) -> bool:
    """Only the model's own faults count, and not a server's."""
    blank = sum(reply.fault == Fault.NO_ANSWER and not reply.text.strip() for reply in replies)
    return limits.forgiving and blank + sum(r.fault in _SPOILT for r in replies) >= MOST_USELESS


def _fault_of(broken: Sequence[Reply], limits: Limits) -> Exception:
    """Of the last reply. These are paid for, so one that may well recur gets few further tries."""
    reply = broken[-1]
    times = sum(other.fault == reply.fault for other in broken)
    if reply.fault == Fault.CUT_SHORT and times > 1:
        read, written = reply.usage.input, reply.usage.output
        # llama.cpp ends a reply this way when the prompt has left it little of the context.
        if read and written and written < min(read, limits.cap) / 2:
            return ContextFull(f"It left room for a reply of only {written} tokens.")
        if times > 2:
            context = "--context, of which a reply gets a quarter"
            limit = context if limits.has_context else "--output-cap"
            return Broken(f"The reply was cut short three times. Resume with a larger {limit}.")
    if reply.fault == Fault.FILTERED and times > 2:
        return Filtered("A content filter withheld the reply.")
    said = f"The endpoint sent a broken reply ({reply.fault}). {shorten(reply.text, 200)}"
    return Transient(said.strip())
