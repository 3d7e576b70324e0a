"""An episode's requests and replies, for the panel that shows them."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import eq
from typing import Any

from mulligan.agents.models.roles import Role
from mulligan.agents.protocols import Message
from mulligan.experiments.store.calls import Exchange
from mulligan.records import Episode


def faults(episode: Episode, exchanges: Sequence[Exchange]) -> list[str | None]:
    """Why each reply was never played, if it was not."""
    found = [exchange.reply.fault for exchange in exchanges]
    whole = defaultdict(list)
    for number, exchange in enumerate(exchanges):
        if exchange.role == Role.ACTOR and not found[number]:
            whole[exchange.step].append(number)
    for number, step in enumerate(episode.steps, 1):
        # An actor that makes further calls does not say which of them it could not use.
        if len(whole[number]) == step.reasks + 1:
            for unused in whole[number][: -1 if step.action else None]:
                found[unused] = "no usable action"
    return found


def packed(episode: Episode, exchanges: Sequence[Exchange]) -> Iterator[dict[str, Any]]:
    """Prompts grow step by step, so each is the first `kept` lines of its role's last, and more.

    A line that is a list starts a message and holds its role.
    """
    last: dict[str, list[Any]] = {}
    for exchange, fault in zip(exchanges, faults(episode, exchanges), strict=True):
        settings = dict(exchange.sent or exchange.request)
        messages = settings.pop("messages", None) or settings.pop("input", [])
        lines = [line for message in messages for line in _lines(message)]
        kept = sum(takewhile(bool, map(eq, last.get(exchange.role, []), lines)))
        last[exchange.role], reply = lines, exchange.reply
        call = {"role": exchange.role, "step": exchange.step, "model": exchange.model}
        prompt = {"kept": kept, "lines": lines[kept:], "settings": settings}
        answer = {"reply": _raw(exchange), "reasoning": reply.reasoning, "fault": fault}
        yield call | prompt | answer | {"input": reply.usage.input, "output": reply.usage.output}


def _lines(message: Message | str) -> list[Any]:
    """Its role, its text, and as JSON whatever else it has, such as a tool call."""
    rest = {"content": message} if isinstance(message, str) else dict(message)
    kind = rest.pop("type", "text")
    role, text = rest.pop("role", kind), rest.pop("output" if "output" in rest else "content", None)
    texts = [text] if isinstance(text, str) else [json.dumps(text)] if text else []
    texts += [json.dumps(rest, ensure_ascii=False)] if rest else []
    return [[role], *"\n".join(texts).split("\n")]


def _raw(exchange: Exchange) -> str:
    reply = exchange.reply
    if reply.message:
        return "\n".join(_lines(reply.message)[1:])
    return (reply.fault and exchange.received) or reply.text
