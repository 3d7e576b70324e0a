"""Task ids: the endless ones of a generated env, and choosing some for a run."""

import fnmatch
import itertools
import random
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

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

    def take(self, count: int, met: Collection[str] = (), after: int = 0) -> list[str]:
        """The next ones whose numbers are not among those `met`, at least `after` further on."""
        start = self.first + after + -after % len(self.types)  # So the types come in the same turn.
        taken = set(self.numbers_in(met))
        free = (number for number in itertools.count(start) if number not in taken)
        return sorted(map(self._name, itertools.islice(free, count)))

    @staticmethod
    def numbers_in(tasks: Iterable[str]) -> list[int]:
        return [int(found[1]) for task in tasks if (found := re.search(r"-(\d{1,9})$", task))]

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
    met: Collection[str] = (),
    in_order: bool = False,
) -> list[str]:
    """All tasks, a number of them, or those that match ids and globs.

    A larger number always includes the tasks of a smaller one, so that a run can grow. It has
    each type in proportion to the whole set, or with `even`, as many of one as of another.
    Those that are `met` are passed over, unless they are named by id. Tasks that are played
    `in_order` are taken from the first.
    """
    if isinstance(tasks, Seeds) and isinstance(wanted, int):
        return tasks.take(wanted, met)
    listed = tasks.take(len(tasks), met) if isinstance(tasks, Seeds) else tasks
    if wanted is None or (in_order and isinstance(wanted, int)):
        return [task for task in listed if task not in met][:wanted]
    if not isinstance(wanted, int):
        globbed = (task for glob in wanted if glob not in tasks for task in _matching(listed, glob))
        return sorted({*globbed}.difference(met) | {task for task in wanted if task in tasks})
    rng = random.Random(seed)
    by_type: dict[str | None, list[str]] = defaultdict(list)
    new = [task for task in tasks if task not in met]
    for task in rng.sample(new, len(new)):
        by_type[type_of(task)].append(task)
    # Each type's tasks are laid along one line at equal steps, and the first ones on it are taken.
    places: dict[str, float] = {}
    for of_type in by_type.values():
        offset, length = (0, 1) if even else (rng.random(), len(of_type))
        places |= {task: (number + offset) / length for number, task in enumerate(of_type)}
    return sorted(sorted(places, key=places.__getitem__)[:wanted])


def _matching(tasks: Sequence[str], pattern: str) -> list[str]:
    if found := [task for task in tasks if fnmatch.fnmatchcase(task, pattern)]:
        return found
    raise unknown("task", pattern, tasks)
