"""A model as evaluator. What it says is an opinion, and never a win."""

import re

from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Ask
from mulligan.records import Episode, Outcome, Verdict

EVERY = 5  # Steps between opinions.
SHOWN = 20  # Steps quoted, so that the cost grows with an episode's length and not its square.
_OPINIONS = {
    "stuck": "In a model's opinion the player was stuck.",
    "done": "In a model's opinion the objective was met, though the env did not say so.",
}


class ModelEvaluator:
    def __init__(self, model: Ask, prompts: Prompts) -> None:
        self._model, self._prompts = model, prompts

    def evaluate(self, episode: Episode) -> Verdict | None:
        count = len(episode.steps)
        if count % EVERY:
            return None
        reply = self._prompts.consult(self._model, "evaluate", episode, min(count, SHOWN))
        said = re.search(r"(?:verdict\W+|^\W*)(continue|stuck|done)\W*$", reply, re.I | re.M)
        if not said or said[1].lower() not in _OPINIONS:
            return None
        why = re.search(r"reason\W+(.{1,300})", reply, re.IGNORECASE)
        reason = f"{_OPINIONS[said[1].lower()]} {why[1] if why else ''}".strip()
        evidence = tuple(range(count - EVERY + 1, count + 1))
        return Verdict(Outcome.STALL, reason, evidence, opinion=True)
