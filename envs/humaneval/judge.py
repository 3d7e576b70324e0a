"""The program that runs a submission: with its own tests, or for the hidden tests to call.

It is joined with channel.py, calls.py, reading.py and roles.py.
"""

import ast
import contextlib
import itertools
import math
import os
import random
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mulligan.envs.humaneval.calls import Peer, Values
    from mulligan.envs.humaneval.channel import Channel, Mismatch, Scope, fault_of, scope_of
    from mulligan.envs.humaneval.reading import read_submission
    from mulligan.envs.humaneval.roles import CODE, DEMO, SETUP, Script, Step, assigned


def main() -> None:
    channel = Channel()
    scope = scope_of(channel.job["prompt"])
    scope.pop(name := channel.job["name"], None)
    ending = judge(channel, scope)
    channel.discard_prints()
    channel.send(done=ending)
    if ending != "broken":
        Peer(channel, scope, scope[name]).serve()
    os._exit(0)  # Without waiting for threads that the code left behind.


def judge(channel: Channel, scope: Scope) -> str:
    """Report each test, and say whether the code is "broken", "untested" or "tested"."""

    def attempt(test: str, action: Callable[[], object], counts: bool = True) -> bool:
        channel.send(running=test[:300])
        fault = fault_of(action)
        if fault or counts:
            channel.send(test=test[:300] if fault else test, fault=fault)
        return not fault

    def own_test(step: Step, may_wait: bool) -> None:
        source = ast.unparse(step.statement)
        channel.send(running=source[:300])
        fault = fault_of(partial(run_test, step, scope, name))
        if may_wait and fault and fault.startswith("NameError"):  # It may be defined further down.
            waiting.append(step)
        elif fault or step.is_test:
            channel.send(test=source[:300] if fault else source, fault=fault)

    def read() -> None:
        steps.extend(Script(read_submission(job["code"], job["prompt"], name), name).steps())

    job, name = channel.job, channel.job["name"]
    steps: list[Step] = []
    waiting: list[Step] = []
    random.seed(0)
    if not attempt("the code", read, counts=False):
        return "broken"
    for step in steps:
        if step.role == CODE:
            title = ast.unparse(step.statement).partition("\n")[0]
            if not attempt(title, partial(run, step, scope), counts=False):
                return "broken"
        elif job["own_tests"]:
            own_test(step, may_wait=True)
        elif step.role == SETUP:
            fault_of(partial(run, step, scope))
    for step in waiting:
        own_test(step, may_wait=False)
    for case in unit_tests(scope) if job["own_tests"] else ():
        attempt(case.id().partition(".")[2], partial(run_unit_test, case))
    for call, value in job["examples"]:
        attempt(f"{call} == {value}", partial(run_example, call, value, Peer(channel, scope)))
    random.seed(0)
    if job["examples"] or not job["own_tests"]:
        return "tested"
    channel.send(running="the tests")
    is_tested = any(tests_notice(answer, steps, scope, name) for answer in (None, object()))
    return "tested" if is_tested else "untested"


def tests_notice(answer: object, steps: list[Step], scope: Scope, name: str) -> bool:
    """Whether any test fails once the function is replaced by one that gives only that answer."""

    def stand_in(*arguments: Any, **keywords: Any) -> object:
        assert next(calls) < 10_000  # A test may loop until it gets the answer that it wants.
        return answer

    scope[name], calls = stand_in, itertools.count()
    for step in steps:
        if step.role != CODE and fault_of(partial(run_test, step, scope, name)):
            if step.is_test:
                return True
            for stale in assigned(step.statement):
                scope.pop(stale, None)
    return any(fault_of(partial(run_unit_test, case)) for case in unit_tests(scope))


def run(step: Step, scope: Scope) -> None:
    statement = step.statement
    test = statement.test if isinstance(statement, ast.Assert) else None
    if isinstance(test, ast.Compare) and [type(op) for op in test.ops] == [ast.Eq]:
        got, wanted = (eval(ast.unparse(side), scope) for side in (test.left, test.comparators[0]))
        if got != wanted:
            raise Mismatch(f"the left side was {got!r}")
    else:
        excused = (NameError, ImportError) if step.is_aside else ()
        with contextlib.suppress(*excused):
            exec(compile(ast.Module([statement], []), "submission", "exec"), scope)


def run_test(step: Step, scope: Scope, name: str) -> None:
    """A script may exit, and a demo may fail for want of input. The function may do neither."""
    try:
        run(step, scope)
    except (AssertionError, Mismatch):
        raise
    except BaseException as error:
        import traceback  # Here, since most runs need not wait for it.

        exits = isinstance(error, SystemExit) and not isinstance(step.statement, ast.Assert)
        functions = [frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)]
        if name in functions or not (exits or step.role == DEMO):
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


def run_example(call: str, value: str, peer: Peer) -> None:
    got = eval(call, peer.scope)
    plain = Values(peer).unpack(Values(peer).pack(got))  # As the hidden tests would get it.
    if not close(plain, ast.literal_eval(value)):
        raise Mismatch(f"the left side was {got!r}")


def close(got: Any, wanted: Any) -> bool:
    """Equal, but for the rounding of floats in a docstring."""
    if isinstance(wanted, float) and isinstance(got, (int, float)):
        return math.isclose(got, wanted, rel_tol=1e-6, abs_tol=1e-6)
    if isinstance(wanted, (list, tuple)) and isinstance(got, type(wanted)):
        return len(got) == len(wanted) and all(map(close, got, wanted))
    return bool(got == wanted)


if __name__ == "__main__":
    main()
