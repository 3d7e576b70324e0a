"""HumanEval: an episode is one submission of a function, with tests of the actor's own."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import pydantic

from mulligan.envs import datasets
from mulligan.envs.base import Reward, Scene, TextEnv
from mulligan.envs.humaneval.examples import contradicts, find_examples
from mulligan.envs.humaneval.problem import Problem
from mulligan.envs.humaneval.sandbox import Results, Sandbox
from mulligan.inputs import InputError

INSTRUCTIONS = """\
Write the Python function that you are shown the start of. You get one submission.

Give the whole function, with any imports and helpers, in one fenced block. Below it, in the same \
block, write a few tests as top-level assert statements. {success}, so test only what the \
docstring makes certain.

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
        run_code: bool = False,
        sandbox: str = "",
        python: str = "",
        seconds: Annotated[int, pydantic.Field(gt=0, le=3600)] = 5,
        memory_mb: Annotated[int, pydantic.Field(ge=64, le=1 << 20)] = 1024,
        reward: Reward = "sparse",
    ) -> None:
        super().__init__(reward)
        if run_code is not True:
            raise InputError(
                f"{type(self).__name__.lower()} runs code that the model writes, with your access "
                "to files and the network. To allow that, add -o run_code=true; to confine it, add "
                "-o sandbox=COMMAND as well. See docs/benchmark-envs.md."
            )
        self._sandbox = Sandbox(sandbox, python, seconds, memory_mb)
        self._problems = datasets.load(self._samples if data is None else data, self._record)
        self._examples: dict[str, list[tuple[str, str]]] = {}
        self.tasks = sorted(self._problems)

    def prepare(self, tasks: Sequence[str]) -> None:
        self._sandbox.check()

    def start(self, task: str) -> Scene:
        self._problem = problem = self._problems[task]
        self.objective = f"Write the function {problem.entry_point}, and tests for it."
        self.fingerprint = problem.fingerprint
        return Scene(f"```python\n{problem.prompt.strip()}\n```")

    def act(self, action: str) -> Scene:
        if len(action) > MAX_CHARACTERS:
            text = f"The submission is over the limit of {MAX_CHARACTERS:,} characters."
            return Scene(text, lost=True, correct=False)
        code = _unfenced(action)
        # Two processes, so that the one whose words are shown never holds the hidden tests.
        visible = self._judge(code, examples=self._sound_examples())
        hidden = self._judge(code, hidden=self._problem.hidden_program)
        won = not _failures(visible)
        return Scene(_describe(visible), won=won, lost=not won, correct=not _failures(hidden))

    def walkthrough(self) -> list[str] | None:
        solution = self._problem.canonical_solution
        return [self._problem.prompt + solution] if solution else None

    def _judge(self, code: str, **tests: Any) -> Results:
        prompt, name = self._problem.prompt, self._problem.entry_point
        return self._sandbox.run(code=code, prompt=prompt, name=name, **tests)

    def _sound_examples(self) -> list[tuple[str, str]]:
        """Some official docstrings have a wrong example, which would fail every right answer."""
        problem = self._problem
        if problem.id not in self._examples:
            found = find_examples(problem.prompt, problem.entry_point)
            if found and (reference := self.walkthrough()):
                results = self._judge(reference[0], examples=found)
                found = [pair for pair in found if (" == ".join(pair), None) in results]
            else:
                found = [pair for pair in found if not contradicts(pair, problem.test)]
            self._examples[problem.id] = found
        return self._examples[problem.id]


def _unfenced(action: str) -> str:
    action = action.replace("\r\n", "\n")
    blocks = _FENCED.findall(_BEFORE_A_FENCE_ON_ITS_LINE.sub(r"\1\n", action))
    python = [code for _, tag, code in blocks if not tag or tag.lower().startswith("py")]
    return "\n\n".join(python) if python else action


def _failures(results: Results) -> list[str]:
    return [f"{test}\n  {fault}" for test, fault in results if fault]


def _describe(results: Results) -> str:
    failures = _failures(results)
    if not failures:
        return f"All {len(results)} tests passed." if results else "It runs. There were no tests."
    lines = [f"{len(results) - len(failures)} passed, {len(failures)} failed:", *failures[:10]]
    return "\n".join([*lines, "..."] if len(failures) > 10 else lines)
