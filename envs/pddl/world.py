"""One game in play."""

import hashlib
from bisect import insort
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain
from typing import Any

from mulligan.envs.pddl.admissible import Move
from mulligan.envs.pddl.domain import Fact
from mulligan.envs.pddl.game import Game
from mulligan.envs.pddl.queries import OUT, WORK, Link
from mulligan.envs.pddl.syntax import MAX_WORK, GameError
from mulligan.envs.pddl.text import Write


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
            self._update(enumerate(operator.offer for operator in game.rules.operators))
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

    def move(self, command: str) -> Move | None:
        """What an admissible command does. Of two actions with one command, the first wins."""
        for offered in self._offers:
            if command in offered:
                return offered[command]
        return None

    def play(self, command: str) -> str | None:
        """The reply to a command, or None if it is not admissible."""
        if (move := self.move(command)) is None:
            return None
        frame, game, before, number = self._frame, self.game, self._digest, move[-1]
        operator = game.rules.operators[number]
        for position, slot in enumerate(operator.parameters):
            frame[slot] = move[position]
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
        facts, indexes = self.game.tables[predicate]
        self._digest ^= _digest(predicate, fact)
        if adding := fact not in frame[facts]:
            frame[facts].add(fact)
        else:
            frame[facts].remove(fact)
        for slot, key_of, rest_of in indexes:
            index, key = frame[slot], key_of(fact)
            # A new list, since the game's own index holds the old one.
            index[key] = entries = [*index.get(key, ())]
            if adding:
                insort(entries, rest_of(fact))
            else:
                entries.remove(rest_of(fact))

    def _update(self, searches: Iterable[tuple[int, Link]]) -> None:
        frame, offers = self._frame, self._offers
        for number, offer in searches:
            offers[number] = frame[OUT] = {}
            offer(frame)
        self.admissible = commands = [*chain(*filter(None, offers))]
        if len(set(commands)) < len(commands):
            commands[:] = set(commands)
        commands.sort()
        self.won = bool(self.game.goal(frame))
        self.state = hex(self._digest)[2:]


@lru_cache(maxsize=1 << 14)
def _digest(predicate: str, fact: Fact) -> int:
    return int.from_bytes(hashlib.blake2s(ascii((predicate, fact)).encode()).digest()[:8])
