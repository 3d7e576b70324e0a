"""Reads a 200 response, which may or may not hold an answer."""

import json
import math
from typing import Any

from mulligan.agents.models.faults import Fault
from mulligan.agents.protocols import Reply, Usage


def read_completion(body: str) -> tuple[Reply, dict[str, Any]]:
    """The reply, and the error that some gateways put in its place (else empty)."""
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        return Reply(body[:500], fault=Fault.NO_ANSWER), {}
    choice = _at(data, "choices", 0)
    content = _at(choice, "message", "content")
    if isinstance(content, list):
        content = "".join(_text(_at(part, "text")) for part in content)
    text = _text(content)
    reasoning = _at(choice, "message", "reasoning") or _at(choice, "message", "reasoning_content")
    error = _at(data, "error") or _at(choice, "error")
    finish = _text(_at(choice, "finish_reason")).lower()
    fault = None
    if finish in ("length", "max_tokens", "model_length"):
        fault = Fault.CUT_SHORT
    elif finish.startswith("content_filter") or _at(choice, "message", "refusal"):
        fault = Fault.FILTERED
    elif error or finish in ("error", "abort", "insufficient_system_resource") or not text.strip():
        fault = Fault.NO_ANSWER
    reply = Reply(text, _usage(_at(data, "usage")), _text(reasoning), fault)
    return reply, error if isinstance(error, dict) else {}


def _usage(usage: Any) -> Usage:
    input, output = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    if not input:  # No prompt is empty: zeros stand for "not counted".
        input, output = None, output or None
    elif total := _count(usage, "total_tokens"):
        output = max(output or 0, total - input)  # Gemini leaves thinking out of the completion.
    return Usage(
        input,
        _count(usage, "prompt_tokens_details", "cached_tokens"),
        output,
        _count(usage, "completion_tokens_details", "reasoning_tokens"),
        _number(usage, "cost"),
    )


def _at(value: Any, *path: str | int) -> Any:
    for key in path:
        try:
            value = value[key]
        except (LookupError, TypeError):
            return None
    return value


def _text(value: Any) -> str:
    # JSON can spell half a surrogate pair, which no encoder downstream accepts.
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _number(value: Any, *path: str) -> float | None:
    number = _at(value, *path)
    valid = type(number) in (int, float) and 0 <= number < 1e15 and math.isfinite(number)
    return number if valid else None


def _count(value: Any, *path: str) -> int | None:
    number = _number(value, *path)
    return None if number is None else int(number)
