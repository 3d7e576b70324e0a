import json
import sys
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mulligan.envs import EngineError
from mulligan.envs.humaneval.examples import find_examples
from mulligan.envs.registry import make_env
from mulligan.inputs import InputError

pytestmark = pytest.mark.slow

PROBLEM = {
    "task_id": "p",
    "entry_point": "size",
    "prompt": 'import math\n\ndef size(x):\n    """size(2) ==> 2\n    size(3) => 9"""\n',
    "canonical_solution": "    y = math.fabs(x)\n    return y\n",
    "test": "def check(candidate):\n    assert candidate(-7310) == 7310",
}
RIGHT, NAIVE = "def size(x):\n    return abs(x)\n", "def size(x):\n    return x\n"


@pytest.fixture
def make(tmp_path):
    (tmp_path / "p.jsonl").write_text(json.dumps(PROBLEM))

    def with_options(**options):
        env = make_env("humaneval", {"data": tmp_path, "seconds": 1} | options)
        env.reset()
        return env

    return with_options


def submit(env, code):
    text, reward, terminated, _, info = env.step(code)
    assert (terminated, reward) == (True, info["won"])
    assert "7310" not in text
    return text, info["won"], info["correct"]


def test_no_code_runs_when_that_is_forbidden():
    with pytest.raises(InputError, match="Leave out run_code=false"):
        make_env("humaneval", {"run_code": False})


@pytest.mark.parametrize(
    "code",
    [
        RIGHT,
        f"Here:\r\n```python\r\n{RIGHT}```\r\nIt gives:\n```text\n2\n```",
        f"```\n{RIGHT}",
        PROBLEM["canonical_solution"],
        PROBLEM["canonical_solution"].strip(),
        "y = abs(x)\nreturn y",
        "size = abs",
        "def size(x):\n    return size.table[x < 0] * x\nsize.table = [1, -1]",
        f"{RIGHT}def run(): pass\njudge = report = os = None\nprint('chat', end='')",
    ],
)
def test_forms_of_a_right_answer(make, code):
    assert submit(make(), code) == ("All 1 tests passed.", True, True)


def test_passing_the_visible_tests_is_not_being_correct(make):
    assert submit(make(), NAIVE + "assert size(5) == 5") == ("All 2 tests passed.", True, False)


@pytest.mark.parametrize(
    ("tests", "words"),
    [
        ("assert size(-1) == -1\nassert size(0) == 0", "2 passed, 1 failed:\nassert size(-1)"),
        ("got = size(-1)\nwanted = -got\nassert got == wanted", "the left side was 1"),
        ("if __name__ == '__main__':\n    assert size(1) == 0", "the left side was 1"),
        ("def test_it():\n    assert size(1) == 0", "test_it()\n  AssertionError"),
        ("while size(1): pass", "time limit"),
    ],
)
def test_a_wrong_test_fails_the_trial_but_not_the_answer(make, tests, words):
    text, won, correct = submit(make(), RIGHT + tests)
    assert (words in text, won, correct) == (True, False, True)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("while True: pass", "time limit"),
        ("return [bytes(1 << 28) for _ in range(99)]", "memory limit"),
        ("while True: print('x' * 9999)", "limit of 1 MB"),
        ("exit(0)", "tried to exit"),
        ("import os; os._exit(0)", "ended the process"),
        ("import os; print('{\"done\": true}', flush=True); os._exit(0)", "ended the process"),
        ("return size(x)", "RecursionError"),
        ("return (", "SyntaxError"),
        ("return object()", "was <object object>"),
        ("return abs(x)\nexit(0)", "tried to exit"),
    ],
)
def test_bad_code_fails_cleanly(make, body, words):
    text, won, correct = submit(make(), f"def size(x):\n    {body}")
    assert (words in text, won, correct) == (True, False, False), text


def test_a_sleeper_in_a_test_is_stopped_by_the_clock(make):
    assert "time limit" in submit(make(), f"{RIGHT}import time\ntime.sleep(size(600))")[0]


@pytest.mark.parametrize(
    "code", ["", "pass", "def other(x):\n    return x", "x" * 100_001], ids=len
)
def test_no_function_is_no_pass(make, code):
    assert submit(make(), code)[1:] == (False, False)


def test_unconfined_code_too_starts_with_nothing_and_leaves_nothing(make, monkeypatch):
    monkeypatch.setenv("A_SECRET", "1")
    facts = "os.listdir(), 'A_SECRET' in os.environ, os.getcwd(), Popen(['/bin/sleep', '60']).pid"
    code = f"{RIGHT}import os\nfrom subprocess import Popen\nassert ({facts}) == 0"
    files, secret, folder, sleeper = eval(
        submit(make(sandbox="none"), code)[0].rpartition(" was ")[2]
    )
    assert (files, secret, Path(folder).exists()) == ([], False, False)
    if psutil.pid_exists(sleeper) and psutil.Process(sleeper).status() != psutil.STATUS_ZOMBIE:
        psutil.Process(sleeper).wait(5)


def test_the_sandbox_command_wraps_python(make):
    code = f"{RIGHT}import os\nassert os.environ['BOXED'] == 'a b'"
    assert submit(make(sandbox="env BOXED='a b'", python=sys.executable), code)[1:] == (True, True)


def test_a_broken_sandbox_is_an_error_and_no_loss(make):
    with pytest.raises(InputError, match="no such program"):
        make(sandbox="no-such-box --quiet")
    with pytest.raises(InputError, match="did not start Python"):
        make(sandbox="false").unwrapped.prepare(["p"])
    with pytest.raises(EngineError):
        make(sandbox="false").step(RIGHT)


@pytest.mark.parametrize(
    "text",
    [">>> f('(', 1)\n[2]", "* f('(', 1) ➞ [2]", ">>> f('(', 1) == [2]", "f('(', 1) returns [2]."],
)
def test_notations_of_an_example(text):
    assert find_examples(f"def f(a, b) -> None:\n{text}\nf(a) => 3", "f") == [("f('(', 1)", "[2]")]


@given(st.lists(st.sampled_from([">>> ", "f(", ")", "1", "'", "\n", " == ", "[", "\0", "é"])))
def test_every_example_found_is_python(parts):
    for call, value in find_examples("".join(parts), "f"):
        compile(f"({call}\n) == {value}", "example", "eval")


def test_reference_solutions_pass(shared):
    """A sample, with the docstrings that have wrong examples; benchmarks/ has all 164."""
    env = make_env("humaneval", {"data": shared / "humaneval"})
    for number in (0, 10, 32, 38, 47, 50, 51, 116, 130, 148):
        env.reset(options={"task": f"HumanEval/{number}"})
        assert submit(env, env.unwrapped.walkthrough()[0])[1:] == (True, True)
