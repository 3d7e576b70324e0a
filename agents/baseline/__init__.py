"""The rule-based baseline: a floor and a demonstration, for runs with no model.

It sees what a model would see. Nothing passes between episodes but the text of a lesson.
"""

import random
import re
from collections.abc import Sequence
from dataclasses import replace

from mulligan.agents.baseline.chores import Chores
from mulligan.agents.baseline.explorer import Explorer
from mulligan.agents.baseline.rooms import Rooms
from mulligan.agents.protocols import Move, Turn, View
from mulligan.records import Episode, Lesson, Outcome, Step

_MISTAKES: dict[str, str] = {
    Outcome.LOOP: "I went round in circles",
    Outcome.STALL: "I stopped making progress",
}


def can_play(view: View) -> bool:
    """The rules choose among admissible commands; they cannot write an answer or a program."""
    return bool(view.admissible) and not view.multiline


class RuleActor:
    """`env_baseline` is the player that an env brings, which then stands in for these rules."""

    def __init__(self, seed: int = 0, env_baseline: type | None = None) -> None:
        self._rng, self._own = random.Random(seed), env_baseline and env_baseline(seed)
        self._player: Explorer | None = None

    def act(self, view: View) -> Move:
        if self._own:
            said = self._own.act(view)
            if isinstance(said, str):
                return Move(said)
            return said if isinstance(said, Move) else Move(*said)
        if not view.admissible:
            return Move("", "The rules need admissible commands to choose from.")
        if self._player and len(self._player.done) == len(view.history) - 1:
            self._player.observe(view.history[-1].action, view.observation)
        else:
            self._player = _replay(view, view.history, view.lessons)
        move = self._player.choose(view.admissible, self._rng)
        if self._player.misled:
            self._player = _replay(view, view.history, [])
            move = self._player.choose(view.admissible, self._rng)
        return move


class RuleReflector:
    def __init__(
        self, carry_forward: bool = True, env_baseline: type | None = None, rewinds: bool = False
    ) -> None:
        self._carry_forward, self._own = carry_forward, env_baseline and env_baseline(0)
        self._blame = getattr(self._own, "blame", None) if rewinds else None

    def reflect(self, episode: Episode) -> Lesson:
        if self._own and hasattr(self._own, "reflect"):
            known = episode if self._carry_forward else replace(episode, lessons=[])
            blamed = self._blame(episode) if self._blame else None
            return Lesson(self._own.reflect(known) or "", "rules", blamed)
        player = _replay(episode, episode.steps, episode.lessons if self._carry_forward else [])
        if player.misled:
            player = _replay(episode, episode.steps, [])
        if episode.won:
            return Lesson(f"I won. {player.knowledge()}", "rules")
        cause = _MISTAKES.get(episode.outcome or "", "I ran out of steps")
        mistake = f"{cause} {player.shortfall()}"
        if episode.outcome == Outcome.LOST and player.done:
            player.lose()
            mistake = "My last move lost the game"
        parts = [f"{mistake}.", player.knowledge(), f"Plan: {player.plan()}."]
        return Lesson(" ".join(filter(None, parts)), "rules")


class RuleDistiller:
    def __init__(self, env_baseline: type | None = None) -> None:
        self._own = env_baseline

    def distil(self, episodes: Sequence[Episode]) -> list[str]:
        """Where one task's things turned up, in words that hold for other tasks."""
        if hasattr(self._own, "reflect"):
            text = RuleReflector(False, self._own).reflect(episodes[-1]).text
            return [text] if text else []
        players = [_replay(episode, episode.steps, []) for episode in episodes]
        return sorted({sentence for player in players for sentence in player.generalities()})


def _replay(game: View | Episode, steps: Sequence[Turn | Step], lessons: Sequence[str]) -> Explorer:
    """A player that has read the lessons and seen the steps."""
    kind = next((k for k in (Chores, Rooms) if k.suits(game.objective, game.intro)), Explorer)
    player = kind(game.objective)
    for lesson in lessons:
        player.read(_digest(kind(game.objective), game.intro, lesson))
    player.observe(None, game.intro)
    for step in steps:
        player.observe(step.action, step.observation)
    return player


def _digest(reader: Explorer, intro: str, lesson: str) -> str:
    """A transcript is read as the lesson that it would have given; other text as it stands."""
    _, *turns = re.split(r"(?m)^> (.*)$", re.sub(r"(?m)^Thought: .*", "", lesson))
    if not turns:
        return lesson
    for action, text in zip([None, *turns[::2]], [intro, *turns[1::2]], strict=True):
        reader.observe(action, text)
    if "You lost" in turns[-1]:
        reader.lose()
    return f"{reader.knowledge()} Plan: {reader.plan()}."
