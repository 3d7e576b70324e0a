"""An episode's stored forks, in the rounds in which they were asked for."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from mulligan.experiments.store.forks import ForkParameters
from mulligan.experiments.viewer.captions import command, told_apart
from mulligan.records import Episode


class Round(NamedTuple):
    """Forks that differ only in their seeds."""

    after: int  # The steps copied.
    changes: list[str]  # How they differ from their parent, in words.
    forks: dict[int, Episode]  # By time, from 1.

    @property
    def wins(self) -> int:
        return sum(fork.solved for fork in self.forks.values())

    @property
    def words(self) -> str:
        return ", ".join([f"{self.wins} of {len(self.forks)} won", *self.changes])


def rounds_of(parent: Episode, forks: dict[ForkParameters, Episode]) -> list[Round]:
    alike: dict[ForkParameters, dict[int, Episode]] = defaultdict(dict)
    for asked, fork in forks.items():
        if not fork.broken:
            alike[asked._replace(time=0)][asked.time] = fork
    firsts = {asked: own[min(own)] for asked, own in sorted(alike.items())}
    return [Round(a.after, list(_changes(a, parent, firsts)), alike[a]) for a in firsts]


def _changes(
    asked: ForkParameters, parent: Episode, firsts: dict[ForkParameters, Episode]
) -> Iterator[str]:
    fork, rivals = firsts[asked], {a: first for a, first in firsts.items() if a.arm == asked.arm}
    if asked.arm:
        yield f"as {asked.arm}"
    if len({tuple(first.lessons) for first in rivals.values()}) > 1 or not asked.arm:
        given = [first.lessons for first in rivals.values()]
        yield from _lessons(fork.lessons, given[0] if asked.arm else parent.lessons, given)
    if asked.action:
        played = {a: command(first.steps[a.after]) for a, first in firsts.items() if a.action}
        yield f"with the move “{told_apart(played.values(), 40)[played[asked]]}”"
    # An arm that the run never played has a version from the start.
    if asked.version and (not asked.arm or len({a.version for a in rivals}) > 1):
        yield f"version {asked.version[:4]} of the code"
    if asked.uncut:
        yield "never cut"


def _lessons(own: list[str], usual: list[str], all_given: list[list[str]]) -> Iterator[str]:
    """Lessons are counted as `--without-lesson` counts them."""
    left, lacks = list(own), []
    for number, text in enumerate(usual, 1):
        if text in left:
            left.remove(text)
        else:
            lacks.append(str(number))
    if lacks:
        yield f"without given lesson {', '.join(lacks)}" if own else "with no lesson"
    short = told_apart((text for given in all_given for text in given), 40)
    yield from (f"with “{short[text]}”" for text in left)
