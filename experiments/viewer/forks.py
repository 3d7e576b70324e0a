"""An episode's stored forks, in the rounds in which they were asked for."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from mulligan.experiments.reports.losses import GIVEN
from mulligan.experiments.store.forks import ForkParameters
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.viewer.captions import command, told_apart
from mulligan.records import Episode


class Round(NamedTuple):
    """Forks that differ only in their seeds."""

    after: int  # The steps copied.
    changes: list[str]  # How they differ from their parent, in words.
    forks: dict[int, Episode]  # By time, from 1.
    asked: int  # Some may have broken, or have yet to be played.

    @property
    def wins(self) -> int | None:
        """Not known until all have ended, since wins finish first."""
        wins = sum(fork.solved for fork in self.forks.values())
        return wins if len(self.forks) == self.asked else None

    @property
    def words(self) -> str:
        unfinished = f"unfinished, only {len(self.forks)} of {self.asked} played"
        share = unfinished if self.wins is None else f"{self.wins} of {self.asked} won"
        return ", ".join([share, *self.changes])


def rounds_of(run: RunReader, parent: Episode) -> list[Round]:
    manifest, stored = run.manifest, run.forks_of(parent.key)
    left = (f for f in [*manifest.forks_asked, *manifest.forks_dropped] if f.parent == parent.key)
    alike: dict[ForkParameters, dict[int, Episode]] = defaultdict(dict)
    times: dict[ForkParameters, set[int]] = defaultdict(set)
    for asked in [*stored, *(fork.parameters for fork in left)]:
        times[asked._replace(time=0)].add(asked.time)
        if asked in stored and not stored[asked].broken:
            alike[asked._replace(time=0)][asked.time] = stored[asked]
    firsts = {asked: own[min(own)] for asked, own in sorted(alike.items())}
    loss = manifest.loss_of(parent.key)
    tests = {(0, "", test.lessons, ""): test for test in (loss.tests if loss else ())}

    def changes(asked: ForkParameters) -> list[str]:
        test = tests.get((asked.after, asked.arm, asked.lessons, asked.action))
        if not test or test.times != len(alike[asked]):
            return list(_changes(asked, parent, firsts))
        guessed = test.passed - sum(fork.solved for fork in alike[asked].values())
        return [*([f"{guessed} lost to a fair guess"] if guessed else []), GIVEN[test.given]]

    return [Round(a.after, changes(a), alike[a], len(times[a])) for a in firsts]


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
