"""Finds the thought and the first action in whatever a model wrote.

Its reasoning is taken out first (`marks`). Then the first of the `stages` to know the form of
what is left gives the move, with the decoration taken off its command (`commands`).
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mulligan.agents.reply import stages
from mulligan.agents.reply.commands import by_lower_case
from mulligan.agents.reply.labels import ECHO, THINK_TURN, thought_in
from mulligan.agents.reply.marks import has_thinking, marked_answer, without_thinking

__all__ = ["Parsed", "has_thinking", "own_words", "parse_reply", "without_thinking"]

ONE_LINE = (stages.json_object, stages.labelled_line, stages.boxed_answer, stages.bare_line)
SEVERAL_LINES = (
    stages.json_block,
    stages.bare_code,
    stages.tagged_block,
    stages.labelled_block,
    stages.fenced_block,
)


class Parsed(NamedTuple):
    thought: str
    action: str  # Empty if there is none.


def parse_reply(text: str, admissible: Sequence[str] = (), multiline: bool = False) -> Parsed:
    """The first action and the thought before it. What the model made up after it is dropped.

    Without an action, the thought is kept only from a ReAct-style `think:` turn.
    """
    text = _answer(text)
    if (found := _find(text, admissible, multiline)) and found.action:
        return Parsed(found.thought, found.action)
    return Parsed(thought_in(text.partition("\n")[0]) if THINK_TURN.match(text) else "", "")


def own_words(text: str, admissible: Sequence[str] = (), multiline: bool = False) -> str:
    """The reply as the model wrote it, up to the end of its move and with the tags that follow."""
    text = _answer(text)
    end = found.end if (found := _find(text, admissible, multiline)) else 0
    closings = re.match(r"(?:\s*</\w+>|\s*```(?!\w)|[$.])*", text[end:])
    assert closings
    return ECHO.sub("", text[:end] + closings[0]).strip()


def _answer(text: str) -> str:
    return re.sub(r"\r\n?", "\n", marked_answer(text))


def _find(text: str, admissible: Sequence[str], multiline: bool) -> stages.Found | None:
    listed = by_lower_case(admissible)
    found = (stage(text, listed) for stage in (SEVERAL_LINES if multiline else ONE_LINE))
    return next(filter(None, found), None)
