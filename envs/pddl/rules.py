"""A domain and its wording, compiled once for all the games that share them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from mulligan.envs.pddl import formulas
from mulligan.envs.pddl.admissible import Offers
from mulligan.envs.pddl.domain import Action, Domain
from mulligan.envs.pddl.formulas import ALWAYS, Atom, Effect, Exists, Formula, Not, all_of, any_of
from mulligan.envs.pddl.grammar import Each, Field, Piece, Wording, parse_text
from mulligan.envs.pddl.queries import OUT, Link, Planner
from mulligan.envs.pddl.syntax import MAX_PARTS, GameError, reading
from mulligan.envs.pddl.text import Write, Writer


class Change(NamedTuple):
    predicate: str
    collect: Link  # Appends (holds, predicate, fact) to the frame's OUT for each fact it sets.
    reads: set[str]


@dataclass(frozen=True, slots=True)
class Operator:
    """An action, ready to play."""

    name: str
    usage: str  # Its command with types for names: `open (receptacle)`.
    parameters: list[int]  # Their slots, in the order of a move's arguments.
    offer: Link  # Puts {command: move} into the frame's OUT for each admissible command.
    reads: set[str]  # The predicates that `offer` depends on.
    changes: list[Change]  # Deletions first, so that an addition wins.
    reply: Write


class Rules:
    def __init__(self, domain: Domain, wording: Wording, sizes: Iterable[tuple[str, int]]) -> None:
        self.domain = domain
        # In a grammar, `not_p` holds of what was deleted from p and not added again.
        self._deleted = {f"not_{p}" for p in domain.fluents} - domain.arities.keys()
        self.planner = Planner(dict(sizes) | dict.fromkeys(self._deleted, 0))
        self._writer = Writer(domain, wording, self.planner)
        self.intro = self._writer.rule("intro", frozenset())
        has_task = "task" in wording.plain or "task" in self._writer.rules
        self.task = self._writer.rule("task", frozenset()) if has_task else None
        self.reads: set[str] = set()  # The predicates that commands and replies depend on.
        self.operators: list[Operator] = []
        texts = {name: (template, reply) for name, template, reply in wording.actions}
        for action in domain.actions:
            with reading(f"action {action.name}"):
                if action.name not in texts:
                    raise GameError("the domain has it, but the grammar gives it no command")
                self.operators.append(self._operator(action, *texts[action.name]))
        # For each operator, those whose commands must be worked out again after it.
        self.touched = [
            [(n, other.offer) for n, other in enumerate(self.operators) if other.reads & changed]
            for changed in ({c.predicate for c in each.changes} for each in self.operators)
        ]

    def relevant(self, goal: Formula) -> set[str]:
        """The predicates that can make a difference to play. The rest is bookkeeping."""
        known = self.reads | formulas.predicates(goal)
        changes = [change for operator in self.operators for change in operator.changes]
        while more := {p for c in changes if c.predicate in known for p in c.reads} - known:
            known |= more
        return known

    def _operator(self, action: Action, template: str, feedback: str) -> Operator:
        command = self._writer.text(template, frozenset(action.parameters))
        reply = self._writer.text(feedback, frozenset(action.parameters))
        variables, parts = formulas.flatten(action.precondition)
        condition = all_of([*parts, _can_change(action, parts, self.domain.fluents)])
        if sum(1 for _ in formulas.atoms(condition)) > 2 * MAX_PARTS:
            raise GameError("too many of its effects and conditions share one predicate")
        reads = formulas.predicates(condition) | command.reads
        self.reads |= reads | reply.reads
        offers = Offers(self.planner, len(self.operators), command, action.parameters, variables)
        order, offer = offers.compile(condition)
        usage = _usage(parse_text(template), dict(action.parameters))
        slots, changes = self.planner.terms(order), self._changes(action.effects)
        return Operator(action.name, usage, slots, offer, reads, changes, reply.write)

    def _changes(self, effects: Iterable[Effect]) -> list[Change]:
        changes = []
        for effect in sorted(effects, key=lambda effect: effect.holds):
            changes.append(self._change(effect, effect.atom.predicate, effect.holds))
            if (deleted := f"not_{effect.atom.predicate}") in self._deleted:
                changes.append(self._change(effect, deleted, not effect.holds))
        return changes

    def _change(self, effect: Effect, predicate: str, holds: bool) -> Change:
        fact = self.planner.getter(effect.atom.terms)
        collect = self.planner.search(
            effect.condition,
            effect.variables,
            lambda frame: frame[OUT].append((holds, predicate, fact(frame))),
        )
        return Change(predicate, collect, formulas.predicates(effect.condition))


def _can_change(action: Action, given: list[Formula], fluents: frozenset[str]) -> Formula:
    """False where the precondition guarantees that the action changes nothing.

    Such an action is not admissible, as with `go to` the place where one stands.
    """
    true = [part for part in given if isinstance(part, Atom)]
    false = [part.body for part in given if isinstance(part, Not) and isinstance(part.body, Atom)]
    added = [e.atom for e in action.effects if e == Effect(e.atom, holds=True)]  # Unconditionally.
    ways = []
    for effect in action.effects:
        variables, parts = formulas.flatten(effect.condition)
        fixed = [part for part in parts if not formulas.predicates(part) & fluents]
        settled = true if effect.holds else false + added
        way = all_of([*fixed, *(_differ(effect.atom, other) for other in settled)])
        variables += effect.variables
        ways.append(Exists(variables, way) if variables else way)
    return any_of(ways)


def _differ(one: Atom, other: Atom) -> Formula:
    if one.predicate != other.predicate:
        return ALWAYS
    pairs = zip(one.terms, other.terms, strict=True)
    return any_of(Not(Atom("=", (min(a, b), max(a, b)))) for a, b in pairs if a != b)


def _usage(pieces: Iterable[Piece], types: dict[str, str]) -> str:
    words = []
    for piece in pieces:
        if isinstance(piece, Each):
            own = dict(variable for pattern in piece.query for variable in pattern.variables)
            words.append(_usage(piece.body, own | types))
        elif isinstance(piece, Field):
            words.append(f"({types[piece.variable]})")
        else:
            words.append(piece if isinstance(piece, str) else "(...)")
    return "".join(words)
