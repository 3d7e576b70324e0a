"""Values out of a server's JSON, which may have any shape."""

import json
from typing import Any

from mulligan.agents.models.faults import Fault
from mulligan.agents.protocols import Message, Reply, Usage


def at(value: Any, *path: str | int) -> Any:
    for key in path:
        try:
            value = value[key]
        except (LookupError, TypeError):
            return None
    return value


def objects(value: Any, *path: str) -> list[dict[str, Any]]:
    found = at(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def text(value: Any, *path: str) -> str:
    found = at(value, *path)
    # JSON can spell half a surrogate pair, which no encoder downstream accepts.
    return found.encode(errors="replace").decode() if isinstance(found, str) else ""


def tool_call(id: Any, function: Any) -> dict[str, Any]:
    """In the form of Chat Completions. Some servers give the arguments as an object."""
    given = at(function, "arguments")
    arguments = json.dumps(given) if isinstance(given, dict) else text(given) or "{}"
    named = {"name": text(function, "name"), "arguments": arguments}
    return {"id": text(id), "type": "function", "function": named}


def reply(said: str, usage: Usage, reasoning: str, fault: Fault | None, calls: Message) -> Reply:
    """`calls` has its `tool_calls`, and whatever the server will want back with them."""
    if not calls["tool_calls"]:
        return Reply(said, usage, reasoning, fault or (None if said.strip() else Fault.NO_ANSWER))
    message = {"role": "assistant", "content": said if said.strip() else None, **calls}
    said = message["content"] or calls["tool_calls"][0]["function"]["arguments"]
    return Reply(said, usage, reasoning, fault, message)


def usage(given: Any, read: str, written: str) -> Usage:
    """`read` and `written` are the API's names for the two counts."""
    input, output = _count(given, read), _count(given, written)
    if not input:  # No prompt is empty: zeros stand for "not counted".
        input, output = None, output or None
    elif total := _count(given, "total_tokens"):
        output = max(output or 0, total - input)  # Gemini leaves thinking out of the completion.
    cached = _count(given, f"{read}_details", "cached_tokens")
    reasoning = _count(given, f"{written}_details", "reasoning_tokens")
    kept = _count(given, f"{read}_details", "cache_write_tokens")
    return Usage(input, cached, output, reasoning, cost(given), kept)


def cost(given: Any) -> float | None:
    """With a user's own key, OpenRouter's `cost` is only its fee. Else it has the upstream cost."""
    fee = _number(given, "cost")
    upstream = _number(given, "cost_details", "upstream_inference_cost")
    if upstream is None:
        return fee
    own_key = at(given, "is_byok")
    own_key = upstream > (fee or 0) if own_key is None else own_key
    return (fee or 0) + upstream if own_key else fee


def _number(value: Any, *path: str) -> float | None:
    number = at(value, *path)
    return number if type(number) in (int, float) and 0 <= number < 1e15 else None


def _count(value: Any, *path: str) -> int | None:
    number = _number(value, *path)
    return None if number is None else int(number)
