"""One model at one address. It makes one request at a time; retrying is the caller's job."""

import functools
import json
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from mulligan.agents.models.access import Access
from mulligan.agents.models.apis import APIS
from mulligan.agents.models.apis.reading import objects, text
from mulligan.agents.models.attempt import Attempt
from mulligan.agents.models.connection import Connection, failed
from mulligan.agents.models.faults import BadRequest, Fault, Refitted, Transient, classify
from mulligan.agents.models.fitting import Fitting
from mulligan.agents.models.refusals import CAP_REACHED, refused_parameter, stated_context
from mulligan.agents.protocols import Reply, Request


class Endpoint:
    def __init__(
        self,
        model: str,
        access: Access,
        *,
        api: str,
        fields: dict[str, Any],
        output_cap: int,
        chosen: Collection[str],
        timeout: float,
        note: Callable[[str], None],
    ) -> None:
        """`fields` go into every request; `note` hears of each change made for the server."""
        self._model, self._api, self._note = model, APIS[api], note
        self._fitting = Fitting(self._api, fields, output_cap, chosen)
        self._connection = Connection(access, timeout)
        self._context = functools.cache(self._ollamas_context)
        self._changes: dict[str, None] = {}

    def attempt(self, request: Request) -> Attempt:
        fitted = self._fitting.fit(request)
        attempt = self._connection.post(self._api.path, {"model": self._model, **fitted.fields})
        attempt = attempt if attempt.error else self._read(attempt, fitted.cap)
        said = self._connection.secrets.hidden(attempt.received or "")
        attempt = replace(attempt, received=attempt.received and said)
        if not attempt.error:
            if attempt.reply.fault != Fault.NO_ANSWER:
                self._fitting.accept(fitted)
            reply = self._fitting.stopped(attempt.reply, request.stop, fitted)
            self._fitting.writes_to_cache |= reply.usage.cache_write is not None
            context = self._context() if '"fp_ollama"' in said else None
            return replace(attempt, reply=reply, changes=tuple(self._changes), context=context)
        if CAP_REACHED.search(said):
            return replace(attempt, reply=replace(attempt.reply, fault=Fault.CUT_SHORT), error=None)
        if change := self._fitting.refit(fitted, attempt.error, said):
            self._note(note := f"{self._model} {change}.")
            self._changes[note] = None
            return failed(attempt, Refitted(str(attempt.error)))
        is_refused = isinstance(attempt.error, BadRequest)
        if is_refused and (name := refused_parameter(said, fitted.chosen)):
            fix = "Start again without it, or with a value that the model takes."
            refusal = f"{self._model} refuses this run's {name}. {fix} {attempt.error}"
            return replace(attempt, error=BadRequest(refusal))
        return replace(attempt, context=stated_context(said))

    def close(self) -> None:
        self._connection.close()

    def _read(self, attempt: Attempt, cap: int | None) -> Attempt:
        body, without_key = attempt.received or "", self._connection.secrets.hidden
        try:
            data = json.loads(body)
        except (ValueError, RecursionError):
            return replace(attempt, reply=Reply(without_key(body), fault=Fault.NO_ANSWER))
        reply, error = self._api.read(data, cap)
        if isinstance(error, dict) and error:  # Gateways send one where a failure came late.
            code = str(error.get("code"))
            status = int(code) if code.isdecimal() else 400 if "invalid_" in code else 502
            fault = classify(status, without_key(json.dumps(error)), {})
            if not (isinstance(fault, Transient) or reply.usage.input):  # Else it may be billed.
                return failed(attempt, fault)
            reply = replace(reply, text=reply.text or str(fault))
        return replace(attempt, reply=reply)

    def _ollamas_context(self) -> int | None:
        """It cuts a longer prompt without a word. It knows the size once the model is loaded."""
        for loaded in objects(self._connection.get("/api/ps"), "models"):
            if self._model in (name := text(loaded, "name"), name.removesuffix(":latest")):
                return size if type(size := loaded.get("context_length")) is int else None
        return None
