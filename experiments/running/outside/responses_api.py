"""The Responses API as the proxy serves it. A request is first put in the form of a chat."""

import json
from collections.abc import Iterator
from typing import Any

from mulligan.agents.protocols import Message, Request, Usage
from mulligan.experiments.running.outside import chat_api
from mulligan.experiments.running.outside.chat_api import Json

_OF_A_FUNCTION = ("name", "description", "parameters", "strict")


def read(body: Json) -> Request:
    if body.get("previous_response_id") or body.get("conversation"):
        raise ValueError("No response is stored, so send the whole conversation as `input`")
    items = body["input"]
    items = [{"role": "user", "content": items}] if isinstance(items, str) else items
    first = (
        [{"role": "system", "content": body["instructions"]}] if body.get("instructions") else []
    )
    tools = [{"type": "function", "function": function} for _, function in _functions(body)]
    chat = body | {"messages": _messages([*first, *items]), "tools": tools}
    if isinstance(choice := body.get("tool_choice"), dict):
        chat["tool_choice"] = {"type": "function", "function": {"name": choice["name"]}}
    if form := dict((body.get("text") or {}).get("format") or {}):
        kind = form.pop("type")
        chat["response_format"] = {"type": kind, **({kind: form} if form else {})}
    return chat_api.read(chat)


def _functions(body: Json) -> Iterator[tuple[Json, Json]]:
    """Each as its client calls it, and as the model is shown it. A chat has no namespaces."""
    for tool in body.get("tools") or ():
        space = {"namespace": tool["name"]} if tool["type"] == "namespace" else {}
        for each in tool["tools"] if space else [tool]:
            if each["type"] != "function":
                raise ValueError(f"Only function tools are served, and not {each['type']!r:.40}")
            called = space | {"name": each["name"]}
            shown = {key: each[key] for key in _OF_A_FUNCTION if each.get(key) is not None}
            yield called, shown | {"name": _flat(called)}


def _flat(call: Json) -> str:
    return "__".join(filter(None, [call.get("namespace"), call["name"]]))


def _messages(items: list[Json]) -> list[Message]:
    messages: list[Message] = []
    for item in items:
        match item.get("type", "message"):
            case "message":
                messages.append({"role": item["role"], "content": _content(item["content"])})
            case "function_call":
                if not messages or messages[-1]["role"] != "assistant":
                    messages.append({"role": "assistant"})
                function = {"name": _flat(item), "arguments": item["arguments"]}
                call = {"id": item["call_id"], "function": function}
                messages[-1].setdefault("tool_calls", []).append(call)
            case "function_call_output":
                said = {"tool_call_id": item["call_id"], "content": _content(item["output"])}
                messages.append({"role": "tool"} | said)
            case other if other != "reasoning":
                raise ValueError(f"Items of the type {other!r:.40} are not served")
    return messages


def _content(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    return [
        {"type": "image_url", "image_url": {"url": part["image_url"]}}
        if part["type"] == "input_image"
        else {"type": "text", "text": part["text"]}
        for part in content
    ]


def whole(body: Json, id: str, message: Message, usage: Usage) -> Json:
    calls, output = message.get("tool_calls", []), list[Json]()
    if message["content"] or not calls:
        text = {"type": "output_text", "text": message["content"], "annotations": []}
        output.append({"type": "message", "role": "assistant", "content": [text]})
    names = {function["name"]: called for called, function in _functions(body)}
    for call in calls:
        function = call["function"] | names.get(call["function"]["name"], {})
        output.append({"type": "function_call", "call_id": call["id"], **function})
    done = {"status": "completed"}
    usual: Json = {"model": None, "tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    return {"id": f"resp_{id}", "object": "response", "created_at": 0} | {
        **{key: body.get(key, value) for key, value in usual.items()},
        **done,
        "output": [item | done | {"id": f"item_{id}_{n}"} for n, item in enumerate(output)],
        "usage": chat_api.counts(usage, "input_tokens", "output_tokens"),
    }


def events(body: Json, response: Json) -> Iterator[str]:
    for number, (kind, fields) in enumerate(_events(response)):
        event = {"type": f"response.{kind}", "sequence_number": number, **fields}
        yield f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


def _events(response: Json) -> Iterator[tuple[str, Json]]:
    begun = {"status": "in_progress"}
    yield "created", {"response": response | begun | {"output": [], "usage": None}}
    for index, item in enumerate(response["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        if item["type"] == "message":
            [part], within = item["content"], place | {"content_index": 0, "logprobs": []}
            yield "output_item.added", place | {"item": item | begun | {"content": []}}
            yield "content_part.added", within | {"part": part | {"text": ""}}
            yield "output_text.delta", within | {"delta": part["text"]}
            yield "output_text.done", within | {"text": part["text"]}
            yield "content_part.done", within | {"part": part}
        else:
            yield "output_item.added", place | {"item": item | begun | {"arguments": ""}}
            yield "function_call_arguments.delta", place | {"delta": item["arguments"]}
            called = {key: item[key] for key in ("name", "arguments")}
            yield "function_call_arguments.done", place | called
        yield "output_item.done", place | {"item": item}
    yield "completed", {"response": response}
