"""An episode as a conversation that only grows, so that providers' prefix caches hit."""

import json
import re
from dataclasses import replace
from typing import Any

from mulligan.agents.models.breakpoints import WithClosing
from mulligan.agents.models.faults import ContextFull
from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Ask, Message, Turn, View
from mulligan.agents.reply import Parsed, own_words, parse_reply
from mulligan.agents.reply.asked_forms import asked_forms
from mulligan.agents.transcript import RUNS_ON, about_task

# Saves paying for invented observations. The parser cuts them too, since these are seldom sent.
_STOP = (*RUNS_ON, "\nObservation:")


class Chat:
    def __init__(self, model: Ask, prompts: Prompts, style: str, as_json: bool) -> None:
        self._model, self._prompts, self._style, self.as_json = model, prompts, style, as_json
        self._own_form = prompts.asks_own_form(style)
        # Cached by content and not by step number, since a subclass may pass any view.
        self._openings: dict[View, list[Message]] = {}
        self._turns: dict[Turn, tuple[Message, Message]] = {}
        self._drafts: dict[str, Message] = {}  # This step's moves as they were said, by action.
        self._drafted_after: Turn | None = None
        self._as_said: dict[int, tuple[Turn, Message]] = {}  # The drafts played, by id(turn).
        self.forgotten = 0

    def ask(self, view: View, closing: str, **how: Any) -> str:
        """The model's reply to the episode so far. `closing` is said last, and only this once."""
        self.forgotten = min(self.forgotten, max(len(view.history) - 1, 0))
        self._match_draft(view.history[-1] if view.history else None)
        how = how or {"stop": () if view.multiline else _STOP, "schema": None}
        while True:
            try:
                return self._model(self._messages(view, closing), **how)
            except ContextFull:
                remembered = len(view.history) - self.forgotten
                if remembered <= 1:
                    raise
                self.forgotten += (remembered + 1) // 2  # Large cuts are rare, and keep the cache.

    def move(self, view: View, closing: str, fields: dict[str, Any] | None) -> Parsed:
        """Ask for a move: where there are `fields`, as a JSON object of them."""
        how = {"stop": (), "schema": object_of(fields)} if fields else {}
        reply, admissible = self.ask(view, closing, **how), view.admissible or ()
        parsed = parse_reply(reply, admissible, view.multiline, forms := asked_forms(view))
        if self._own_form:
            said = own_words(reply, admissible, view.multiline, forms)
            self._drafts[parsed.action] = {"role": "assistant", "content": said}
        return parsed

    def _match_draft(self, latest: Turn | None) -> None:
        if latest is not self._drafted_after:
            if latest and latest.action in self._drafts:
                self._as_said[id(latest)] = latest, self._drafts[latest.action]
            self._drafts, self._drafted_after = {}, latest

    def _opening(self, view: View) -> list[Message]:
        view = replace(view, lessons=tuple(view.lessons), history=(), admissible=None)
        if view not in self._openings:
            form = {"multiline": view.multiline, "json": self.as_json, "style": self._style}
            form["tell_limit"] = not (view.counts_turns and view.max_steps == view.turn_limit)
            form["asked_forms"] = [each.name for each in asked_forms(view) if each.name]
            system = self._prompts.render("system", **about_task(view), **form)
            first = {"role": "system", "content": system}
            self._openings = {view: [first, self._observed(view.intro)]}
        return self._openings[view]

    def _history(self, view: View) -> list[Message]:
        messages = []
        for turn in view.history[self.forgotten :]:
            if (known := self._turns.get(turn)) is None:
                observed = self._observed(turn.observation, turn.note)
                known = self._turns[turn] = self._rewritten(turn, view), observed
            if turn.action:
                messages.append(self._as_said.get(id(turn), (turn, known[0]))[1])
            messages.append(known[1])
        return messages

    def _observed(self, observation: str, note: str | None = None) -> Message:
        return _user(self._prompts.render("observation", observation=observation, note=note))

    def _rewritten(self, turn: Turn, view: View) -> Message:
        """The move in the form asked for, however the model wrote it: models copy their past."""
        if self.as_json:
            thought = {} if self._style == "act" else {"thought": turn.thought}
            said = json.dumps(thought | {"action": turn.action}, ensure_ascii=False)
        else:
            action = f"\n```\n{turn.action}\n```" if view.multiline else f" {turn.action}"
            said = f"Action:{action}"
            label = "" if self._own_form and re.match(r"\w+:", turn.thought) else "Thought: "
            said = f"{label}{turn.thought}\n{said}" if turn.thought else said
        return {"role": "assistant", "content": said}

    def _messages(self, view: View, closing: str) -> list[Message]:
        parts = list(self._opening(view))
        if self.forgotten:
            parts.append(_user(f"(Your first {self.forgotten} steps are left out.)"))
        parts += self._history(view)
        messages: list[Message] = []
        for part in parts:  # Many chat templates insist that the assistant speaks every other turn.
            if part["role"] == "user" and messages[-1]["role"] in ("user", "tool"):
                joined = f"{messages[-1]['content']}\n\n{part['content']}"
                messages[-1] = messages[-1] | {"content": joined}
            else:
                messages.append(part)
        if closing:  # The last message is always an observation.
            text = WithClosing.of(messages[-1]["content"], f"\n\n{closing}")
            messages[-1] = messages[-1] | {"content": text}
        return messages


def object_of(fields: dict[str, Any]) -> dict[str, Any]:
    """A JSON schema with these fields and no others."""
    only_these = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **only_these}


def _user(content: str) -> Message:
    return {"role": "user", "content": content}
