"""The `planning` env."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal

from mulligan.envs.base import Reward, Scene, TextEnv, short_hash
from mulligan.envs.planning import commands
from mulligan.envs.planning.baseline import Climber
from mulligan.envs.planning.folder import Folder, read_pddl
from mulligan.envs.planning.game import Game, Source
from mulligan.envs.planning.generators import GENERATORS, generate
from mulligan.envs.planning.words import Words, read_phrases
from mulligan.envs.planning.world import World
from mulligan.envs.tasks import Seeds
from mulligan.errors import PlainError
from mulligan.inputs import InputError, unknown

_DOMAINS = Path(__file__).with_name("domains")
_SIZE, _LARGEST = 5, 12

_compile = lru_cache(maxsize=32)(Game)  # A run plays each task many times running.


class Planning(TextEnv):
    """The problems in the folder `data`, or else generated ones of four classic domains.

    `size` is their number of blocks, balls, discs or parcels. `observe` is what a step shows: all
    the facts that can change, or only those that did.
    """

    baseline = Climber

    _world: World | None = None

    def __init__(
        self,
        data: str | Path | None = None,
        task_type: str | None = None,
        size: int = _SIZE,
        first: int = 0,
        observe: Literal["state", "changes"] = "state",
        reward: Reward = "sparse",
    ) -> None:
        super().__init__(reward)
        if task_type is not None and task_type not in GENERATORS:
            raise unknown("task type", str(task_type), GENERATORS)
        if type(size) is not int or not 2 <= size <= _LARGEST:
            raise InputError(f"The option size must be from 2 to {_LARGEST}, not {size!r}.")
        if observe not in ("state", "changes"):
            raise unknown("observe", str(observe), ["state", "changes"])
        if data is not None and (task_type, size, first) != (None, _SIZE, 0):
            raise InputError(
                "The options task_type, size and first are for generated problems. With data, "
                "leave them out, and choose problems with --tasks."
            )
        self._size, self._observe = size, observe
        self._folder = None if data is None else Folder(Path(str(data)).expanduser().absolute())
        generated = Seeds([task_type] if task_type else list(GENERATORS), first)
        self.tasks = sorted(self._folder.problems) if self._folder else generated

    def task_type(self, task: str) -> str | None:
        return None if self._folder else Seeds.type_of(task)

    def prepare(self, tasks: Sequence[str]) -> None:
        for task in tasks:  # A broken file should stop a run before it costs anything.
            world, _ = self._load(task)
            if not world.admissible:
                raise world.game.fault("no command works at the start. Correct its (:init ...)")

    def start(self, task: str) -> Scene:
        self._world, self._words = world, words = self._load(task)
        self.objective, self.instructions = words.objective(), words.instructions(self._observe)
        self.max_score = len(world.game.goal)
        whole = [world.game.fingerprint, sorted(words.phrases.items()), self._observe]
        self.fingerprint = short_hash(ascii(whole))
        return self._scene_of(words.intro())

    def act(self, action: str) -> Scene:
        world, words, command = self._world, self._words, " ".join(action.lower().split())
        assert world
        if command not in world.admissible:
            reason = commands.refusal(command, world, words)
            return self._scene_of(f"Nothing happens. {reason}", rejected=True)
        before = world.facts()
        try:
            world.play(command)
        except InputError as error:  # That would stop the run, and again at every resume.
            raise PlainError(str(error)) from None
        after = world.facts()
        text = words.state(after) if self._observe == "state" else words.changes(before, after)
        return self._scene_of(text, rejected=False)

    def repair(self, action: str) -> str:
        return commands.repair(action, self._world) if self._world else action

    def walkthrough(self) -> list[str] | None:
        if self.task is None:
            return None
        if self._folder:
            game = self._load(self.task)[0].game
            return self._folder.plan(self.task, partial(commands.is_well_formed, game))
        return generate(Seeds.type_of(self.task), self.task, self._size).plan

    def unmet(self) -> list[str]:
        return [self._words.condition(p, {}) for p in self._world.unmet] if self._world else []

    def pddl_files(self, task: str) -> tuple[str, str]:
        """The text of the task's domain and problem, as for another planner."""
        domain, problem, _ = self._sources(self._pick_task(None, task))
        return domain.text, problem.text

    def _sources(self, task: str) -> tuple[Source, Source, Path | None]:
        """The domain, the problem and the file of phrases."""
        if self._folder:
            return *self._folder.sources(task), self._folder.phrases_file
        kind = Seeds.type_of(task)
        problem = Source(task, generate(kind, task, self._size).pddl(kind))
        return read_pddl(_DOMAINS / kind / "domain.pddl"), problem, _DOMAINS / kind / "phrases.toml"

    def _load(self, task: str) -> tuple[World, Words]:
        domain, problem, file = self._sources(task)
        game = _compile(domain, problem)
        world = World(game)
        if not world.unmet:  # It would count as a win for any player.
            raise game.fault(
                "the goal holds at the start, so there is nothing to play. Remove the file, or "
                "choose other problems with --tasks"
            )
        return world, Words(game, read_phrases(file, game.domain.arities) if file else {})

    def _scene_of(self, text: str, rejected: bool | None = None) -> Scene:
        world = self._world
        assert world
        won = not world.unmet
        lost = not won and not world.admissible
        if won:
            text += "\nThe objective holds. You have won."
        elif lost:
            text += "\nNo command works any more. You have lost."
        score = len(world.game.goal) - len(world.unmet)
        return Scene(text, won, lost, world.admissible, rejected, score, world.state)
