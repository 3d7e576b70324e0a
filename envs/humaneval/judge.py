"""The program that runs a submission. It imports nothing of ours: reading.py, roles.py and this
file are joined, and passed to `python -c`.

It reads a job on standard input and reports in lines that start with the job's random key, so
the submission cannot pass by printing or by exiting.
"""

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
import traceback
import types
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mulligan.envs.humaneval.reading import Mismatch, read_submission
    from mulligan.envs.humaneval.roles import CODE, DEMO, SETUP, Script, is_a_test

Report = Callable[..., None]
Scope = dict[str, Any]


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

    def own_test(statement: ast.stmt, role: str, may_wait: bool, is_aside: bool = False) -> None:
        source = ast.unparse(statement)
        report(running=source[:300])
        fault = fault_of(partial(run_test, statement, scope, name, role == DEMO, is_aside))
        if may_wait and fault and fault.startswith("NameError"):  # It may be defined further down.
            waiting.append((statement, role))
        elif fault or (role != DEMO and is_a_test(statement)):
            report(test=source[:300] if fault else source, fault=fault)

    # A module of its own, so that the code's names cannot replace those of this file.
    module = sys.modules["submission"] = types.ModuleType("submission")
    module.__file__ = "submission.py"
    name, scope = job["name"], vars(module)
    steps: list[tuple[ast.stmt, str, bool]] = []
    waiting: list[tuple[ast.stmt, str]] = []
    random.seed(0)
    if not attempt("the code", lambda: steps.extend(read(job)), counts=False):
        return
    with contextlib.suppress(SyntaxError, NameError):  # A prompt may be a bare signature.
        exec(job["prompt"], scope)  # For its imports and helpers.
    scope.pop(name, None)
    for statement, role, is_aside in steps:
        if role == CODE:
            title = ast.unparse(statement).partition("\n")[0]
            if not attempt(title, partial(run, statement, scope, is_aside), counts=False):
                return
        elif "hidden" not in job:
            own_test(statement, role, may_wait=True, is_aside=is_aside)
        elif role == SETUP:
            fault_of(partial(run, statement, scope))
    if "hidden" in job:
        random.seed(0)
        # In a copy, or the tests' own `check` would replace a helper of that name.
        attempt("hidden", lambda: exec(job["hidden"], dict(scope)))
        return
    for statement, role in waiting:
        own_test(statement, role, may_wait=False)
    for case in unit_tests(scope):
        attempt(case.id().partition(".")[2], partial(run_unit_test, case))
    for call, value in job["examples"]:
        attempt(f"{call} == {value}", partial(run_example, call, value, scope))


def read(job: dict[str, Any]) -> list[tuple[ast.stmt, str, bool]]:
    body = read_submission(job["code"], job["prompt"], job["name"])
    script = Script(body, job["name"])
    return [(s, role, script.is_aside(s)) for s, role in script.with_roles()]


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


def run(statement: ast.stmt, scope: Scope, is_aside: bool = False) -> None:
    test = statement.test if isinstance(statement, ast.Assert) else None
    if isinstance(test, ast.Compare) and [type(op) for op in test.ops] == [ast.Eq]:
        got, wanted = (eval(ast.unparse(side), scope) for side in (test.left, test.comparators[0]))
        if got != wanted:
            raise Mismatch(f"the left side was {got!r}")
    else:
        with contextlib.suppress(NameError) if is_aside else contextlib.nullcontext():
            exec(compile(ast.Module([statement], []), "submission", "exec"), scope)


def run_test(statement: ast.stmt, scope: Scope, name: str, is_demo: bool, is_aside: bool) -> None:
    """A script may exit, and a demo may fail for want of input. The function may do neither."""
    try:
        run(statement, scope, is_aside)
    except (AssertionError, Mismatch):
        raise
    except BaseException as error:
        exits = isinstance(error, SystemExit) and not isinstance(statement, ast.Assert)
        functions = [frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)]
        if name in functions or not (exits or is_demo):
            raise


def unit_tests(scope: Scope) -> list[Any]:
    if not (unittest := sys.modules.get("unittest")):
        return []
    classes = [c for c in scope.values() if isinstance(c, type) and c.__module__ == "submission"]
    cases = (kind for kind in classes if issubclass(kind, unittest.TestCase))
    return [test for kind in cases for test in unittest.TestLoader().loadTestsFromTestCase(kind)]


def run_unit_test(case: Any) -> None:
    unittest = sys.modules["unittest"]
    with contextlib.suppress(unittest.SkipTest):
        unittest.TestSuite([case]).debug()  # With its class's fixtures, and raising its fault.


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
