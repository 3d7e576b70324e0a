"""Stops an arm whose model keeps giving replies that cannot be used."""

import threading
from collections import Counter
from collections.abc import Collection

from mulligan.experiments.config.arms import Arm
from mulligan.records import Episode, Key

MOST_IN_A_ROW = 20


class UselessReplies:
    """Stored episodes do not count, so a resume gives the model as many again."""

    def __init__(self, arms: dict[str, Arm], stored: Collection[Key]) -> None:
        self._arms, self._stored, self._lock = arms, stored, threading.Lock()
        self._in_a_row = Counter[tuple[str, int, str]]()
        self.stopped: dict[str, str] = {}  # Why, by arm.

    def hear(self, episode: Episode, for_memory: bool | None) -> None:
        if episode.key in self._stored or episode.broken:
            return
        is_judged = self._arms[episode.arm].is_judged and not episode.frozen
        usable = {
            "actor": any(step.action for step in episode.steps),
            "reflector": bool(episode.lesson) if episode.lesson_author == "model" else None,
            "judge": episode.judged is not None if is_judged else None,
            "memory": for_memory,
        }
        with self._lock:
            for role in (role for role in usable if usable[role] is not None):
                whose = episode.arm, episode.repeat, role
                self._in_a_row[whose] = 0 if usable[role] else self._in_a_row[whose] + 1
                if self._in_a_row[whose] >= MOST_IN_A_ROW:
                    self.stopped[episode.arm] = (
                        f"The {role} of {episode.arm} got no usable reply in {MOST_IN_A_ROW} "
                        "episodes in a row, so that arm was stopped. Read its replies in `mulligan "
                        "view`, and mend the server or use another model."
                    )
