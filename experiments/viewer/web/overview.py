"""What the overview shows: the report's figures, and a grid of every episode."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mulligan.experiments.analysis.report import build_report
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.viewer.captions import outcome_of, shorten, verdict
from mulligan.memory.records import Key


class Cell(NamedTuple):
    key: Key
    outcome: str
    title: str
    held: bool


@dataclass(slots=True)
class Row:
    """One task, in one repeat and at one position."""

    objective: str = ""
    arms: dict[str, list[Cell]] = field(default_factory=lambda: defaultdict(list))

    def first(self, arms: Collection[str]) -> Key | None:
        """The episode whose task the row's name leads to."""
        cells = (cell for arm in arms for cell in self.arms.get(arm, []))
        return next((cell.key for cell in cells if cell.held), None)


def overview_values(run: RunReader, held: Collection[Key] | None) -> dict[str, Any]:
    rows: dict[tuple[str, str, int, int], Row] = defaultdict(Row)
    verdicts: Counter[str] = Counter()
    arms = dict.fromkeys(run.arms, 1)  # With the most trials that a task has in each.
    for episode in run.episodes():
        key, outcome = episode.key, outcome_of(episode)
        row = rows[key.env, key.task, key.repeat, key.position]
        row.objective = row.objective or shorten(episode.objective, 160)
        title = f"{key.arm}, trial {key.trial}: {verdict(episode)}"
        row.arms[key.arm].append(Cell(key, outcome, title, held is None or key in held))
        verdicts[outcome] += 1
        arms[key.arm] = max(arms.get(key.arm, 0), len(row.arms[key.arm]))
    return {
        "report": build_report([run]),
        "rows": {name: rows[name] for name in sorted(rows, key=_natural)},
        "arms": arms,
        "repeated": any(repeat != 1 for _, _, repeat, _ in rows),
        "verdicts": verdicts,
        "held": held,
    }


def _natural(name: tuple[str, str, int, int]) -> tuple[int, int, str, str, str, int]:
    """Puts task 2 before task 10, and a stream in its order."""
    env, task, repeat, position = name
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(12), task)
    return repeat * bool(position), position, env, padded, task, repeat
