"""One model at one address. It makes one request at a time; retrying is the caller's job."""

import json
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from mulligan.agents.models.apis import APIS
from mulligan.agents.models.attempt import Attempt
from mulligan.agents.models.connection import Connection, failed
from mulligan.agents.models.faults import BadRequest, Fault, Refitted, Transient, classify
from mulligan.agents.models.fitting import Fitted, Fitting
from mulligan.agents.models.refusals import CAP_REACHED, refused_parameter
from mulligan.agents.protocols import Reply, Request
from mulligan.agents.reply.marks import ends_in_thinking, has_thinking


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
        chosen: Collection[str],
        timeout: float,
        note: Callable[[str], None],
    ) -> None:
        """`fields` go into every request; `note` hears of each change made for the server."""
        self._model, self._api, self._note = model, APIS[api], note
        self._fitting = Fitting(self._api, fields, output_cap, chosen)
        self._connection = Connection(base_url, self._api.path, api_key, timeout)
        self._changes: dict[str, None] = {}

    def attempt(self, request: Request) -> Attempt:
        fitted = self._fitting.fit(request)
        attempt = self._connection.post({"model": self._model, **fitted.fields})
        attempt = attempt if attempt.error else self._read(attempt, fitted.cap)
        if not attempt.error:
            if attempt.reply.fault != Fault.NO_ANSWER:
                self._fitting.accept(fitted)
            reply = self._mind_the_thinking(attempt.reply, fitted)
            return replace(attempt, reply=reply, changes=tuple(self._changes))
        if CAP_REACHED.search(said := attempt.received or ""):
            return replace(attempt, reply=replace(attempt.reply, fault=Fault.CUT_SHORT), error=None)
        if change := self._fitting.refit(fitted, attempt.error, said):
            self._note(note := f"{self._model} {change}.")
            self._changes[note] = None
            return failed(attempt, Refitted(str(attempt.error)))
        if isinstance(attempt.error, BadRequest) and (
            name := refused_parameter(said, fitted.chosen)
        ):
            fix = "Start again without it, or with a value that the model takes."
            refusal = f"{self._model} refuses this run's {name}. {fix} {attempt.error}"
            return replace(attempt, error=BadRequest(refusal))
        return attempt

    def close(self) -> None:
        self._connection.close()

    def _read(self, attempt: Attempt, cap: int | None) -> Attempt:
        body, without_key = attempt.received or "", self._connection.without_key
        try:
            data = json.loads(body)
        except (ValueError, RecursionError):
            return replace(attempt, reply=Reply(body, fault=Fault.NO_ANSWER))
        reply, error = self._api.read(data, cap)
        if isinstance(error, dict) and error:  # Gateways send one where a failure came late.
            code, attempt = str(error.get("code")), replace(attempt, received=without_key(body))
            status = int(code) if code.isdecimal() else 400 if "invalid_" in code else 502
            fault = classify(status, without_key(json.dumps(error)), {})
            if not (isinstance(fault, Transient) or reply.usage.input):  # Else it may be billed.
                return failed(attempt, fault)
            reply = replace(reply, text=reply.text or str(fault))
        return replace(attempt, reply=reply)

    def _mind_the_thinking(self, reply: Reply, fitted: Fitted) -> Reply:
        """A stop string can fire inside a model's reasoning, so a model that reasons gets none."""
        reasons = reply.reasoning or has_thinking(reply.text)
        had_stop = reasons and self._fitting.give_up_stop(fitted)
        if had_stop and not reply.fault and ends_in_thinking(reply.text):
            return replace(reply, fault=Fault.CUT_SHORT)
        return reply
