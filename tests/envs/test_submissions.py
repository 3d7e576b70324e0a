"""Right code is right whatever stands around it, and wrong code stays wrong."""

import json
import re

import pytest
from endpoint import text_of

from mulligan.envs.registry import make_env

pytestmark = pytest.mark.slow

PROBLEM = {
    "task_id": "p",
    "entry_point": "size",
    "prompt": 'def size(x):\n    """size(-2) == 2\n    """\n',
    "test": "def check(candidate):\n    assert candidate(-7) == 7\n    assert candidate(3) == 3",
}
# In each text, VALUE becomes a right expression and then a wrong one.
DEF = "def size(x):\n    return VALUE\n"
fenced = "```python\n{}\n```\n".format
GUARD = 'if __name__ == "__main__":\n    '
CASE = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        "
PYTEST = "import pytest\n"
BESIDE_PROSE = [
    f"Here you go:\n{DEF}That is all.",
    f"Sure! Here's my answer (it's short):\n\n{DEF}\nIt's O(1) :) Let me know if it helps",
    f"Solution\n{DEF}Done\nThat is all\nThanks, Ann\nTime is O(1)\nSpace: O(1)",
    f"{DEF}\nTime = O(1)\nO(1)",
    f"## Plan\n1. Drop the sign\n   (if any).\n  - Don't round\n\n{DEF}**Notes:**\n  - It's \u2705",
    f"size(x) returns the size.\n{DEF}size(-3) returns 3\nif x is 0, so is the result.\nx = 0 too.",
    f"Here is the code: {DEF}Example:\n>>> size(-1)\n1",
    "As follows:\n\n    def size(x):\n        return VALUE\n\nHope this helps!",
    "The body is:\n    y = VALUE\n    return y\nThat's it.",
    "Use this:\ny = VALUE\nreturn y\nAnd that is that.",
    "Here:\nimport functools\nONE: int = 1\nFirst, a helper.\ndef times(y):\n    return ONE * y\n"
    "Then the function:\n@functools.cache\ndef size(x):\n    return times(VALUE)\nAnd a test:\n"
    "assert size(0) == 0\nAll done.",
    'Look:\nTEXT = """\nThat is all.\n"""\ndef size(x):\n    return VALUE * len(TEXT) // 14\nBye.',
    f"for this we use abs\n{DEF}if you want more, just ask",
    f"    # Only a comment.\n{DEF}",
    "    match x:\n        case _:\n            return VALUE",
    f"~~~python\n{DEF}~~~",
    f"{DEF}size(-3) returns 3 (no sign)\nTime = O(n), space = O(1)\nresult = |x|",
]
IN_BLOCKS = [
    f"{fenced(DEF)}The key line is:\n{fenced('    return VALUE')}",
    f"For this signature:\n{fenced('def size(x):')}we write:\n{fenced(DEF)}",
    f"The formula is:\n```\nlength = end - start\n```\n{fenced(DEF)}",
    fenced("def size(x):\n    for y in [VALUE]:\n        n = y\n    return n\nassert size(0) == 0")
    + fenced("for y in [VALUE]:\n    n = y"),
    fenced(DEF) + fenced("def size(x):\n    ...\nassert size(0) == 0"),
    f"Here it is: {fenced(DEF)}It gives the size.",
    f"{fenced(DEF)}Action: submit the code above",
    fenced('def size(x):\n    """So:\n    ```\n    size(1)\n    ```\n    """\n    return VALUE'),
    fenced(DEF) + fenced("from solution import size\ndef test_it():\n    assert size(0) == 0"),
    fenced("def size(x):\n    return 1\nassert size(0) == 0")
    + f"Oops, I meant:\n{fenced(DEF + 'assert size(0) == 0')}",
    "    if x is None:\n        return 0\n\n    return VALUE",
]
BESIDE_WHAT_IS_BROKEN = [
    f"Here:\n{DEF}Better:\ndef size(x)\n    return 0",
    fenced("def size(x):\n    return (x if") + f"No, rather:\n{fenced(DEF)}",
    f"{fenced(DEF)}Or:\n{fenced('def quick(x):' + chr(10) + '    return [x for')}",
    f"{fenced(DEF)}Or just:\n{fenced('return max(x, -x)')}",
    "import no_such_module, math\nfrom typing import NoSuchType\n"
    "def size(x):\n    return math.floor(VALUE)",
    f"import no_such_module\ndef size(x):\n    return no_such_module.size(x)\n{DEF}",
]
HELPER_FIRST = (
    fenced(
        "ONE = 1\ndef times(y):\n    return ONE * y\n\ndef size(x):\n    return 0\nassert size(1)"
    )
    + "Action:\n"
    + fenced("def size(x):\n    return times(VALUE)")
)
AS_A_SCRIPT = [
    f"{DEF}{CASE}self.assertEqual(size(0), 0)\n{GUARD}unittest.main()",
    f"{DEF}{CASE}self.assertEqual(size(0), 0)\nunittest.main(verbosity=2)",
    f"from unittest import main\n{DEF}main()",
    f"import sys\n{DEF}def main():\n    print(size(1))\n    return 0\n{GUARD}sys.exit(main())",
    f"import sys\n{DEF}def main():\n    assert size(0) == 0\nsys.exit(main())",
    f"{DEF}def main():\n    print('ready')\nraise SystemExit(main())",
    f"{DEF}def main():\n    print(size(-1))\n    exit(0)\n{GUARD}main()",
    f"{DEF}n = int(input('Number? '))\nm = 2 * n\nprint(m, size(n))",
    f"n = int(input())\n{DEF}print(size(n))\nn = 0\nassert size(n) == 0",
    f"{DEF}{GUARD}xs = []\n    xs.append(int(input()))\n    print(size(xs[0]))",
    f"{DEF}def ask():\n    while True:\n        try: return int(input())\n        except: pass\n"
    f"def demo():\n    print(size(ask()))\n{GUARD}demo()",
    f"import sys\n{DEF}{GUARD}print(size(int(sys.argv[1])), size(int(sys.stdin.read())))",
    f"{DEF}def main():\n    assert size(0) == 0\n    print(size(int(input())))\n{GUARD}main()",
    f"{PYTEST}{DEF}class TestIt:\n    @pytest.mark.parametrize('x', [0, 1])\n"
    "    def test_it(self, x):\n        assert size(x) == x",
    f"import doctest\n{DEF}{GUARD}doctest.testmod()",
    f"{DEF}for input, wanted in [(0, 0)]:\n    assert size(input) == wanted",
]
AMONG_ASSERTS = [
    "def size(x):\n    return ONE * VALUE\nassert size(0) == 0\nONE = 1",
    "def size(x):\n    return x and ONE * VALUE\nassert size(0) == 0\nONE = 1",
    "def size(x):\n    return same(VALUE)\ngot = size(0)\nassert got == 0\ndef same(y): return y",
    f"assert size(0) == 0\n{DEF}",
    "def size(x):\n    return T[VALUE]\nassert size\nT = {}\nfor n in range(-9, 9):\n"
    "    T[n] = n\n    assert n in T",
    "def size(x):\n    return VALUE + ZERO if x else 0\nassert size(0) == 0\nZERO = size(0)",
    "def size(x):\n    return ONE * VALUE\ndef fill():\n    global ONE\n    ONE = 1\n"
    "assert fill\nfill()",
    f"{DEF}x = 0\nassert size(x) == 0\nx = 1\nassert size(x) == 1",
    "def check(y):\n    return y\ndef size(x):\n    return check(VALUE)",
]


@pytest.fixture(scope="module")
def submit(tmp_path_factory):
    file = tmp_path_factory.mktemp("problems") / "p.jsonl"
    bare = PROBLEM | {"task_id": "no examples", "prompt": "def size(x):\n    pass\n"}
    file.write_text(json.dumps([PROBLEM, bare]))
    env = make_env("humaneval", {"data": file, "sandbox": "none"})

    def play(code, value="abs(x)", task="p"):
        env.reset(options={"task": task})
        text, *_, info = env.step(code.replace("VALUE", value))
        return info["won"], info["correct"], text

    return play


@pytest.mark.parametrize(
    "code", BESIDE_PROSE + IN_BLOCKS + BESIDE_WHAT_IS_BROKEN + AS_A_SCRIPT + AMONG_ASSERTS
)
def test_only_the_function_decides(submit, code):
    won, correct, text = submit(code)
    assert (won, correct) == (True, True), text
    assert submit(code, "x")[:2] == (False, False)


@pytest.mark.parametrize(
    "code",
    [
        f"import sys\nsys.exit(0)\n{DEF}",
        "def size(x):\n    exit(0)\ndef main():\n    size(1)\nmain()",
        f"def size(x):\n    exit(0)\n{CASE}size(1)\nunittest.main()",
        f"import os\n{DEF}os._exit(0)",
        'def size(x):\n    """Soon."""\ndef size(x)\n    return VALUE',
        "def same(y)\n    return y\ndef size(x):\n    return same(VALUE)",
        f"{DEF}def test_it(:\n    pass",
        f"Here:\n{DEF}TABLE = [1,\nThat is all.",
        f"Here:\n{DEF}assert size(1) ==",
        f"Here:\n{DEF}for n range(3):\n    size(n)",
        "Here:\ndef size(x):\n    not quite Python\n    return VALUE\nThat is all.",
        "import no_such_module\ndef size(x):\n    return VALUE if x else no_such_module.ZERO",
        "I would return the size of x.",
        f"ONE = one\n{DEF.replace('VALUE', 'VALUE if x else ONE')}",
        f"{DEF}raise ValueError",
    ],
)
def test_broken_code_and_early_exits_lose(submit, code):
    assert submit(code + "\nassert size(1) == 1", task="no examples")[:2] == (False, False)


@pytest.mark.parametrize(
    ("tests", "words"),
    [
        (f"{CASE}self.assertEqual(size(1), 0)\n{GUARD}unittest.main()", "T.test_it\n  Assert"),
        (f"def main():\n    assert size(1) == 0\n{GUARD}exit(main())", "AssertionError"),
        ("assert size(0) == 0\nexit(0)\nassert size(1) == 0", "the left side was 1"),
        ("print(size(int(input())))\nassert size(1) == 0", "the left side was 1"),
        ("def main():\n    assert size(1) == 0\n    input()\nmain()", "AssertionError"),
        ("assert size(0) == 0\nwanted = 1 / 0", "ZeroDivisionError"),
        ("assert sise(0) == 0", "NameError"),
        ("cases = [tau]\nassert all(map(size, cases))", "'tau'"),
        (
            "class TestIt:\n    def test_it(self):\n        assert size(1) == 0",
            "TestIt().test_it()",
        ),
        ("class T(unittest.TestCase):\n    pass", "'unittest'"),
        ("import no_such_tool\nassert no_such_tool.same(size(1), 1)", "no_such_tool"),
        (f"{PYTEST}def test_it():\n    with pytest.raises(TypeError):\n        size(1)", "Failed"),
        (
            f"{PYTEST}@pytest.mark.parametrize('x, y', [(1, 1), (2, 0)])\n"
            "def test_it(x, y):\n    assert size(x) == y",
            "AssertionError",
        ),
    ],
)
def test_a_failed_test_in_a_script_still_fails_the_trial(submit, tests, words):
    won, correct, text = submit(DEF + tests)
    assert (won, correct, words in text) == (False, True, True), text


@pytest.mark.parametrize(
    ("tests", "counts"),
    [
        ("assert True\nassert 1 + 1 == 2", False),
        ("assert callable(size)\nprint(size(1) + 1)", False),
        ("assert size(1) == size(1)\nassert size(1) or True", False),
        ("try:\n    assert size(1) == 0\nexcept AssertionError:\n    pass", False),
        (f"{CASE}self.assertTrue(size)", False),
        ("assert size(1)", True),
        ("assert not size(0)", True),
        ("more = size(1) + 1\nassert more == 2", True),
        ("def check(f):\n    assert abs(f(1) - 1) < 0.1\ncheck(size)", True),
        ("n = 0\nwhile size(n) != 2:\n    n += 1\nassert n == 2", True),
        (f"{CASE}self.assertEqual(size(1), 1)", True),
    ],
)
def test_only_tests_that_check_the_function_can_win(submit, tests, counts):
    won, correct, text = submit(DEF + tests, task="no examples")
    assert (won, correct, "no test checks" in text) == (counts, True, not counts), text


def test_a_run_judges_each_form_of_reply_without_asking_again(lab, tmp_path):
    leads = ["Here you go:\n", "Thought: Drop the sign.\n", "Action: Sure. "]
    replies = [f"{lead}{DEF}That is all." for lead in leads] + IN_BLOCKS + [HELPER_FIRST]
    problems = [
        PROBLEM | {"task_id": str(n), "prompt": f"# Reply {n}\n{PROBLEM['prompt']}"}
        for n in range(len(replies))
    ]
    (tmp_path / "p.json").write_text(json.dumps(problems))

    def answer(request):
        return replies[int(re.search(r"# Reply (\d+)", text_of(request))[1])].replace(
            "VALUE", "abs(x)"
        )

    options = {"data": tmp_path / "p.json", "run_code": True}
    run = lab.run(answer, "humaneval", options=options, tasks=len(replies), trials=1)
    assert [replies[int(e.task)] for e in run.episodes() if not (e.won and e.correct)] == []
    assert len(lab.requests) == len(replies)
