"""One request as it went out, and all that came back."""

from dataclasses import dataclass
from typing import Any, Protocol

from mulligan.agents.protocols import Model, Reply, Request


@dataclass(frozen=True, slots=True)
class Attempt:
    reply: Reply
    sent: dict[str, Any] | None = None  # The JSON body, where it went to a server.
    status: int | None = None
    received: str | None = None  # The response's whole body.
    error: BaseException | None = None  # To be raised once the attempt is stored.
    changes: tuple[str, ...] = ()  # What we have so far changed to suit this server, in sentences.
    context: int | None = None  # The model's, in tokens, where the server has said.


class Server(Protocol):
    def attempt(self, request: Request) -> Attempt:
        """Make one request. Only a fault that kept it from being sent is raised."""


@dataclass(frozen=True)
class InProcess:
    """A `Model` in a server's place."""

    model: Model

    def attempt(self, request: Request) -> Attempt:
        said = self.model.complete(request)
        return Attempt(Reply(said) if isinstance(said, str) else said)
