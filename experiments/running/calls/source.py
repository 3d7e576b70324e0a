"""Where one role's answers come from: a model, with its limits, its price and its cache."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mulligan.agents.models.attempt import Attempt, Server
from mulligan.agents.models.context import Context, Seen
from mulligan.agents.models.faults import ContextFull, Fault
from mulligan.agents.models.retries import Limits, Retrier
from mulligan.agents.protocols import Reply, Request
from mulligan.experiments.running.calls.cache import Cache
from mulligan.experiments.store.calls import with_cache_write


@dataclass
class Source:
    name: str
    server: Server
    retrier: Retrier
    fields: dict[str, Any] = field(default_factory=dict)  # What shapes an answer, beside a request.
    limits: Limits = field(default_factory=Limits)
    context: Context = field(default_factory=Context)
    price: Sequence[float] | None = None
    cache: Cache | None = None
    # With what else shapes an answer, and is not in `describe`. A cache keeps under the first.
    addresses: Sequence[Sequence[object]] = ()
    chosen: Collection[str] = ()  # The parameters that the user has set.
    vector_size: int | None = None  # Of a model that embeds. It is 0 until one has been seen.

    def describe(self, request: Request) -> str:
        """All that was asked for, as JSON."""
        asked = {"messages": request.messages, "model": self.name, "seed": request.seed}
        asked |= (request.relayed or {}) | self.fields
        asked |= {} if request.temperature is None else {"temperature": request.temperature}
        more = {name: getattr(request, name) for name in ("stop", "schema", "tools", "tool_choice")}
        return json.dumps(asked | {name: value for name, value in more.items() if value})

    def is_sound(self, reply: Reply) -> bool:
        """Whether its vectors, if it has any, are as long as all the others."""
        if self.vector_size is None or reply.fault:
            return True
        sizes = {line.count(",") + 1 for line in reply.text.splitlines()}
        self.vector_size = self.vector_size or (max(sizes) if len(sizes) == 1 else 0)
        return sizes == {self.vector_size}

    def checked(
        self, attempt: Attempt, request: Request, size: int, before: Seen | None
    ) -> Attempt:
        """With the faults that no server admits to. `before` is of the same conversation."""
        reply = attempt.reply
        is_blank = reply.fault == Fault.NO_ANSWER and reply.usage.input and not reply.text.strip()
        if is_blank and request.relayed is not None:  # An agent's last turn often is.
            attempt = replace(attempt, reply=(reply := replace(reply, fault=None)))
        if attempt.context:
            self.context.learn(attempt.context, cuts=not attempt.error)
        if not self.is_sound(reply):
            usual = self.vector_size or "one"
            said = f"Its vectors are not all of {usual} numbers, as others were."
            return replace(attempt, reply=Reply(said, reply.usage, fault=Fault.NO_ANSWER))
        is_chat = self.vector_size is None and attempt.sent and not attempt.error
        if is_chat and (fault := self.context.fault_of(size, reply.usage, before)):
            cut = ContextFull(f"The server read only {reply.usage.input:,} tokens of it.")
            return replace(attempt, reply=replace(reply, fault=fault), error=cut)
        return attempt

    def priced(self, reply: Reply) -> Reply:
        usage = reply.usage
        if not self.price or usage.input is None or usage.output is None:
            return reply
        cached, kept = usage.cached or 0, usage.cache_write or 0
        counts = usage.input - cached - kept, usage.output, cached, kept
        cost = sum(n * price for n, price in zip(counts, with_cache_write(self.price), strict=True))
        return replace(reply, usage=replace(usage, cost=cost / 1e6))


def size_of(request: Request) -> int:
    """In bytes, with some for the marks round each message."""
    texts = [message.get("content") or "" for message in request.messages]
    calls = [*request.tools, *(c for m in request.messages for c in m.get("tool_calls") or ())]
    # A picture is many bytes and few tokens, so only words count.
    words = (t if isinstance(t, str) else "".join(p.get("text", "") for p in t) for t in texts)
    written = [*words, *(json.dumps(call, ensure_ascii=False) for call in calls)]
    return sum(len(text.encode(errors="replace")) + 12 for text in written)
