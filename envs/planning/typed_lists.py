"""Lists such as `a b - (either c d)`, and the hierarchy of types that they declare."""

import graphlib
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import pairwise

from mulligan.envs.pddl.domain import Types
from mulligan.envs.pddl.syntax import MAX_NAME, MAX_NESTING, GameError, Tree, show, typed_names

OR = " or "  # Joins the types of an `either` into one. No name holds a space.
_NO_NAME = re.compile(r"^[?:]|,|[^\w!-~]")  # Or a word processor's dash would become an object.


def tidy(tree: Tree, types: Container[str] | None = None) -> Tree:
    """With each `-` a word of its own, as in `?x- t` and `?x -t`, and each `either` one word.

    A name may end in a dash, so that is split off only before a type, if the types are known.
    """
    if isinstance(tree, str):
        return tree
    words: list[Tree] = []
    for word, after in pairwise([*tree, "-"]):
        typed = after != "-" and (types is None or isinstance(after, list) or after in types)
        match word:
            case ["either", *kinds] if words[-1:] == ["-"] and {*map(type, kinds)} == {str}:
                words.append(OR.join(kinds))
            case str() if word != "-" and word.startswith("-"):
                words += ["-", word[1:]]
            case str() if word != "-" and word.endswith("-") and typed:
                words += [word[:-1], "-"]
            case _:
                words.append(word)
    return words


def read_types(bodies: Iterable[Tree]) -> Types:
    """A type may have several parents, and one that is only ever a parent is under `object`."""
    parents: dict[str, list[str]] = {"object": []}
    for kind, declared in _pairs(bodies):
        if (kind, declared) != ("object", "object"):
            parents.setdefault(kind, []).extend(declared.split(OR))
            for parent in declared.split(OR):
                parents.setdefault(parent, ["object"])
    types: dict[str, tuple[str, ...]] = {}
    try:
        for kind in graphlib.TopologicalSorter(parents).static_order():
            above = (each for parent in parents[kind] for each in types[parent])
            types[kind] = (kind, *dict.fromkeys(above))
            if len(types[kind]) > MAX_NESTING:
                raise GameError(f"the type {show(kind)} is over the limit of {MAX_NESTING} deep")
    except graphlib.CycleError as error:
        raise GameError(f"the type {show(error.args[1][0])} is its own parent") from None
    return types


def read_objects(bodies: Iterable[Tree], types: Types, known: Mapping[str, str]) -> dict[str, str]:
    """The known objects and these. One that is declared with several types has them all."""
    objects = dict(known)
    for name, declared in _pairs(bodies, types):
        require_declared(declared, types)
        kinds = objects.get(name, declared).split(OR) + declared.split(OR)
        objects[name] = OR.join(dict.fromkeys(kinds))
    return objects


def require_declared(declared: str, types: Container[str]) -> None:
    for kind in declared.split(OR):
        if kind not in types:
            raise GameError(f"the type {show(kind)} is not declared. Add it to (:types ...)")


def all_kinds(declared: str, types: Types) -> list[str]:
    """Every type that an object so declared belongs to, its own first."""
    return list(dict.fromkeys(above for kind in declared.split(OR) for above in types[kind]))


def _pairs(bodies: Iterable[Tree], types: Types | None = None) -> Iterator[tuple[str, str]]:
    for body in bodies:
        for name, declared in typed_names(tidy(body, types)):
            if _NO_NAME.search(name):
                raise GameError(f"{show(name)!a} is no name. Write a list as in `a b - type`")
            if len(name) > MAX_NAME:
                raise GameError(f"{show(name)} is over the limit of {MAX_NAME:,} characters")
            yield name, declared
