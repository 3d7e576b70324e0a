"""Reading a PDDL domain and a problem."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from mulligan.envs.pddl import syntax
from mulligan.envs.pddl.formulas import Effect, Formula, Reader, Variables, check_arity, terms
from mulligan.envs.pddl.syntax import MAX_NAME, MAX_NESTING, GameError, Tree, head, reading, show

# An entity is its rank among the sorted ids. A fact is a tuple of entities, or a lone entity for a
# predicate of one argument: the shapes that `operator.itemgetter` gives.
Fact: TypeAlias = Any
Facts: TypeAlias = Mapping[str, set[Fact]]  # By predicate.
Types: TypeAlias = Mapping[str, tuple[str, ...]]  # Each type with itself and all above it.

DOMAIN_SECTIONS = {":requirements", ":types", ":constants", ":predicates", ":functions", ":action"}
PROBLEM_SECTIONS = {":domain", ":requirements", ":objects", ":init", ":goal", ":metric"}


@dataclass(frozen=True)
class Action:
    name: str
    parameters: Variables
    precondition: Formula
    effects: tuple[Effect, ...]


@dataclass(frozen=True, eq=False)
class Domain:
    types: Types
    constants: Mapping[str, str]
    arities: Mapping[str, int]
    actions: tuple[Action, ...]
    fluents: frozenset[str]  # The predicates that some action changes.


@dataclass(frozen=True)
class Problem:
    ids: list[str]
    types: list[str]
    entities: dict[str, int]
    facts: dict[str, set[Fact]]
    goal: Formula


@lru_cache(maxsize=16)
def parse_domain(text: str) -> Domain:
    found = syntax.sections(syntax.parse_tree(text), "domain", DOMAIN_SECTIONS)
    types = _ancestors(dict(p for body in found[":types"] for p in syntax.typed_names(body)))
    if len(found[":action"]) > syntax.MAX_ACTIONS:
        raise GameError(f"more actions than the limit of {syntax.MAX_ACTIONS}")
    return build_domain(found, types, _objects(found[":constants"], types))


def parse_problem(text: str, domain: Domain) -> Problem:
    found = syntax.sections(syntax.parse_tree(text), "problem", PROBLEM_SECTIONS)
    objects = {**domain.constants, **_objects(found[":objects"], domain.types)}
    return build_problem(found, domain, objects)


def build_domain(
    found: syntax.Sections, types: Types, constants: dict[str, str], reader: type[Reader] = Reader
) -> Domain:
    arities = {
        head(tree): sum(isinstance(word, str) and word.startswith("?") for word in tree)
        for body in found[":predicates"]
        for tree in body
    }
    if "=" in arities:
        raise GameError("'=' is built in and cannot be declared")
    actions: dict[str, Action] = {}
    for body in found[":action"]:
        with reading(f"action {show(head(body))}"):
            if body[0] in actions:
                raise GameError("it is defined twice")
            actions[body[0]] = _action(body, reader(arities, types))
    fluents = frozenset(e.atom.predicate for action in actions.values() for e in action.effects)
    return Domain(types, constants, arities, tuple(actions.values()), fluents)


def build_problem(
    found: syntax.Sections, domain: Domain, objects: dict[str, str], reader: type[Reader] = Reader
) -> Problem:
    ids = sorted(objects)
    entities = dict(zip(ids, range(len(ids)), strict=True))
    facts: dict[str, set[Fact]] = {predicate: set() for predicate in domain.arities}
    with reading(":init"):
        for body in found[":init"]:
            _add_facts(body, facts, entities, domain.arities)
    if [len(body) for body in found[":goal"]] != [1]:
        raise GameError("expected one (:goal CONDITION)")
    with reading(":goal"):
        goal = reader(domain.arities, domain.types).condition(found[":goal"][0][0], {})
        for term in sorted(terms(goal)):
            if not term.startswith("?") and term not in entities:
                raise GameError(f"the object {show(term)} is not declared")
    return Problem(ids, [objects[name] for name in ids], entities, facts, goal)


def _ancestors(parents: dict[str, str]) -> Types:
    types = {}
    for kind in ["object", *parents, *parents.values()]:
        line = [kind]
        while line[-1] != "object":
            line.append(parents.get(line[-1], "object"))
            if len(line) > MAX_NESTING:
                raise GameError(f"the type {kind} is its own parent, or over {MAX_NESTING} deep")
        types[kind] = tuple(line)
    return types


def _objects(bodies: list[list[Tree]], types: Types) -> dict[str, str]:
    objects = dict(pair for body in bodies for pair in syntax.typed_names(body))
    if undeclared := set(objects.values()) - types.keys():
        raise GameError(f"the type {show(min(undeclared))} is not declared")
    if len(longest := max([*objects, *types], key=len)) > MAX_NAME:
        raise GameError(f"the name {show(longest)} is over the limit of {MAX_NAME:,} characters")
    return objects


def _action(body: list[Tree], reader: Reader) -> Action:
    name, keywords, values = body[0], body[1::2], body[2::2]
    fields: dict[str, Tree] = {":parameters": [], ":precondition": [], ":effect": []}
    for position, keyword in enumerate(keywords):
        if keyword not in list(fields) or keyword in keywords[:position]:
            raise GameError(f"expected each of {', '.join(fields)} once, got {show(keyword)}")
        if position == len(values):
            raise GameError(f"nothing follows {keyword}")
        fields[keyword] = values[position]
    parameters = reader.variables(fields[":parameters"])
    scope = {variable: variable for variable, _ in parameters}
    precondition = reader.condition(fields[":precondition"], scope)
    return Action(name, parameters, precondition, tuple(reader.effects(fields[":effect"], scope)))


def _add_facts(
    trees: list[Tree], facts: Facts, entities: dict[str, int], arities: Mapping[str, int]
) -> None:
    # Most of a game's loading time is spent here, so a fault is diagnosed only once it shows.
    for tree in trees:
        try:
            arity = arities[tree[0]]
            if arity != len(tree) - 1 or isinstance(tree, str):
                raise KeyError
            if arity == 2:
                facts[tree[0]].add((entities[tree[1]], entities[tree[2]]))
            elif arity == 1:
                facts[tree[0]].add(entities[tree[1]])
            else:
                facts[tree[0]].add(tuple(entities[name] for name in tree[1:]))
        except (LookupError, TypeError):
            if head(tree) not in ("=", "not"):  # Costs, and what is false anyway.
                check_arity(tree, arities)
                name = next(n for n in tree[1:] if not isinstance(n, str) or n not in entities)
                raise GameError(f"the object {show(name)} is not declared") from None
