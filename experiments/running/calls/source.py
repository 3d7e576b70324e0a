"""Something that answers, with its limits and prices, and what to make of its broken replies."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from mulligan.agents.models.attempt import Server
from mulligan.agents.models.faults import Broken, ContextFull, Fault, Filtered, Passing, excerpt
from mulligan.agents.models.retries import Retrier
from mulligan.agents.protocols import Reply, Request
from mulligan.experiments.running.calls.cache import Cache
from mulligan.tokens import estimate_tokens


@dataclass(frozen=True)
class Source:
    name: str
    server: Server
    retrier: Retrier
    fields: dict[str, Any]  # What shapes an answer, beside the request.
    retries: int = 0
    cap: int = 0
    room: int | None = None  # The tokens that a prompt may have, where the user has said.
    price: Sequence[float] | None = None
    forgiving: bool = False  # Replies that stay empty or cut short are bad replies, and no error.
    cache: Cache | None = None
    address: Sequence[object] = ()  # With what else shapes a body, and is not in `describe`.

    def describe(self, request: Request) -> str:
        """All that was asked for, as JSON. A stored reply is replayed only if this is unchanged."""
        asked = {"messages": request.messages, "model": self.name, "seed": request.seed}
        asked |= self.fields
        asked |= {} if request.temperature is None else {"temperature": request.temperature}
        more = {name: getattr(request, name) for name in ("stop", "schema", "tools", "tool_choice")}
        return json.dumps(asked | {name: value for name, value in more.items() if value})

    def require_room(self, request: Request) -> None:
        if self.room and _tokens(request) > self.room:
            raise ContextFull(f"The setting context leaves it {self.room} tokens.")

    def priced(self, reply: Reply) -> Reply:
        usage, price = reply.usage, self.price
        if not price or usage.input is None or usage.output is None:
            return reply
        cached = usage.cached or 0
        cost = (usage.input - cached) * price[0] + usage.output * price[1] + cached * price[2]
        return replace(reply, usage=replace(usage, cost=cost / 1e6))

    def fault_of(self, reply: Reply, times: int) -> Exception:
        """These replies are paid for, so one that may well recur gets few further tries."""
        if reply.fault == Fault.CUT_SHORT and times > 1:
            read, written = reply.usage.input, reply.usage.output
            # llama.cpp ends a reply this way when the prompt has left it little of the context.
            if read and written and written < min(read, self.cap) / 2:
                return ContextFull(f"It left room for a reply of only {written} tokens.")
            if times > 2:
                limit = (
                    "--context, of which a reply gets a quarter" if self.room else "--output-cap"
                )
                return Broken(f"The reply was cut short three times. Resume with a larger {limit}.")
        if reply.fault == Fault.FILTERED and times > 2:
            return Filtered("A content filter withheld the reply.")
        said = f"The endpoint sent a broken reply ({reply.fault}). {excerpt(reply.text, 200)}"
        return Passing(said.strip())


def _tokens(request: Request) -> int:
    texts = [message.get("content") or "" for message in request.messages]
    calls = [*request.tools, *(c for m in request.messages for c in m.get("tool_calls") or ())]
    return sum(estimate_tokens(text) + 4 for text in [*texts, *map(json.dumps, calls)])
