"""Plays any game that lists its commands, by trying what it has tried least."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from mulligan.agents.protocols import Move


class Explorer:
    """A subclass knows more of one kind of game, and falls back on this when it is stuck."""

    misled = False  # The game has contradicted the lessons.

    def __init__(self, objective: str) -> None:
        self.objective = objective
        self.done: list[str] = []
        self.fatal: list[str] = []  # Moves that lose, as `risk` words them.
        self._tried_before: list[str] = []
        self._tried_at: Counter[tuple[str, str]] = Counter()
        self._last_seen = self._seen_before = ""

    def read(self, lesson: str) -> None:
        self.fatal += re.findall(r'Never (".+?"): it loses', lesson)
        for listed in re.findall(r'Tried without a win: (".*?")\.', lesson):
            self._tried_before += re.findall(r'"(.+?)"(?:, |$)', listed)

    def observe(self, action: str | None, text: str) -> None:
        """The action is None for the first observation."""
        if action is not None:
            self.done.append(action)
            self._seen_before = self._last_seen
            self._tried_at[self._last_seen, action] += 1
        self._last_seen = text

    def choose(self, admissible: Sequence[str], rng: random.Random) -> Move:
        asked = set(re.findall(r"\w{3,}", self.objective.lower())) - {"the", "and", "from", "with"}

        def staleness(command: str) -> tuple[float, ...]:
            return (
                self.risk(command) in self.fatal,
                self._tried_at[self._last_seen, command],
                self.done.count(command) + (command in self._tried_before),
                -len(asked.intersection(command.lower().split())),
                rng.random(),
            )

        return Move(min(admissible, key=staleness), "I will try what I have tried least.")

    def risk(self, command: str) -> str:
        """In an unknown game, a move that loses in one place may be needed in another."""
        gist = " ".join(self._last_seen.split(maxsplit=12)[:12])
        return f'"{command}" on seeing "{gist}"'

    def lose(self) -> None:
        self._last_seen = self._seen_before
        self.fatal.append(self.risk(self.done[-1]))

    def shortfall(self) -> str:
        return "before reaching the objective"

    def knowledge(self) -> str:
        tried = [command for command in dict.fromkeys(self._tried_before + self.done) if command]
        quoted = ", ".join(f'"{command}"' for command in tried[-20:])
        # After a loss the moves before it were sound, and are not to be shunned.
        shunned = [f"Tried without a win: {quoted}"] if tried and not self.fatal else []
        return sentences(shunned + self.warnings())

    def warnings(self) -> list[str]:
        return [f"Never {risk}: it loses" for risk in dict.fromkeys(self.fatal)]

    def plan(self) -> str:
        return "try something else first"

    def generalities(self) -> list[str]:
        return []


def sentences(parts: Iterable[str]) -> str:
    return " ".join(f"{part}." for part in parts if part)
