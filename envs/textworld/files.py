"""A user's own story files: TextWorld's, with the .json beside each, or any Z-machine game."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from mulligan.envs.base import Reward, Scene, short_hash
from mulligan.envs.process.child import Child
from mulligan.envs.textworld import cache, instructions
from mulligan.envs.textworld.env import StoryEnv
from mulligan.envs.textworld.screen import Screen
from mulligan.inputs import InputError, read_text

STORY_LIMIT_MB, JSON_LIMIT_MB = 1, 20


class StoryFiles(StoryEnv):
    """A file, or all the games under a folder. A task's id is its path there, less the suffix."""

    def __init__(
        self, path: str | os.PathLike[str], reward: Reward = "sparse", win_text: str | None = None
    ) -> None:
        if win_text is not None and not win_text.strip():
            raise InputError("win_text is empty. Give words that the game prints only on a win.")
        self._win_text = _plain(win_text or "")
        self._files = _find(Path(path).expanduser().absolute())
        self.tasks = sorted(self._files)
        super().__init__(reward)

    def game(self, task: str) -> cache.Game:
        story, order = _read_story(self._files[task]), self._order(task)
        return cache.Game(story, cache.fetch(order, self._maker).description if order else None)

    def prepare(self, tasks: Sequence[str]) -> None:
        for task in tasks:
            _read_story(self._files[task])
        cache.fetch_all([order for task in tasks if (order := self._order(task))], "Reading")

    def start(self, task: str) -> Scene:
        scene = super().start(task)
        self.instructions = instructions.STORY
        if self._logic:
            if _letters(self._logic.room) not in _letters(scene.text):
                raise InputError(f"The .json beside {self._files[task]} describes another game.")
            self.instructions = instructions.for_commands(self._logic.commands)
            # The story holds text and rules that its .json does not.
            both = f"{self.fingerprint}".encode() + _read_story(self._files[task])
            self.fingerprint = short_hash(both)
        return scene

    def _is_win(self, command: str, screen: Screen) -> bool:
        is_known = bool(self._logic) or "won" in self._reply
        if not self._win_text:
            if screen.over and not (is_known or screen.won or screen.lost):
                raise InputError(
                    f"{self.task} has ended with {screen.text[-200:]!r}, which may or may not be "
                    "a win. Add words that it prints only on a win: -o win_text=TEXT."
                )
            return super()._is_win(command, screen)
        # A game repeats words that it does not know, and typing the text must not win.
        echoed = self._win_text in _plain(command) and not (screen.over or screen.events)
        said = self._win_text in _plain(screen.text) and not echoed
        return said or (is_known and super()._is_win(command, screen))

    def _order(self, task: str) -> cache.Order | None:
        story = self._files[task]
        beside = (story.with_suffix(suffix) for suffix in (".json", ".JSON"))
        file = next(filter(Path.is_file, beside), None)
        if file is None or story.suffix.lower() != ".z8":
            return None
        text = read_text(file, limit_mb=JSON_LIMIT_MB)

        def make(maker: Child) -> cache.Game:
            description = maker.call("read", text)
            if isinstance(description, str):
                raise InputError(
                    f"{file} is not a game as TextWorld saves it ({description}). "
                    "Make the game again, or move this file away to play without it."
                )
            return cache.Game(b"", description)

        return cache.Order(text, make)


def _find(path: Path) -> dict[str, Path]:
    if not path.exists():
        raise InputError(f"Cannot read {path}: no such file or folder.")
    root, found = (path, path.rglob("*")) if path.is_dir() else (path.parent, iter([path]))
    stories = (file for file in found if re.fullmatch(r"\.z[1-8]", file.suffix.lower()))
    # An archive made on a Mac holds a "._" file beside each real one.
    files = [f.relative_to(root) for f in stories if f.is_file() and not f.name.startswith("._")]
    if not files:
        raise InputError(
            f"Found no Z-machine game (.z1 to .z8) in {path}. Make a TextWorld game as .z8, not "
            ".ulx; take the story out of a .zblorb; rename a .dat to its version, such as .z3."
        )
    stems = Counter(file.with_suffix("") for file in files)
    return {
        (file if stems[file.with_suffix("")] > 1 else file.with_suffix("")).as_posix(): root / file
        for file in files
    }


def _read_story(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            story = stream.read((STORY_LIMIT_MB << 20) + 1)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    if len(story) > STORY_LIMIT_MB << 20:
        raise InputError(f"{file} is over the limit of {STORY_LIMIT_MB} MB for a story file.")
    if len(story) < 64 or not 1 <= story[0] <= 8:
        raise InputError(f"{file} is not a Z-machine story file.")
    # The header gives the length, in units that grow with the version.
    length = int.from_bytes(story[26:28]) * (2 if story[0] <= 3 else 4 if story[0] <= 5 else 8)
    if len(story) < length:
        raise InputError(f"{file} is cut short: it has {len(story)} of its {length} bytes.")
    return story


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())


def _plain(text: str) -> str:
    """The interpreter breaks lines where it likes."""
    return " ".join(text.casefold().split())
