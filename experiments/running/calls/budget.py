"""What a run has spent, and whether it may make another call."""

import contextlib
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator

from mulligan.agents.models.faults import Fault, StopSignal
from mulligan.experiments.config.settings import Settings
from mulligan.experiments.store.calls import Call, Spend


class Budget:
    def __init__(self, settings: Settings, stop: StopSignal) -> None:
        self._settings, self._stop = settings, stop
        self._lock = threading.Condition()
        self._in_flight = 0
        self._by_model: dict[str, Spend] = defaultdict(Spend)  # Since this launch.
        self._answers: Counter[str] = Counter()
        self._timed_out = 0
        self.spend = Spend()

    @contextlib.contextmanager
    def admit(self) -> Iterator[None]:
        """Hold a place for one call, or stop the run."""
        limit = self._settings.budget_calls
        with self._lock:
            # The last places are held by calls in flight, which may yet fail and give them back.
            while limit and self._in_flight and self.spend.calls + self._in_flight >= limit:
                self._lock.wait()
            self.check()
            self._in_flight += 1
        try:
            yield
        finally:
            with self._lock:
                self._in_flight -= 1
                self._lock.notify_all()

    def check(self) -> None:
        """Stop the run if there is no budget left for another call."""
        if spent_out := self._spent_out():
            reason, budget = spent_out
            if late := self._timed_out:
                reason += f" Calls that timed out count too, and {late:,} did: raise --timeout."
            self._stop.set(reason, budget)
        self._stop.check()

    def charge(self, call: Call) -> None:
        spend = Spend.of(call.reply.usage)
        with self._lock:
            self.spend += spend
            self._by_model[call.model] += spend
            self._answers[call.model] += not call.reply.fault
            self._timed_out += call.reply.fault == Fault.TIMED_OUT

    def _spent_out(self) -> tuple[str, str | None] | None:
        """Why there may be no further call, and the budget that could be raised."""
        spend, settings = self.spend, self._settings
        if settings.budget_calls is not None and spend.calls >= settings.budget_calls:
            reason = f"The budget of {settings.budget_calls:,} calls is spent (--budget-calls)."
            return reason, "budget_calls"
        for name, fix in (("tokens", ""), ("cost", "give --prices, or ")):
            if (budget := getattr(settings, f"budget_{name}")) is None:
                continue
            for model, own in list(self._by_model.items()):
                if self._answers[model] >= 3 and getattr(own, f"unknown_{name}") == own.calls:
                    return (
                        f"The endpoint does not report the {name} of {model}, so --budget-{name} "
                        f"cannot hold: {fix}set it to none and use --budget-calls."
                    ), None
            # A call of unknown size is taken to be an average one.
            known = spend.calls - getattr(spend, f"unknown_{name}")
            if getattr(spend, name) * spend.calls / max(known, 1) >= budget:
                reason = f"The budget of {budget:,} for {name} is spent (--budget-{name})."
                return reason, f"budget_{name}"
        return None
