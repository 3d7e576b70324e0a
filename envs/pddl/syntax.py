"""PDDL's nested lists, and the limits on what a game file may ask of the engine."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from mulligan.inputs import InputError

MAX_FILE_MB = 4
MAX_NESTING = 40  # Of parentheses, of types, and of grammar rules that call each other.
MAX_PARTS = 250  # Atoms, connectives and variables in one action, goal or grammar condition.
MAX_ACTIONS = 250
MAX_NAME = 1_000  # Characters in the id of an object or a type.
MAX_RULES = 5_000  # A grammar rule counts once for each set of variables it is used with.
MAX_WORK = 500_000  # Candidates tried and characters written in one step.

Tree: TypeAlias = Any  # A word, or a list of trees.
Sections: TypeAlias = dict[str, list[list[Tree]]]


class GameError(Exception):
    """A fault in a game. `in_file` puts the file's name before it."""


@contextmanager
def reading(part: str) -> Iterator[None]:
    """Say where a fault is."""
    try:
        yield
    except GameError as error:
        raise GameError(f"{part}: {error}") from None


@contextmanager
def in_file(name: str) -> Iterator[None]:
    """Turn a fault into the error that a user sees."""
    try:
        yield
    except GameError as error:
        raise InputError(f"{name}: {error}.") from None


def parse_tree(text: str) -> list[Tree]:
    """The one parenthesised list that `text` holds, in lower case."""
    first, *openings = re.sub(r";[^\n\r]*", "", text).lower().split("(")
    outer: list[list[Tree]] = []
    tree: list[Tree] = first.split()
    for opening in openings:  # List by list, which is twice as fast as word by word.
        words, closed, after = opening.partition(")")
        if closed:
            tree.append(words.split())
        elif len(outer) + 1 < MAX_NESTING:
            outer.append(tree)
            tree = words.split()
        else:
            raise GameError(f"parentheses nest deeper than the limit of {MAX_NESTING}")
        if after and not after.isspace():
            for word in after.replace(")", " ) ").split():
                if word != ")":
                    tree.append(word)
                elif outer:
                    outer[-1].append(tree)
                    tree = outer.pop()
                else:
                    raise GameError(f"a ')' too many after {show(tree[-1])}")
    if outer:
        raise GameError(f"a ')' is missing: {show(tree)} is never closed")
    if len(tree) != 1 or tree[0][:1] != ["define"]:
        stray = show(tree[-1] if tree[0][:1] == ["define"] else tree[0]) if tree else "nothing"
        raise GameError(f"expected one (define ...) and nothing around it, got {stray}")
    return list(tree[0])


def sections(tree: list[Tree], kind: str, known: set[str]) -> Sections:
    """The bodies of a definition's `(:keyword ...)` lists, by keyword."""
    if len(tree) < 2 or tree[1][:1] != [kind]:
        raise GameError(f"expected (define ({kind} NAME) ...)")
    found: Sections = {keyword: [] for keyword in known}
    for section in tree[2:]:
        keyword = head(section)
        if keyword not in known:
            raise GameError(f"({keyword} ...) is not supported in a {kind}")
        found[keyword].append(section[1:])
    return found


def head(tree: Tree) -> str:
    if isinstance(tree, str) or not tree or not isinstance(tree[0], str):
        raise GameError(f"expected (NAME ...), got {show(tree)}")
    return tree[0]


def typed_names(tree: Tree) -> list[tuple[str, str]]:
    """`a b - type c` as pairs of a name and its type."""
    if isinstance(tree, str):
        raise GameError(f"expected a list of names, got {show(tree)}")
    in_threes = len(tree) == 3 * tree.count("-") == 3 * tree[1::3].count("-")
    if in_threes and set(map(type, tree)) == {str}:
        return list(zip(tree[::3], tree[2::3], strict=True))  # Hundreds of `name - type` lines.
    pairs: list[tuple[str, str]] = []
    waiting: list[str] = []
    words = iter(tree)
    for word in words:
        if word == "-":
            kind = next(words, None)
            if not isinstance(kind, str):
                raise GameError(f"expected one type after '-', got {show(kind or 'nothing')}")
            pairs += [(name, kind) for name in waiting]
            waiting.clear()
        elif isinstance(word, str):
            waiting.append(word)
        else:
            raise GameError(f"expected a name, got {show(word)}")
    return pairs + [(name, "object") for name in waiting]


def show(tree: Tree) -> str:
    """The start of a tree, for a message."""
    text = tree if isinstance(tree, str) else f"({' '.join(map(show, tree[:8]))})"
    return text if len(text) <= 100 else text[:100] + "..."
