"""One game in play."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from mulligan.envs.pddl.admissible import Move
from mulligan.envs.pddl.domain import Fact
from mulligan.envs.pddl.frames import Situation
from mulligan.envs.pddl.game import Game
from mulligan.envs.pddl.queries import OUT, WORK, Link
from mulligan.envs.pddl.syntax import MAX_WORK, GameError
from mulligan.envs.pddl.text import Write


class World(Situation):
    def __init__(self, game: Game, facts: Mapping[str, set[Fact]] | None = None) -> None:
        super().__init__(game, facts)
        self.game = game
        self._offers: list[dict[str, Move]] = [{} for _ in game.rules.operators]
        self._frame[WORK] = MAX_WORK
        try:
            self._update(enumerate(operator.offer for operator in game.rules.operators))
        except GameError as error:
            raise game.fault(error) from None

    def __reduce__(self) -> tuple[Any, ...]:
        return World, (self.game, self.facts())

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
