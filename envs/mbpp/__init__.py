"""MBPP (Austin et al., 2021): HumanEval's env, with other problems."""

import ast
import re
import warnings
from pathlib import Path
from typing import Any

import pydantic

from mulligan.envs.humaneval import INSTRUCTIONS, HumanEval
from mulligan.envs.humaneval.problem import Problem


class _Official(pydantic.BaseModel):
    """A record of MBPP's own files, full or sanitized. It has no signature to show."""

    text: str = pydantic.Field(validation_alias=pydantic.AliasChoices("text", "prompt"))
    code: str
    test_list: list[str]
    test_imports: list[str] | None = None
    test_setup_code: str | None = None

    def as_humaneval(self) -> dict[str, str]:
        """The prompt has the reference's signature, and what else of it the tests call."""
        try:
            with warnings.catch_warnings(action="ignore"):  # Of escapes in regular expressions.
                reference = ast.parse(self.code).body
        except (SyntaxError, MemoryError, RecursionError) as error:
            raise ValueError(f"its code is not Python: {error}") from None
        tests = [*(self.test_imports or ()), self.test_setup_code or "", *self.test_list]
        named = set(re.findall(r"(?<![\w.'\"])(\w+) *[(.]", "\n".join(tests)))
        definitions = (s for s in reference if isinstance(s, ast.FunctionDef | ast.ClassDef))
        called = [s for s in definitions if s.name in named]
        if not (functions := [s for s in called if isinstance(s, ast.FunctionDef)]):
            raise ValueError("its test_list calls no function of its code")
        entry = functions[-1]
        given = [ast.unparse(s) for s in called if s.name != entry.name]
        signature = f"def {entry.name}({ast.unparse(entry.args)}):"
        docstring = self.text.strip().replace("\\", "\\\\").replace('"""', "'''")
        imports = [
            ast.unparse(s)
            for s in reference
            if isinstance(s, ast.Import | ast.ImportFrom)
            and any((a.asname or a.name) in named - {entry.name} for a in s.names)
        ]
        return {
            "prompt": "\n\n".join([*given, f'{signature}\n    """{docstring}\n    """\n']),
            "entry_point": entry.name,
            "test": "\n".join([*imports, *(test.strip() for test in tests)]),
            "canonical_solution": f"\n{self.code}",
        }


class MBPPProblem(Problem, frozen=True):
    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_official(cls, record: Any) -> Any:
        if not (isinstance(record, dict) and "test_list" in record):
            return record
        if "test" in record:  # As in MBPP+, whose score the shorter list would overstate.
            raise ValueError("it has both test_list and test. Keep the one that is to judge")
        return record | _Official.model_validate(record).as_humaneval()


class MBPP(HumanEval):
    instructions = INSTRUCTIONS.format(
        success="Hidden tests judge your function, and you never see their result. You are told "
        "only whether all your own tests pass"
    )
    _record = MBPPProblem
    _samples = Path(__file__).with_name("problems.jsonl")
