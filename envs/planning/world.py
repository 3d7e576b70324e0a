"""One problem in play, by the standard semantics of PDDL."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain, product
from typing import Any

from mulligan.envs.pddl.domain import Facts
from mulligan.envs.pddl.formulas import Formula
from mulligan.envs.pddl.frames import Situation
from mulligan.envs.pddl.queries import OUT, WORK, Link
from mulligan.envs.pddl.syntax import GameError
from mulligan.envs.planning.game import MAX_CHANGES, MAX_COMMANDS, Game, Group, Operator, Test
from mulligan.inputs import InputError

MAX_WORK = 2_000_000  # Candidates tried in one step.

Matches = set[tuple[int, ...]]


class World(Situation):
    game: Game

    def __init__(self, game: Game, facts: Facts | None = None) -> None:
        super().__init__(game, facts)
        self._frame[WORK] = MAX_WORK
        for name, operator in game.operators.items():  # Now, and not when it first applies.
            fixed = self._matches(name, (group for group in operator.groups if group.fixed))
            if math.prod(map(len, fixed)) > MAX_COMMANDS:
                raise self._too_many(name)
        self._update()

    def lacking(self, operator: Operator, arguments: Sequence[str]) -> list[Formula]:
        """The parts of the precondition that do not hold."""
        self._bind(operator, arguments)
        return self._failing(operator.action.name, operator.needs)

    def play(self, command: str) -> None:
        """Play an admissible command."""
        name, *arguments = command.split()
        frame, operator = self._frame, self.game.operators[name]
        self._bind(operator, arguments)
        frame[OUT] = set()
        for effect in operator.effects:  # All are read in the state before.
            self._run(name, effect)
        if len(frame[OUT]) > MAX_CHANGES:
            raise self._too_large(f"{name} sets more facts than the limit of {MAX_CHANGES:,}")
        self._apply(sorted(frame[OUT]))  # Deletions first, so that an addition wins.
        self._update()

    def _bind(self, operator: Operator, arguments: Sequence[str]) -> None:
        self._frame[WORK] = MAX_WORK
        for slot, argument in zip(operator.slots, arguments, strict=True):
            self._frame[slot] = self.game.problem.entities[argument]

    def _update(self) -> None:
        commands: list[str] = []
        for name, operator in self.game.operators.items():
            matches = self._matches(name, operator.groups)
            if len(commands) + math.prod(map(len, matches)) > MAX_COMMANDS:
                raise self._too_many(name)
            if all(matches):
                commands += self._commands(operator, matches)
        self.admissible = sorted(commands)
        self.unmet = self._failing("the goal", self.game.goal)
        self.state = f"{self._digest:016x}"

    def _matches(self, name: str, groups: Iterable[Group]) -> list[Matches]:
        """Each group's, up to the first that has none."""
        found = []
        for group in groups:
            self._frame[OUT] = matches = set[tuple[int, ...]]()
            self._run(name, group.collect)
            found.append(matches)
            if not matches:
                break
        return found

    def _commands(self, operator: Operator, matches: list[Matches]) -> Iterable[str]:
        found = [name for group in operator.groups for name in group.parameters]
        order = [found.index(name) for name, _ in operator.action.parameters]
        ids = self.game.problem.ids
        for choice in product(*matches):
            entities = [*chain(*choice)]
            yield " ".join([operator.action.name, *[ids[entities[place]] for place in order]])

    def _failing(self, name: str, tests: list[Test]) -> list[Formula]:
        return [part for part, holds in tests if not self._run(name, holds)]

    def _run(self, name: str, search: Link) -> Any:
        try:
            return search(self._frame)
        except GameError:
            cause = f"matching {name} tries more candidates than the limit of {MAX_WORK:,}"
            raise self._too_large(cause) from None

    def _too_many(self, name: str) -> InputError:
        cause = f"with the action {name}, it has more commands than the limit of {MAX_COMMANDS:,}"
        return self._too_large(cause)

    def _too_large(self, cause: str) -> InputError:
        return self.game.fault(f"too large to play: {cause}. Use a problem with fewer objects")
