"""HumanEval: an episode is one submission of a function, with tests of the actor's own."""

import functools
import math
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, NamedTuple

import pydantic

from mulligan.envs import datasets
from mulligan.envs.base import Reward, Scene, TextEnv
from mulligan.envs.humaneval.examples import contradicts, find_examples
from mulligan.envs.humaneval.problem import Problem
from mulligan.envs.humaneval.sandbox import SLACK, Examples, Results, Run, Sandbox, python_command
from mulligan.inputs import InputError

INSTRUCTIONS = """\
Write the Python function that you are shown the start of. You get one submission.

Give the whole function, with any imports and helpers, in one fenced block. Below it, in the same \
block, write a few tests as top-level assert statements. {success}, so test only what the \
docstring makes certain. A function that no test calls and checks does not succeed.

Example, for a function double_all(numbers):
Thought: Multiply each number by two. The empty list is the edge case.
Action:
```python
def double_all(numbers):
    return [2 * number for number in numbers]

assert double_all([1, -3]) == [2, -6]
assert double_all([]) == []
```
<observation>
All 2 tests passed.
</observation>"""

MAX_CHARACTERS = 100_000
_FENCED = re.compile(
    r"^ {0,3}(`{3,})[ \t]*(\w*)[^`\n]*\n"
    r'((?:(?>""".*?""")|.)*?)'  # A docstring may hold a fence of its own.
    r"(?:^ {0,3}\1|\1\s*\Z|\Z)",
    re.M | re.S,
)
_BEFORE_A_FENCE_ON_ITS_LINE = re.compile(r'\A((?:(?!```|""").)*?[:.!]) ?(?=```\w*\n)', re.S)


class HumanEval(TextEnv):
    """`won` is the verdict of the visible tests, and `correct` that of the hidden ones."""

    instructions = INSTRUCTIONS.format(
        success="You succeed if the examples in the docstring and all your own tests pass"
    )
    multiline = True
    turn_limit = 1
    _record = Problem
    _samples = Path(__file__).with_name("problems.jsonl")

    def __init__(
        self,
        data: str | Path | None = None,
        run_code: bool = True,
        sandbox: str = "",
        python: str = "",
        seconds: Annotated[int, pydantic.Field(gt=0, le=3600)] = 5,
        memory_mb: Annotated[int, pydantic.Field(ge=64, le=1 << 20)] = 1024,
        reward: Reward = "sparse",
    ) -> None:
        super().__init__(reward)
        if run_code is not True:
            raise InputError("This env must run the model's code. Leave out run_code=false.")
        self._problems = datasets.load(self._samples if data is None else data, self._record)
        self._sandbox = Sandbox(python_command(sandbox, python), seconds, memory_mb)
        self.tasks = sorted(self._problems)

    def prepare(self, tasks: Sequence[str]) -> None:
        self._sandbox.check()

    def unplayable(self, tasks: Sequence[str]) -> dict[str, str]:
        self._sandbox.check()
        with ThreadPoolExecutor() as pool:
            runs = pool.map(lambda task: _try_reference(self._sandbox, self._problems[task]), tasks)
            faults = {task: run.fault for task, run in zip(tasks, runs, strict=True) if run.fault}
        return {task: f"its reference solution fails ({fault})" for task, fault in faults.items()}

    def start(self, task: str) -> Scene:
        self._problem = problem = self._problems[task]
        self.objective = f"Write the function {problem.entry_point}, and tests for it."
        self.fingerprint = problem.fingerprint
        return Scene(f"```python\n{problem.prompt.strip()}\n```")

    def act(self, action: str) -> Scene:
        if len(action) > MAX_CHARACTERS:
            text = f"The submission is over the limit of {MAX_CHARACTERS:,} characters."
            return Scene(text, lost=True, correct=False)
        code, problem = _unfenced(action), self._problem
        examples, seconds, _ = _try_reference(self._sandbox, problem)
        # Two runs, so that the one whose words are shown never meets the hidden tests.
        visible = self._sandbox.run_visible(problem, code, examples, seconds)
        hidden = self._sandbox.run_hidden(problem, code, [], seconds)
        won = visible.ending == "tested" and not _failures(visible.results)
        text = _describe(visible, problem.entry_point)
        return Scene(text, won=won, lost=not won, correct=not hidden.fault)

    def walkthrough(self) -> list[str] | None:
        reference = self._problem.reference
        if reference and not _try_reference(self._sandbox, self._problem).examples:
            with_tests = f"{reference}\n{self._problem.hidden_program}"  # It cannot win untested.
            return [with_tests if len(with_tests) <= MAX_CHARACTERS else reference]
        return [reference] if reference else None


class _Reference(NamedTuple):
    """What a problem's reference solution shows."""

    examples: Examples  # Some official docstrings have a wrong one, which is not among these.
    seconds: int  # The problem's time limit.
    fault: str | None = None


@functools.cache  # For the envs of all workers.
def _try_reference(sandbox: Sandbox, problem: Problem) -> _Reference:
    found = find_examples(problem.prompt, problem.entry_point)
    if not problem.reference:
        return _Reference([e for e in found if not contradicts(e, problem.test)], sandbox.seconds)
    run = sandbox.run_hidden(problem, problem.reference, found, SLACK * sandbox.seconds, timed=True)
    sound = [example for example in found if (" == ".join(example), None) in run.results]
    return _Reference(sound, max(sandbox.seconds, math.ceil(SLACK * run.seconds)), run.fault)


def _unfenced(action: str) -> str:
    action = action.replace("\r\n", "\n")
    blocks = _FENCED.findall(_BEFORE_A_FENCE_ON_ITS_LINE.sub(r"\1\n", action))
    python = [code for _, tag, code in blocks if not tag or tag.lower().startswith("py")]
    return "\n\n".join(python) if python else action


def _failures(results: Results) -> list[str]:
    return [f"{test}\n  {fault}" for test, fault in results if fault]


def _describe(run: Run, name: str) -> str:
    results, failures = run.results, _failures(run.results)
    if not failures and run.ending != "tested":
        return (
            f"It runs, but no test checks what {name} does, so it does not succeed. Add assert "
            "statements that call it and compare its result with the right one."
        )
    if not failures:
        return f"All {len(results)} tests passed."
    lines = [f"{len(results) - len(failures)} passed, {len(failures)} failed:", *failures[:10]]
    return "\n".join([*lines, "..."] if len(failures) > 10 else lines)
