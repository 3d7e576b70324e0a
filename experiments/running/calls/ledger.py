"""Where workers report to: calls go to the store and the budget, and errors to the log."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from mulligan.agents.models.faults import StopSignal
from mulligan.agents.models.roles import Role
from mulligan.errors import explain
from mulligan.experiments.config.settings import Settings
from mulligan.experiments.running.calls.budget import Budget
from mulligan.experiments.running.calls.past import Past
from mulligan.experiments.running.progress import Display, say
from mulligan.experiments.running.run_log import RunLog
from mulligan.experiments.store.calls import Call, Spend
from mulligan.experiments.store.writer import Store
from mulligan.inputs import InputError
from mulligan.memory.entries import Change
from mulligan.records import Episode, Key


class Ledger(Protocol):
    """Where a worker reports to."""

    past: Past
    log: RunLog
    is_offline: bool  # No model may be asked.

    def admit(self, role: Role) -> contextlib.AbstractContextManager[None]:
        """Hold a place in the budget for one call, or stop the run."""

    def record(self, call: Call) -> None: ...

    def has_answered(self, model: str) -> bool:
        """Whether the model answered before the run was last stopped."""

    def note(self, text: str) -> None:
        """Keep a warning with the run."""

    def say(self, text: str) -> None: ...

    def watch(self, episode: Episode) -> None:
        """Told after every step."""


class RunLedger:
    def __init__(self, settings: Settings, stop: StopSignal) -> None:
        self._settings = settings
        self.budget, self.log = Budget(settings, stop), RunLog()
        self.progress = Display(settings.verbose, settings.quiet, lambda: self.budget.spend)
        self._store: Store | None = None
        self.keeps_notes, self.is_offline, self.past = True, False, Past()
        self._noted: set[str] = set()
        self._answered: set[str] = set()
        self._called: dict[Key, bool] = {}

    def attach(self, store: Store) -> None:
        """Start storing. A budget covers the whole run, so what it has already spent counts."""
        if self._store:
            return
        self._store = store
        for model, price in self._settings.prices.items():
            store.price_calls(model, price)
        self._answered, self._called = store.models_that_answered(), store.keys_with_calls()
        by_episode = store.spend(from_cache=False).values()
        self.budget.spend = sum((s for roles in by_episode for s in roles.values()), Spend())

    @property
    def paid_for_play(self) -> set[Key]:
        """The episodes whose play an earlier launch made calls for."""
        return {key for key, in_play in self._called.items() if in_play}

    def earlier_calls(self, key: Key) -> Sequence[Call]:
        return self._store.calls(key) if self._store and key in self._called else ()

    @contextlib.contextmanager
    def catching(self, key: Key, then: Callable[[str], None]) -> Iterator[None]:
        """Put an error down to one episode: log it, and call `then` with its explanation."""
        try:
            yield
        except InputError:  # It concerns the whole run.
            raise
        except Exception as error:
            if self._settings.debug:
                raise
            self.log.error(str(key), error)
            then(explain(error))

    def admit(self, role: Role) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext() if role == Role.PERSON else self.budget.admit()

    def record(self, call: Call) -> None:
        if self._store:
            self._store.add_call(call)
        if call.is_billed:
            self.budget.charge(call)

    def keep_changes(self, key: Key, turn: int, changes: list[Change]) -> None:
        if self._store:
            self._store.keep_changes(key, turn, changes)

    def kept_changes(self, key: Key) -> list[Change] | None:
        """None unless its memory is done with the episode."""
        return self._store.changes_of(key) if self._store and key in self.past.remembered else None

    def has_answered(self, model: str) -> bool:
        return model in self._answered

    def note(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self.say(f"Note: {text}")
            if self._store and self.keeps_notes:
                self._store.add_note(text)

    def say(self, text: str, even_if_quiet: bool = False) -> None:
        if not self.is_offline and (even_if_quiet or not self._settings.quiet):
            say(text)
        self.log.info(text)

    def watch(self, episode: Episode) -> None:
        self.progress.step(episode)
