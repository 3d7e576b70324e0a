"""Actors that make one call for each move."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from mulligan.agents.actors.chat import Chat
from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Ask, Move, View
from mulligan.agents.reply import without_thinking


@dataclass(eq=False, repr=False)
class ReAct:
    """A short thought and an action. With `critique`, each move is a draft for a critic first.

    A subclass overrides `advise` or `act`, and may `ask` the model something in between.
    """

    model: Ask
    critic: Ask
    prompts: Prompts
    admissible: Literal["shown", "hidden", "enforced"]
    reasks: int
    critique: bool

    style = "react"  # The template that gives the form of a reply.

    def act(self, view: View) -> Move:
        draft = self._choose(view, advice := self.advise(view))
        if not draft.action or not (critique := self._criticise(view, "action", draft.action)):
            return draft
        final = self._choose(view, advice, draft=draft.action, critique=critique)
        return replace(final if final.action else draft, reasks=draft.reasks + final.reasks)

    def advise(self, view: View) -> str:
        """What to tell the model before this move. It does not enter the history."""
        return ""

    def ask(self, view: View, question: str) -> str:
        """The model's answer to a question on the episode so far. It takes no step."""
        return without_thinking(self._chat.ask(view, question))

    @cached_property
    def _chat(self) -> Chat:
        return Chat(self.model, self.prompts, self.style, self.admissible == "enforced")

    def _choose(
        self, view: View, advice: str = "", plan: str = "", draft: str = "", critique: str = ""
    ) -> Move:
        admissible, enforced = view.admissible or (), self.admissible == "enforced"
        thoughts: list[str] = []
        for reasks in range(self.reasks + 1):
            closing = self.prompts.render(
                "closing",
                admissible=admissible,
                plan=plan,
                draft=draft,
                critique=critique,
                reask=reasks,
                thought="\n".join(thoughts),
                multiline=view.multiline,
                json=self._chat.as_json,
                style=self.style,
            )
            closing = "\n\n".join(filter(None, [advice, closing]))
            fields = self._fields(view) if enforced else None
            thought, action = self._chat.move(view, closing, fields)
            if enforced and admissible and action and action not in admissible:
                continue  # Not every server honours a schema.
            if thought and self.style != "act":
                thoughts.append(thought)
            if action:
                return Move(action, "\n".join(thoughts), reasks, self._chat.forgotten)
        return Move("", "", self.reasks, self._chat.forgotten)

    def _fields(self, view: View) -> dict[str, Any]:
        fields: dict[str, Any] = {} if self.style == "act" else {"thought": {"type": "string"}}
        choices = {"enum": list(view.admissible)} if view.admissible else {}
        return fields | {"action": {"type": "string", **choices}}

    def _criticise(self, view: View, kind: str, draft: str) -> str:
        if not self.critique:
            return ""
        steps = len(view.history)
        return self.prompts.consult(self.critic, "critique", view, steps, kind=kind, draft=draft)


class Act(ReAct):
    """Actions with no thoughts."""

    style = "act"


class Choose(Act):
    """The server may answer only with an admissible command, which suits a small model."""

    def __init__(
        self, model: Ask, critic: Ask, prompts: Prompts, reasks: int, critique: bool
    ) -> None:
        super().__init__(model, critic, prompts, "enforced", reasks, critique)


class ChainOfThought(ReAct):
    """Reasons step by step, then answers."""

    style = "cot"
