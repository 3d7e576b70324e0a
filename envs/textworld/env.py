"""Plays one story file at a time. Subclasses say where a task's game comes from."""

import re
from pathlib import Path
from typing import Any

from mulligan.envs.base import EngineError, Reward, Scene, TextEnv, short_hash
from mulligan.envs.process.child import Child
from mulligan.envs.textworld import cache
from mulligan.envs.textworld.commands import ONE_AT_A_TIME, Gate
from mulligan.envs.textworld.logic import Logic
from mulligan.envs.textworld.screen import Screen, read_screen

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013", "''\"\"---")
_WALK = r"(?:go|move|head|walk|travel) (?:to )?(?:the )?(north|south|east|west)\.?"


class StoryEnv(TextEnv):
    def __init__(self, reward: Reward = "sparse") -> None:
        super().__init__(reward)
        cache.version()
        self._machine = Child(f"{Path(__file__).with_name('z_machine.py')}:Machine", deadline=20)
        self._maker = cache.new_maker()
        self._logic: Logic | None = None
        self._walkthrough: list[str] | None = None

    def game(self, task: str) -> cache.Game:
        raise NotImplementedError

    def start(self, task: str) -> Scene:
        game = self.game(task)
        reply = self._machine.call("start", game.story)
        self._gate = Gate(game.story[0], reply["words"])
        self._logic = Logic(game.description) if game.description else None
        self._score: int | None = None
        known = {"objective": "Finish the game, scoring as many points as you can.", **reply}
        if self._gate.is_textworld:
            self._machine.call("step", "tw-trace-actions")
            self._machine.call("step", "tw-extra-infos score")
            # Last, so that a player's "again" repeats nothing of the above.
            goal = read_screen(self._machine.call("step", "goal")["text"], textworld=True)
            known["objective"], self._score = goal.text or known["objective"], 0
        known["fingerprint"] = short_hash(game.story)
        known |= {key: value for key, value in (game.description or {}).items() if value}
        self.objective, self.fingerprint = known["objective"], known["fingerprint"]
        self.max_score, self._walkthrough = known["max_score"], known["walkthrough"]
        self._reply = reply
        return self._show(read_screen(reply["text"], self._gate.is_textworld).text)

    def act(self, action: str) -> Scene:
        if not self._machine.running:
            raise EngineError("The engine has stopped. Call reset() to start it again.")
        command = action.strip()
        listed = self._logic.admissible if self._logic else []
        if refusal := self._gate.refusal(command, command.lower() in map(str.lower, listed)):
            return self._show(refusal, rejected=True)
        reply = self._machine.call("step", command)
        screen = read_screen(reply["text"], self._gate.is_textworld)
        if len(screen.events) > 1:  # As in "drop all" or "take key and map".
            self._machine.call("take_back")
            return self._show(ONE_AT_A_TIME, rejected=True)
        if self._logic and screen.events:
            self._logic.follow(screen.events[0])
        self._reply = reply
        self._score = self._score if screen.score is None else screen.score
        won = self._is_win(command, screen)
        lost = not won and (screen.over or reply.get("lost", False))
        rejected = not screen.events if self._gate.is_textworld else None
        return self._show(screen.text, won=won, lost=lost, rejected=rejected)

    def repair(self, action: str) -> str:
        command = re.sub(r"[^\S\n]+", " ", action.translate(_TYPOGRAPHY)).strip()
        walk = re.fullmatch(_WALK, command, re.IGNORECASE)
        return f"go {walk[1].lower()}" if walk else command

    def walkthrough(self) -> list[str] | None:
        return list(self._walkthrough) if self._walkthrough else None

    def unmet(self) -> list[str]:
        return self._logic.unmet() if self._logic else []

    def close(self) -> None:
        self._machine.close()
        self._maker.close()

    def _is_win(self, command: str, screen: Screen) -> bool:
        return bool(self._reply.get("won", screen.won))

    def _show(self, text: str, **outcome: Any) -> Scene:
        return Scene(
            text,
            admissible=self._logic.admissible if self._logic else None,
            score=self._reply.get("score", self._score),
            state=self._logic.state if self._logic else self._reply.get("state"),
            **outcome,
        )
