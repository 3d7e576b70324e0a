"""What a drawing holds and where: arrows, a size that stays readable, and rows for the nodes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import networkx as nx

from mulligan.experiments.viewer.graph import overlay_graph
from mulligan.experiments.viewer.words import command
from mulligan.memory.records import Episode

Cells = dict[str, tuple[int, int]]  # Each node's column and row.

MOST_ARROWS = 150
_ROW_TO_COLUMN = (
    0.36  # A row's height over a column's width, for a picture a little wider than tall.
)


@dataclass(slots=True)
class Arrow:
    """All the actions between two situations. `skipped` are steps that it stands in for."""

    tail: str
    head: str
    actions: dict[str, dict[int, list[int]]] = field(default_factory=dict)  # Steps by trial.
    skipped: dict[int, range] = field(default_factory=dict)

    def steps(self, trial: int) -> list[int]:
        return [step for trials in self.actions.values() for step in trials.get(trial, [])]


class Sketch:
    def __init__(self, episodes: Sequence[Episode]) -> None:
        self.episodes = episodes
        self.graph = overlay_graph(episodes)
        self.paths: dict[int, list[str]] = self.graph.graph["paths"]
        self.arrows = self._arrows(keep=None)
        self.note = ""
        if len(self.arrows) > MOST_ARROWS:
            keep = max(1, MOST_ARROWS // (4 * len(episodes)))
            self.arrows = self._arrows(keep)
            whose = "each trial's" if episodes[1:] else "the"
            self.note = f"Simplified: only {whose} first {keep} and last {keep} steps are drawn."

    def _arrows(self, keep: int | None) -> list[Arrow]:
        arrows: dict[tuple[str, str, bool], Arrow] = {}
        for episode in self.episodes:
            path, trial = self.paths[episode.trial], episode.trial
            middle = range(keep + 1, len(path) - keep) if keep else range(0)
            for number, (step, ends) in enumerate(
                zip(episode.steps, pairwise(path), strict=True), 1
            ):
                if number not in middle:
                    arrow = arrows.setdefault((*ends, False), Arrow(*ends))
                    arrow.actions.setdefault(command(step), {}).setdefault(trial, []).append(number)
                elif number == middle[0]:
                    ends = (ends[0], path[middle[-1]])
                    arrows.setdefault((*ends, True), Arrow(*ends)).skipped[trial] = middle
        return list(arrows.values())

    def foldings(self) -> Iterator[Cells]:
        """Ways to give each node a column and a row, the likeliest first.

        A long path snakes down and up, so that it fits a page.
        """
        onward = nx.DiGraph()
        onward.add_node("s0")
        for arrow in self.arrows:
            onward.add_nodes_from([arrow.tail, arrow.head])
            if not nx.has_path(onward, arrow.head, arrow.tail):
                onward.add_edge(arrow.tail, arrow.head)
        levels = list(nx.topological_generations(onward))
        columns = max(1, round(len(levels) * math.sqrt(_ROW_TO_COLUMN / len(onward))))
        likeliest = max(math.ceil(len(levels) / columns), min(len(levels), 7))
        heights = sorted(
            range(min(4, len(levels)), len(levels) + 1), key=lambda rows: abs(rows - likeliest)
        )
        for rows in heights:
            yield {node: _cell(depth, rows) for depth, nodes in enumerate(levels) for node in nodes}


def _cell(depth: int, rows: int) -> tuple[int, int]:
    column, row = divmod(depth, rows)
    return column, rows - 1 - row if column % 2 else row
