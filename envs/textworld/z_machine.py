"""The Z-machine. It runs in a `Child`, and imports neither Mulligan nor TextWorld."""

from pathlib import Path
from typing import Any

import jericho


class Machine:
    def __init__(self) -> None:
        self.story = b""
        self.frotz: Any = None

    def start(self, story: bytes) -> dict[str, Any]:
        """Begin a game, and say what the interpreter knows of it."""
        if story != self.story:
            self._load(story)
        text, _ = self.frotz.reset()
        known = self.frotz.is_fully_supported
        return self._reply(text) | {
            "words": self.words,
            "max_score": self.frotz.get_max_score() if known else None,
            "walkthrough": self.frotz.get_walkthrough() if known else None,
        }

    def step(self, command: str) -> dict[str, Any]:
        self.before = self.frotz.get_state()
        # Jericho's own `step` sends UTF-8, in which the interpreter finds no accented name.
        answer = self.frotz.frotz_lib.step(command.encode("latin-1") + b"\n")
        return self._reply(answer.decode("cp1252", "replace"))

    def take_back(self) -> None:
        self.frotz.set_state(self.before)

    def _load(self, story: bytes) -> None:
        # Under a name of ours, since the interpreter treats some file names specially.
        file = Path(f"story.z{story[0]}")
        file.write_bytes(story)
        self.story, self.frotz = story, None
        self.frotz = jericho.FrotzEnv(str(file))
        self.frotz.seed(self.frotz.bindings.get("seed", 1))  # The default is the clock.
        self.words = [(w.word, w.is_verb, w.is_noun) for w in self.frotz.get_dictionary()]

    def _reply(self, text: str) -> dict[str, Any]:
        if self.frotz._emulator_halted():
            raise RuntimeError("the interpreter halted on a fault in the story file")
        if not self.frotz.is_fully_supported:
            return {"text": text}
        return {
            "text": text,
            "won": self.frotz.victory(),
            "lost": self.frotz.game_over(),
            "score": self.frotz.get_score(),
            "state": self.frotz.get_world_state_hash(),
        }
