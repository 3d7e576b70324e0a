"""One model at one address. It makes a request fit the server; retrying is the caller's job."""

import contextlib
import functools
import json
import os
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import httpx2

from mulligan.agents.models.completion import read_completion
from mulligan.agents.models.faults import (
    BadRequest,
    ContextFull,
    Fault,
    Passing,
    Unreachable,
    classify,
)
from mulligan.agents.protocols import Reply, Request
from mulligan.agents.reply import has_thinking, without_thinking

_CAPS = ("max_tokens", "max_completion_tokens")
_tls = functools.cache(httpx2.create_ssl_context)  # Reading the certificates takes 50 ms.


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
        self._key, self._headers = api_key, _headers(base_url, api_key)
        self._dropped: set[str] = set()
        self._base_url, self._timeout = base_url, httpx2.Timeout(timeout, connect=min(timeout, 10))
        self._url = httpx2.URL(f"{base_url}/chat/completions")
        # A client for each call in flight: a shared pool checks all its connections on every call.
        self._idle: list[httpx2.Client] = []

    def complete(self, request: Request) -> Reply:
        while True:
            body = self._body(request)
            try:
                return self._post(body)
            except (BadRequest, ContextFull) as fault:
                if not (self._lower_cap(body, str(fault)) or self._drop_field(body, fault)):
                    raise

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _take_client(self) -> httpx2.Client:
        with contextlib.suppress(IndexError):
            return self._idle.pop()
        return httpx2.Client(
            headers=self._headers, timeout=self._timeout, verify=_tls(), follow_redirects=True
        )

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
        client = self._take_client()
        try:
            response = client.post(self._url, content=json.dumps(body))
        except httpx2.RequestError as cause:
            said = f"{self._base_url} gave no answer ({type(cause).__name__}: {cause})."
            absent = isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
            raise (Unreachable if absent else Passing)(self._without_key(said)) from None
        finally:
            self._idle.append(client)
        if not response.is_success:
            text = self._without_key(response.text)
            raise classify(response.status_code, text, response.headers)
        is_word = (self._key or "").isalpha()  # A placeholder, which a model may well write.
        reply, inner = read_completion(
            response.text if is_word else self._without_key(response.text)
        )
        if not inner:
            return self._mind_the_thinking(reply, "stop" in body)
        code = str(inner.get("code"))
        fault = classify(
            int(code) if code.isdecimal() else 502,
            self._without_key(json.dumps(inner)),
            response.headers,
        )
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

    def _without_key(self, text: str) -> str:
        # A short key is a local server's placeholder, such as "EMPTY", and may be a plain word.
        return text.replace(self._key, "[key]") if self._key and len(self._key) > 7 else text


def _headers(base_url: str, key: str | None) -> httpx2.Headers:
    """With those that OpenAI's own client takes from the environment."""
    headers = httpx2.Headers({"Authorization": f"Bearer {key or 'none'}", "User-Agent": "mulligan"})
    headers["Accept"] = headers["Content-Type"] = "application/json"
    account = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
    if httpx2.URL(base_url).host.endswith(".openai.com"):
        headers.update({name: os.environ[v] for name, v in account.items() if os.environ.get(v)})
    for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n"):
        name, colon, value = line.partition(":")
        if colon:
            headers[name.strip()] = value.strip()
    return headers
