"""How one worker tells all the others that the run must stop."""

import threading

from mulligan.agents.models.faults import Stopped


class StopSignal:
    """The first reason given is kept."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self._event = threading.Event()

    def set(self, reason: str) -> None:
        self.reason = self.reason or reason or "It was stopped."
        self._event.set()

    def check(self) -> None:
        if self.reason:
            raise Stopped(self.reason)

    def sleep(self, seconds: float) -> None:
        self._event.wait(seconds)
        self.check()
