"""The Responses API, with nothing stored at the provider. It has no seed and no stop strings."""

from collections.abc import Iterator, Sequence
from typing import Any

from mulligan.agents.models.apis.reading import at, objects, reply, text, tool_call, usage
from mulligan.agents.models.faults import Fault
from mulligan.agents.protocols import Message, Reply, Request


class Responses:
    path = "responses"
    caps: tuple[str, ...] = ("max_output_tokens",)

    def required(self, request: Request, messages: Sequence[Message]) -> dict[str, Any]:
        items = [item for message in messages for item in _items(message)]
        # Unlike Chat Completions, it takes a tool to be strict unless told otherwise.
        tools = [{"strict": False, **_flat(t)} if "function" in t else t for t in request.tools]
        return {"input": items, "store": False, **({"tools": tools} if tools else {})}

    def optional(self, request: Request) -> dict[str, Any]:
        fields = dict(request.relayed or {})
        if form := fields.pop("response_format", None):
            fields["text"] = {"format": {"type": form.get("type"), **form.get("json_schema", {})}}
        if request.schema:
            schema = {"name": "move", "strict": True, "schema": request.schema}
            fields["text"] = {"format": {"type": "json_schema", **schema}}
        if request.tools:  # So that reasoning which is not stored can go back with its call.
            fields["include"] = ["reasoning.encrypted_content"]
        if choice := request.tool_choice:
            fields["tool_choice"] = choice if isinstance(choice, str) else _flat(choice)
        return fields

    def read(self, data: Any, cap: int | None) -> tuple[Reply, Any]:
        messages, thinking = _of_type(data, "message"), _of_type(data, "reasoning")
        final = [item for item in messages if item.get("phase") != "commentary"] or messages
        said, refusal = _joined(final, "content", "text"), _joined(final, "content", "refusal")
        counted = usage(at(data, "usage"), "input_tokens", "output_tokens")
        status, error, fault = text(data, "status"), at(data, "error"), None
        if refusal or text(data, "incomplete_details", "reason") == "content_filter":
            fault = Fault.FILTERED
        elif status == "incomplete" or (cap and counted.output == cap):  # llama.cpp does not say.
            fault = Fault.CUT_SHORT
        elif error or status not in ("completed", ""):
            fault = Fault.NO_ANSWER
        calls = {
            "tool_calls": [tool_call(c.get("call_id"), c) for c in _of_type(data, "function_call")],
            # A bare id would name an item that was never stored.
            "reasoning_items": [
                {k: v for k, v in item.items() if k != "status" and v is not None}
                for item in thinking
                if item.get("encrypted_content") or item.get("content")
            ],
        }
        reasoning = _joined(thinking, "content", "text") or _joined(thinking, "summary", "text")
        return reply(said or refusal, counted, reasoning, fault, calls), error


def _items(message: Message) -> Iterator[dict[str, Any]]:
    content, calls = message.get("content"), message.get("tool_calls") or []
    if isinstance(content, list):
        kind = "output_text" if message["role"] == "assistant" else "input_text"
        content = [_part(part, kind) for part in content]
    if message["role"] == "tool":
        call_id = message["tool_call_id"]
        yield {"type": "function_call_output", "call_id": call_id, "output": content}
        return
    yield from message.get("reasoning_items", [])
    if content or not calls:
        yield {"type": "message", "role": message["role"], "content": content}
    for call in calls:
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _part(part: dict[str, Any], kind: str) -> dict[str, Any]:
    if part["type"] == "image_url":
        return {"type": "input_image", "image_url": at(part, "image_url", "url")}
    return part | {"type": kind} if part["type"] == "text" else part


def _flat(tool: dict[str, Any]) -> dict[str, Any]:
    return {"type": "function", **tool["function"]} if "function" in tool else tool


def _of_type(data: Any, kind: str) -> list[dict[str, Any]]:
    return [item for item in objects(data, "output") if item.get("type") == kind]


def _joined(items: list[dict[str, Any]], parts: str, name: str) -> str:
    texts = ("".join(text(part, name) for part in objects(item, parts)) for item in items)
    return "\n".join(filter(None, texts))
