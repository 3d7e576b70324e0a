"""The record of one outside answer, and sums of what such answers cost."""

from collections.abc import Iterable
from dataclasses import dataclass

from mulligan.agents.models.faults import Fault
from mulligan.agents.models.roles import Role
from mulligan.agents.protocols import Reply, Usage
from mulligan.memory.records import Key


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

    @property
    def is_billed(self) -> bool:
        return self.role != Role.PERSON and self.reply.fault != Fault.CONTEXT_FULL


def full_requests(calls: Iterable[Call]) -> list[str]:
    """The JSON of each request of one episode, given its calls in order."""
    known, requests = {"": ""}, []
    for call in calls:
        known[call.digest] = known[call.base][: call.kept] + call.tail
        requests.append(known[call.digest])
    return requests


@dataclass(frozen=True, slots=True)
class Spend:
    """Sums over billed calls. A sum is only a lower bound while its `unknown_` count is not 0."""

    calls: int = 0
    input: int = 0
    cached: int = 0  # Part of `input`.
    output: int = 0
    reasoning: int = 0  # Part of `output`.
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
            usage.reasoning or 0,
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
