"""Models that embed. Each message of a request is a text, and each line of a reply its vector."""

import sys
from dataclasses import asdict, replace
from typing import Any

from pydantic import BaseModel, FiniteFloat, ValidationError

from mulligan.agents.models.access import Access
from mulligan.agents.models.apis.reading import cost
from mulligan.agents.models.attempt import Attempt
from mulligan.agents.models.connection import Connection
from mulligan.agents.models.faults import BadRequest, ContextFull, Fault
from mulligan.agents.models.local_embeddings import as_lines
from mulligan.agents.models.refusals import TEXT_TOO_LONG
from mulligan.agents.protocols import Reply, Request, Usage

SHORTEST = 64  # In characters. A text that is refused even at this length is not too long.


class _Vector(BaseModel):
    embedding: list[FiniteFloat]
    index: int | None = None


class _Usage(BaseModel, extra="allow"):
    prompt_tokens: int | None = None
    total_tokens: int | None = None


class _Response(BaseModel):
    data: list[_Vector]
    usage: _Usage | None = None


class EmbeddingEndpoint:
    def __init__(self, model: str, access: Access, timeout: float) -> None:
        self._model, self._connection = model, Connection(access, timeout)
        self._most_texts = sys.maxsize

    def attempt(self, request: Request) -> Attempt:
        texts = [message["content"] or " " for message in request.messages]  # Servers refuse "".
        return self._embed(texts)

    def _embed(self, texts: list[str]) -> Attempt:
        """A batch that is refused is sent in halves, and a text that is too long is halved."""
        if len(texts) <= self._most_texts:
            attempt = self._post(texts)
            said = attempt.received or ""
            is_long = TEXT_TOO_LONG.search(said) or isinstance(attempt.error, ContextFull)
            if not attempt.error or not (is_long or isinstance(attempt.error, BadRequest)):
                return attempt
            if len(texts) == 1:
                text = texts[0][: len(texts[0]) // 2]
                return self._embed([text]) if len(text) >= SHORTEST else attempt
        parts = []
        for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :]):
            parts.append(part := self._embed(half))
            if part.reply.fault:
                return part
        if len(texts) <= self._most_texts and not is_long:
            self._most_texts = len(texts) - 1
        first, last = (part.reply for part in parts)
        usage = {
            name: _sum(count, getattr(last.usage, name))
            for name, count in asdict(first.usage).items()
        }
        whole = Reply(f"{first.text}\n{last.text}", Usage(**usage))
        return replace(part, reply=whole, sent={"model": self._model, "input": texts})

    def _post(self, texts: list[str]) -> Attempt:
        attempt = self._connection.post("embeddings", {"model": self._model, "input": texts})
        if attempt.error:
            return attempt
        reply = _read(body := self._connection.secrets.hidden(attempt.received or ""), len(texts))
        # A good body is only the vectors again, at twice their size.
        return replace(attempt, reply=reply, received=body if reply.fault else None)

    def close(self) -> None:
        self._connection.close()


def _sum(a: Any, b: Any) -> Any:
    return None if a is None or b is None else a + b


def _read(body: str, texts: int) -> Reply:
    try:
        response = _Response.model_validate_json(body)
    except ValidationError:
        return Reply(body, fault=Fault.NO_ANSWER)
    counted = response.usage or _Usage()
    tokens = counted.prompt_tokens or counted.total_tokens or None
    usage = Usage(tokens, 0, 0, cost=cost(counted.model_extra))
    vectors = [item.embedding for item in sorted(response.data, key=lambda v: v.index or 0)]
    if len(vectors) != texts or len(set(map(len, vectors))) > 1 or not vectors[0]:
        return Reply("It lacks a whole vector for each text.", usage, fault=Fault.NO_ANSWER)
    return Reply(as_lines(vectors), usage)
