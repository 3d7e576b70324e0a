"""An actor that moves by a native tool call. Its history holds calls and results as such."""

import contextlib
import json
from functools import cached_property
from typing import Any

from mulligan.agents.actors.chat import Chat, object_of
from mulligan.agents.actors.react import ReAct
from mulligan.agents.models.apis.reading import text
from mulligan.agents.protocols import Answer, Message, Turn, View
from mulligan.agents.reply import Parsed, parse_reply, without_thinking
from mulligan.agents.reply.asked_forms import asked_forms, one_command
from mulligan.agents.reply.commands import by_lower_case
from mulligan.agents.reply.labels import thought_in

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
        admissible, forms = view.admissible or (), asked_forms(view)
        if not (isinstance(reply, Answer) and reply.tool_calls):
            return parse_reply(reply, admissible, view.multiline, forms)
        call = reply.tool_calls[0]  # Any other was made before this one's result was known.
        given = arguments_of(call) if call["function"]["name"] == TOOL else {}
        thought, action = text(given, "thought").strip(), text(given, "command")
        call["function"]["arguments"] = json.dumps(given, ensure_ascii=False)  # As servers want.
        if not view.multiline:
            action = one_command(action, by_lower_case(admissible), forms)
        elif action.lstrip().startswith("```"):
            action = parse_reply(action, multiline=True, forms=forms).action
        beside = thought_in(without_thinking(reply.message.get("content") or ""))
        self._drafts[action] = reply.message | {"content": beside or None, "tool_calls": [call]}
        return Parsed(thought or beside, action) if action.strip() else Parsed("", "")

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


def arguments_of(call: dict[str, Any]) -> dict[str, Any]:
    """Models break lines inside strings, and some encode the whole twice."""
    given = call["function"]["arguments"]
    with contextlib.suppress(ValueError, RecursionError):
        while isinstance(given, str):
            given = json.loads(given, strict=False)
    return given if isinstance(given, dict) else {}
