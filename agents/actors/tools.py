"""An actor that moves by a native tool call. Its history holds calls and results as such."""

import json
from functools import cached_property
from typing import Any

from mulligan.agents.actors.chat import Chat, object_of
from mulligan.agents.actors.react import ReAct
from mulligan.agents.protocols import Answer, Message, Turn, View
from mulligan.agents.reply import Parsed, parse_reply, without_thinking

TOOL = "act"
_ABOUT = "Play one action in the world. The result is what you then observe."
_THOUGHT = {"type": "string", "description": "Where you stand, and what comes next."}
_COMMAND = {"type": "string", "description": "One action, exactly as the world expects it."}


class ToolCaller(ReAct):
    style = "tools"

    @cached_property
    def _chat(self) -> Chat:
        return _ToolChat(self.model, self.prompts, self.style, as_json=False)


class _ToolChat(Chat):
    def move(self, view: View, closing: str, fields: dict[str, Any] | None) -> Parsed:
        command = _COMMAND | (fields["action"] if fields else {})
        parameters = object_of({"thought": _THOUGHT, "command": command})
        function = {"name": TOOL, "description": _ABOUT, "parameters": parameters}
        tool = {"type": "function", "function": function | ({"strict": True} if fields else {})}
        reply = self.ask(view, closing, tools=[tool], tool_choice="required")
        admissible = view.admissible or ()
        if not (isinstance(reply, Answer) and reply.tool_calls):
            return parse_reply(reply, admissible, view.multiline)
        # Any further call was made before the first one's result was known.
        call, beside = reply.tool_calls[0], without_thinking(reply.message.get("content") or "")
        thought, action = parse_reply(call["function"]["arguments"], admissible, view.multiline)
        if call["function"]["name"] != TOOL or not _is_json(call["function"]["arguments"]):
            return Parsed("", "")
        self._drafts[action] = reply.message | {"content": beside or None, "tool_calls": [call]}
        return Parsed(thought or beside, action)

    def _history(self, view: View) -> list[Message]:
        messages, taken = super()._history(view), {""}
        for place, message in enumerate(messages):
            if message["role"] == "assistant":
                [call] = message["tool_calls"]
                # Some servers give no id, or one for all. Mistral wants nine letters and digits.
                id = f"move{place:05d}" if call["id"] in taken else call["id"]
                taken.add(id)
                messages[place] = message | {"tool_calls": [call | {"id": id}]}
                messages[place + 1] = messages[place + 1] | {"role": "tool", "tool_call_id": id}
        return messages

    def _rewritten(self, turn: Turn, view: View) -> Message:
        """For a move that this model did not make as a call."""
        given = json.dumps({"thought": turn.thought, "command": turn.action}, ensure_ascii=False)
        call = {"id": "", "type": "function", "function": {"name": TOOL, "arguments": given}}
        return {"role": "assistant", "content": None, "tool_calls": [call]}


def _is_json(text: str) -> bool:
    """A server would refuse a history with arguments that are not."""
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
