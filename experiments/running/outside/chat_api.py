"""Chat Completions as the proxy serves it: a client's body to a request, and a reply to a body."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from mulligan.agents.protocols import Message, Preferred, Request, Usage

Json = dict[str, Any]


class _Function(BaseModel):
    name: str
    arguments: str


class _Call(BaseModel):
    id: str
    type: Literal["function"] = "function"
    function: _Function


class _Part(BaseModel, extra="allow"):
    type: str
    text: str | None = None


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[_Part] | None = None
    name: str | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None

    def plain(self) -> Message:
        """In the form that most servers take."""
        message = {"role": "", "content": None} | self.model_dump(exclude_none=True)
        if isinstance(self.content, list) and all(part.type == "text" for part in self.content):
            message["content"] = "\n".join(part.text or "" for part in self.content)
        return message | {"role": "system" if self.role == "developer" else self.role}


class _Tool(BaseModel):
    type: Literal["function"]
    function: Json


class _PassedOn(BaseModel):
    response_format: Json | None = None
    parallel_tool_calls: bool | None = None
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None


class _Body(_PassedOn):
    messages: Annotated[list[_Message], Field(min_length=1)]
    tools: list[_Tool] | None = None
    tool_choice: str | Json | None = None
    stop: str | list[str] | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    n: Literal[1] | None = None
    logprobs: Literal[False] | None = None


def read(body: Json) -> Request:
    asked = _Body.model_validate(body)
    tools = [tool.model_dump() for tool in asked.tools or ()]
    fields = asked.model_dump(include={*_PassedOn.model_fields}, exclude_none=True)
    return Request(
        [message.plain() for message in asked.messages],
        stop=[asked.stop] if isinstance(asked.stop, str) else asked.stop or (),
        temperature=None if asked.temperature is None else Preferred(asked.temperature),
        tools=tools,
        tool_choice=asked.tool_choice if tools else None,
        relayed={k: v for k, v in fields.items() if tools or k != "parallel_tool_calls"},
    )


def whole(body: Json, id: str, message: Message, usage: Usage) -> Json:
    finish = "tool_calls" if "tool_calls" in message else "stop"
    about = {"id": f"chatcmpl-{id}", "object": "chat.completion", "created": 0}
    return about | {
        "model": body.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": counts(usage, "prompt_tokens", "completion_tokens"),
    }


def events(body: Json, response: Json) -> Iterator[str]:
    [choice], about = response["choices"], response | {"object": "chat.completion.chunk"}
    delta = dict(choice["message"])
    if calls := delta.get("tool_calls"):
        delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": part, "finish_reason": finish}], "usage": None}
        for part, finish in ((delta, None), ({}, choice["finish_reason"]))
    ]
    if isinstance(options := body.get("stream_options"), dict) and options.get("include_usage"):
        chunks.append({"choices": []})
    yield from (f"data: {json.dumps(about | chunk)}\n\n" for chunk in chunks)
    yield "data: [DONE]\n\n"


def counts(usage: Usage, read: str, written: str) -> Json:
    """`read` and `written` are the API's names for the two."""
    return {
        read: usage.input or 0,
        f"{read}_details": {"cached_tokens": usage.cached or 0, "cache_write_tokens": 0},
        written: usage.output or 0,
        f"{written}_details": {"reasoning_tokens": usage.reasoning or 0},
        "total_tokens": (usage.input or 0) + (usage.output or 0),
    }
