"""The run's ledger: stores each call, adds up what it cost, and holds the budget."""

import contextlib
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator

from mulligan.agents.models.retries import Halt
from mulligan.experiments.calls import CONTEXT_FULL, PERSON, Call, Spend
from mulligan.experiments.playing.display import Display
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
        self._answered: set[str] = set()
        self._by_model: dict[str, Spend] = defaultdict(Spend)  # Since this launch.
        self._answers: Counter[str] = Counter()
        self.spend = Spend()

    def attach(self, store: Store) -> None:
        """Start storing. A budget covers the whole run, so what it has already spent counts."""
        self._store = store
        for model, price in self._settings.prices.items():
            store.price_calls(model, *price)
        run = WritersView(store)
        self._answered = run.models_that_answered()
        by_episode = run.spend().values()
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
                self._by_model[call.model] += Spend.of(call.reply.usage)
                self._answers[call.model] += not call.reply.fault
                self._display.spend = self.spend

    def has_answered(self, model: str) -> bool:
        return model in self._answered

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
        for name, fix in (("tokens", ""), ("cost", "give --prices, or ")):
            if (budget := getattr(settings, f"budget_{name}")) is None:
                continue
            for model, own in list(self._by_model.items()):
                if self._answers[model] >= 3 and getattr(own, f"unknown_{name}") == own.calls:
                    return (
                        f"The endpoint does not report the {name} of {model}, so --budget-{name} "
                        f"cannot hold: {fix}set it to none and use --budget-calls."
                    )
            # A call of unknown size is taken to be an average one.
            known = spend.calls - getattr(spend, f"unknown_{name}")
            if getattr(spend, name) * spend.calls / max(known, 1) >= budget:
                return f"The budget of {budget:,} for {name} is spent (--budget-{name})."
        return None
