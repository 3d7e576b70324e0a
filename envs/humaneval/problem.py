"""A problem's record, in HumanEval's layout or in that of the Reflexion authors' files."""

import re
from typing import Any

import pydantic

from mulligan.envs import datasets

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

    @pydantic.model_validator(mode="before")
    @classmethod
    def _is_for_this_env(cls, record: Any) -> Any:
        fields = record if isinstance(record, dict) else {}
        if str(language := fields.get("language") or "py").lower() not in ("py", "python"):
            raise ValueError(f"its language is {language!r}, and only Python can be run")
        if "test_list" in fields and "test" not in fields:
            raise ValueError("it is in MBPP's layout, so give it to the env mbpp")
        return record

    @pydantic.field_validator("test")
    @classmethod
    def _can_fail(cls, test: str) -> str:
        if not _DEFINES_CHECK.search(test) and not re.search(r"^assert\b", test, re.MULTILINE):
            raise ValueError("it has neither `def check(candidate)` nor a top-level assert")
        return test

    @property
    def hidden_program(self) -> str:
        if not _DEFINES_CHECK.search(self.test):
            return self.test
        return f"{_OWN_CALL.sub('', self.test)}\ncheck({self.entry_point})"
