"""An episode as a conversation that only grows, so that providers' prefix caches hit."""

import json
from dataclasses import replace
from typing import Any

from mulligan.agents.models.faults import ContextFull
from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Ask, Message, Turn, View
from mulligan.agents.transcript import RUNS_ON, about_task

# Saves paying for invented observations. The parser cuts them too, since a server may refuse this.
_STOP = (*RUNS_ON, "\nObservation:")


class Chat:
    def __init__(self, model: Ask, prompts: Prompts, style: str, as_json: bool) -> None:
        self._model, self._prompts, self._style, self._json = model, prompts, style, as_json
        # Kept by what they say, not by their place: a subclass may show the model any view.
        self._openings: dict[View, list[Message]] = {}
        self._turns: dict[Turn, list[Message]] = {}
        self.forgotten = 0

    def ask(self, view: View, closing: str, schema: dict[str, Any] | None = None) -> str:
        """The model's reply to the episode so far. `closing` is said last, and only this once."""
        self.forgotten = min(self.forgotten, max(len(view.history) - 1, 0))
        stop = () if view.multiline or schema else _STOP
        while True:
            try:
                return self._model(self._messages(view, closing), stop=stop, schema=schema)
            except ContextFull:
                remembered = len(view.history) - self.forgotten
                if remembered <= 1:
                    raise
                self.forgotten += (remembered + 1) // 2  # Large cuts are rare, and keep the cache.

    def _opening(self, view: View) -> list[Message]:
        view = replace(view, lessons=tuple(view.lessons), history=(), admissible=None)
        if view not in self._openings:
            system = self._prompts.render(
                "system",
                **about_task(view),
                multiline=view.multiline,
                json=self._json,
                style=self._style,
            )
            first = {"role": "system", "content": system}
            self._openings = {view: [first, self._observed(view.intro)]}
        return self._openings[view]

    def _turn(self, turn: Turn, view: View) -> list[Message]:
        if (known := self._turns.get(turn)) is None:
            said = [{"role": "assistant", "content": self._said(turn, view)}] if turn.action else []
            known = self._turns[turn] = [*said, self._observed(turn.observation, turn.note)]
        return known

    def _observed(self, observation: str, note: str | None = None) -> Message:
        return _user(self._prompts.render("observation", observation=observation, note=note))

    def _said(self, turn: Turn, view: View) -> str:
        """The move in the form asked for, however the model wrote it: models copy their past."""
        if self._json:
            thought = {} if self._style == "act" else {"thought": turn.thought}
            return json.dumps(thought | {"action": turn.action}, ensure_ascii=False)
        action = f"Action:\n```\n{turn.action}\n```" if view.multiline else f"Action: {turn.action}"
        return f"Thought: {turn.thought}\n{action}" if turn.thought else action

    def _messages(self, view: View, closing: str) -> list[Message]:
        parts = list(self._opening(view))
        if self.forgotten:
            parts.append(_user(f"(Your first {self.forgotten} steps are left out.)"))
        for turn in view.history[self.forgotten :]:
            parts += self._turn(turn, view)
        if closing:
            parts.append(_user(closing))
        messages: list[Message] = []
        for part in parts:  # Many chat templates insist that roles alternate.
            if messages and messages[-1]["role"] == part["role"]:
                messages[-1] = _user(f"{messages[-1]['content']}\n\n{part['content']}")
            else:
                messages.append(part)
        return messages


def _user(content: str) -> Message:
    return {"role": "user", "content": content}
