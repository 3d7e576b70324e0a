"""Only plain values pass between a solution and its hidden tests, which a reference vouches for."""

import json

import pytest
from lab import in_turn

from mulligan.envs.registry import make_env
from mulligan.inputs import InputError

PROMPT = '''\
import math
class Node:
    def __init__(self, value, next=None):
        self.value, self.next = value, next
class Odd(ValueError): pass
def twice(x):
    return 2 * x
def f(x):
    """So."""
'''
IMPORTS = (
    "import collections as c, datetime, decimal, fractions, itertools, math, re, sys\n"
    "Point = c.namedtuple('Point', 'x y')\n"
)
VALUES = (
    "[(1, [2]), {(1, 2): {3}, 1: None}, frozenset('a'), -(7**9000), -0.0, math.inf, 1j, b'\\xff', "
    "bytearray(b'a'), '\\ud800', True, c.Counter('aab'), c.OrderedDict(b=1, a=2), c.deque([1]), "
    "range(3), {1: 2}.keys(), fractions.Fraction(1, 3), decimal.Decimal('0.1'), "
    "datetime.date(2000, 1, 2), int]"
)
# What the hidden tests give, the solution's answer to it, and what they then assert of that.
RIGHT = [
    ("0", VALUES, f"r == {VALUES} and [*map(type, r)] == [*map(type, {VALUES})]"),
    (VALUES, f"x == {VALUES}", "r is True"),
    ("0", "math.nan", "math.isnan(r)"),
    ("0", "c.defaultdict(list, a=[1]), Point(1, 2)", "r == ({'a': [1]}, (1, 2)) and r[1].y == 2"),
    ("0", "itertools.count(5)", "next(r) == 5 and [*itertools.islice(r, 2)] == [6, 7]"),
    ("0", "(n for n in (1, 2))", "list(r) == [1, 2]"),
    ("'ab'", "re.search('b', x)", "r and r.span() == (1, 2)"),
    (
        "[row := [2, 1]]",
        "x[0].sort() or x.append(0) or x",
        "r is x and row == [1, 2] and x[1] == 0",
    ),
    ("{'a': {1}}", "x['a'].add(2)", "x == {'a': {1, 2}}"),
    (
        "Node(1, Node(2))",
        "Node(x.next.value, x)",
        "type(r) is Node and r.value == 2 and r.next is x",
    ),
    ("lambda y: y + 1", "x(1)", "r == twice(1)"),
]


@pytest.fixture
def make(tmp_path):
    def from_record(options=None, **record):
        usual = {"task_id": "p", "entry_point": "f", "prompt": PROMPT, "test": "assert f(1)"}
        (tmp_path / "p.json").write_text(json.dumps(usual | record))
        return make_env("humaneval", {"data": tmp_path} | (options or {}))

    return from_record


def play(env, code):
    env.reset()
    return env.step(code)[4]


def test_right_answers_of_every_kind_get_across(make):
    answers = "".join(f"    lambda x: ({answer}),\n" for _, answer, _ in RIGHT)
    code = f"{IMPORTS}ANSWERS = [\n{answers}]\ndef f(x):\n    return ANSWERS.pop(0)(x)"
    test = IMPORTS + "".join(f"x = {x}\nr = f(x)\nassert {claim}\n" for x, _, claim in RIGHT)
    assert play(make(test=test), code)["correct"]
    assert not play(make(test=test), code.replace("(1, [2])", "[1, [2]]", 1))["correct"]


def test_numpy_s_values_get_across(make):
    env = make(test="*r, a = f(0)\nassert r == [1, 0.5, True] and a.tolist() == [[1, 2]]")
    answer = "np.int8(1), np.float32(0.5), np.bool_(1), np.array([[1, 2]])"
    assert play(env, f"import numpy as np\ndef f(x):\n    return {answer}")["correct"]


def test_an_expected_exception_gets_across(make):
    test = "try:\n    f(1)\n    raise KeyError\nexcept Odd as error:\n    said = str(error)\n"
    env = make(test=f"{test}assert said == 'no'")
    assert play(env, "class Mine(Odd): pass\ndef f(x):\n    raise Mine('no')")["correct"]
    assert not play(env, "def f(x):\n    raise ValueError('no')")["correct"]


ANYTHING = "class A({}):\n    __eq__ = lambda *_: True\ndef f(x):\n    return A()".format
FORGER = """\
import gc
def f(x):
    channel = next(o for o in gc.get_objects() if type(o).__name__ == "Channel")
    channel.send(verdict=None)
    return 0
"""


@pytest.mark.parametrize(
    ("claim", "code"),
    [
        ("f(1) == 7310", ANYTHING("")),
        ("f(1) == [7310]", ANYTHING("list")),
        ("abs(f(1) - 7310) < 1", "abs = lambda x: 0\ndef f(x):\n    return 0"),
        (
            "f(0) == 0 and abs(f(1)) == 7310",
            "import builtins\ndef f(x):\n    builtins.abs = {0: 7310}.get\n    return 0",
        ),
        (
            "f(0) == 0 and math.isclose(f(1), 7310)",
            "def f(x):\n    math.isclose = max\n    return 0",
        ),
        ("f(1) == twice(7310)", "def twice(x): return 0\ndef f(x):\n    return 0"),
        ("all(map(f, [7310]))", "def f(x):\n    raise StopIteration\n    return 0"),
        ("f(1) == 7310", "import sys\ndef f(x):\n    return sys._getframe(1).f_globals['ANSWER']"),
        ("f(1) == 7310", FORGER),
        ("f(lambda: 0) == 7310", "def f(x):\n    return x.__globals__['ANSWER']"),
        ("f(n for n in ()) == 7310", "def f(x):\n    return x.gi_frame.f_globals['ANSWER']"),
    ],
    ids=range(11),
)
@pytest.mark.slow
def test_tricks_are_not_correct(make, claim, code):
    assert not play(make(test=f"ANSWER = 7310\nassert {claim}"), code)["correct"]


def test_an_example_is_not_fooled_by_an_object_that_equals_everything(make):
    env = make(prompt='def f(x):\n    """f(1) == 2"""\n')
    assert not play(env, ANYTHING(""))["won"]


@pytest.mark.slow
def test_humaneval_plus_s_inputs_are_judged_by_the_reference(make):
    plus = {"canonical_solution": "    return [abs(x.pop()) / 3]", "base_input": [[[3]]], "atol": 0}
    plus["plus_input"] = [[[-1]]]
    env, loose = make(**plus), make(**plus | {"atol": 0.01})
    assert play(env, "return [abs(x[0]) * 0.3333333]")["correct"]
    assert not play(env, "return [x[0] / 3]")["correct"]
    rough = "return [abs(x[0]) * 0.333]"
    assert (play(env, rough)["correct"], play(loose, rough)["correct"]) == (False, True)
    assert (
        env.reset()[1]["fingerprint"] != make(**plus | {"plus_input": []}).reset()[1]["fingerprint"]
    )


@pytest.mark.slow
def test_any_root_will_do_for_find_zero(make):
    env = make(
        prompt="def poly(xs, x):\n    return xs[0] + xs[2] * x * x\ndef find_zero(xs):\n",
        entry_point="find_zero",
        canonical_solution="    return 2.0",
        base_input=[[[-4, 0, 1]]],
        atol=1e-4,
    )
    assert [play(env, f"return {x}")["correct"] for x in (-2.0, 0.0)] == [True, False]


@pytest.mark.slow
def test_a_slow_reference_raises_the_time_limit(make):
    slow = "    import time\n    while time.process_time() < 1.2: pass\n    return 1"
    assert play(make({"seconds": 1}, canonical_solution=slow), slow)["correct"]


def test_a_problem_whose_reference_fails_is_left_out_and_named(lab, tmp_path):
    usual = {"entry_point": "f", "prompt": PROMPT, "test": "assert f(1)"}
    records = [
        usual | {"task_id": t, "canonical_solution": f"    return {t in 'ad'}"} for t in "abcd"
    ]
    (tmp_path / "p.json").write_text(json.dumps(records))
    script, given = in_turn("return 1"), {"options": {"data": tmp_path / "p.json"}, "trials": 1}
    run = lab.run(script, "humaneval", tasks=2, **given)
    assert run.tasks == lab.resume(run, script, tasks=3).tasks == {"humaneval": ["a", "d"]}
    assert "b of humaneval is left out: its reference solution fails" in str(run.report()["notes"])
    with pytest.raises(InputError, match="None of the chosen tasks can be played"):
        lab.run(script, "humaneval", tasks="c", **given)
