"""Turning a condition into a chain of indexed joins.

A chain is made of closures that hold no game data. They read and write numbered slots of a *frame*,
a plain list with a game's variables, facts and indexes, so all games of a domain share the chains.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from mulligan.envs.pddl.formulas import And, Atom, Exists, Formula, Not, Or, terms
from mulligan.envs.pddl.syntax import MAX_WORK, GameError

Frame: TypeAlias = list[Any]
Key: TypeAlias = tuple[Any, ...]  # What a slot holds; `Game` fills each kind.
Link: TypeAlias = Callable[[Frame], Any]  # Calls the next for each match. True stops the search.

WORK, OUT = 0, 1  # The slots for the work left in this step, and for what a search collects.
MANY = 50  # The planner's guess at the size of a predicate that starts with several facts.


class Range(NamedTuple):
    """What a variable may stand for: a type, narrowed by facts that never change."""

    type: str
    facts: tuple[Atom, ...] = ()


def overworked() -> GameError:
    """Each loop counts its own work, since a shared function would slow every step."""
    return GameError(f"one step tries or writes more than the limit of {MAX_WORK:,} items")


def pick(positions: Sequence[int]) -> Callable[[Any], Any]:
    return itemgetter(*positions) if positions else lambda _: ()


def found(_: Frame) -> bool:
    return True


class Planner:
    """Orders the parts of conditions, fewest matches first, and hands out the slots they need."""

    def __init__(self, fluents: Mapping[str, int], slots: Mapping[Key, int] | None = None) -> None:
        self.fluents = fluents  # The facts that each starts with: 0, 1, or 2 for several.
        self.slots = dict(slots or {("work",): WORK, ("out",): OUT})

    def fork(self) -> "Planner":
        return Planner(self.fluents, self.slots)

    def slot(self, *key: Any) -> int:
        return self.slots.setdefault(key, len(self.slots))

    def terms(self, names: Iterable[str]) -> list[int]:
        return [self.slot("term", name) for name in names]

    def getter(self, names: Iterable[str]) -> Callable[[Frame], Any]:
        return itemgetter(*self.terms(names) or [self.slot("constant", ())])

    def search(
        self, formula: Formula, variables: Iterable[tuple[str, str]] = (), then: Link = found
    ) -> Link:
        """Call `then` with each value of `variables` that satisfies the formula."""
        return self._chain(formula, {name: Range(kind) for name, kind in variables}, then)

    def gather(self, formula: Formula, variables: Iterable[tuple[str, str]], item: Link) -> Link:
        """A search that returns the `item` of each match, sorted. It may run within another."""
        search = self.search(formula, variables, lambda frame: frame[OUT].append(item(frame)))

        def gathered(frame: Frame) -> list[Any]:
            outer, frame[OUT] = frame[OUT], []
            search(frame)
            items, frame[OUT] = frame[OUT], outer
            return sorted(items)

        return gathered

    def _chain(self, formula: Formula, unbound: dict[str, Range], then: Link) -> Link:
        parts = {part: terms(part) for part in self._conjuncts(formula, unbound)}
        order: list[tuple[Formula | None, dict[str, Range]]] = []
        while parts or unbound:
            part, names = self._cheapest(parts, unbound)
            order.append((part, {name: unbound.pop(name) for name in sorted(names)}))
            if part is not None:
                del parts[part]
        for part, binds in reversed(order):
            then = self._link(part, binds, then)
        return then

    def _conjuncts(self, formula: Formula, unbound: dict[str, Range]) -> list[Formula]:
        """The parts to join. Those that only narrow one variable go into its range instead."""
        match formula:
            case And(parts):
                return [each for part in parts for each in self._conjuncts(part, unbound)]
            case Exists(variables, body) if terms(body) & unbound.keys():
                unbound.update((name, Range(kind)) for name, kind in variables)
                return self._conjuncts(body, unbound)
            case Atom(predicate, names) if predicate != "=" and predicate not in self.fluents:
                free = [name for name in names if name.startswith("?")]
                if len(free) == 1 and (known := unbound.get(free[0])):
                    unbound[free[0]] = Range(known.type, (*known.facts, formula))
                    return []
        return [formula]

    def _cheapest(
        self, parts: dict[Formula, set[str]], unbound: dict[str, Range]
    ) -> tuple[Formula | None, set[str]]:
        """The next part and the variables it binds. No part means: try a variable's range."""
        options: list[tuple[float, Formula | None, set[str]]] = []
        for part, names in parts.items():
            new = names & unbound.keys()
            if not new:
                return part, new
            if isinstance(part, Or):
                options.append((MANY + 1, part, new))
            elif isinstance(part, Atom) and part.predicate != "=":
                size = (1.5, 2, MANY)[self.fluents.get(part.predicate, 2)]
                options.append((size ** (len(new) / len(part.terms)), part, new))
        for name, known in unbound.items():
            narrow = any(len(fact.terms) > 1 for fact in known.facts)
            options.append((MANY / 5 if narrow else MANY * 2, None, {name}))
        _, cheapest, binds = min(options, key=itemgetter(0))
        return cheapest, binds

    def _link(self, part: Formula | None, binds: dict[str, Range], then: Link) -> Link:
        if part is None:
            [(name, known)] = binds.items()
            return _each(self.slot("term", name), self.slot("range", known), then)
        if not binds:
            return self._test(part, then)
        if isinstance(part, Or):
            return _either([self._chain(branch, dict(binds), then) for branch in part.parts])
        assert isinstance(part, Atom)
        given = tuple(i for i, name in enumerate(part.terms) if name not in binds)
        index = self.slot("index", part.predicate, given)
        key = self.getter(part.terms[i] for i in given)
        new = [
            (self.slot("term", name), self.slot("range", binds[name]))
            for name in part.terms
            if name in binds
        ]
        if len(new) == 1:
            return _join_one(index, key, *new[0], then)
        if len(new) == len(binds) == 2:
            return _join_two(index, key, *new[0], *new[1], then)
        return _join_any(index, key, new, then)

    def _test(self, part: Formula, then: Link) -> Link:
        wanted = not isinstance(part, Not)
        match part.body if isinstance(part, Not) else part:
            case Atom("=", (first, second)):
                a, b = self.terms([first, second])
                return lambda frame: (frame[a] == frame[b]) is wanted and then(frame)
            case Atom("=", (first, *rest)):
                a, others = self.slot("term", first), self.getter(rest)
                return lambda frame: (frame[a] in others(frame)) is wanted and then(frame)
            case Atom(predicate, names):
                facts, fact = self.slot("facts", predicate), self.getter(names)
                if then is found:
                    return lambda frame: (fact(frame) in frame[facts]) is wanted
                return lambda frame: (fact(frame) in frame[facts]) is wanted and then(frame)
            case Exists(variables, body):
                holds = self.search(body, variables)
            case Or((left, right)):
                one, two = self.search(left), self.search(right)
                return lambda frame: (not (one(frame) or two(frame))) is not wanted and then(frame)
            case Or(branches):
                holds = _either([self.search(branch) for branch in branches])
            case other:
                holds = self.search(other)
        return lambda frame: (not holds(frame)) is not wanted and then(frame)


def _either(branches: list[Link]) -> Link:
    def link(frame: Frame) -> bool:
        for branch in branches:  # noqa: SIM110 (`any` takes three times as long)
            if branch(frame):
                return True
        return False

    return link


def _each(slot: int, allowed: int, then: Link) -> Link:
    def link(frame: Frame) -> bool:
        frame[WORK] -= len(frame[allowed])
        if frame[WORK] < 0:
            raise overworked()
        for entity in frame[allowed]:
            frame[slot] = entity
            if then(frame):
                return True
        return False

    return link


def _join_one(index: int, key: Link, slot: int, allowed: int, then: Link) -> Link:
    def link(frame: Frame) -> bool:
        if matches := frame[index].get(key(frame)):
            frame[WORK] -= len(matches)
            if frame[WORK] < 0:
                raise overworked()
            for entity in matches:
                if entity in frame[allowed]:
                    frame[slot] = entity
                    if then(frame):
                        return True
        return False

    return link


def _join_two(index: int, key: Link, a: int, for_a: int, b: int, for_b: int, then: Link) -> Link:
    def link(frame: Frame) -> bool:
        if matches := frame[index].get(key(frame)):
            frame[WORK] -= len(matches)
            if frame[WORK] < 0:
                raise overworked()
            for first, second in matches:
                if first in frame[for_a] and second in frame[for_b]:
                    frame[a], frame[b] = first, second
                    if then(frame):
                        return True
        return False

    return link


def _join_any(index: int, key: Link, new: list[tuple[int, int]], then: Link) -> Link:
    bound = pick([slot for slot, _ in new])

    def link(frame: Frame) -> bool:
        matches = frame[index].get(key(frame), ())
        frame[WORK] -= len(matches) * len(new)
        if frame[WORK] < 0:
            raise overworked()
        for entities in matches:
            for (slot, allowed), entity in zip(new, entities, strict=True):
                frame[slot] = entity if entity in frame[allowed] else None
            # Reading them back also catches a variable that stands twice with different values.
            if bound(frame) == entities and then(frame):
                return True
        return False

    return link
