"""Envs on the PDDL engine."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from mulligan.envs.base import Reward, Scene, TextEnv
from mulligan.envs.pddl import goals
from mulligan.envs.pddl.game import Game
from mulligan.envs.pddl.grammar import load_json
from mulligan.envs.pddl.repair import repair
from mulligan.envs.pddl.syntax import MAX_FILE_MB, in_file
from mulligan.envs.pddl.world import World
from mulligan.inputs import InputError, read_text

REFUSAL = "Nothing happens."


class PddlEnv(TextEnv):
    """A subclass says which game a task is."""

    phrases: ClassVar[Mapping[str, str]] = {}  # For `unmet`: a predicate as a sentence.
    _world: World | None = None

    def load(self, task: str) -> Game:
        raise NotImplementedError

    def teach(self, game: Game, task: str) -> str:
        """The instructions."""
        rules = game.source.get("instructions")
        rules = rules if isinstance(rules, str) else "You are playing a text game."
        return f"{rules}\n\n{list_commands(game)}"

    def start(self, task: str) -> Scene:
        game = self.load(task)
        self._world = world = World(game)
        stated = world.say(game.rules.task.write) if game.rules.task else ""
        self.objective = stated.removeprefix("Your task is to: ") or goals.describe(game)
        self.instructions, self.fingerprint = self.teach(game, task), game.fingerprint
        intro = world.say(game.rules.intro.write)
        return Scene(intro, world.won, admissible=world.admissible, state=world.state)

    def act(self, action: str) -> Scene:
        world = self._world
        assert world
        reply = world.play(action.strip())
        text = REFUSAL if reply is None else reply
        return Scene(text, world.won, False, world.admissible, reply is None, None, world.state)

    def repair(self, action: str) -> str:
        return repair(self._world, action) if self._world else action

    def walkthrough(self) -> list[str] | None:
        commands = self._world.game.source.get("walkthrough") if self._world else None
        if isinstance(commands, list) and commands and all(isinstance(c, str) for c in commands):
            return list(commands)
        return None

    def unmet(self) -> list[str]:
        return goals.unmet(self._world, self.phrases) if self._world else []


class PddlFiles(PddlEnv):
    """A `.tw-pddl` file, or all those under a folder."""

    def __init__(self, path: str | Path, reward: Reward = "sparse") -> None:
        super().__init__(reward)
        self._files = self.find(Path(str(path)).expanduser().absolute())
        self.tasks = sorted(self._files)
        self._read: tuple[Path, str] | None = None

    def find(self, path: Path) -> dict[str, Path]:
        """The file of each task. A game named `game.tw-pddl` takes the id of its folder."""
        if path.is_file():
            return {path.stem: path}
        if not path.is_dir():
            raise InputError(f"Cannot read {path}: no such file or folder.")
        files: dict[str, Path] = {}
        for file in _game_files(path):
            task = file.relative_to(path).with_suffix("").as_posix().removesuffix("/game")
            if files.setdefault(task, file) != file:
                raise InputError(f"{file} and {files[task]} have one id. Rename one.")
        if not files:
            raise InputError(f"There is no .tw-pddl file under {path}.")
        return files

    def prepare(self, tasks: Sequence[str]) -> None:
        for task in tasks:  # A broken file should stop a run before it costs anything.
            World(self.load(task))

    def load(self, task: str) -> Game:
        file = self._files[task]
        text = read_text(file, limit_mb=MAX_FILE_MB)
        if (file, text) != self._read:
            with in_file(str(file)):
                self._game, self._read = Game(load_json(text), str(file)), (file, text)
        return self._game


def _game_files(top: Path) -> Iterator[Path]:
    seen = set()
    for folder, below, names in os.walk(top, followlinks=True):
        status = Path(folder).stat()
        if status.st_ino and (status.st_dev, status.st_ino) in seen:  # A link leads back here.
            below.clear()
            continue
        seen.add((status.st_dev, status.st_ino))
        below.sort()
        for name in names:
            # Names with a leading dot are what macOS and editors leave beside a file.
            if name.lower().endswith(".tw-pddl") and not name.startswith("."):
                yield Path(folder, name)


def list_commands(game: Game) -> str:
    usages = dict.fromkeys(operator.usage for operator in game.rules.operators)
    return (
        "The commands are below. Replace each part in brackets with a name, exactly as the game "
        f'spells it. A command that the game refuses gets "{REFUSAL}"\n'
    ) + "\n".join(f"  {usage}" for usage in usages)
