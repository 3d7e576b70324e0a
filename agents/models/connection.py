"""HTTP to one address, with a deadline for each whole call and secrets kept out of all replies."""

import contextlib
import functools
import json
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import httpx2
import openai

from mulligan.agents.models.access import Access, is_loopback
from mulligan.agents.models.attempt import Attempt
from mulligan.agents.models.faults import ContextFull, Fault, Transient, Unreachable, classify
from mulligan.agents.models.secrets import Secrets
from mulligan.agents.protocols import Reply

_tls = functools.cache(httpx2.create_ssl_context)  # Reading the certificates takes 50 ms.
_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class Connection:
    def __init__(self, access: Access, timeout: float) -> None:
        self._access, self._timeout = access, timeout
        self.secrets = Secrets(access.key, access.headers.values())
        # A client for each call in flight: a shared pool checks all its connections on every call.
        self._idle: list[_Client] = []

    def post(self, path: str, body: dict[str, Any]) -> Attempt:
        """Unless it has an `error`, its reply is yet to be read from what was received."""
        url = self._access.url
        try:
            response, text = self._exchange(path, body)
        except (httpx2.ReadTimeout, httpx2.WriteTimeout):
            said = f"{url} gave no whole reply in {self._timeout:g} s (--timeout)."
            reply = Reply(said, fault=Fault.TIMED_OUT)
            return Attempt(reply, body, error=Transient(said, billed=True))
        except httpx2.RequestError as cause:
            said = self.secrets.hidden(f"{url} gave no answer ({type(cause).__name__}: {cause}).")
            if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
                raise Unreachable(said) from None
            return failed(Attempt(Reply(""), body), Transient(said))
        if response.is_success:
            text = self.secrets.hidden_in_reply(text)
            return Attempt(Reply(""), body, response.status_code, text)
        text = self.secrets.hidden(text)
        fault = classify(response.status_code, text, response.headers, self._access.no_key)
        return failed(Attempt(Reply(""), body, response.status_code, text), fault)

    def get(self, path: str) -> Any:
        """The JSON at a path from the server's root, or None."""
        url = str(httpx2.URL(self._access.url).join(path))
        with contextlib.suppress(openai.APIError, ValueError), self._client() as client:
            return client.get(url, cast_to=httpx2.Response, options={"timeout": 5}).json()
        return None

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _exchange(self, path: str, body: dict[str, Any]) -> tuple[httpx2.Response, str]:
        """The client times each read alone, and a server may send a byte now and then."""
        deadline, content, received = time.monotonic() + self._timeout, json.dumps(body), []
        with self._client() as client:
            try:
                response = client.post(
                    path, cast_to=httpx2.Response, content=content.encode(), stream=True
                )
            except openai.APIStatusError as refusal:
                return refusal.response, refusal.response.text
            except openai.APIConnectionError as error:
                raise error.__cause__ or error from None
            with contextlib.closing(response):
                for piece in response.iter_text():
                    received.append(piece)
                    if time.monotonic() > deadline:
                        raise httpx2.ReadTimeout("The deadline has passed.")
        return response, "".join(received)

    @contextlib.contextmanager
    def _client(self) -> Iterator["_Client"]:
        try:
            client = self._idle.pop()
        except IndexError:
            client = _Client(self._access, self._timeout)
        try:
            yield client
        finally:
            self._idle.append(client)


def failed(attempt: Attempt, error: BaseException) -> Attempt:
    """The attempt as one that was not billed."""
    fault = Fault.CONTEXT_FULL if isinstance(error, ContextFull) else Fault.ERROR
    return replace(attempt, reply=Reply(str(error), fault=fault), error=error)


class _Client(openai.OpenAI):
    """It sends only the headers that are meant for its address, whatever the environment holds."""

    def __init__(self, access: Access, seconds: float) -> None:
        timeout, key = httpx2.Timeout(seconds, connect=min(seconds, 10)), access.key or "none"
        # A proxy that the environment names could not reach this machine's own servers.
        http = httpx2.Client(
            verify=_tls(), follow_redirects=True, trust_env=not is_loopback(access.url)
        )
        super().__init__(
            api_key=key, base_url=access.url, timeout=timeout, max_retries=0, http_client=http
        )
        headers = httpx2.Headers({"Authorization": f"Bearer {key}", "User-Agent": "mulligan"})
        headers["Accept"] = headers["Content-Type"] = "application/json"
        if httpx2.URL(access.url).host.endswith(".openai.com"):
            account = {name: os.environ[v] for name, v in _ACCOUNT.items() if os.environ.get(v)}
            headers.update(account)
        headers.update(access.headers)
        self._own_headers: dict[str, Any] = {name.title(): value for name, value in headers.items()}
        self._custom_headers = {}

    @property
    def default_headers(self) -> dict[str, Any]:
        return self._own_headers
