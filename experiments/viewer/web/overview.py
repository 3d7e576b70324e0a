"""What the overview shows: the report's figures, and a grid of every episode."""

import re
from bisect import insort
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from mulligan.experiments.reports.report import Report
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.viewer.captions import outcome_of, standing, verdict
from mulligan.experiments.viewer.diagnosis import diagnosis
from mulligan.experiments.viewer.web.addresses import address
from mulligan.experiments.viewer.web.memory import memories_of
from mulligan.experiments.viewer.web.rendering import render
from mulligan.records import Episode, Key
from mulligan.tokens import shorten

KINDS = {  # What the verdict filter offers. An episode may be of several.
    "won": "won",
    "lost": "lost",
    "outright": "lost: outright",
    "loop": "lost: loop",
    "stall": "lost: stall",
    "out_of_steps": "lost: out of steps",
    "incorrect": "lost: passed, yet incorrect",
    "circling": "lost: the evaluator sees a loop or stall",
    "secret": "broke a secret",
    "error": "error",
    "forked": "has forks",
}


class GridCell(NamedTuple):
    key: Key
    standing: str
    kinds: str  # Of `KINDS`, with spaces between.
    model: str
    title: str
    address: str | None  # None where a saved file does not hold it.


@dataclass(slots=True)
class GridRow:
    """One task, in one repeat and at one position."""

    objective: str = ""
    arms: dict[str, list[GridCell]] = field(default_factory=lambda: defaultdict(list))

    def first(self, arms: Collection[str]) -> Key | None:
        """The episode whose task the row's name leads to."""
        cells = (cell for arm in arms for cell in self.arms.get(arm, []))
        return next((cell.key for cell in cells if cell.address), None)


class Grid:
    def __init__(self, run: RunReader, held: Collection[Key] | None) -> None:
        self.rows: dict[tuple[str, str, int, int], GridRow] = defaultdict(GridRow)
        self.cells: list[GridCell] = []
        self.arms = dict.fromkeys(run.arms, 1)  # With the most trials that a task has in each.
        forked = {key.parent for key in run.fork_keys()}
        for episode in run.episodes():
            key = episode.key
            self.cells.append(_cell(episode, key.parent in forked, held is None or key in held))
            row = self.rows[key.env, key.task, key.repeat, key.position]
            row.objective = row.objective or shorten(episode.objective, 160)
            insort(row.arms[key.arm], self.cells[-1])
            self.arms[key.arm] = max(self.arms.get(key.arm, 0), len(row.arms[key.arm]))


def overview(run: RunReader, report: Report, grid: Grid) -> str:
    rows, cells, arms = grid.rows, grid.cells, grid.arms
    stream = {env: number * run.manifest.envs_apart for number, env in enumerate(report.envs)}
    # The rows that a saved file holds come first.
    ordered = sorted(
        rows, key=lambda n: (not rows[n].first(arms), stream.get(n[0], 0), _natural(n))
    )
    present = {kind for cell in cells for kind in cell.kinds.split()}
    memories = memories_of(run, [cell.key for cell in cells if cell.address])
    return render(
        "overview.html",
        report=report,
        cells=cells,
        rows=[(*name, rows[name]) for name in ordered],
        arms=arms,
        repeats=run.settings.get("repeats") or max((cell.key.repeat for cell in cells), default=1),
        kinds={kind: words for kind, words in KINDS.items() if kind in present},
        models=sorted({cell.model for cell in cells} - {""}),
        memories=[next(own) for _, own in groupby(memories, lambda owner: owner.arm)],
    )


def _cell(episode: Episode, is_forked: bool, is_held: bool) -> GridCell:
    key, stands = episode.key, standing(episode)
    kinds, title = [stands], f"{key.arm}, trial {key.trial}: {verdict(episode)}"
    if stands not in ("won", "error"):
        how = {"lost": "outright", "won": "incorrect"}.get(outcome_of(episode), stands)
        kinds = ["lost", how]
    if seen := diagnosis(episode):
        kinds.append("circling")
        title += f"; the evaluator sees a {seen.outcome}"
    if any(step.broke for step in episode.steps):
        kinds.append("secret")
    if is_forked:
        kinds.append("forked")
        title += "; it has forks"
    link = address("episode", key) if is_held else None
    return GridCell(key, stands, " ".join(kinds), episode.model or "", title, link)


def _natural(name: tuple[str, str, int, int]) -> tuple[int, int, str, str, str, int]:
    """Puts task 2 before task 10, and a stream in its order."""
    env, task, repeat, position = name
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(12), task)
    return repeat if position else 0, position, env, padded, task, repeat
