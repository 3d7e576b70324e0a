"""A domain and a problem, compiled. It never changes, so any number of worlds can share it."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

from mulligan.envs.base import short_hash
from mulligan.envs.pddl.domain import Action
from mulligan.envs.pddl.formulas import Effect, Formula, all_of, linked, predicates, terms
from mulligan.envs.pddl.frames import Layout
from mulligan.envs.pddl.queries import OUT, Frame, Link, Planner
from mulligan.envs.pddl.syntax import GameError, in_file, show
from mulligan.envs.planning.standard import conjuncts, read_domain, read_problem
from mulligan.envs.planning.typed_lists import OR, all_kinds

MAX_COMMANDS = 100_000  # Admissible at once.
MAX_CHANGES = 50_000  # Facts that one command makes true or false.

Test = tuple[Formula, Link]


class Source(NamedTuple):
    name: str  # For messages.
    text: str


class Group(NamedTuple):
    """Parameters that the precondition ties to each other, and to no others.

    An action's commands are the product of its groups' matches, so they are counted unlisted.
    """

    parameters: list[str]
    collect: Link  # Adds each match to the frame's OUT, and stops once there are too many.
    fixed: bool  # Its matches are the same in every state.


class Operator(NamedTuple):
    action: Action
    slots: list[int]  # Of its parameters.
    groups: list[Group]
    needs: list[Test]
    effects: list[Link]  # Each adds (holds, predicate, fact) to the frame's OUT.


class Game(Layout):
    def __init__(self, domain: Source, problem: Source) -> None:
        self.sources, self.name = (domain, problem), problem.name
        self.fingerprint = short_hash(f"{domain.text}\0{problem.text}")
        with in_file(domain.name):
            self.domain = read_domain(domain.text)
        with in_file(problem.name):
            self.problem = read_problem(problem.text, self.domain)
            self._require_objects()
        self._members: dict[str, set[int]] = {}
        for entity, declared in enumerate(self.problem.types):
            for kind in all_kinds(declared, self.domain.types):
                self._members.setdefault(kind, set()).add(entity)
        # Any predicate may grow large, so none is joined early for being small at the start.
        planner = Planner(dict.fromkeys(self.domain.fluents, 2))
        self.operators = {each.name: self._operator(each, planner) for each in self.domain.actions}
        self.goal = _tests(self.problem.goal, planner)
        self.lay_out(planner, self.domain.fluents)

    def __reduce__(self) -> tuple[Any, ...]:
        return Game, self.sources

    def members(self, kind: str) -> set[int]:
        return set().union(*(self._members.get(each, ()) for each in kind.split(OR)))

    def _require_objects(self) -> None:
        """Old domains name objects that are not constants, and leave them to each problem."""
        for action in self.domain.actions:
            formulas = [part for e in action.effects for part in (e.atom, e.condition)]
            for term in sorted(terms(action.precondition).union(*map(terms, formulas))):
                if not term.startswith("?") and term not in self.problem.entities:
                    raise GameError(
                        f"the action {show(action.name)} of {self.sources[0].name} names "
                        f"{show(term)}, which is neither a constant nor an object. Declare it"
                    )

    def _operator(self, action: Action, planner: Planner) -> Operator:
        types = dict(action.parameters)
        parts = sorted(conjuncts(action.precondition), key=self._rank)
        conditions = [all_of(group) for group in linked(parts)]
        unused = [name for name in types if name not in terms(action.precondition)]
        groups = [self._group(each, terms(each), types, planner) for each in conditions]
        groups += [self._group(all_of([]), {name}, types, planner) for name in unused]
        by_condition = groupby(action.effects, key=lambda e: (e.condition, e.variables))
        return Operator(
            action,
            slots=planner.terms(types),
            groups=sorted(groups, key=lambda group: len(group.parameters)),
            needs=_tests(action.precondition, planner),
            effects=[planner.search(*when, _setter(each, planner)) for when, each in by_condition],
        )

    def _rank(self, part: Formula) -> int:
        """Of two parts that look alike to the planner, it starts with the first."""
        return sum(len(self.problem.facts.get(name, ())) for name in predicates(part))

    def _group(
        self, condition: Formula, names: set[str], types: dict[str, str], planner: Planner
    ) -> Group:
        variables = {name: kind for name, kind in types.items() if name in names}
        slots = planner.terms(variables)

        def collect(frame: Frame) -> bool:
            frame[OUT].add(tuple([frame[slot] for slot in slots]))
            return not slots or len(frame[OUT]) > MAX_COMMANDS

        search = planner.search(condition, variables.items(), collect)
        return Group(list(variables), search, not predicates(condition) & self.domain.fluents)


def _tests(condition: Formula, planner: Planner) -> list[Test]:
    return [(part, planner.search(part)) for part in conjuncts(condition)]


def _setter(effects: Iterable[Effect], planner: Planner) -> Link:
    changes = [(e.holds, e.atom.predicate, planner.getter(e.atom.terms)) for e in effects]

    def collect(frame: Frame) -> bool:
        frame[OUT].update([(holds, predicate, fact(frame)) for holds, predicate, fact in changes])
        return len(frame[OUT]) > MAX_CHANGES

    return collect
