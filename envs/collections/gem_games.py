"""One game of GEM, in the collection's process."""

import contextlib
import inspect
import re
from typing import Any

import gem
from gem.envs.registration import ENV_REGISTRY
from reasoning_gym.factory import DATASETS

from mulligan.envs.base import Scene

# No reward tells a win in these: a near miss can pay 0.9, and the winning move 0.1. But each
# congratulates a winner, and nobody else.
_GAMES = """Crosswords FifteenPuzzle Game2048 GuessTheNumber Hangman Mastermind Minesweeper Sokoban
Sudoku TowerofHanoi Wordle WordSearch""".split()
_RUNS_THE_ANSWER = re.compile(r"\b(?:eval|exec|parse_expr|sympify)\(answer\b")


class GemGame:
    name, registry = "gem", ENV_REGISTRY

    @staticmethod
    def refusal(id: str) -> str | None:
        family, _, name = id.partition(":")
        if id == "rg:game_of_life_halting":
            return "takes any answer at all for True, so its wins mean nothing"
        if family == "rg":
            runs = _RUNS_THE_ANSWER.search(inspect.getsource(DATASETS[name][0].score_answer))
            return "would run the model's answer as Python code, unconfined" if runs else None
        if family != "game":
            return "is a data set to download, and Mulligan plays only GEM's game: and rg: ids"
        return None if name.partition("-")[0] in _GAMES else "has no rule for a win that is known"

    def __init__(self, id: str, options: dict[str, Any], seed: int) -> None:
        self._game, self._score = gem.make(id, **options), 0.0
        self._is_question = id.startswith("rg:")
        text, info = self._game.reset(seed=seed)
        self.opening = Scene(_with_suffix(text, info), score=0)
        if self._is_question:
            self.traits = {"objective": "Answer the question rightly.", "turn_limit": 1}
        else:
            objective = f"Win the game of {id.partition(':')[2].partition('-')[0]}."
            self.traits = {"objective": objective, "turn_limit": self._game.max_turns}

    def act(self, action: str) -> Scene:
        if self._is_question:
            return self._mark(action)
        text, reward, terminated, truncated, info = self._game.step(action)
        self._score += float(reward)
        won = terminated and text.startswith("Congratulations!")
        shown = text if terminated or truncated else _with_suffix(text, info)
        lost = terminated and not (won or truncated)
        return Scene(shown, won, lost, score=self._score, truncated=truncated)

    def _mark(self, answer: str) -> Scene:
        """A right answer pays 1, and a near one less. Some scorers choke on a malformed one."""
        with contextlib.suppress(ValueError, TypeError, LookupError, AttributeError):
            self._score = float(self._game.step(answer)[1])
        won = self._score >= 1
        return Scene(f"That is {'right' if won else 'wrong'}.", won, not won, score=self._score)


def _with_suffix(text: str, info: dict[str, Any]) -> str:
    """Most games show their board only there."""
    return f"{text.strip()}\n{info.get('suffix', '')}".strip()
