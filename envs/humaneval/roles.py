"""Tells a submission's solution from its tests and demos, since those must not fail a right answer.

It is joined with judge.py into one program, so it imports nothing of ours.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from mulligan.envs.humaneval.reading import DEFINITIONS, binds

CODE = "code"  # The solution: if it fails, the answer is wrong.
SETUP = "setup"  # Either the solution or a test may need it, so only the tests mind if it fails.
TEST = "test"  # Left out when the hidden tests run.
DEMO = "demo"  # A test that also wants input. There is none, so only its asserts can fail it.

_OUTSIDE_CALL = re.compile(r"input|open|\w+\.main")
_OUTSIDE_NAMES = ("stdin", "argv", "parse_args", "fileinput")


class Step(NamedTuple):
    statement: ast.stmt
    role: str
    is_aside: bool  # Nothing depends on it, so it may lack a name or a module.
    is_test: bool  # It counts among the tests that passed.


class Script:
    """The statements of a submission for the function `name`."""

    def __init__(self, body: list[ast.stmt], name: str) -> None:
        self.body, self.name = without_discarded_tests(without_stubs(body), name), name
        kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
        self.defined = {s.name: s for s, _ in self.statements() if isinstance(s, kinds)}
        last = body.index(self.defined[name]) if self.defined.get(name) in body else 0
        solution = self.reach(statement for statement in body[last:] if binds(statement, name))
        self.needed = {name}.union(*map(globals_in, solution))
        self.used = {name}.union(*map(globals_in, self.body))
        self.tested = {name}.union(*map(globals_in, filter(has_assert, self.body)))

    def steps(self) -> list[Step]:
        return [Step(s, role, self.is_aside(s), self.is_test(s)) for s, role in self.with_roles()]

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
                for part in [] if self.imports_itself(statement) else single_imports(statement):
                    yield part, TEST if guarded else self.role_of_definition(part)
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
                is_test_data = assigned(statement) & self.tested and not feeds
                yield statement, SETUP if testing or is_test_data else CODE
        for name, definition in self.defined.items():
            if name not in self.used:
                yield from ((ast.parse(call).body[0], TEST) for call in pytest_calls(definition))

    def role_of_definition(self, statement: ast.stmt) -> str:
        """What only the tests use, such as pytest, is no part of the solution."""
        names = imported(statement) or {getattr(statement, "name", self.name)}
        return CODE if names & self.needed else SETUP

    def imports_itself(self, statement: ast.stmt) -> bool:
        """As tests that were meant for a file of their own do: `from solution import size`."""
        return self.name in imported(statement) and imported(statement) <= self.defined.keys()

    def is_aside(self, statement: ast.stmt) -> bool:
        """It may be an unused import, a formula or a quoted fragment."""
        if names := imported(statement):
            return not names & (self.needed | self.tested)
        return not (
            isinstance(statement, DEFINITIONS)
            or has_assert(statement)
            or assigned(statement) & (self.needed | self.tested)
            or globals_in(statement) & {self.name, *self.defined}
        )

    def is_test(self, statement: ast.stmt) -> bool:
        calls_one = re.match(r"(?:for case in .*:\s+)?[tT]est|[\w.]*assert", ast.unparse(statement))
        asserts = any(map(has_assert, self.reach([statement])))
        return not isinstance(statement, DEFINITIONS) and bool(calls_one or asserts)

    def reach(self, statements: Iterable[ast.stmt]) -> list[ast.stmt]:
        """Those, and the definitions that they lead to without passing through the solution."""
        found = list(statements)
        for statement in found:
            names = sorted(globals_in(statement) & self.defined.keys() - {self.name})
            found += [self.defined[name] for name in names if self.defined[name] not in found]
        return found


def single_imports(statement: ast.stmt) -> list[ast.stmt]:
    """An import for each name, so that a missing one does not take the others with it."""
    if not isinstance(statement, (ast.Import, ast.ImportFrom)):
        return [statement]
    lead = re.split(r"(?<=\bimport )", ast.unparse(statement))[0]
    return [ast.parse(lead + ast.unparse(name)).body[0] for name in statement.names]


def imported(statement: ast.stmt) -> set[str]:
    aliases = statement.names if isinstance(statement, (ast.Import, ast.ImportFrom)) else []
    return {(alias.asname or alias.name).partition(".")[0] for alias in aliases}


def without_stubs(body: list[ast.stmt]) -> list[ast.stmt]:
    """A function that is written again as `def size(x): ...` is only being referred to."""
    kept: list[ast.stmt] = []
    for statement in body:
        if not (
            isinstance(statement, ast.FunctionDef)
            and list(map(ast.unparse, statement.body)) == ["..."]
            and any(binds(earlier, statement.name) for earlier in kept)
        ):
            kept.append(statement)
    return kept


def without_discarded_tests(body: list[ast.stmt], name: str) -> list[ast.stmt]:
    """Where a second version comes with asserts of its own, those of the first no longer count."""
    versions = [n for n, s in enumerate(body) if isinstance(s, ast.FunctionDef) and s.name == name]
    if not versions or not any(map(has_assert, body[versions[-1] + 1 :])):
        return body
    discarded = range(versions[0], versions[-1])
    return [s for n, s in enumerate(body) if not (n in discarded and isinstance(s, ast.Assert))]


def pytest_calls(definition: ast.stmt, owner: str = "") -> Iterator[str]:
    """The calls that pytest would make of a function or a class, less those that need fixtures."""
    source = ast.unparse(definition)
    if isinstance(definition, ast.ClassDef) and definition.name.startswith("Test"):
        if not definition.bases and not re.search(r"def (?:setup|__init__)|fixture", source, re.I):
            for method in definition.body:
                yield from pytest_calls(method, f"{definition.name}().")
    elif isinstance(definition, ast.FunctionDef) and definition.name.startswith("test"):
        test = owner + definition.name
        declared = [argument.arg for argument in definition.args.args]
        arguments = declared[1:] if owner else declared  # Less a method's `self`.
        if not arguments and (has_assert(definition) or "raises(" in source):
            yield f"{test}()"
        for mark in (mark for mark in definition.decorator_list if isinstance(mark, ast.Call)):
            if ast.unparse(mark.func).endswith(".parametrize") and len(mark.args) == 2:
                names, cases = map(ast.unparse, mark.args)
                if re.findall(r"\w+", names) == arguments and ".param(" not in cases:
                    passed = "*case" if len(arguments) > 1 else "case"
                    yield f"for case in {cases}: {test}({passed})"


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
