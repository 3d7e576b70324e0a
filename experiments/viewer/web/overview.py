"""What the overview shows: the report's figures, and a grid of every episode."""

import re
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from mulligan.experiments.reports import losses
from mulligan.experiments.reports.report import Report
from mulligan.experiments.store.losses import Loss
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
    **{cause: f"why: {name}" for cause, name in losses.NAMES.items()},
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
        forked, loss_of = {key.parent for key in run.fork_keys()}, run.manifest.loss_of
        for episode in run.episodes():
            key = episode.key
            is_held = held is None or key in held
            self.cells.append(_cell(episode, key in forked, is_held, loss_of(key)))
            row = self.rows[key.env, key.task, key.repeat, key.position]
            row.objective = row.objective or shorten(episode.objective, 160)
            insort(row.arms[key.arm], self.cells[-1])
            self.arms[key.arm] = max(self.arms.get(key.arm, 0), len(row.arms[key.arm]))


def row_namer(run: RunReader) -> Callable[[Key], str]:
    """A row's name leaves out what all rows share."""
    has_envs = len(run.manifest.tasks) > 1
    repeats = run.manifest.settings.get("repeats") or max([1, *(k.repeat for k in run.keys())])  # noqa: SIM118

    def name(key: Key) -> str:
        position = f"{key.position}. " if key.position else ""
        repeat = f" · repeat {key.repeat}" if repeats > 1 else ""
        return f"{position}{f'{key.env} / ' if has_envs else ''}{key.task}{repeat}"

    return name


def overview(run: RunReader, report: Report, grid: Grid) -> str:
    rows, cells, arms = grid.rows, grid.cells, grid.arms
    stream = {env: number * run.manifest.envs_apart for number, env in enumerate(report.envs)}
    # The rows that a saved file holds come first.
    ordered = sorted(
        rows, key=lambda n: (not rows[n].first(arms), stream.get(n[0], 0), _natural(n))
    )
    by_key = {cell.key: cell for cell in cells}
    present = {kind for cell in cells for kind in cell.kinds.split()}
    memories = memories_of(run, [cell.key for cell in cells if cell.address])
    return render(
        "overview.html",
        report=report,
        cells=cells,
        cell_of=lambda fields: by_key[Key(**fields)],
        rows=[(Key(*row[:2], "", row[2], 1, row[3]), rows[row]) for row in ordered],
        name_of=row_namer(run),
        arms=arms,
        kinds={kind: words for kind, words in KINDS.items() if kind in present},
        models=sorted({cell.model for cell in cells} - {""}),
        memories=[next(own) for _, own in groupby(memories, lambda owner: owner.arm)],
    )


def _cell(episode: Episode, is_forked: bool, is_held: bool, loss: Loss | None) -> GridCell:
    key, stands = episode.key, standing(episode)
    kinds, title = [stands], f"{key.arm}, trial {key.trial}: {verdict(episode)}"
    if stands not in ("won", "error"):
        how = {"lost": "outright", "won": "incorrect"}.get(outcome_of(episode), stands)
        kinds = ["lost", how]
    if seen := diagnosis(episode):
        kinds += ["circling", seen.outcome]
        title += f"; the evaluator sees a {seen.outcome}"
    if any(step.broke for step in episode.steps):
        kinds.append("secret")
    if is_forked:
        kinds.append("forked")
        title += "; it has forks"
    if loss:
        kinds.append(loss.cause)
        title += f"; why: {losses.NAMES[loss.cause]}"
    link = address("episode", key) if is_held else None
    return GridCell(key, stands, " ".join(kinds), episode.model or "", title, link)


def _natural(name: tuple[str, str, int, int]) -> tuple[int, int, str, str, str, int]:
    """Puts task 2 before task 10, and a stream in its order."""
    env, task, repeat, position = name
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(12), task)
    return repeat if position else 0, position, env, padded, task, repeat
