"""One game in play."""

from collections.abc import Iterable
from itertools import chain

from mulligan.envs.pddl.admissible import Move
from mulligan.envs.pddl.domain import Facts
from mulligan.envs.pddl.frames import Situation
from mulligan.envs.pddl.game import Game
from mulligan.envs.pddl.queries import OUT, WORK, Link
from mulligan.envs.pddl.syntax import MAX_WORK, GameError, in_file
from mulligan.envs.pddl.text import Write


class World(Situation):
    game: Game

    def __init__(self, game: Game, facts: Facts | None = None) -> None:
        super().__init__(game, facts)
        self._offers: list[dict[str, Move]] = [{} for _ in game.rules.operators]
        self._frame[WORK] = MAX_WORK
        with in_file(game.name):
            self._update(enumerate(operator.offer for operator in game.rules.operators))

    def say(self, write: Write) -> str:
        self._frame[WORK] = MAX_WORK
        with in_file(self.game.name):
            return write(self._frame)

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
        try:  # Not `in_file`, which would slow every step.
            for collect in game.changes[number]:
                collect(frame)
            self._apply(frame[OUT])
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
