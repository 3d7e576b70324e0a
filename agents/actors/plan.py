"""An actor that writes a plan, follows it, and plans again when it breaks."""

import re
from dataclasses import replace

from mulligan.agents.actors.react import ReAct
from mulligan.agents.protocols import Move, View
from mulligan.agents.reply.commands import tidy

REPLAN = "replan"


class Planner(ReAct):
    """With `critique`, a critic walks through each plan and the actor revises it before moving."""

    _plan = ""

    def act(self, view: View) -> Move:
        reasks = 0
        if self._plan and not (view.rewound or (view.history and view.history[-1].note)):
            offered = [*view.admissible, REPLAN] if view.admissible else None
            move = self._choose(replace(view, admissible=offered), plan=self._plan)
            if not _is_replan(move):
                return move
            reasks = move.reasks
        self._plan = self._write_plan(view)
        move = self._choose(view, plan=self._plan)
        if _is_replan(move):  # One new plan a step, or it might never move.
            move = replace(move, action="")
        thought = f"Plan:\n{self._plan}\n{move.thought}".strip()
        return replace(move, thought=thought, reasks=reasks + move.reasks)

    def _write_plan(self, view: View) -> str:
        plan = self._ask_for_plan(view, self._plan, critique="")
        if critique := self._criticise(view, "plan", plan):
            return self._ask_for_plan(view, plan, critique)
        return plan

    def _ask_for_plan(self, view: View, plan: str, critique: str) -> str:
        closing = self.prompts.render("plan", plan=plan, critique=critique)
        return self.ask(view, closing).removeprefix("Plan:").strip()


def _is_replan(move: Move) -> bool:
    """A model may write it in the form that the env asks of every action."""
    return re.sub(r"</?\w+>", "", tidy(move.action, {})).lower() == REPLAN
