"""One model at one address. It makes a request fit the server; retrying is the caller's job."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from mulligan.agents.models.completion import read_completion
from mulligan.agents.models.connection import Connection
from mulligan.agents.models.faults import (
    BadRequest,
    ContextFull,
    Fault,
    Passing,
    classify,
)
from mulligan.agents.protocols import Reply, Request
from mulligan.agents.reply import has_thinking, without_thinking

_CAPS = ("max_tokens", "max_completion_tokens")


class Endpoint:
    def __init__(
        self,
        model: str,
        base_url: str,
        api_key: str | None,
        *,
        fields: dict[str, Any],
        output_cap: int,
        timeout: float,
        note: Callable[[str], None],
    ) -> None:
        """`fields` go into every request; `note` hears of each change made for the server."""
        self._model, self._fields, self._cap, self._note = model, fields, output_cap, note
        self._connection = Connection(base_url, "chat/completions", api_key, timeout)
        self._dropped: set[str] = set()

    def complete(self, request: Request) -> Reply:
        while True:
            body = self._body(request)
            try:
                return self._post(body)
            except (BadRequest, ContextFull) as fault:
                if not (self._lower_cap(body, str(fault)) or self._drop_field(body, fault)):
                    raise

    def close(self) -> None:
        self._connection.close()

    def _body(self, request: Request) -> dict[str, Any]:
        # Ollama knows only the first name, and OpenAI's reasoning models refuse it out loud.
        cap = _CAPS[1] if _CAPS[0] in self._dropped or _CAPS[1] in self._fields else _CAPS[0]
        optional: dict[str, Any] = {cap: self._cap, "seed": request.seed}
        if request.stop:
            optional["stop"] = list(request.stop)
        if request.schema:
            schema = {"name": "move", "strict": True, "schema": request.schema}
            optional["response_format"] = {"type": "json_schema", "json_schema": schema}
        kept = {k: v for k, v in (optional | self._fields).items() if k not in self._dropped}
        return {"model": self._model, "messages": list(request.messages), **kept}

    def _post(self, body: dict[str, Any]) -> Reply:
        text, headers = self._connection.post(body)
        reply, inner = read_completion(text)
        if not inner:
            return self._mind_the_thinking(reply, "stop" in body)
        code = str(inner.get("code"))
        said = self._connection.without_key(json.dumps(inner))
        fault = classify(int(code) if code.isdecimal() else 502, said, headers)
        if isinstance(fault, Passing) or reply.usage.input:  # It may have been billed.
            return replace(reply, text=reply.text or str(fault))
        raise fault

    def _mind_the_thinking(self, reply: Reply, had_stop: bool) -> Reply:
        """A stop string can fire inside a model's reasoning, so a model that reasons gets none."""
        answer = without_thinking(reply.text)
        if (
            had_stop
            and "stop" not in self._fields
            and (reply.reasoning or has_thinking(reply.text))
        ):
            self._dropped.add("stop")
            if not answer and not reply.fault:
                return replace(reply, fault=Fault.CUT_SHORT)
        return reply

    def _lower_cap(self, body: dict[str, Any], said: str) -> bool:
        """Some servers count the cap against the context, and some models have a lower one."""
        sent = next((body[name] for name in _CAPS if name in body), None)
        if sent is None or set(_CAPS) & set(self._fields) or not re.search(rf"\b{sent}\b", said):
            return False
        if context := re.search(r"(?:context length is|context limit: \d+ \+ \d+ >) (\d+)", said):
            lower = int(context[1]) // 4
        elif re.search(r"max_(?:completion_)?tokens.*(?:too large|at most|less than|> \d)", said):
            lower = sent // 2
        else:
            return False
        if not 64 <= lower < sent:
            return False
        self._cap = min(self._cap, lower)
        self._note(f"{self._model} has no room for an output cap of {sent}; it is now {lower}.")
        return True

    def _drop_field(self, body: dict[str, Any], fault: Exception) -> bool:
        if isinstance(fault, ContextFull):
            return False
        said = str(fault).replace("json_schema", "response_format")
        optional = "|".join(re.escape(name) for name in body if name not in ("model", "messages"))
        named = re.search(rf'"param": ?"({optional})\b', said) or re.search(
            rf"\b({optional})\b", said, re.IGNORECASE
        )
        if not named or (field := named[1].lower()) not in body:
            return False
        self._dropped.add(field)
        then = f"{_CAPS[1]} is sent in its place" if field == _CAPS[0] else "it is left out"
        self._note(f"{self._model} refused the parameter {field}, so {then}.")
        return True
