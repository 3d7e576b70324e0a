"""Requests that test a server, where a reply or a refusal could mean either of two things."""

import math
from collections.abc import Callable
from dataclasses import replace

from mulligan.agents.models.attempt import Attempt
from mulligan.agents.models.context import Context, Seen
from mulligan.agents.models.faults import REFUSED, ContextFull, Refitted
from mulligan.agents.protocols import Message, Request

Probe = Callable[[Request], Attempt]  # Its reply is stored and billed, and never used.
_WORD = " word"  # One token, or more.


def tiny(request: Request) -> Request:
    return replace(request, messages=[{"role": "user", "content": "Reply with OK."}])


def settle(doubted: Seen, request: Request, context: Context, probe: Probe) -> BaseException:
    """Whether a prompt with few tokens was cut, or is only written in long ones.

    A server that reads it all counts more when it is made twice as long.
    """
    words = max(doubted.tokens, doubted.size // len(_WORD))
    first, *rest = request.messages
    longer = probe(replace(request, messages=[_padded(first, words), *rest]))
    if longer.error and not isinstance(longer.error, REFUSED):
        return longer.error
    if (longer.reply.usage.input or math.inf) > doubted.tokens + 0.75 * words:
        context.trusted = max(context.trusted, 2 * doubted.size)
    elif probe(tiny(request)).reply.usage.input == doubted.tokens:
        context.trusted = math.inf  # Its counts say nothing.
    else:
        context.learn_from_cut(doubted)
        return ContextFull(f"The server read only {doubted.tokens:,} tokens of it.")
    return Refitted()


def _padded(message: Message, words: int) -> Message:
    """At its start, since some servers do not count what they have cached."""
    content, padding = message.get("content") or "", _WORD * words + "\n"
    if isinstance(content, str):
        return message | {"content": padding + content}
    return message | {"content": [{"type": "text", "text": padding}, *content]}
