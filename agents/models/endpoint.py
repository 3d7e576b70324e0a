"""One model at one address. It makes a request fit the server; retrying is the caller's job."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from mulligan.agents.models import refusals
from mulligan.agents.models.apis import APIS
from mulligan.agents.models.attempt import Attempt
from mulligan.agents.models.connection import Connection, failed
from mulligan.agents.models.faults import (
    BadRequest,
    ContextFull,
    Fault,
    Passing,
    Refitted,
    classify,
)
from mulligan.agents.protocols import Message, Reply, Request
from mulligan.agents.reply.marks import ends_in_thinking, has_thinking

_SYSTEM = "the system role"  # It is refused or accepted as a parameter is.


class Endpoint:
    def __init__(
        self,
        model: str,
        base_url: str,
        api_key: str | None,
        *,
        api: str,
        fields: dict[str, Any],
        output_cap: int,
        timeout: float,
        note: Callable[[str], None],
    ) -> None:
        """`fields` go into every request; `note` hears of each change made for the server."""
        self._model, self._fields, self._cap, self._note = model, fields, output_cap, note
        self._api = APIS[api]
        self._connection = Connection(base_url, self._api.path, api_key, timeout)
        self._dropped: set[str] = set()
        self._accepted: set[str] = set()
        self._refused_temperatures: set[float | None] = {None}  # Of single calls.

    def attempt(self, request: Request) -> Attempt:
        messages = _without_system(request.messages) if _SYSTEM in self._dropped else None
        required = self._api.required(request, messages or request.messages)
        optional = self._optional(request)
        cap = next((optional[name] for name in self._api.caps if name in optional), None)
        used = [name for name in optional if name not in required]
        used += [_SYSTEM] * any(m.get("role") == "system" for m in messages or request.messages)
        attempt = self._connection.post({"model": self._model, **required, **optional})
        attempt = attempt if attempt.error else self._read(attempt, cap)
        if not attempt.error:
            self._accepted.update(used)
            return replace(attempt, reply=self._mind_the_thinking(attempt.reply, "stop" in used))
        if refusals.reached_the_cap(attempt.received or ""):
            return replace(
                attempt, reply=Reply(attempt.reply.text, fault=Fault.CUT_SHORT), error=None
            )
        if change := self._refit(request, attempt, used, cap):
            self._note(f"{self._model} {change}.")
            return failed(attempt, Refitted(str(attempt.error)))
        return attempt

    def close(self) -> None:
        self._connection.close()

    def _optional(self, request: Request) -> dict[str, Any]:
        fields = self._api.optional(request) | self._fields
        if request.temperature not in self._refused_temperatures:
            fields["temperature"] = request.temperature
        caps = [name for name in self._api.caps if name not in self._dropped]
        size = next((fields[name] for name in self._api.caps if name in fields), self._cap)
        fields = ({} if fields.keys() & caps else dict.fromkeys(caps[:1], size)) | fields
        return {name: value for name, value in fields.items() if name not in self._dropped}

    def _read(self, attempt: Attempt, cap: int | None) -> Attempt:
        try:
            data = json.loads(attempt.received or "")
        except (ValueError, RecursionError):
            return replace(attempt, reply=Reply(attempt.received or "", fault=Fault.NO_ANSWER))
        reply, error = self._api.read(data, cap)
        if isinstance(error, dict) and error:  # Gateways send one where a failure came late.
            code = str(error.get("code"))
            status = int(code) if code.isdecimal() else 400 if "invalid_" in code else 502
            fault = classify(status, self._connection.without_key(json.dumps(error)), {})
            attempt = replace(
                attempt, received=self._connection.without_key(attempt.received or "")
            )
            if not (isinstance(fault, Passing) or reply.usage.input):  # Else it may be billed.
                return failed(attempt, fault)
            reply = replace(reply, text=reply.text or str(fault))
        return replace(attempt, reply=reply)

    def _mind_the_thinking(self, reply: Reply, had_stop: bool) -> Reply:
        """A stop string can fire inside a model's reasoning, so a model that reasons gets none."""
        ours = had_stop and "stop" not in self._fields
        if ours and (reply.reasoning or has_thinking(reply.text)):
            self._dropped.add("stop")
            if not reply.fault and ends_in_thinking(reply.text):
                return replace(reply, fault=Fault.CUT_SHORT)
        return reply

    def _refit(
        self, request: Request, attempt: Attempt, used: list[str], cap: int | None
    ) -> str | None:
        """Change what the server has refused, and say how. What it once accepted stays."""
        said, error = attempt.received or "", attempt.error
        untried = [name for name in used if name not in self._accepted]
        if _SYSTEM in untried and refusals.refuses_system_role(said):  # llama.cpp gives it a 500.
            self._dropped.add(_SYSTEM)
            return "has no system role, so that text leads the first user message"
        is_final = not isinstance(error, Passing | ContextFull)  # OpenRouter gives it a 404.
        if "tool_choice" in untried and is_final and refusals.refuses_tool_choice(said):
            return self._drop("tool_choice")
        if not isinstance(error, BadRequest | ContextFull):
            return None
        if cap and (lower := refusals.lower_cap(said, cap)):
            if self._fields.keys() & self._api.caps:
                return None  # It is the user's own.
            self._cap = min(self._cap, lower)
            return f"has no room for an output cap of {cap}; it is now {lower}"
        name = refusals.refused_parameter(said, untried) if isinstance(error, BadRequest) else None
        own = request.temperature
        sent_own = own != self._fields["temperature"] and own == (attempt.sent or {}).get(
            name or ""
        )
        if name == "temperature" and sent_own:
            self._refused_temperatures.add(own)
            return f"refused a call's temperature of {own}, so such calls get the run's"
        return name and self._drop(name)

    def _drop(self, name: str) -> str:
        self._dropped.add(name)
        others = self._api.caps[1:] if name == self._api.caps[0] else ()
        then = f"{others[0]} is sent in its place" if others else "it is left out"
        return f"refused the parameter {name}, so {then}"


def _without_system(messages: Sequence[Message]) -> list[Message]:
    """A system message becomes the user's, and leads the user's message that follows it."""
    folded: list[Message] = []
    for before, message in zip([{}, *messages], messages, strict=False):
        if before.get("role") == "system" and message["role"] in ("system", "user"):
            both = folded[-1]["content"], message["content"]
            are_texts = all(isinstance(content, str) for content in both)
            folded[-1]["content"] = (
                "\n\n".join(both) if are_texts else [*_parts(both[0]), *_parts(both[1])]
            )
        else:
            folded.append(message | {"role": "user"} if message["role"] == "system" else message)
    return folded


def _parts(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
