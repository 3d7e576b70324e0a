"""The `alfworld` env."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

from mulligan.envs.alfworld import examples as worked
from mulligan.envs.alfworld.archive import folders_to_search
from mulligan.envs.base import Reward
from mulligan.envs.household.instructions import write_instructions
from mulligan.envs.pddl.env import PddlFiles
from mulligan.envs.pddl.game import Game
from mulligan.envs.pddl.syntax import MAX_FILE_MB
from mulligan.inputs import InputError, unknown

# ALFWorld's name for each kind of task, and the household's.
TASK_TYPES = {
    "pick_and_place_simple": "place",
    "look_at_obj_in_light": "examine",
    "pick_clean_then_place_in_recep": "clean",
    "pick_heat_then_place_in_recep": "heat",
    "pick_cool_then_place_in_recep": "cool",
    "pick_two_obj_and_place": "two",
}


class ALFWorld(PddlFiles):
    """The games of one split. `examples` is a copy of the ReAct authors' prompt file."""

    patience = 10  # Chosen on real models' episodes; see docs/figures.md.

    phrases: ClassVar[dict[str, str]] = {
        "inreceptacle": "{0} is in or on {1}",
        "atlocation": "you are where the lamp is",
        "holds": "you hold {1}",
        "isclean": "{0} is clean",
        "ishot": "{0} is hot",
        "iscool": "{0} is cool",
        "issliced": "{0} is sliced",
        "istoggled": "{0} is on",
    }

    def __init__(
        self,
        data: str | Path | None = None,
        split: str = "valid_unseen",
        task_type: str | None = None,
        examples: str | Path | None = None,
        reward: Reward = "sparse",
    ) -> None:
        names = [*TASK_TYPES, *TASK_TYPES.values()]
        if task_type is not None and task_type not in names:
            raise unknown("task type", str(task_type), names)
        self._only = task_type
        self._react = None if examples is None else worked.read_react(str(examples))
        super().__init__(_split_folder(folders_to_search(data), str(split)), reward)

    def find(self, path: Path) -> dict[str, Path]:
        files = {}
        for task, file in super().find(path).items():
            kind = self.task_type(task)
            wanted = self._only is None or self._only in (kind, TASK_TYPES.get(kind))
            # The reference leaves these out too.
            if wanted and "movable" not in task and "Sliced" not in task and _solvable(file):
                files[task] = file
        if not files:
            raise InputError(f"There is no solvable {self._only or 'ALFWorld'} game under {path}.")
        return files

    def task_type(self, task: str) -> str:
        return re.split("[-/]", task, maxsplit=1)[0]

    def teach(self, game: Game, task: str) -> str:
        kind = TASK_TYPES.get(self.task_type(task), "place")
        if self._react:
            return write_instructions(game, worked.from_react(game, self._react[kind]))
        return write_instructions(game, [worked.from_household(game, kind)])


def _split_folder(places: list[Path], split: str) -> Path:
    roots = [
        root
        for data in places
        for root in (data / "json_2.1.1", data, *sorted(data.glob("json_*"), reverse=True))
    ]
    for folder in [root / split for root in roots] + [p for p in places if p.name == split]:
        if os.path.isdir(folder):  # noqa: PTH112 (it answers False where pathlib raises)
            return folder
    splits = {
        folder.name
        for root in roots
        for folder in root.glob("*")
        if any(folder.glob("*/*/game.tw-pddl")) and folder not in roots
    }
    where = " or ".join(map(str, places))
    if splits:
        raise unknown(f"split in {where}:", split, splits)
    raise InputError(
        f"There are no ALFWorld games in {where}. Run `mulligan download alfworld`, or name the "
        "folder that holds json_2.1.1 with `-o data=FOLDER` or $ALFWORLD_DATA."
    )


def _solvable(file: Path) -> bool:
    try:
        status = file.stat()
        return not _marked_unsolvable(file, status.st_mtime_ns, status.st_size)
    except OSError:
        return True  # Loading it will say what is wrong.


@lru_cache(maxsize=8192)
def _marked_unsolvable(file: Path, _changed: int, size: int) -> bool:
    """Found by search, since parsing a split's thousands of files would take seconds."""
    data = file.read_bytes().replace(b"\0", b"") if size <= MAX_FILE_MB << 20 else b""
    return bool(re.match(rb'"solvable"\s*:\s*(false|null|0)', data[data.rfind(b'"solvable"') :]))
