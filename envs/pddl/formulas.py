"""Conditions and effects. A term is a variable (`?x`) or an entity's id."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from mulligan.envs.pddl.syntax import MAX_PARTS, GameError, Tree, head, show, typed_names

Variables: TypeAlias = tuple[tuple[str, str], ...]  # Each with its type.
NUMERIC = {"<", ">", "<=", ">=", "assign", "decrease", "scale-up", "scale-down", "increase"}


@dataclass(frozen=True, slots=True)
class Atom:
    """A fact. The predicate `=` holds when the first term equals any of the others."""

    predicate: str
    terms: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Not:
    body: "Formula"


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple["Formula", ...]


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple["Formula", ...]


@dataclass(frozen=True, slots=True)
class Exists:
    variables: Variables
    body: "Formula"


Formula: TypeAlias = Atom | Not | And | Or | Exists
ALWAYS, NEVER = And(()), Or(())


@dataclass(frozen=True, slots=True)
class Effect:
    """For all `variables` that meet `condition`, `atom` becomes true or false."""

    atom: Atom
    holds: bool
    variables: Variables = ()
    condition: Formula = ALWAYS


def all_of(parts: Iterable[Formula]) -> Formula:
    kept = tuple(dict.fromkeys(part for part in parts if part != ALWAYS))
    return NEVER if NEVER in kept else kept[0] if len(kept) == 1 else And(kept)


def any_of(parts: Iterable[Formula]) -> Formula:
    kept = tuple(dict.fromkeys(part for part in parts if part != NEVER))
    return ALWAYS if ALWAYS in kept else kept[0] if len(kept) == 1 else Or(kept)


def negate(formula: Formula) -> Formula:
    match formula:
        case Not(body):
            return body
        case And(parts):
            return any_of(map(negate, parts))
        case Or(parts):
            return all_of(map(negate, parts))
    return Not(formula)


def atoms(formula: Formula) -> Iterator[Atom]:
    if isinstance(formula, Atom):
        yield formula
    else:
        for part in formula.parts if isinstance(formula, And | Or) else [formula.body]:
            yield from atoms(part)


def predicates(formula: Formula) -> set[str]:
    return {atom.predicate for atom in atoms(formula)}


def terms(formula: Formula) -> set[str]:
    return {term for atom in atoms(formula) for term in atom.terms}


def variables_in(formula: Formula) -> set[str]:
    return {term for term in terms(formula) if term.startswith("?")}


def flatten(formula: Formula) -> tuple[Variables, list[Formula]]:
    """A formula as: there exist these variables such that all these parts hold."""
    if isinstance(formula, Exists):
        variables, parts = flatten(formula.body)
        return formula.variables + variables, parts
    if isinstance(formula, And):
        flat = [flatten(part) for part in formula.parts]
        return tuple(v for each, _ in flat for v in each), [p for _, each in flat for p in each]
    return (), [formula]


def linked(parts: Iterable[Formula]) -> list[list[Formula]]:
    """Parts grouped by shared variables, so that one group's failure does not retry another."""
    groups: list[tuple[set[str], list[Formula]]] = []
    for part in parts:
        names, group = variables_in(part), [part]
        for other in [other for other in groups if other[0] & names]:
            groups.remove(other)
            names, group = names | other[0], other[1] + group
        groups.append((names, group))
    return [group for _, group in groups]


class Reader:
    """Reads one action or goal. Quantified variables are renamed, so that none is shadowed."""

    most_parts = MAX_PARTS

    def __init__(self, arities: Mapping[str, int], types: Collection[str]) -> None:
        self.arities, self.types = arities, types
        self.parts = 0

    def variables(self, tree: Tree) -> Variables:
        declared = typed_names(tree)
        self._count(len(declared))
        for name, kind in declared:
            if not name.startswith("?"):
                raise GameError(f"the variable {show(name)} must start with '?'")
            # Published games have `?l - location,` which planners read as a type with no members.
            if kind.rstrip(",") not in self.types:
                raise GameError(f"the type {show(kind)} is not declared")
        if len(dict(declared)) < len(declared):
            raise GameError(f"a variable is declared twice in {show(tree)}")
        return tuple(declared)

    def condition(self, tree: Tree, scope: Mapping[str, str]) -> Formula:
        self._count(1)
        match tree:
            case []:
                return ALWAYS
            case ["and", *parts]:
                return all_of(self.condition(part, scope) for part in parts)
            case ["or", *parts]:
                return any_of(self.condition(part, scope) for part in parts)
            case ["not", body]:
                return negate(self.condition(body, scope))
            case ["imply", given, then]:
                return any_of([negate(self.condition(given, scope)), self.condition(then, scope)])
            case ["exists", declared, body]:
                variables, inner = self._quantify(declared, scope)
                return self._exists(variables, self.condition(body, inner))
            case ["forall", declared, body]:
                variables, inner = self._quantify(declared, scope)
                return negate(self._exists(variables, negate(self.condition(body, inner))))
            case ["=", str(), str()]:
                return Atom("=", self._terms(tree, scope))
        return self._atom(tree, scope)

    def effects(
        self, tree: Tree, scope: Mapping[str, str], each: Variables = (), given: Formula = ALWAYS
    ) -> Iterator[Effect]:
        self._count(1)
        match tree:
            case [] | ["increase", ["total-cost"], _]:
                pass
            case ["and", *parts]:
                for part in parts:
                    yield from self.effects(part, scope, each, given)
            case ["forall", declared, body]:
                variables, inner = self._quantify(declared, scope)
                yield from self.effects(body, inner, each + variables, given)
            case ["when", condition, body]:
                given = all_of([given, self.condition(condition, scope)])
                yield from self.effects(body, scope, each, given)
            case ["not", atom]:
                yield Effect(self._atom(atom, scope), False, each, given)
            case _:
                yield Effect(self._atom(tree, scope), True, each, given)

    def _exists(self, variables: Variables, body: Formula) -> Formula:
        empty = any(kind not in self.types for _, kind in variables)
        return NEVER if empty else Exists(variables, body)

    def _atom(self, tree: Tree, scope: Mapping[str, str]) -> Atom:
        check_arity(tree, self.arities)
        return Atom(tree[0], self._terms(tree, scope))

    def _terms(self, tree: Tree, scope: Mapping[str, str]) -> tuple[str, ...]:
        for term in tree[1:]:
            if not isinstance(term, str):
                raise GameError(f"expected a name or a variable, got {show(term)} in {show(tree)}")
            if term.startswith("?") and term not in scope:
                raise GameError(f"the variable {show(term)} in {show(tree)} is not declared")
        return tuple(scope.get(term, term) for term in tree[1:])

    def _quantify(self, tree: Tree, scope: Mapping[str, str]) -> tuple[Variables, dict[str, str]]:
        declared = self.variables(tree)
        renamed = {name: f"{name} {self.parts}" for name, _ in declared}
        return tuple((renamed[name], kind) for name, kind in declared), {**scope, **renamed}

    def _count(self, parts: int) -> None:
        self.parts += parts
        if self.parts > self.most_parts:
            raise GameError(f"it has more parts than the limit of {self.most_parts:,}")


def check_arity(tree: Tree, arities: Mapping[str, int]) -> None:
    name = head(tree)
    if name in arities:
        if len(tree) - 1 != arities[name]:
            raise GameError(f"{name} takes {arities[name]} argument(s), got {show(tree)}")
    elif name in NUMERIC or name == "=":
        raise GameError(f"numbers other than action costs are not supported: {show(tree)}")
    elif name in ("and", "or", "not", "imply", "exists", "forall", "when"):
        raise GameError(f"{show(tree)} is malformed or not allowed here")
    else:
        raise GameError(f"the predicate {show(name)} in {show(tree)} is not declared")
