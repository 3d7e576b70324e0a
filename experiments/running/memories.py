"""An arm's memory as the loop sees it: in a fixed order, with its calls journalled."""

import contextlib
import copy
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mulligan.agents.models.faults import Stopped
from mulligan.agents.models.roles import Role
from mulligan.agents.protocols import Ask
from mulligan.agents.seeds import seed_for
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.running.journal import Journal
from mulligan.experiments.running.ledger import RunLedger
from mulligan.experiments.running.models import Models
from mulligan.experiments.running.player import as_seen, break_off
from mulligan.memory.records import Episode, Key


class ArmMemory:
    """A resume rebuilds it by showing it the stored episodes again."""

    def __init__(
        self,
        plan: Plan,
        arm: Arm,
        repeat: int,
        models: Models,
        ledger: RunLedger,
        donor: Callable[[Episode], list[str]],
    ) -> None:
        self._arm, self._models, self._ledger = arm, models, ledger
        self._library = plan.library(arm)
        self._lock = threading.Lock()  # A memory's own code never runs in two threads at once.
        self._episode: Episode | None = None  # The one whose turn it is.
        self._askers: dict[Key, Ask | None] = {}
        offered = arm.offered | {
            "prompts": arm.prompts,
            "seed": seed_for(arm.settings.seed, repeat),
            "model": None if arm.model_for(Role.MEMORY) is None else self._ask,
            "donor": donor if arm.donor_task else None,
        }
        self._memory = arm.memory.build(offered)
        users = sum(other.memory.found is self._memory for other in plan.arms)
        if users * plan.settings.repeats > 1:  # It was handed over as an object.
            self._memory = copy.deepcopy(self._memory)

    def recall(self, episode: Episode) -> list[str]:
        def failed(why: str) -> None:
            break_off(episode, f"The memory could not recall. {why}")

        general = self._library.recall(episode.objective)
        with self._ledger.catching(episode.key, failed), self._turn_of(episode):
            own = self._memory.recall(as_seen(episode)) or []
            return [*general, *([own] if isinstance(own, str) else map(str, own))]
        return []

    def remember(self, episode: Episode) -> None:
        def failed(why: str) -> None:
            # Going on would give later episodes a memory that no resume could rebuild.
            raise Stopped(f"The memory of {episode.arm} failed. {why}")

        if not episode.broken:
            with self._ledger.catching(episode.key, failed), self._turn_of(episode):
                self._memory.remember(as_seen(episode))
        self._askers.pop(episode.key, None)

    @contextlib.contextmanager
    def _turn_of(self, episode: Episode) -> Iterator[None]:
        with self._lock:
            self._episode = episode
            try:
                yield
            finally:
                self._episode = None

    def _ask(self, *arguments: Any, **keywords: Any) -> str:
        """The model, billed to the episode that is being recalled for or remembered."""
        if (episode := self._episode) is None:
            raise Stopped("A memory may call the model in recall() and remember() only.")
        if not (ask := self._askers.get(episode.key)):
            calls = self._ledger.earlier_calls(episode.key)
            journal = Journal(episode, self._arm.settings.seed, calls, self._ledger)
            ask = self._askers[episode.key] = self._models.asker(self._arm, Role.MEMORY, journal)
        assert ask
        return ask(*arguments, **keywords)


class Batch:
    """Episodes that are played at once. Whichever comes first, the memory sees them in order."""

    def __init__(self, memory: ArmMemory, episodes: Sequence[Episode]) -> None:
        self.episodes = {episode.key: episode for episode in episodes}
        self._memory, self._unasked = memory, iter(episodes)
        self._recalling, self._finishing = threading.Lock(), threading.Lock()
        self._recalled: dict[Key, list[str]] = {}
        self._finished: dict[Key, Episode] = {}

    def recall(self, episode: Episode) -> list[str]:
        with self._recalling:
            while episode.key not in self._recalled:
                if (first := next(self._unasked, None)) is None:
                    raise Stopped("The memory failed.")  # In another thread, which says how.
                self._recalled[first.key] = [] if first.broken else self._memory.recall(first)
        return self._recalled[episode.key]

    def remember(self, episode: Episode) -> None:
        with self._finishing:
            self._finished[episode.key] = episode
            if len(self._finished) == len(self.episodes):
                for key in self.episodes:
                    self._memory.remember(self._finished[key])
