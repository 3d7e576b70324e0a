"""Finds the thought and the first action in whatever a model wrote.

Its reasoning is taken out first (`marks`). Then the first of the `stages` to know the form of
what is left gives the move, with the decoration taken off its command (`commands`).
Marks that the env itself asks for stay on (`asked_forms`).
"""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from mulligan.agents.reply import stages
from mulligan.agents.reply.asked_forms import Form, in_form
from mulligan.agents.reply.commands import by_lower_case
from mulligan.agents.reply.labels import ACTION, ECHO, OBSERVATION, THINK_TURN, thought_in
from mulligan.agents.reply.marks import THOUGHT_BLOCK, marked_answer, without_thinking

__all__ = ["Parsed", "own_words", "parse_reply", "without_thinking"]

ONE_LINE = (
    stages.json_object,
    stages.tagged_parameter,
    stages.labelled_line,
    stages.boxed_answer,
    stages.bare_line,
)
SEVERAL_LINES = (
    stages.json_block,
    stages.bare_code,
    stages.tagged_block,
    stages.labelled_block,
    stages.fenced_block,
    stages.code_in_prose,
)


class Parsed(NamedTuple):
    thought: str
    action: str  # Empty if there is none.


def parse_reply(
    text: str, admissible: Sequence[str] = (), multiline: bool = False, forms: Sequence[Form] = ()
) -> Parsed:
    """The first action and the thought before it. What the model made up after it is dropped.

    Without an action, the thought is kept only from a ReAct-style `think:` turn.
    """
    text = _answer(text)
    if (found := _find(text, admissible, multiline, forms)) and found.action:
        return Parsed(found.thought, found.action)
    return Parsed(thought_in(text.partition("\n")[0]) if THINK_TURN.match(text) else "", "")


def own_words(
    text: str, admissible: Sequence[str] = (), multiline: bool = False, forms: Sequence[Form] = ()
) -> str:
    """The reply as the model wrote it, less all from a second move or a made-up observation on."""
    asked_for = re.match(r"\s*<(reasoning|thinking)>.*?</\1>\s*", text, re.DOTALL)
    answer = _answer(text)
    end = found.end if (found := _find(answer, admissible, multiline, forms)) else 0
    after = ACTION.split(OBSERVATION.split(answer[end:])[0])[0]
    return ((asked_for[0] if asked_for else "") + ECHO.sub("", answer[:end]) + after).strip()


def _answer(text: str) -> str:
    return re.sub(r"\r\n?", "\n", marked_answer(text))


def _find(
    text: str, admissible: Sequence[str], multiline: bool, forms: Sequence[Form]
) -> stages.Found | None:
    order: list[stages.Stage] = [*(SEVERAL_LINES if multiline else ONE_LINE)]
    if forms:
        order.insert(0, partial(in_form, forms, SEVERAL_LINES if multiline else ()))
    listed, block = by_lower_case(admissible), THOUGHT_BLOCK.match(text)
    if not (block and (found := stages.first_found(order, text[block.end() :], listed))):
        return stages.first_found(order, text, listed)
    is_draft = ACTION.search(block[1]) or "{" in block[1]
    thought = thought_in(f"{'' if is_draft else block[1]}\n{found.thought}")
    return stages.Found(thought, found.action, block.end() + found.end)
