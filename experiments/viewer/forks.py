"""An episode's stored forks, as they were asked for, and what `mulligan why` made of them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from mulligan.experiments.analysis import causes
from mulligan.experiments.viewer.captions import command, shorten
from mulligan.memory.records import Episode

_NAME = re.compile(  # As `Fork.key` writes it.
    r"step (?P<after>\d+)(?:, as (?P<arm>.+?))?(?P<lessons>, lessons \w+)?(?P<action>, action \w+)?"
    r"(?P<version>, version \w+)?(?P<uncut>, uncut)?, time (?P<time>\d+)",
    re.S,
)


class Asked(NamedTuple):
    after: int  # The steps copied.
    arm: str  # Each of these is empty unless it differs from the parent's.
    lessons: str
    action: str
    version: str
    uncut: str


@dataclass(slots=True)
class Round:
    """Forks that differ only in their seeds."""

    asked: Asked
    forks: dict[int, Episode] = field(default_factory=dict)  # By time, from 1.

    @property
    def first(self) -> Episode:
        return self.forks[min(self.forks)]

    @property
    def wins(self) -> int:
        return sum(fork.solved for fork in self.forks.values())

    def words(self, parent: Episode) -> str:
        asked, given = self.asked, self.first.lessons
        said = [f"{self.wins} of {len(self.forks)} won", *[f"as {asked.arm}"] * bool(asked.arm)]
        if asked.lessons and not asked.arm:
            lacks = [str(n) for n, text in enumerate(parent.lessons, 1) if text not in given]
            said += [f"without given lesson {', '.join(lacks)}"] * bool(lacks)
            said += ["with a new lesson"] * bool(set(given) - set(parent.lessons))
            said += ["with a repeated lesson changed"] * (set(given) == set(parent.lessons))
        if asked.action:
            said.append(f"after “{shorten(command(self.first.steps[asked.after]), 40)}”")
        said += ["with changed code"] * bool(asked.version) + ["never cut"] * bool(asked.uncut)
        return ", ".join(said)


def rounds_of(forks: Sequence[Episode]) -> list[Round]:
    rounds: dict[Asked, Round] = {}
    for fork in forks:
        if not fork.broken and (name := _NAME.fullmatch(fork.fork or "")):
            after, *changes, time = name.groups("")
            asked = Asked(int(after), *changes)
            rounds.setdefault(asked, Round(asked)).forks[int(time)] = fork
    return [rounds[asked] for asked in sorted(rounds)]


def causes_found(parent: Episode, rounds: Sequence[Round]) -> list[dict[str, Any]]:
    """For each player, `why` with the most times whose forks are all stored. The surest is first.

    A run keeps forks and not findings, so the search is made again.
    """
    by_player = defaultdict(list)
    for each in rounds:
        if not (each.asked.action or each.asked.uncut):
            by_player[each.asked.arm, each.asked.version].append(each)
    found = []
    for (arm, _), own in by_player.items():
        lessons = max((each.first.lessons for each in own), key=len) if arm else parent.lessons
        for times in range(max(max(each.forks) for each in own) - 1, 0, -1):
            try:
                result = causes.explain(parent, lessons, partial(_stored, own, times))
            except KeyError:
                continue
            found += [result | {"as": arm}] * bool(result["points"] or result["lessons"])
            break
    return sorted(found, key=lambda result: (not result["sure"], not result["decisive_step"]))


def _stored(rounds: list[Round], times: int, step: int, lessons: list[str]) -> list[Episode]:
    """`why` leaves out time 1, which has the parent's seeds."""
    alike = (r.forks for r in rounds if r.asked.after == step and r.first.lessons == lessons)
    forks = next(alike, {})
    return [forks[time] for time in range(2, times + 2)]
