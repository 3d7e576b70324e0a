"""Actors that make one call for each move."""

from dataclasses import replace
from typing import Any

from mulligan.agents.actors.chat import Chat
from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Ask, Move, View
from mulligan.agents.reply import parse_reply, without_thinking
from mulligan.agents.transcript import RUNS_ON, quote, shrinking


class ReAct:
    """A short thought and an action. With `critique`, each move is a draft for a critic first."""

    style = "react"

    def __init__(
        self,
        model: Ask,
        critic: Ask,
        prompts: Prompts,
        admissible: str,
        reasks: int,
        critique: bool,
    ) -> None:
        self._prompts, self._reasks = prompts, reasks
        self._critic = critic if critique else None
        self._enforced = admissible == "enforced"
        self._chat = Chat(model, prompts, self.style, self._enforced)

    def act(self, view: View) -> Move:
        draft = self._choose(view)
        if not draft.action or not (critique := self._criticise(view, "action", draft.action)):
            return draft
        final = self._choose(view, draft=draft.action, critique=critique)
        return replace(final if final.action else draft, reasks=draft.reasks + final.reasks)

    def _choose(self, view: View, plan: str = "", draft: str = "", critique: str = "") -> Move:
        admissible = view.admissible or ()
        thoughts: list[str] = []
        for reasks in range(self._reasks + 1):
            closing = self._prompts.render(
                "closing",
                admissible=admissible,
                plan=plan,
                draft=draft,
                critique=critique,
                reask=reasks,
                thought="\n".join(thoughts),
                multiline=view.multiline,
                json=self._enforced,
            )
            reply = self._chat.ask(view, closing, self._schema(view) if self._enforced else None)
            thought, action = parse_reply(reply, admissible, view.multiline)
            if self._enforced and admissible and action and action not in admissible:
                continue  # Not every server honours a schema.
            if thought and self.style != "act":
                thoughts.append(thought)
            if action:
                return Move(action, "\n".join(thoughts), reasks, self._chat.forgotten)
        return Move("", "", self._reasks, self._chat.forgotten)

    def _schema(self, view: View) -> dict[str, Any]:
        fields: dict[str, Any] = {} if self.style == "act" else {"thought": {"type": "string"}}
        choices = {"enum": list(view.admissible)} if view.admissible else {}
        fields["action"] = {"type": "string", **choices}
        return {
            "type": "object",
            "properties": fields,
            "required": list(fields),
            "additionalProperties": False,
        }

    def _criticise(self, view: View, kind: str, draft: str) -> str:
        if not (critic := self._critic):
            return ""

        def ask(last: int) -> str:
            prompt = self._prompts.render("critique", kind=kind, draft=draft, **quote(view, last))
            return critic(prompt, stop=RUNS_ON)

        return without_thinking(shrinking(ask, len(view.history)))


class Act(ReAct):
    """Actions with no thoughts."""

    style = "act"


class ChainOfThought(ReAct):
    """Reasons step by step, then answers."""

    style = "cot"
