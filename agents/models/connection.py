"""HTTP to one address, with a deadline for each whole call and the key kept out of all replies."""

import functools
import json
import os
import time
from dataclasses import replace
from typing import Any

import httpx2

from mulligan.agents.models.attempt import Attempt
from mulligan.agents.models.faults import ContextFull, Fault, Transient, Unreachable, classify
from mulligan.agents.protocols import Reply

_tls = functools.cache(httpx2.create_ssl_context)  # Reading the certificates takes 50 ms.


class Connection:
    def __init__(self, base_url: str, path: str, api_key: str | None, timeout: float) -> None:
        self._key, self._headers = api_key, _headers(base_url, api_key)
        self._base_url, self._timeout = base_url, timeout
        self._url = httpx2.URL(f"{base_url}/{path}")
        # A client for each call in flight: a shared pool checks all its connections on every call.
        self._idle: list[_Client] = []

    def post(self, body: dict[str, Any]) -> Attempt:
        """Unless it has an `error`, its reply is yet to be read from what was received."""
        try:
            client = self._idle.pop()
        except IndexError:
            client = _Client(self._headers, self._timeout)
        try:
            response = client.post(self._url, json.dumps(body))
        except (httpx2.ReadTimeout, httpx2.WriteTimeout):
            said = f"{self._base_url} gave no whole reply in {self._timeout:g} s (--timeout)."
            reply = Reply(said, fault=Fault.TIMED_OUT)
            return Attempt(reply, body, error=Transient(said, billed=True))
        except httpx2.RequestError as cause:
            said = f"{self._base_url} gave no answer ({type(cause).__name__}: {cause})."
            said = self.without_key(said)
            if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
                raise Unreachable(said) from None
            return failed(Attempt(Reply(""), body), Transient(said))
        finally:
            self._idle.append(client)
        # A key of letters alone is a placeholder, which a model may well write.
        is_answer = response.is_success and (self._key or "").isalpha()
        text = response.text if is_answer else self.without_key(response.text)
        attempt = Attempt(Reply(""), body, response.status_code, text)
        if response.is_success:
            return attempt
        return failed(attempt, classify(response.status_code, text, response.headers))

    def close(self) -> None:
        while self._idle:
            self._idle.pop().http.close()

    def without_key(self, text: str) -> str:
        # A short key is a local server's placeholder, such as "EMPTY", and may be a plain word.
        return text.replace(self._key, "[key]") if self._key and len(self._key) > 7 else text


def failed(attempt: Attempt, error: BaseException) -> Attempt:
    """The attempt as one that was not billed."""
    fault = Fault.CONTEXT_FULL if isinstance(error, ContextFull) else Fault.ERROR
    return replace(attempt, reply=Reply(str(error), fault=fault), error=error)


class _Client:
    """httpx times each read alone, so a server that sends a byte now and then never times out."""

    def __init__(self, headers: httpx2.Headers, seconds: float) -> None:
        self._seconds, self._deadline = seconds, 0.0
        timeout = httpx2.Timeout(seconds, connect=min(seconds, 10))
        self.http = httpx2.Client(
            headers=headers, timeout=timeout, verify=_tls(), follow_redirects=True
        )

    def post(self, url: httpx2.URL, content: str) -> httpx2.Response:
        self._deadline = time.monotonic() + self._seconds
        return self.http.post(url, content=content, extensions={"trace": self._trace})

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            stream = info["return_value"]
            stream.read = functools.partial(self._read, stream.read)

    def _read(self, read: Any, max_bytes: int, timeout: float | None = None) -> Any:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise httpx2.ReadTimeout("The deadline has passed.")
        return read(max_bytes, left)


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
