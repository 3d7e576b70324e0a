"""Listing an action's admissible commands."""

from dataclasses import dataclass
from operator import itemgetter
from typing import TypeAlias

from mulligan.envs.pddl import formulas
from mulligan.envs.pddl.formulas import Atom, Formula, Not, Variables, all_of, predicates, terms
from mulligan.envs.pddl.queries import OUT, WORK, Frame, Link, Planner, overworked
from mulligan.envs.pddl.text import Text

Move: TypeAlias = tuple[int, ...]  # An operator's arguments, and last its number.


@dataclass
class Offers:
    planner: Planner
    number: int
    command: Text
    parameters: Variables
    helpers: Variables  # The precondition's own variables.

    def compile(self, condition: Formula) -> tuple[list[str], Link]:
        """The parameters in the order that moves have them, and the search for moves."""
        if menu := self._from_menu(condition):
            return menu
        names = [name for name, _ in self.parameters]
        write, move = self.command.write, self._move(names)

        def offer(frame: Frame) -> None:
            command = write(frame).strip()
            frame[OUT].setdefault(command, move(frame))
            frame[WORK] -= len(command)
            if frame[WORK] < 0:
                raise overworked()

        return names, self.planner.search(condition, self.parameters + self.helpers, offer)

    def _move(self, names: list[str]) -> Link:
        slots, number = self.planner.terms(names), self.planner.slot("constant", self.number)
        return itemgetter(*slots, number) if slots else lambda _: (self.number,)

    def _from_menu(self, condition: Formula) -> tuple[list[str], Link] | None:
        """The short cut for actions like `go to`, which are most of any admissible list.

        Their commands come from facts that never change, less those that name where one already
        is. So they are written once, and later only filtered.
        """
        named = {name for name, _ in self.parameters} & self.command.reads
        inner, parts = formulas.flatten(condition)
        menu = [p for p in parts if terms(p) & named and formulas.variables_in(p) <= named]
        rest = [part for part in parts if not terms(part) & named]
        changing = self.planner.fluents.keys() & (self.command.reads | predicates(all_of(menu)))
        match [part for part in parts if part not in menu + rest]:
            case [Not(Atom("=", (a, b)))] if not changing:
                there, here = (a, b) if a in named else (b, a)
            case _:
                return None
        own = [(name, kind) for name, kind in self.parameters if name in named]
        others = [(name, kind) for name, kind in self.parameters if name not in named]
        order = [name for name, _ in others + own]
        rows = self._rows(all_of(menu), own, there)
        cache, avoid = self.planner.slot("menu", self.number), self.planner.slot("term", here)
        slots = self.planner.terms(name for name, _ in others)

        def offer(frame: Frame) -> None:
            if frame[cache] is None:
                frame[cache] = rows(frame)
            frame[WORK] -= len(frame[cache])
            if frame[WORK] < 0:
                raise overworked()
            offered, skipped, start = frame[OUT], frame[avoid], tuple([frame[s] for s in slots])
            for command, entity, end in frame[cache]:
                if entity != skipped:
                    offered[command] = start + end

        return order, self.planner.search(all_of(rest), [*others, *self.helpers, *inner], offer)

    def _rows(self, condition: Formula, variables: list[tuple[str, str]], key: str) -> Link:
        write, move = self.command.write, self._move([name for name, _ in variables])
        slot = self.planner.slot("term", key)

        def row(frame: Frame) -> tuple[str, int, Move]:
            command = write(frame).strip()
            frame[WORK] -= len(command)
            if frame[WORK] < 0:
                raise overworked()
            return command, frame[slot], move(frame)

        return self.planner.gather(condition, variables, row)
