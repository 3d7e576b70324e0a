"""Chat Completions."""

from collections.abc import Sequence
from typing import Any

from mulligan.agents.models.apis.reading import at, objects, reply, text, tool_call, usage
from mulligan.agents.models.faults import Fault
from mulligan.agents.protocols import Message, Reply, Request

# DeepSeek, Kimi and OpenRouter want these back with a tool call, or refuse the next request.
_WANTED_BACK = ("reasoning", "reasoning_content", "reasoning_details")


class ChatCompletions:
    path = "chat/completions"
    # Ollama knows only the first, and OpenAI's reasoning models refuse it out loud.
    caps: tuple[str, ...] = ("max_tokens", "max_completion_tokens")

    def required(self, request: Request, messages: Sequence[Message]) -> dict[str, Any]:
        tools = {"tools": list(request.tools)} if request.tools else {}
        return {"messages": list(messages), **tools}

    def optional(self, request: Request) -> dict[str, Any]:
        fields: dict[str, Any] = {"seed": request.seed, **(request.relayed or {})}
        if request.stop:
            fields["stop"] = list(request.stop)
        if request.schema:
            schema = {"name": "move", "strict": True, "schema": request.schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.tool_choice:
            fields["tool_choice"] = request.tool_choice
        return fields

    def read(self, data: Any, cap: int | None) -> tuple[Reply, Any]:
        choice = at(data, "choices", 0)
        message, error = at(choice, "message"), at(data, "error") or at(choice, "error")
        parts = (text(part, "text") for part in objects(message, "content"))
        said, refusal = text(message, "content") or "".join(parts), text(message, "refusal")
        finish, fault = text(choice, "finish_reason").lower(), None
        if finish in ("length", "max_tokens", "model_length"):
            fault = Fault.CUT_SHORT
        elif finish.startswith("content_filter") or refusal:
            fault = Fault.FILTERED
        elif error or finish in ("error", "abort", "insufficient_system_resource"):
            fault = Fault.NO_ANSWER
        calls = {"tool_calls": [_call(call) for call in objects(message, "tool_calls")]}
        calls |= {name: message[name] for name in _WANTED_BACK if at(message, name)}
        counted = usage(at(data, "usage"), "prompt_tokens", "completion_tokens")
        reasoning = text(message, "reasoning") or text(message, "reasoning_content")
        return reply(said or refusal, counted, reasoning, fault, calls), error


def _call(call: dict[str, Any]) -> dict[str, Any]:
    signature = {"extra_content": call["extra_content"]} if "extra_content" in call else {}
    return tool_call(call.get("id"), call.get("function")) | signature  # Gemini wants it back.
