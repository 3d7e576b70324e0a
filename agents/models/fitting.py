"""What one server has refused and accepted, and so how a request to it is written."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from mulligan.agents.models import refusals
from mulligan.agents.models.apis import Api
from mulligan.agents.models.breakpoints import has_closing, with_breakpoints
from mulligan.agents.models.faults import BadRequest, ContextFull, Fault, Transient
from mulligan.agents.protocols import Message, Preferred, Reply, Request
from mulligan.agents.reply.marks import ends_in_thinking, has_thinking

_SYSTEM = "the system role"  # It is refused or accepted as a parameter is.
_CACHING = ("prompt_cache_options", "prompt_cache_breakpoint")


class Fitted(NamedTuple):
    fields: dict[str, Any]
    optional: list[str]  # The names of what it could do without.
    chosen: list[str]  # The names of what the user has set.
    cap: int | None


class Fitting:
    def __init__(
        self, api: Api, fields: dict[str, Any], output_cap: int, chosen: Collection[str]
    ) -> None:
        """`fields` go into every request. What the user has `chosen` is never given up."""
        self._api, self._fields, self._cap, self._chosen = api, fields, output_cap, chosen
        self._dropped: set[str] = set()
        self._accepted: set[str] = set()
        self._reasons = self._runs_on = self.writes_to_cache = False

    def fit(self, request: Request) -> Fitted:
        messages = request.messages
        messages = _without_system(messages) if _SYSTEM in self._dropped else messages
        optional = self._optional(request)
        if self.writes_to_cache and not self._dropped & {*_CACHING} and has_closing(messages):
            messages, optional[_CACHING[0]] = with_breakpoints(messages), {"mode": "explicit"}
        required = self._api.required(request, messages)
        own = {*self._chosen, *_insisted_on(request)}
        if own & {"output_cap", *self._api.caps}:  # It may still be sent under its other name.
            own = own - {*self._api.caps} | {self._api.caps[-1]}
        names = [name for name in optional if name not in required and name not in own]
        if any(message.get("role") == "system" for message in messages):
            names.append(_SYSTEM)
        names += _CACHING[1:] if _CACHING[0] in names else ()
        cap = next((optional[name] for name in self._api.caps if name in optional), None)
        return Fitted(required | optional, names, [name for name in optional if name in own], cap)

    def accept(self, fitted: Fitted) -> None:
        self._accepted.update(fitted.optional)

    def stopped(self, reply: Reply, stop: Sequence[str], fitted: Fitted) -> Reply:
        """The reply up to the first stop string, unless the model reasons.

        One can fire inside a draft, which would then be played. So none is sent until the model
        has run on past one, and none once it has been seen to reason.
        """
        if reply.reasoning or has_thinking(reply.text):
            self._reasons = True
            was_sent = "stop" in fitted.fields and "stop" not in self._fields
            is_draft = was_sent and not reply.fault and ends_in_thinking(reply.text)
            return replace(reply, fault=Fault.CUT_SHORT) if is_draft else reply
        ends = [reply.text.index(mark) for mark in stop if mark in reply.text]
        self._runs_on |= bool(ends)
        is_cut = ends and not (reply.fault or reply.message or "stop" in self._fields)
        return replace(reply, text=reply.text[: min(ends)]) if is_cut else reply

    def refit(self, fitted: Fitted, error: BaseException, said: str) -> str | None:
        """Change what the server has refused, and say how. What it once accepted stays."""
        untried = [name for name in fitted.optional if name not in self._accepted]
        if _SYSTEM in untried and refusals.NO_SYSTEM_ROLE.search(said):  # llama.cpp gives it a 500.
            self._dropped.add(_SYSTEM)
            return "has no system role, so that text leads the first user message"
        is_final = not isinstance(error, Transient | ContextFull)  # OpenRouter gives it a 404.
        if "tool_choice" in untried and is_final and refusals.NO_TOOL_CHOICE.search(said):
            return self._drop("tool_choice")
        if not isinstance(error, BadRequest | ContextFull):
            return None
        if fitted.cap and (lower := refusals.lower_cap(said, fitted.cap)):
            if self._fields.keys() & self._api.caps or "output_cap" in self._chosen:
                return None  # It is the user's own.
            self._cap = min(self._cap, lower)
            return f"has no room for an output cap of {fitted.cap}; it is now {lower}"
        name = refusals.refused_parameter(said, untried) if is_final else None
        name = name or (_CACHING[0] if is_final and _CACHING[0] in untried else None)
        return name and self._drop(name)

    def _optional(self, request: Request) -> dict[str, Any]:
        is_safe = self._runs_on and not self._reasons
        request = request if is_safe else replace(request, stop=())
        fields = self._api.optional(request) | self._fields
        if request.temperature is not None:
            fields["temperature"] = request.temperature
        caps = [name for name in self._api.caps if name not in self._dropped]
        size = next((fields[name] for name in self._api.caps if name in fields), self._cap)
        fields = ({} if fields.keys() & caps else dict.fromkeys(caps[:1], size)) | fields
        dropped = self._dropped - _insisted_on(request)
        return {name: value for name, value in fields.items() if name not in dropped}

    def _drop(self, name: str) -> str:
        self._dropped.add(name)
        others = self._api.caps[1:] if name == self._api.caps[0] else ()
        then = f"{others[0]} is sent in its place" if others else "it is left out"
        return f"refused the parameter {name}, so {then}"


def _insisted_on(request: Request) -> set[str]:
    return set() if isinstance(request.temperature, Preferred | None) else {"temperature"}


def _without_system(messages: Sequence[Message]) -> list[Message]:
    """A system message becomes the user's, and leads the user's message that follows it."""
    folded: list[Message] = []
    for before, message in zip([{}, *messages], messages, strict=False):
        if before.get("role") == "system" and message["role"] in ("system", "user"):
            folded[-1]["content"] = _joined(folded[-1]["content"], message["content"])
        else:
            folded.append(message | {"role": "user"} if message["role"] == "system" else message)
    return folded


def _joined(*contents: Any) -> Any:
    """Each is a text, or a list of parts."""
    if all(isinstance(content, str) for content in contents):
        return "\n\n".join(contents)
    lists = ([{"type": "text", "text": c}] if isinstance(c, str) else c for c in contents)
    return [part for parts in lists for part in parts]
