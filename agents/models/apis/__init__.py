"""What each API calls the parts of a request, and where it puts those of a reply."""

from collections.abc import Sequence
from typing import Any, Protocol

from mulligan.agents.models.apis.chat import ChatCompletions
from mulligan.agents.models.apis.responses import Responses
from mulligan.agents.protocols import Message, Reply, Request


class Api(Protocol):
    path: str
    caps: tuple[str, ...]  # The names of the output cap, in the order in which they are tried.

    def required(self, request: Request, messages: Sequence[Message]) -> dict[str, Any]:
        """The fields without which it would be another request."""

    def optional(self, request: Request) -> dict[str, Any]:
        """Those that are left out where a server refuses them."""

    def read(self, data: Any, cap: int | None) -> tuple[Reply, Any]:
        """A 200 response's reply, and the error that stands in its place, if one does."""


APIS: dict[str, Api] = {"chat": ChatCompletions(), "responses": Responses()}
