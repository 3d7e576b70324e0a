"""A problem's record, in the layout of HumanEval, HumanEval+ or the Reflexion authors' files."""

import json
import re
from typing import Any

import pydantic

from mulligan.envs import datasets
from mulligan.envs.base import short_hash

# How the Reflexion authors' tests end. Run twice, they would take twice the time.
_OWN_CALL = re.compile(r"^def test_check\(\):\s+check\(\w+\)\s+test_check\(\)\s*\Z", re.MULTILINE)
_DEFINES_CHECK = re.compile(r"^(?:def +check *\(|check *=)", re.MULTILINE)


class Problem(datasets.Record, frozen=True):
    id: str = pydantic.Field(
        validation_alias=pydantic.AliasChoices("task_id", "name"), min_length=1
    )
    prompt: str
    entry_point: str = pydantic.Field(pattern=r"^\w+$")
    test: str
    canonical_solution: str | None = None
    # Of HumanEval+: lists of arguments, for which the reference solution gives the answers.
    base_input: list[list[Any]] | None = None
    plus_input: list[list[Any]] | None = None
    atol: pydantic.NonNegativeFloat | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _is_for_this_env(cls, record: Any) -> Any:
        fields = record if isinstance(record, dict) else {}
        if str(language := fields.get("language") or "py").lower() not in ("py", "python"):
            raise ValueError(f"its language is {language!r}, and only Python can be run")
        if "test_list" in fields and "test" not in fields:
            raise ValueError("it is in MBPP's layout, so give it to the env mbpp")
        has_inputs = fields.get("base_input") or fields.get("plus_input")
        if has_inputs and not fields.get("canonical_solution"):
            raise ValueError("it has inputs, and no canonical_solution to give their answers")
        return record

    @pydantic.field_validator("test")
    @classmethod
    def _can_fail(cls, test: str) -> str:
        if not _DEFINES_CHECK.search(test) and not re.search(r"^assert\b", test, re.MULTILINE):
            raise ValueError("it has neither `def check(candidate)` nor a top-level assert")
        return test

    def __hash__(self) -> int:
        return hash((self.id, self.prompt))  # Its lists have none.

    @property
    def inputs(self) -> list[list[Any]]:
        return [*(self.base_input or ()), *(self.plus_input or ())]

    @property
    def reference(self) -> str | None:
        return self.prompt + self.canonical_solution if self.canonical_solution else None

    @property
    def fingerprint(self) -> str:
        unused = set() if self.inputs else {"base_input", "plus_input", "atol"}
        return short_hash(json.dumps(self.model_dump(exclude=unused)))

    @property
    def hidden_program(self) -> str:
        if not _DEFINES_CHECK.search(self.test):
            return self.test
        return f"{_OWN_CALL.sub('', self.test)}\ncheck({self.entry_point})"
