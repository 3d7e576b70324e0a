"""The program that runs a submission. It is passed to `python -c` and imports nothing of ours.

It reads a job on standard input and reports in lines that start with the job's random key, so
the submission cannot pass by printing or by exiting.
"""

from __future__ import annotations

import ast
import contextlib
import json
import math
import os
import random
import re
import resource
import signal
import sys
import textwrap
import types
from collections.abc import Callable
from functools import partial
from typing import Any

Report = Callable[..., None]
Scope = dict[str, Any]
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


class Mismatch(Exception):
    pass


def main() -> None:
    job = json.load(sys.stdin)
    channel, key = os.dup(1), job.pop("key")

    def report(**event: Any) -> None:
        os.write(channel, f"\n{key}{json.dumps(event)}\n".encode())

    set_limits(job)
    report(running="the code")
    judge(job, report)
    report(done=True)
    os._exit(0)  # Without waiting for threads that the code left behind.


def set_limits(job: dict[str, Any]) -> None:
    signal.alarm(job["wall"] + 1)  # In case the process that waits for this one is killed.
    for limit, soft, hard in (
        (resource.RLIMIT_CPU, job["seconds"], job["seconds"] + 1),
        (resource.RLIMIT_AS, job["memory_mb"] << 20, job["memory_mb"] << 20),
        (resource.RLIMIT_FSIZE, 16 << 20, 16 << 20),
        (resource.RLIMIT_CORE, 0, 0),
    ):
        with contextlib.suppress(ValueError):  # Already lower, or (memory on macOS) not supported.
            resource.setrlimit(limit, (soft, hard))


def judge(job: dict[str, Any], report: Report) -> None:
    def attempt(test: str, action: Callable[[], object], counts: bool = True) -> bool:
        report(running=test[:300])
        fault = fault_of(action)
        if fault or counts:
            report(test=test[:300] if fault else test, fault=fault)
        return not fault

    # A module of its own, so that the code's names cannot replace those of this file.
    module = sys.modules["submission"] = types.ModuleType("submission")
    name, scope = job["name"], vars(module)
    statements: list[ast.stmt] = []
    random.seed(0)
    if not attempt("the code", lambda: statements.extend(parse(job)), counts=False):
        return
    with contextlib.suppress(SyntaxError):  # A prompt may end in a bare signature.
        exec(job["prompt"], scope)  # For its imports and helpers.
    for statement, is_test in mark_tests(statements, name):
        source = ast.unparse(statement)
        if not is_test:
            if not attempt(source.partition("\n")[0], partial(run, statement, scope), counts=False):
                return
        elif "hidden" not in job:
            counts = has_assert(statement) or source.startswith("test")
            attempt(source, partial(run, statement, scope), counts)
    if "hidden" in job:
        random.seed(0)
        attempt("hidden", lambda: exec(f"{job['hidden']}\ncheck({name})", scope))
    for call, value in job.get("examples", []):
        attempt(f"{call} == {value}", partial(run_example, call, value, scope))


def fault_of(action: Callable[[], object]) -> str | None:
    try:
        action()
    except Mismatch as error:
        fault = str(error)
    except MemoryError:
        fault = "ran past the memory limit"
    except SystemExit:
        fault = "tried to exit"
    except BaseException as error:
        fault = f"{type(error).__name__}: {error}".removesuffix(": ")
    else:
        return None
    return re.sub(r" at 0x[0-9a-f]+", "", fault[:300])  # Addresses differ from run to run.


def parse(job: dict[str, Any]) -> list[ast.stmt]:
    """The submission's statements. It is a whole function, or the body that the prompt lacks."""
    code, prompt, name = job["code"], job["prompt"].rstrip() + "\n", job["name"]
    readings = [textwrap.dedent(code)]
    if re.search(r"\breturn\b", code):
        readings += [prompt + body for body in (code, textwrap.indent(code, "    "), "    " + code)]
    whole = re.search(rf"^def {name}\b", readings[0], re.M)
    for source in readings[: 1 if whole else None]:
        try:
            compile(source, "submission", "exec", dont_inherit=True)
        except SyntaxError:
            continue
        body = ast.parse(source).body
        if source is readings[0] and any(binds(statement, name) for statement in body):
            return body
        if source is not readings[0] and returns(body, name):
            return body
    compile(readings[0], "submission", "exec", dont_inherit=True)
    raise Mismatch(f"does not define {name}")


def returns(body: list[ast.stmt], name: str) -> bool:
    """Whether the function itself, and not just a helper inside it, has a return statement."""
    functions = [s for s in body if isinstance(s, ast.FunctionDef) and s.name == name]
    own = [s for function in functions for s in function.body if not isinstance(s, _DEFINITIONS)]
    return any(isinstance(node, ast.Return) for statement in own for node in ast.walk(statement))


def mark_tests(body: list[ast.stmt], name: str) -> list[tuple[ast.stmt, bool]]:
    """Tell the actor's tests from its solution: a wrong test must not fail a right answer."""
    functions = [s for s in body if isinstance(s, ast.FunctionDef) and s.name != name]
    testers = [f for f in functions if has_assert(f) and name in names_in(f)]
    signs, marked, testing = {name, *(f.name for f in testers)}, [], False
    for statement in body:
        if isinstance(statement, ast.If) and "__name__" in names_in(statement.test):
            marked += [(inner, True) for inner in statement.body]
        elif binds(statement, name) or isinstance(statement, _DEFINITIONS):
            testing = testing and not binds(statement, name)
            marked.append((statement, False))
        else:
            testing = testing or has_assert(statement) or bool(signs & names_in(statement))
            marked.append((statement, testing))
    used = {used for statement in body for used in names_in(statement)}
    uncalled = [f for f in testers if f.name.startswith("test") and f.name not in used]
    return marked + [(ast.parse(f"{f.name}()").body[0], True) for f in uncalled if not f.args.args]


def binds(statement: ast.stmt, name: str) -> bool:
    if isinstance(statement, ast.Assign):
        return any(ast.unparse(t).partition(".")[0] == name for t in statement.targets)
    return isinstance(statement, ast.FunctionDef) and statement.name == name


def names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def has_assert(tree: ast.AST) -> bool:
    return any(isinstance(node, ast.Assert) for node in ast.walk(tree))


def run(statement: ast.stmt, scope: Scope) -> None:
    test = statement.test if isinstance(statement, ast.Assert) else None
    if isinstance(test, ast.Compare) and [type(op) for op in test.ops] == [ast.Eq]:
        got, wanted = (eval(ast.unparse(side), scope) for side in (test.left, test.comparators[0]))
        if got != wanted:
            raise Mismatch(f"the left side was {got!r}")
    else:
        exec(compile(ast.Module([statement], []), "submission", "exec"), scope)


def run_example(call: str, value: str, scope: Scope) -> None:
    got = eval(call, scope)
    if not close(got, ast.literal_eval(value)):
        raise Mismatch(f"the left side was {got!r}")


def close(got: Any, wanted: Any) -> bool:
    """Equal, but for the rounding of floats in a docstring."""
    if isinstance(wanted, float) and isinstance(got, (int, float)):
        return math.isclose(got, wanted, rel_tol=1e-6, abs_tol=1e-6)
    if isinstance(wanted, (list, tuple)) and type(got) is type(wanted):
        return len(got) == len(wanted) and all(map(close, got, wanted))
    return bool(got == wanted)


if __name__ == "__main__":
    main()
