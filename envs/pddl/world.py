"""One game in play."""

import hashlib
from bisect import insort
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from mulligan.envs.pddl.domain import Fact
from mulligan.envs.pddl.game import Game
from mulligan.envs.pddl.queries import OUT, WORK
from mulligan.envs.pddl.syntax import MAX_WORK, GameError
from mulligan.envs.pddl.text import Write

Move = tuple[int, tuple[int, ...]]  # An operator's number and its arguments.


class World:
    """Starts as the game does, or with other `facts` for the predicates that change."""

    def __init__(self, game: Game, facts: Mapping[str, set[Fact]] | None = None) -> None:
        self.game = game
        self._frame = frame = list(game.frame)
        self._digest = int(game.fingerprint, 16)
        for predicate, (slot, indexes) in game.tables.items():
            frame[slot] = set(frame[slot])
            for index in indexes:
                frame[index.slot] = dict(frame[index.slot])
            for fact in frame[slot] ^ facts[predicate] if facts else ():
                self._flip(predicate, fact)
        self._offers: list[dict[str, Move]] = [{} for _ in game.rules.operators]
        frame[WORK] = MAX_WORK
        try:
            self._update(range(len(self._offers)))
        except GameError as error:
            raise game.fault(error) from None

    def __reduce__(self) -> tuple[Any, ...]:
        return World, (self.game, self.facts())

    def facts(self) -> dict[str, set[Fact]]:
        """What holds now of the predicates that change and matter."""
        return {name: set(self._frame[slot]) for name, (slot, _) in self.game.tables.items()}

    def say(self, write: Write) -> str:
        self._frame[WORK] = MAX_WORK
        try:
            return write(self._frame)
        except GameError as error:
            raise self.game.fault(error) from None

    def play(self, command: str) -> str | None:
        """The reply to a command, or None if it is not admissible."""
        if command not in self.moves:
            return None
        number, arguments = self.moves[command]
        frame, game, before = self._frame, self.game, self._digest
        operator = game.rules.operators[number]
        for position, slot in enumerate(operator.parameters):
            frame[slot] = arguments[position]
        frame[WORK], frame[OUT] = MAX_WORK, []
        try:
            for collect in game.changes[number]:
                collect(frame)
            for predicate, fact, holds in frame[OUT]:
                if (fact in frame[game.tables[predicate][0]]) is not holds:
                    self._flip(predicate, fact)
            reply = operator.reply(frame)
            if self._digest != before:
                self._update(game.rules.touched[number])
        except GameError as error:
            raise game.fault(error) from None
        return reply

    def _flip(self, predicate: str, fact: Fact) -> None:
        frame = self._frame
        slot, indexes = self.game.tables[predicate]
        adding = fact not in frame[slot]
        frame[slot] ^= {fact}
        self._digest ^= _digest(predicate, fact)
        for slot, key_of, rest_of in indexes:
            key, rest = key_of(fact), rest_of(fact)
            # A new list, since the game's own index holds the old one.
            frame[slot][key] = entries = [*frame[slot].get(key, ())]
            if adding:
                insort(entries, rest)
            else:
                entries.remove(rest)

    def _update(self, operators: Iterable[int]) -> None:
        frame, offers, rules = self._frame, self._offers, self.game.rules
        for number in operators:
            offers[number] = frame[OUT] = {}
            rules.operators[number].offer(frame)
        self.moves: dict[str, Move] = {}
        for offered in filter(None, reversed(offers)):  # Of equal commands, the first action's.
            self.moves.update(offered)
        self.admissible = sorted(self.moves)
        self.won = bool(self.game.goal(frame))
        self.state = f"{self._digest:016x}"


@lru_cache(maxsize=1 << 14)
def _digest(predicate: str, fact: Fact) -> int:
    return int.from_bytes(hashlib.blake2s(ascii((predicate, fact)).encode()).digest()[:8])
