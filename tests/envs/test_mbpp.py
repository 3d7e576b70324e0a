import json

import pytest

from mulligan.envs.registry import make_env
from mulligan.inputs import InputError

REFLEXION = {
    "name": "mbpp_1_test_size",
    "language": "py",
    "prompt": 'def test_size(x: int) -> int:\n    """\n\tWrite a function for the size.\n\t"""\n',
    "entry_point": "test_size",
    "test": "def check(candidate):\n    assert candidate(-7310) == 7310\n\n"
    "def test_check():\n    check(test_size)\n\ntest_check()\n",
}
RIGHT, WRONG = "def test_size(x):\n    return abs(x)\n", "def test_size(x):\n    return x\n"
FULL = {
    "task_id": 2,
    "text": 'Write a function to check the "box".',
    "code": "import math\r\nclass Box:\r\n\tdef __init__(self, n): self.n = n\r\n"
    "def secret(n): return abs(n)\r\ndef check(box, scale=1): \r\n\treturn secret(box.n)",
    "test_setup_code": "box = Box(-7310)\r\n",
    "test_list": ["assert math.isclose(check (box), 7310)", "assert (check(Box(1))) == 1 "],
}
SANITIZED = {
    "task_id": 3,
    "prompt": "Write a function for the size.",
    "code": RIGHT,
    "test_imports": ["import math"],
    "test_list": ["assert math.isclose(test_size(-7310), 7310)"],
}


@pytest.fixture
def make(tmp_path):
    def from_record(record, name="mbpp"):
        (tmp_path / "p.jsonl").write_text(json.dumps(record))
        return make_env(name, {"data": tmp_path})

    return from_record


def verdict(env, code, task=None):
    intro, _ = env.reset(options={"task": task})
    text, *_, info = env.step(code)
    assert "7310" not in intro + text
    return info["won"], info["correct"]


@pytest.mark.parametrize("name", ["humaneval", "mbpp"])
@pytest.mark.parametrize("ending", ["test_check()\n", ""])
def test_the_reflexion_authors_tests_run_whether_or_not_they_call_check(make, name, ending):
    env = make(
        REFLEXION | {"test": REFLEXION["test"].removesuffix("test_check()\n") + ending}, name
    )
    assert env.unwrapped.tasks == ["mbpp_1_test_size"]
    assert verdict(env, RIGHT + "assert test_size(-1) == 1") == (True, True)
    assert verdict(env, WRONG + "assert test_size(1) == 1") == (True, False)
    assert verdict(env, WRONG + "assert test_size(-1) == 1") == (False, False)


def test_a_function_with_no_test_is_not_won_and_is_told_why(make):
    env = make(REFLEXION)
    assert "no test calls and checks" in env.reset()[1]["instructions"]
    text, reward, *_, info = env.step(RIGHT)
    assert ("no test checks" in text, reward, info["correct"]) == (True, 0, True)


def test_hidden_tests_run_once(make):
    code = "def test_size(x, calls=[]):\n    calls.append(x)\n    return abs(sum(calls))"
    assert verdict(make(REFLEXION), code)[1]


def test_with_no_reference_an_example_that_the_hidden_tests_deny_is_left_out(make):
    prompt = (
        'def test_size(x):\n    """\n    test_size(-7) => 15\n    test_size(-1) => 1\n    """\n'
    )
    test = (
        "def check(candidate):\n    assert candidate(-7) == 7\n    assert candidate(-1) == 1.0, 'x'"
    )
    env = make(REFLEXION | {"prompt": prompt, "test": test}, "humaneval")
    assert (verdict(env, RIGHT), verdict(env, WRONG)) == ((True, True), (False, False))


def test_an_official_record_shows_its_signature_and_no_solution(make):
    env = make(FULL)
    intro, info = env.reset()
    assert (info["task"], "class Box:" in intro, "secret" in intro) == ("2", True, False)
    assert f'def check(box, scale=1):\n    """{FULL["text"]}\n' in intro
    assert verdict(env, env.unwrapped.walkthrough()[0]) == (True, True)
    assert verdict(env, "def check(box):\n    return abs(box.n)") == (False, True)
    assert verdict(env, "def check(box):\n    return box.n") == (False, False)


def test_a_sanitized_record_is_read_too(make):
    env = make(SANITIZED)
    assert (verdict(env, RIGHT)[1], verdict(env, WRONG)[1]) == (True, False)
    with pytest.raises(InputError, match="give it to the env mbpp"):
        make(SANITIZED, "humaneval")


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (REFLEXION | {"language": "rs"}, "record 1: its language is 'rs'"),
        (REFLEXION | {"test": REFLEXION["test"][1:]}, "record 1: test: it has neither"),
        (REFLEXION | {"plus_input": [[1]]}, "no canonical_solution"),
        (SANITIZED | {"test_list": []}, "calls no function"),
        (SANITIZED | {"test": "assert more"}, "both test_list and test"),
        (SANITIZED | {"code": "def ("}, "its code is not Python"),
        (SANITIZED | {"test_list": "assert"}, "test_list: Input should be a valid list"),
    ],
)
def test_a_record_that_cannot_be_judged_is_refused(make, record, message):
    with pytest.raises(InputError, match=message):
        make(record)


def test_the_reflexion_paper_s_problems(shared):
    """A sample; benchmarks/ has all 397."""
    env = make_env("mbpp", {"data": shared / "mbpp"})
    assert len(env.unwrapped.tasks) == 397
    for task, body in {"mbpp_234_volume_cube": "l ** 3", "mbpp_89_closest_num": "N - 1"}.items():
        assert verdict(env, f"return {body}", task)[1]
        assert not verdict(env, f"return {body} + 1", task)[1]
