"""The order in which a memory sees episodes that are played at once."""

import threading
from collections.abc import Sequence

from mulligan.agents.models.faults import Stopped
from mulligan.experiments.running.episode.memories import ArmMemory
from mulligan.records import Episode, Key


class Batch:
    """Episodes that are played at once. Whichever comes first, their memory sees them in order."""

    def __init__(self, memory: ArmMemory, episodes: Sequence[Episode], waits: bool) -> None:
        self.episodes = {episode.key: episode for episode in episodes}
        self.waits = waits  # For an episode that broke.
        self.held = False  # Its lane stops here, and learns none of it before a resume.
        self.failure: str | None = None  # Its memory's.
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
            self.held |= episode.broken and self.waits
            if len(self._finished) == len(self.episodes) and not self.held:
                failures = (self._memory.remember(self._finished[key]) for key in self.episodes)
                self.failure = next(filter(None, failures), None)
                self.held = bool(self.failure)
