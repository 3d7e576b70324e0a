"""Task ids: the endless ones of a generated env, and choosing some for a run."""

import fnmatch
import random
from collections import defaultdict
from collections.abc import Callable, Sequence

from mulligan.inputs import InputError, unknown


class Seeds(list[str]):
    """The ids of a generated env. It lists `count` of them and contains every well-formed one.

    Task number n has the type `types[n % len(types)]`, so any run of numbers is spread evenly.
    """

    def __init__(self, types: Sequence[str] = ("seed",), first: int = 0, count: int = 20) -> None:
        if type(first) is not int or first < 0:
            raise InputError(f"The option first must be a whole number from 0, not {first!r}.")
        self.types, self.first = tuple(types), first
        super().__init__(self.take(count))

    def take(self, count: int) -> list[str]:
        return sorted(self._name(number) for number in range(self.first, self.first + count))

    @staticmethod
    def number(task: str) -> int:
        return int(task.rpartition("-")[2])

    @staticmethod
    def type_of(task: str) -> str:
        return task.rpartition("-")[0]

    def _name(self, number: int) -> str:
        return f"{self.types[number % len(self.types)]}-{number:05d}"

    def __contains__(self, task: object) -> bool:
        digits = str(task).rpartition("-")[2]
        return digits.isdecimal() and len(digits) < 10 and task == self._name(int(digits))


def choose_tasks(
    tasks: Sequence[str],
    wanted: int | Sequence[str] | None,
    seed: int,
    type_of: Callable[[str], str | None],
    even: bool = False,
) -> list[str]:
    """All tasks, a number of them, or those that match ids and globs.

    A larger number always includes the tasks of a smaller one, so that a run can grow. It has
    each type in proportion to the whole set, or with `even`, as many of one as of another.
    """
    if wanted is None:
        return list(tasks)
    if not isinstance(wanted, int):
        return sorted({task for pattern in wanted for task in _matching(tasks, pattern)})
    if isinstance(tasks, Seeds):
        return tasks.take(wanted)
    rng = random.Random(seed)
    by_type: dict[str | None, list[str]] = defaultdict(list)
    for task in rng.sample(list(tasks), len(tasks)):
        by_type[type_of(task)].append(task)
    # Each type's tasks are laid along one line at equal steps, and the first ones on it are taken.
    places: dict[str, float] = {}
    for of_type in by_type.values():
        offset, length = (0, 1) if even else (rng.random(), len(of_type))
        places |= {task: (number + offset) / length for number, task in enumerate(of_type)}
    return sorted(sorted(places, key=places.__getitem__)[:wanted])


def _matching(tasks: Sequence[str], pattern: str) -> list[str]:
    if pattern in tasks:
        return [pattern]
    if found := [task for task in tasks if fnmatch.fnmatchcase(task, pattern)]:
        return found
    raise unknown("task", pattern, tasks)
