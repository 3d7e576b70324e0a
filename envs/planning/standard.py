"""Reading PDDL as the planning competitions write it, on top of the engine's own reader."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise

from mulligan.envs.pddl import domain as engine
from mulligan.envs.pddl import syntax
from mulligan.envs.pddl.domain import Domain, Problem, Types
from mulligan.envs.pddl.formulas import And, Atom, Formula, Or, Reader, Variables, check_arity
from mulligan.envs.pddl.syntax import GameError, Sections, Tree, head, reading, show
from mulligan.envs.planning import typed_lists

MAX_ACTIONS = 10_000  # Some competition domains come with an action for every choice of objects.
MAX_PARTS = 20_000  # In a whole action or goal.
MAX_CONDITION = 500  # Parts of one condition. Each is a level of Python's stack in a search.

_NUMERIC = "numeric fluents other than (increase (total-cost) ...)"
_OBJECT_FLUENTS = "object fluents"
_TIMED = "timed initial literals"
_OPEN_WORLDS = "open worlds"

# What lies beyond classical planning, with the words that give it away.
_UNSUPPORTED = {
    "durative actions": ":durative-action",
    "derived predicates": ":derived :axiom",
    "processes and events": ":process :event",
    "hierarchical tasks": ":task :method :htn",
    "constraints": ":constraints :safety always sometime at-most-once",
    _OPEN_WORLDS: ":open-world :true-negation",
    "rewards": ":goal-reward",
    "sensing actions": ":observe",
    "local variables": ":vars",
    "preferences": "preference",
    "probabilistic effects": "probabilistic",
    "non-deterministic (oneof) outcomes": "oneof",
    "uncertain initial states": "unknown",
    _NUMERIC: "< <= > >= assign increase decrease scale-up scale-down",
}
_FEATURES = {word: feature for feature, words in _UNSUPPORTED.items() for word in words.split()}

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_LISP_PREAMBLE = re.compile(r"^\s*\(in-package [^()]*\)", re.IGNORECASE | re.MULTILINE)


class StandardReader(Reader):
    most_parts = MAX_PARTS

    def variables(self, tree: Tree) -> Variables:
        tree = typed_lists.tidy(tree, self.types)
        for dash, kind in pairwise(tree):
            if dash == "-" and isinstance(kind, str) and kind not in self.types:
                typed_lists.require_declared(kind, self.types)
                self.types = {*self.types, kind}  # An `either`.
        return super().variables(tree)

    def _atom(self, tree: Tree, scope: Mapping[str, str]) -> Atom:
        _refuse_by_name(tree, self.arities)
        return super()._atom(tree, scope)


@lru_cache(maxsize=16)
def read_domain(text: str) -> Domain:
    found = _sections(text, "domain", engine.DOMAIN_SECTIONS)
    if len(found[":action"]) > MAX_ACTIONS:
        raise GameError(f"more actions than the limit of {MAX_ACTIONS:,}")
    for body in map(typed_lists.tidy, found[":functions"]):
        for function, dash, kind in zip(body, body[1:], body[2:], strict=False):
            if dash == "-" and kind != "number":
                raise _unsupported(_OBJECT_FLUENTS, [function, dash, kind])
    types = typed_lists.read_types(found[":types"])
    constants = typed_lists.read_objects(found[":constants"], types, {})
    found[":action"] = [_unglued(body, types, _variables_used(body)) for body in found[":action"]]
    domain = engine.build_domain(found, types, constants, StandardReader)
    for action in domain.actions:
        with reading(f"action {show(action.name)}"):
            _require_small(action.precondition, len(action.parameters))
            for effect in action.effects:
                _require_small(effect.condition, len(effect.variables))
    return domain


def read_problem(text: str, domain: Domain) -> Problem:
    known = engine.PROBLEM_SECTIONS | {":length"}  # A hint for old planners.
    found = _sections(text, "problem", known)
    objects = typed_lists.read_objects(found[":objects"], domain.types, domain.constants)
    with reading(":init"):
        found[":init"] = [_initial_facts(found[":init"], domain.arities)]
    found[":goal"] = _unglued(found[":goal"], domain.types, _variables_used(found[":goal"]))
    problem = engine.build_problem(found, domain, objects, StandardReader)
    with reading(":goal"):
        for part in conjuncts(problem.goal):
            _require_small(part, 0)
    return problem


def conjuncts(formula: Formula) -> list[Formula]:
    if isinstance(formula, And):
        return list(dict.fromkeys(each for part in formula.parts for each in conjuncts(part)))
    return [formula]


def _sections(text: str, kind: str, known: set[str]) -> Sections:
    text = _LISP_PREAMBLE.sub("", text).replace("?", " ?")  # As in `(plane?p)`.
    tree = syntax.parse_tree(text)
    for section in tree[2:]:
        _refuse_keywords(section)
    return syntax.sections(tree, kind, known)


def _unsupported(feature: str, tree: Tree) -> GameError:
    return GameError(
        f"{feature} are not supported, and it has {show(tree)}. Use a classical (STRIPS or ADL) "
        "version of the domain"
    )


def _refuse_keywords(section: Tree) -> None:
    """Of a section's own words, as `:derived` in `(:derived ...)` or `:vars` in an action."""
    for word in section:
        feature = _FEATURES.get(word) if isinstance(word, str) and word.startswith(":") else None
        # To require a feature is not to use it, unless it has no syntax of its own.
        if feature and (section[0] != ":requirements" or feature == _OPEN_WORLDS):
            raise _unsupported(feature, word)


def _refuse_by_name(tree: Tree, arities: Mapping[str, int]) -> None:
    """A domain is free to have a predicate called `always` or `assign`."""
    name, nested = head(tree), list in map(type, tree)
    if name in _FEATURES and (nested or name not in arities):
        raise _unsupported(_FEATURES[name], tree)
    if name == "=" and nested:
        raise _unsupported(_NUMERIC, tree)


def _initial_facts(bodies: list[list[Tree]], arities: Mapping[str, int]) -> list[Tree]:
    facts: list[Tree] = []
    denied: list[Tree] = []
    for tree in _listed([tree for body in bodies for tree in body]):
        match tree:
            case ["=", _, str(value)] if _NUMBER.fullmatch(value):
                pass  # Only a cost can read it.
            case ["=", list(), _]:
                raise _unsupported(_OBJECT_FLUENTS, tree)
            case ["at", str(time), list()] if _NUMBER.fullmatch(time):
                raise _unsupported(_TIMED, tree)
            case ["or", *_]:
                raise _unsupported(_FEATURES["unknown"], tree)
            case _:
                fact = tree[1] if head(tree) == "not" and len(tree) == 2 else tree
                _refuse_by_name(fact, arities)
                check_arity(fact, arities)
                (facts if fact is tree else denied).append(fact)
    false = set(map(repr, denied))
    if false and (both := [fact for fact in facts if repr(fact) in false]):
        raise GameError(f"{show(both[0])} is both true and false")
    return facts


def _listed(trees: list[Tree]) -> Iterator[Tree]:
    for tree in trees:
        yield from _listed(tree[1:]) if head(tree) == "and" else [tree]


def _variables_used(tree: Tree) -> set[str]:
    """Those that stand in a fact, and not only in a list that declares them."""
    if isinstance(tree, str) or _declares(tree):
        return set()
    own = {word for word in tree if isinstance(word, str) and word.startswith("?")}
    return own.union(*map(_variables_used, tree))


def _unglued(tree: Tree, types: Types, used: set[str]) -> Tree:
    """`?x-block` is one name, unless only `?x` is ever used and `block` is a type."""
    if isinstance(tree, str):
        return tree
    if not _declares(tree):
        return [_unglued(part, types, used) for part in tree]
    words = []
    for word in tree:
        unused = isinstance(word, str) and word.startswith("?") and word not in used
        for kind in types if unused else ():
            name = word.removesuffix(f"-{kind}")
            if name in used and name not in tree:
                words += [name, "-", kind]
                break
        else:
            words.append(word)
    return words


def _declares(tree: list[Tree]) -> bool:
    return bool(tree) and isinstance(tree[0], str) and tree[0].startswith("?")


def _require_small(condition: Formula, variables: int) -> None:
    if _size(condition) + variables > MAX_CONDITION:
        raise GameError(f"a condition has more parts than the limit of {MAX_CONDITION}")


def _size(formula: Formula) -> int:
    if isinstance(formula, Atom):
        return 1
    if isinstance(formula, And | Or):
        return 1 + sum(map(_size, formula.parts))
    return len(getattr(formula, "variables", ())) + _size(formula.body)
