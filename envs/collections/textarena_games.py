"""One game of TextArena, in the collection's process."""

from typing import Any

import textarena
from textarena.envs.registration import ENV_REGISTRY

from mulligan.envs.base import Scene

# The words of each game's reason for a win. A loss can pay 1 too, as in Slitherlink.
_WINS = dict.fromkeys(
    """Crosswords FifteenPuzzle FrozenLake Game2048 GuessTheNumber Hangman LightsOut LogicPuzzle
    Minesweeper Sokoban Sudoku TowerOfHanoi WordLadder Wordle WordSearch""".split(),
    "Congratulations",
) | {
    "Countdown": "Perfect!",
    "Cryptarithm": "Correct!",
    "Mastermind": "cracked the code",
    "PegJump": "Solved with one peg",
    "RushHour": "Puzzle solved!",
    "Secretary": "Perfect choice!",
    "Slitherlink": "Puzzle solved!",
    "ThreeCardMonte": "Correct!",
}
_NO_WIN = "ends with a score, and does not say whether that is a win"
_REFUSED = {
    **dict.fromkeys(["Blackjack", "Klondike", "Set", "UltimateTexasHoldem"], _NO_WIN),
    **dict.fromkeys(["GuessWho", "TwentyQuestions"], "pays a model of its own, outside any budget"),
    "Bandit": "calls every last choice incorrect, so it cannot be won",
    "BabyAiText": "does not start in TextArena, and is built in as babyai",
}
_STEPS = 100  # Where a game has no turn limit.


class TextArenaGame:
    name, registry = "textarena", ENV_REGISTRY

    @staticmethod
    def refusal(id: str) -> str | None:
        for_several = "is not a one-player game that Mulligan knows, and it plays no opponent"
        return None if _kind(id) in _WINS else _REFUSED.get(_kind(id), for_several)

    def __init__(self, id: str, options: dict[str, Any], seed: int) -> None:
        self._game, self._words = textarena.make(id, **options), _WINS[_kind(id)]
        self._game.reset(num_players=1, seed=seed)
        self._state = state = self._game.state
        if _kind(id) == "FifteenPuzzle":  # It wins by a method that a one-player state lacks.
            state.set_winners = lambda player_ids, reason: state.set_outcome(1, reason)
        self.opening = Scene(self._news())
        self.traits: dict[str, Any] = {"objective": f"Win the game of {id.partition('-')[0]}."}
        if state.max_turns:
            # Most allow a turn more than they say, and an invalid move before each costs none.
            most = (state.max_turns + 1) * (state.error_allowance + 1)
            self.traits |= {"turn_limit": most, "counts_turns": True}
        else:  # A move in 2048 adds a little over 2 to the board.
            self.traits["step_limit"] = max(_STEPS, getattr(self._game, "target_tile", 0))

    def act(self, action: str) -> Scene:
        done, _ = self._game.step(action)
        if not done:
            return Scene(self._news(), rejected=self._state.error_count > 0)
        reward, reason = self._state.rewards[0], str(self._state.game_info[0]["reason"])
        won = reward == 1 and self._words in reason
        forfeit = not won and self._state.game_info[0]["invalid_move"]
        # TextArena shows the player no reason, and that of a loss may give the secret away.
        ending = "You have won." if won else "The game is over, and you have not won."
        ending = f"That move was invalid too. {ending}" if forfeit else ending
        ran_out = not (won or forfeit) and "limit" in reason
        score = None if isinstance(reward, str) else float(reward)  # Some swap it with the reason.
        text = f"{self._news()}\n{ending}".strip()
        return Scene(text, won, not (won or ran_out), score=score, truncated=ran_out)

    def _news(self) -> str:
        """Its wrappers would repeat the whole game in each observation, moves included."""
        messages = self._state.get_current_player_observation()
        own = textarena.ObservationType.PLAYER_ACTION
        # Some games garble the record of a move, and put a number in the place of its text.
        news = (text for _, text, kind in messages if kind != own and isinstance(text, str))
        return "\n".join(text.strip("\n") for text in news)


def _kind(id: str) -> str:
    """The game's folder, which all its ids share."""
    return str(ENV_REGISTRY[id].entry_point).removeprefix("textarena.envs.").partition(".")[0]
