"""Marks where a prompt's lasting part ends, for servers that cache only up to such a mark.

Left to themselves they mark the end of the last message. That holds the list of commands, which
the next request leaves out, so nothing that they had cached would ever be read.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from mulligan.agents.protocols import Message

MOST_MARKS = 4  # That a request may write. The earlier ones are those that it can read.


class WithClosing(str):
    """A message's text, of which only the start will be in the next request."""

    lasting: int

    @classmethod
    def of(cls, lasting: str, closing: str) -> "WithClosing":
        text = cls(lasting + closing)
        text.lasting = len(lasting)
        return text


def has_closing(messages: Sequence[Message]) -> bool:
    return isinstance(messages[-1].get("content"), WithClosing)


def with_breakpoints(messages: Sequence[Message]) -> list[Message]:
    marked = list(messages)
    told = [place for place, message in enumerate(messages) if message["role"] != "assistant"]
    for place in told[-MOST_MARKS:]:
        text = messages[place]["content"]
        end = text.lasting if isinstance(text, WithClosing) else len(text)
        mark = {"prompt_cache_breakpoint": {"mode": "explicit"}}
        # The next episode can read the lessons, where its memory has only added to them.
        lessons = re.finditer("</lesson>\n", text[:end] if place == 0 and len(told) <= 2 else "")
        ends = [0, *[lesson.end() for lesson in lessons][-2:], end]
        parts = [{"type": "text", "text": text[a:b], **mark} for a, b in pairwise(ends)]
        parts += [{"type": "text", "text": text[end:]}] if text[end:] else []
        marked[place] = messages[place] | {"content": parts}
    return marked
