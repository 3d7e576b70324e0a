"""HTTP to one address, with its key kept out of all that comes back."""

import contextlib
import functools
import json
import os
from typing import Any

import httpx2

from mulligan.agents.models.faults import Passing, Unreachable, classify

_tls = functools.cache(httpx2.create_ssl_context)  # Reading the certificates takes 50 ms.


class Connection:
    def __init__(self, base_url: str, path: str, api_key: str | None, timeout: float) -> None:
        self._key, self._headers = api_key, _headers(base_url, api_key)
        self._base_url, self._timeout = base_url, httpx2.Timeout(timeout, connect=min(timeout, 10))
        self._url = httpx2.URL(f"{base_url}/{path}")
        # A client for each call in flight: a shared pool checks all its connections on every call.
        self._idle: list[httpx2.Client] = []

    def post(self, body: dict[str, Any]) -> tuple[str, httpx2.Headers]:
        """A successful response. Any other is raised as its kind of fault."""
        client = self._take_client()
        try:
            response = client.post(self._url, content=json.dumps(body))
        except httpx2.RequestError as cause:
            said = f"{self._base_url} gave no answer ({type(cause).__name__}: {cause})."
            absent = isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
            raise (Unreachable if absent else Passing)(self.without_key(said)) from None
        finally:
            self._idle.append(client)
        if not response.is_success:
            raise classify(response.status_code, self.without_key(response.text), response.headers)
        is_word = (self._key or "").isalpha()  # A placeholder, which a model may well write.
        return response.text if is_word else self.without_key(response.text), response.headers

    def without_key(self, text: str) -> str:
        # A short key is a local server's placeholder, such as "EMPTY", and may be a plain word.
        return text.replace(self._key, "[key]") if self._key and len(self._key) > 7 else text

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _take_client(self) -> httpx2.Client:
        with contextlib.suppress(IndexError):
            return self._idle.pop()
        return httpx2.Client(
            headers=self._headers, timeout=self._timeout, verify=_tls(), follow_redirects=True
        )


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
