"""The record of one outside answer, and sums of what such answers cost."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mulligan.agents.models.faults import FREE
from mulligan.agents.models.roles import Role
from mulligan.agents.protocols import Reply, Usage
from mulligan.records import Key


class Wire(NamedTuple):
    """What passed between Mulligan and a server."""

    # The body is the first `kept` characters of the role's one before, then `tail`. Where its
    # messages are those that were asked for, they are null here.
    kept: int
    tail: str
    status: int | None
    received: str | None


@dataclass(frozen=True, slots=True)
class Call:
    key: Key
    role: str  # A `Role`.
    number: int
    step: int  # The step that was being chosen or judged, from 1; 0 outside play.
    model: str
    digest: str  # Of the request's JSON.
    # Prompts repeat, so a request is the first `kept` characters of request `base`, then `tail`.
    base: str
    kept: int
    tail: str
    reply: Reply
    wire: Wire | None = None
    from_cache: bool = False
    was_made: bool = True  # A context that Mulligan itself found full is stored too.

    @property
    def is_billed(self) -> bool:
        return self.role != Role.PERSON and self.reply.fault not in FREE and not self.from_cache


@dataclass(frozen=True, slots=True)
class Exchange:
    """One attempt at a call, and its reply."""

    role: str
    step: int  # From 1; 0 outside play.
    model: str
    request: dict[str, Any]  # What the part asked for.
    reply: Reply
    # These are None for a model of the user's own, and for calls stored before format 3.
    sent: dict[str, Any] | None = None  # The JSON body that the server received.
    status: int | None = None
    received: str | None = None  # The whole body of its response.
    from_cache: bool = False  # Then nothing was sent, and nothing paid.


def requests_of(calls: Iterable[Call]) -> Iterator[tuple[Call, str]]:
    """Puts each request together again, given the calls of one episode in order."""
    asked = {"": ""}
    for call in calls:
        asked[call.digest] = asked[call.base][: call.kept] + call.tail
        yield call, asked[call.digest]


def exchanges_of(calls: Iterable[Call]) -> Iterator[Exchange]:
    bodies = defaultdict[str, str](str)
    for call, asked in requests_of(calls):
        about = call.role, call.step, call.model, json.loads(asked), call.reply
        if wire := call.wire:
            bodies[call.role] = bodies[call.role][: wire.kept] + wire.tail
            sent = json.loads(bodies[call.role])
            if sent.get("messages", ()) is None:
                sent["messages"] = json.loads(asked)["messages"]
            yield Exchange(*about, sent, wire.status, wire.received)
        elif call.was_made:
            yield Exchange(*about, from_cache=call.from_cache)


def with_cache_write(price: Sequence[float]) -> list[float]:
    """Of input, output, cached and written tokens. By default a write is a quarter dearer."""
    return [*price, 1.25 * price[0]][:4]


def common_length(a: str, b: str, block: int = 512) -> int:
    length = 0
    while length + block <= len(a) and b.startswith(a[length : length + block], length):
        length += block
    ends = [a[length : length + block], b[length : length + block]]
    return length + len(os.path.commonprefix(ends))  # noqa: RUF071 - these are not paths.


@dataclass(frozen=True, slots=True)
class Spend:
    """Sums over billed calls. A sum is only a lower bound while its `unknown_` count is not 0."""

    calls: int = 0
    input: int = 0
    cached: int = 0  # Part of `input`.
    output: int = 0
    cost: float = 0.0
    unknown_tokens: int = 0  # Calls whose usage the endpoint did not give.
    unknown_cached: int = 0
    unknown_cost: int = 0

    @classmethod
    def of(cls, usage: Usage) -> "Spend":
        return cls(
            1,
            usage.input or 0,
            usage.cached or 0,
            usage.output or 0,
            usage.cost or 0.0,
            usage.input is None or usage.output is None,
            usage.cached is None,
            usage.cost is None,
        )

    @property
    def tokens(self) -> int:
        return self.input + self.output

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(*(getattr(self, name) + getattr(other, name) for name in self.__slots__))


UNSEEN = Spend(unknown_tokens=1, unknown_cached=1, unknown_cost=1)  # Of a part's own client.
