"""The ways a call goes wrong, by what to do about each."""

import email.utils
import math
import re
import threading
import time
from collections.abc import Mapping
from enum import StrEnum

from mulligan.errors import PlainError
from mulligan.tokens import shorten


class Fault(StrEnum):
    """Why a stored reply is no answer."""

    NO_ANSWER = "no answer"
    CUT_SHORT = "cut short"
    FILTERED = "filtered"
    TIMED_OUT = "timed out"  # The server may have finished it, so it is a call of unknown size.
    CONTEXT_FULL = "context full"  # Replayed, since the actor's next move rests on it.
    PROMPT_CUT = "prompt cut"  # The server answered only a part of the prompt, and billed that.
    DOUBTED = "perhaps cut"  # It counted few tokens. Probes then tell whether it cuts.
    PROBE = "probe"  # It was asked only to test the server.
    ERROR = "request failed"  # An error status, or a connection that broke.


FREE = (Fault.CONTEXT_FULL, Fault.ERROR)


class Refitted(Exception):
    """The server refused something that will now be sent otherwise. Try again at once."""


class Transient(Exception):
    """Try again, after `wait` seconds if the endpoint named a time."""

    def __init__(
        self, message: str, wait: float | None = None, crowded: bool = False, billed: bool = False
    ) -> None:
        super().__init__(message)
        self.wait, self.crowded, self.billed = wait, crowded, billed


class Unreachable(Transient):
    """Nothing listens at the address."""


class Stopped(BaseException):
    """The whole run must stop, and can be resumed. No `except Exception` in a part can hide it."""


class StopSignal:
    """How one worker tells all the others that the run must stop. The first reason is kept."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self.budget: str | None = None  # The setting of the one that is spent, if that is why.
        self._event = threading.Event()

    def set(self, reason: str, budget: str | None = None) -> None:
        if not self.reason:
            self.budget, self.reason = budget, reason or "It was stopped."
        self._event.set()

    def check(self) -> None:
        if self.reason:
            raise Stopped(self.reason)

    def sleep(self, seconds: float) -> None:
        self._event.wait(seconds)
        self.check()


class Broken(PlainError):
    """This episode cannot go on. It ends as an error, never as a loss."""


class Filtered(Broken):
    """A content filter refused this one prompt or reply."""


class ContextFull(Broken):
    """The prompt is too long. A part that can shorten it catches this and asks again."""


class BadReply(Broken):
    """A reply in the wrong form. Raised in a memory, it is counted and the run goes on."""


class BadRequest(Broken):
    """The endpoint refused something in the request."""


REFUSED = (BadRequest, Filtered, ContextFull)  # The same prompt would fare no better another time.
_CONTEXT = re.compile(
    r"context_length_exceeded|maximum context length|exceed_context_size|prompt is too long|"
    r"(?:exceeds?|longer than) (?:the )?(?:available |model\\?'s )?context|input token count|"
    r"maximum (?:model|allowed) length|context length is only",
    re.IGNORECASE,
)
_FILTER = re.compile(r"content_filter|content.management|moderation|flagged", re.IGNORECASE)
_BLOCKED = re.compile(r"blocked|guardrail|policy|firewall", re.IGNORECASE)
_ABOUT_ACCESS = re.compile(r"\b(?:key|token|account|team|ip|country|region)\b", re.IGNORECASE)
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit balance|billing_hard_limit|budget_exceeded|ExceededBudget|"
    r"budget has been exceeded|reached your specified [\w ]{0,20}usage limit",
    re.IGNORECASE,
)
_TOKEN_RATE = re.compile(r"tokens per min|\bTPM\b")
_BAD_KEY = re.compile(r"api.key.(?:not.valid|invalid)|invalid.api.key", re.IGNORECASE)
_BAD_MODEL = re.compile(r"model_not_found|not a valid model|invalid model", re.IGNORECASE)


def classify(status: int, body: str, headers: Mapping[str, str], no_key: str = "") -> BaseException:
    """The fault that an error response stands for."""
    said = f"HTTP {status}: {shorten(body, 600, ' [...]')}"
    if status == 402 and ("in_flight" in body or "retry-after" in headers):  # OpenRouter's passes.
        return Transient(said, _retry_after(headers), crowded=True)
    if status in (413, 429) and _TOKEN_RATE.search(body) and "too large" in body.lower():
        fix = "It counts all of --output-cap, so try a lower one, or --context."
        return BadRequest(f"One request is over the endpoint's limit for a minute. {fix} {said}")
    if status == 402 or _NO_CREDIT.search(body):
        return Stopped(f"The account has no credit left. {said}")
    if status != 429 and (status == 413 or _CONTEXT.search(body)):
        return ContextFull(said)
    is_blocked = status == 403 and _BLOCKED.search(body) and not _ABOUT_ACCESS.search(body)
    if is_blocked or (status in (400, 403) and _FILTER.search(body)):
        return Filtered(f"A content filter refused the prompt. {said}")
    if status in (401, 403) or _BAD_KEY.search(body):
        return Stopped(f"The endpoint refused the API key. {no_key}{said}")
    if status in (404, 405) or _BAD_MODEL.search(body):
        return Stopped(f"The endpoint has no such model, or the base URL is wrong. {said}")
    if status in (408, 409, 425, 429) or status >= 500:
        if _TOKEN_RATE.search(body):
            said += " Such a limit may count all of --output-cap on every call, so try a lower one."
        return Transient(said, _retry_after(headers), crowded=status in (429, 503, 529))
    return BadRequest(f"The endpoint refused the request. {said}")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    try:
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        elif ":" in value:
            seconds = email.utils.parsedate_to_datetime(value).timestamp() - time.time()
        else:
            seconds = float(value)
    except ValueError:
        return None
    return max(seconds, 0) if math.isfinite(seconds) else None
