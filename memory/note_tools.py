"""A folder of notes, the tools with which a model uses it, and a model that has those tools."""

import json
from collections.abc import Sequence
from typing import Any, cast

from mulligan.agents.actors.chat import object_of
from mulligan.agents.actors.tools import arguments_of
from mulligan.agents.protocols import Answer, Ask, Message, as_messages
from mulligan.memory.rankers import FullText
from mulligan.tokens import estimate_tokens, fit_tokens

MOST_ROUNDS = 8  # Of tool calls, before one move or after one episode.
MOST_FILES, MOST_NAME, MOST_CHARACTERS = 200, 80, 24_000
MOST_LINES, RESULT_TOKENS = 40, 8000  # That one call gives back.
NOTE_TOOLS = {
    "search_notes": (f"Find the {MOST_LINES} lines of your notes that best match.", "words"),
    "read_note": ("Read a whole file of your notes.", "file"),
    "append_note": ("Add lines to the end of a file of your notes, or start one.", "file", "text"),
    "edit_note": ("Replace a passage that a file of your notes has once.", "file", "old", "text"),
    "write_note": ("Replace a whole file of your notes. Empty text deletes it.", "file", "text"),
}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": about,
            "parameters": object_of({key: {"type": "string"} for key in keys}),
        },
    }
    for name, (about, *keys) in NOTE_TOOLS.items()
]


class Folder:
    """Texts by name. They are never on disk. All that is read shares `room`, in tokens."""

    def __init__(self, files: dict[str, str], room: int) -> None:
        self.files, self._room = files, room
        self.edits: list[dict[str, str]] = []
        self.dropped = 0
        self._read_in_part: set[str] = set()

    def listing(self) -> str:
        sizes = (f"{name} ({len(text.splitlines())})" for name, text in self.files.items())
        return f"Your files, each with its number of lines: {', '.join(sizes) or 'none yet'}."

    def use(self, tool: str, /, **given: Any) -> str:
        """The result of a call, or what was wrong with it."""
        _, *keys = NOTE_TOOLS[tool]
        if lacking := [key for key in keys if not isinstance(given.get(key), str)]:
            return f"Nothing was done: give {lacking[0]} as a string."
        if tool == "search_notes":
            return self._within_room(self._search(given["words"]))
        name = " ".join(given["file"].split())
        if tool == "read_note":
            return self._within_room(self.files.get(name) or "No such file.", name)
        old, text = self.files.get(name, ""), given["text"]
        if tool == "edit_note" and old.count(given["old"]) != 1:
            return "Not written: the file must have that passage exactly once."
        if tool == "write_note" and name in self._read_in_part:
            return "Not written: you have seen only a part of it. Append to it, or edit it."
        if tool != "write_note":
            text = old.replace(given["old"], text) if tool == "edit_note" else f"{old}\n{text}"
        return self._write(name, text.strip(), {"tool": tool} | {k: given[k] for k in keys})

    def _search(self, query: str) -> str:
        lines = [f"{name}: {x}" for name, text in self.files.items() for x in text.splitlines()]
        ranker = FullText()
        for number, line in enumerate(lines):
            ranker.add(number, line)
        found = [lines[number] for number, _ in ranker.top(query, MOST_LINES)]
        return "\n".join(found) or "No line has any of those words."

    def _write(self, name: str, whole: str, edit: dict[str, str]) -> str:
        if not 0 < len(name) <= MOST_NAME or len(whole) > MOST_CHARACTERS:
            return f"Not written: a name has 1 to {MOST_NAME} characters, a file {MOST_CHARACTERS}."
        if name not in self.files and len(self.files) >= MOST_FILES:
            return f"Not written: there are {MOST_FILES} files already. Add to one of them."
        self.edits.append(edit)
        self.files[name] = whole
        if not whole:
            del self.files[name]
        return "Written." if whole else "Deleted."

    def _within_room(self, text: str, name: str = "") -> str:
        size, room = estimate_tokens(text), min(self._room, RESULT_TOKENS)
        self._room -= min(size, room)
        if size <= room:
            return text
        self.dropped += size - room
        self._read_in_part.add(name)
        return f"{fit_tokens(text, room)}\n(There was no room for more.)"


class WithTools:
    """A model that may use the folder before it answers. What it has read stays in its prompts."""

    def __init__(self, model: Ask, folder: Folder, must_use: bool = False) -> None:
        self._model, self._folder, self._must_use = model, folder, must_use
        self.exchanges: list[tuple[list[Message], list[Message]]] = []  # Each with what led to it.
        self._ids = {""}

    def __call__(self, prompt: str | Sequence[Message], **how: Any) -> str:
        asked = as_messages(prompt)
        own = [*(how.get("tools") or ())]
        for rounds_left in reversed(range(MOST_ROUNDS + 1)):
            tools: dict[str, Any] = {"tools": [*own, *TOOLS]}
            if not rounds_left:
                tools = {} if own else tools | {"tool_choice": "none"}
            elif self._must_use and not self.exchanges:
                tools["tool_choice"] = "required"
            reply = cast(Answer, self._model(self._with_exchanges(asked), **how | tools))
            calls = [call for call in reply.tool_calls if call["function"]["name"] in NOTE_TOOLS]
            if not (calls and rounds_left):
                break
            self.exchanges.append((asked[:-1], self._exchange(reply.message, calls)))
        return reply if own else str(reply.message.get("content") or "")

    def _exchange(self, said: Message, calls: list[dict[str, Any]]) -> list[Message]:
        results = []
        for call in calls:
            given = arguments_of(call)
            call["function"]["arguments"] = json.dumps(given, ensure_ascii=False)
            # Some servers give no id, or one for all. Mistral wants nine letters and digits.
            call["id"] = f"note{len(self._ids):05d}" if call["id"] in self._ids else call["id"]
            self._ids.add(call["id"])
            result = self._folder.use(call["function"]["name"], **given)
            results.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        return [said | {"tool_calls": calls}, *results]

    def _with_exchanges(self, asked: list[Message]) -> list[Message]:
        """Those made during steps that the actor has since forgotten are left out too."""
        messages = list(asked)
        for before, exchange in reversed(self.exchanges):
            if len(before) < len(asked) and asked[: len(before)] == before:
                messages[len(before) + 1 : len(before) + 1] = exchange
        return messages
