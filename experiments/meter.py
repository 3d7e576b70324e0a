"""The run's ledger: stores each call, adds up what it cost, and holds the budget."""

import contextlib
import threading
from collections.abc import Iterator

from mulligan.agents.client.line import Halt
from mulligan.experiments.calls import CONTEXT_FULL, PERSON, Call, Spend
from mulligan.experiments.display import Display
from mulligan.experiments.runs import WritersView
from mulligan.experiments.settings import Settings
from mulligan.experiments.store import Store
from mulligan.memory.records import Episode


class Meter:
    def __init__(self, settings: Settings, halt: Halt, display: Display) -> None:
        self._settings, self._halt, self._display = settings, halt, display
        self._store: Store | None = None
        self._lock = threading.Condition()
        self._in_flight = 0
        self._noted: set[str] = set()
        self.spend = Spend()

    def attach(self, store: Store) -> None:
        """Start storing. A budget covers the whole run, so what it has already spent counts."""
        self._store = store
        for model, price in self._settings.prices.items():
            store.price_calls(model, *price)
        by_episode = WritersView(store).spend().values()
        self.spend = sum((spend for roles in by_episode for spend in roles.values()), Spend())
        self._display.spend = self.spend

    @contextlib.contextmanager
    def admit(self, role: str) -> Iterator[None]:
        paid, limit = role != PERSON, self._settings.budget_calls
        with self._lock:
            # The last places are held by calls in flight, which may yet fail and give them back.
            while (
                paid and limit and self._in_flight and self.spend.calls + self._in_flight >= limit
            ):
                self._lock.wait()
            if paid:
                self.check()
            self._in_flight += paid
        try:
            yield
        finally:
            with self._lock:
                self._in_flight -= paid
                self._lock.notify_all()

    def check(self) -> None:
        """Stop the run if there is no budget left for another call."""
        if reason := self._spent_out():
            self._halt.set(reason)
        self._halt.check()

    def record(self, call: Call) -> None:
        if self._store:
            self._store.add_call(call)
        if call.role != PERSON and call.reply.fault != CONTEXT_FULL:
            with self._lock:
                self.spend += Spend.of(call.reply.usage)
                self._display.spend = self.spend

    def note(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self.say(f"Note: {text}")
            if self._store:
                self._store.add_note(text)

    def say(self, text: str) -> None:
        self._display.say(text)

    def watch(self, episode: Episode) -> None:
        self._display.step(episode)

    def _spent_out(self) -> str | None:
        spend, settings = self.spend, self._settings
        if settings.budget_calls is not None and spend.calls >= settings.budget_calls:
            return f"The budget of {settings.budget_calls:,} calls is spent (--budget-calls)."
        for name, budget, spent, unknown, fix in (
            ("tokens", settings.budget_tokens, spend.tokens, spend.unknown_tokens, ""),
            ("cost", settings.budget_cost, spend.cost, spend.unknown_cost, "give --prices, or "),
        ):
            known = spend.calls - unknown
            if budget is None:
                continue
            if unknown >= 3 and not known:
                return (
                    f"The endpoint does not report {name}, so --budget-{name} cannot hold: "
                    f"{fix}set it to none and use --budget-calls."
                )
            # A call of unknown size is taken to be an average one.
            if spent * spend.calls / max(known, 1) >= budget:
                return f"The budget of {budget:,} for {name} is spent (--budget-{name})."
        return None
