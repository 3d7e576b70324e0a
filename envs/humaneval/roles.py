"""Tells a submission's solution from its tests and demos, since those must not fail a right answer.

It is a part of the program that judge.py ends, and imports nothing of ours.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mulligan.envs.humaneval.reading import DEFINITIONS, binds

CODE = "code"  # The solution: if it fails, the answer is wrong.
SETUP = "setup"  # Either the solution or a test may need it, so only the tests mind if it fails.
TEST = "test"  # Left out when the hidden tests run.
DEMO = "demo"  # A test that also wants input. There is none, so only its asserts can fail it.

_OUTSIDE_CALL = re.compile(r"input|open|\w+\.main")
_OUTSIDE_NAMES = ("stdin", "argv", "parse_args", "fileinput")


class Script:
    """The statements of a submission for the function `name`."""

    def __init__(self, body: list[ast.stmt], name: str) -> None:
        self.body, self.name = body, name
        kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
        self.defined = {s.name: s for s, _ in self.statements() if isinstance(s, kinds)}
        solution = self.reach(statement for statement in body if binds(statement, name))
        self.needed = {name}.union(*map(globals_in, solution))

    def statements(self) -> Iterator[tuple[ast.stmt, bool]]:
        """Each one, and whether it stands under `if __name__ == "__main__"`."""
        for statement in self.body:
            if isinstance(statement, ast.If) and is_main_guard(statement.test):
                yield from ((inner, True) for inner in statement.body)
                yield from ((inner, False) for inner in statement.orelse)
            else:
                yield statement, False

    def with_roles(self) -> Iterator[tuple[ast.stmt, str]]:
        """What is to be run, in order. A demo that asserts nothing is not."""
        testing = in_demo = False
        unset: set[str] = set()  # What a demo would have assigned.
        for statement, guarded in self.statements():
            if binds(statement, self.name) or isinstance(statement, DEFINITIONS):
                testing = testing and not binds(statement, self.name)
                yield statement, TEST if guarded else CODE
                continue
            reached = self.reach([statement])
            names = set().union(*map(globals_in, reached))
            drives, asserts = bool({self.name, "main"} & names), any(map(has_assert, reached))
            feeds = any(assigned(part) & self.needed for part in reached)
            goes_on = unset & names or (in_demo and drives and not asserts)
            if not feeds and (goes_on or any(map(needs_outside, reached))):
                in_demo, unset = True, unset | assigned(statement)
                if asserts:
                    yield statement, DEMO
                continue
            unset -= assigned(statement)
            testing = testing or drives or has_assert(statement)
            if guarded or isinstance(statement, ast.Assert) or (drives and not feeds):
                yield statement, TEST
            else:
                yield statement, SETUP if testing else CODE
        yield from ((ast.parse(f"{name}()").body[0], TEST) for name in self.uncalled_tests())

    def uncalled_tests(self) -> list[str]:
        used = {self.name}.union(*map(globals_in, self.body))
        functions = (f for f in self.defined.values() if isinstance(f, ast.FunctionDef))
        tests = (f.name for f in functions if has_assert(f) and not f.args.args)
        return [name for name in tests if name.startswith("test") and name not in used]

    def reach(self, statements: Iterable[ast.stmt]) -> list[ast.stmt]:
        """Those, and the definitions that they lead to without passing through the solution."""
        found = list(statements)
        for statement in found:
            names = sorted(globals_in(statement) & self.defined.keys() - {self.name})
            found += [self.defined[name] for name in names if self.defined[name] not in found]
        return found


def is_main_guard(test: ast.expr) -> bool:
    return ast.unparse(test) in ("__name__ == '__main__'", "'__main__' == __name__")


def needs_outside(statement: ast.stmt) -> bool:
    """Whether it wants a person, a file or arguments, or calls the likes of unittest.main."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and _OUTSIDE_CALL.fullmatch(ast.unparse(node.func)):
            return True
        if getattr(node, "attr", getattr(node, "id", None)) in _OUTSIDE_NAMES:
            return True
    return False


def globals_in(statement: ast.stmt) -> set[str]:
    """The globals that it reads."""
    nodes = list(ast.walk(statement))
    names = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    if isinstance(statement, ast.AugAssign):
        return names | assigned(statement)
    if not isinstance(statement, DEFINITIONS):
        return names
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    return (names - own) | assigned(statement)


def assigned(statement: ast.stmt) -> set[str]:
    """The globals that it sets, or sets a part of."""
    nodes = list(ast.walk(statement))
    if isinstance(statement, DEFINITIONS):
        return {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    targets = (node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store))
    return {re.split(r"[.\[]", ast.unparse(target))[0] for target in targets}


def has_assert(tree: ast.AST) -> bool:
    return any(isinstance(node, ast.Assert) for node in ast.walk(tree))
