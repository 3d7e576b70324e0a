"""What a drawing holds and where: arrows, a size that stays readable, and rows for the nodes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import networkx as nx

from mulligan.experiments.viewer.captions import command
from mulligan.experiments.viewer.graphs.action_graph import overlay_graph
from mulligan.experiments.viewer.graphs.situations import departure
from mulligan.memory.records import Episode

Cells = dict[str, tuple[int, int]]  # Each node's column and row.

MOST_ARROWS = 110
_SIMPLIFIED_ARROWS = 60
_ROW_TO_COLUMN = 0.36  # A row's height over a column's width, for a picture a little wide.


@dataclass(slots=True)
class Arrow:
    """All the actions between two situations. `skipped` are steps that it stands in for."""

    tail: str
    head: str
    actions: dict[str, dict[int, list[int]]] = field(default_factory=dict)  # Steps by trial.
    skipped: dict[int, list[int]] = field(default_factory=dict)
    two_way: bool = False

    def steps(self, trial: int) -> list[int]:
        drawn = [step for trials in self.actions.values() for step in trials.get(trial, [])]
        return sorted(drawn + self.skipped.get(trial, []))


class Arrangement:
    def __init__(self, episodes: Sequence[Episode]) -> None:
        self.episodes = episodes
        self.graph = overlay_graph(episodes)
        self.paths: dict[int, list[str]] = self.graph.graph["paths"]
        self.arrows = self._arrows(reach=math.inf)
        self.note = ""
        if len(self.arrows) > MOST_ARROWS:
            for reach in (24, 16, 10, 7, 5, 3, 2, 1):
                self.arrows = self._arrows(reach)
                if len(self.arrows) <= _SIMPLIFIED_ARROWS:
                    break
            where = "start, a turning off or an end" if episodes[1:] else "start or the end"
            self.note = f"Simplified: only steps near the {where} are drawn."

    def _arrows(self, reach: float) -> list[Arrow]:
        """Steps out of `reach` of every landmark are skipped."""
        turns = {turn.step for pair in pairwise(self.episodes) if (turn := departure(*pair))}
        arrows: dict[tuple[str, str, bool], Arrow] = {}
        for episode in self.episodes:
            path, trial = self.paths[episode.trial], episode.trial
            numbers = range(1, len(path))
            landmarks = {1, len(numbers), *turns}
            near = {n for n in numbers if any(abs(n - mark) < reach for mark in landmarks)}
            for drawn, group in groupby(numbers, near.__contains__):
                run = list(group)
                if not drawn and len(run) > 1:
                    ends = path[run[0] - 1], path[run[-1]]
                    skipped = arrows.setdefault((*ends, True), Arrow(*ends)).skipped
                    skipped.setdefault(trial, []).extend(run)
                    continue
                for n in run:
                    ends, action = (path[n - 1], path[n]), command(episode.steps[n - 1])
                    actions = arrows.setdefault((*ends, False), Arrow(*ends)).actions
                    actions.setdefault(action, {}).setdefault(trial, []).append(n)
        for (tail, head, skips), arrow in list(arrows.items()):
            back = arrows.get((head, tail, False))
            if back and not skips and (tail, head, False) in arrows and self._detour(arrow, back):
                arrow.actions |= arrows.pop((head, tail, False)).actions
                arrow.two_way = True
        return list(arrows.values())

    def _detour(self, there: Arrow, back: Arrow) -> bool:
        """Once there and once back needs only one line. A loop keeps both, so that it shows."""
        for episode in self.episodes:
            out, home = there.steps(episode.trial), back.steps(episode.trial)
            if len(out) != len(home) or out[1:] or set(out + home) & set(episode.evidence):
                return False
        return not there.actions.keys() & back.actions.keys()

    def foldings(self) -> Iterator[Cells]:
        """Ways to give each node a column and a row, the likeliest first.

        A long path snakes down and up, so that it fits a page.
        """
        depths = self._depths()
        height = max(depths.values()) + 1
        columns = max(1, round(height * math.sqrt(_ROW_TO_COLUMN / len(depths))))
        likeliest = max(math.ceil(height / columns), min(height, 7))
        reaches = [sorted((depths[a.tail], depths[a.head])) for a in self.arrows]

        def cut(rows: int) -> int:
            """The most arrows that go round one bend."""
            bends = range(rows, height, rows)
            return max((sum(a < bend <= b for a, b in reaches) for bend in bends), default=0)

        def cost(rows: int) -> float:
            return abs(math.log(rows / likeliest)) + 0.08 * cut(rows)

        first, *others = sorted(range(min(4, height), height + 1), key=cost)
        # Unfolded comes second, since it is the surest.
        for rows in dict.fromkeys([first, height, *others]):
            yield {node: _cell(depth, rows, cut(rows) < 2) for node, depth in depths.items()}

    def spine(self) -> set[tuple[str, str]]:
        """The shortest way to each trial's end, which is drawn straight."""
        graph = nx.DiGraph([(arrow.tail, arrow.head) for arrow in self.arrows])
        graph.add_edges_from((arrow.head, arrow.tail) for arrow in self.arrows if arrow.two_way)
        ends = (path[-1] for path in self.paths.values() if path[1:])
        return {pair for end in ends for pair in pairwise(nx.shortest_path(graph, "s0", end))}

    def _depths(self) -> dict[str, int]:
        """How far each node is from the start, ignoring the arrows that lead back."""
        onward = nx.DiGraph()
        onward.add_node("s0")
        for arrow in self.arrows:
            onward.add_nodes_from([arrow.tail, arrow.head])
            if not nx.has_path(onward, arrow.head, arrow.tail):
                onward.add_edge(arrow.tail, arrow.head)
        levels = enumerate(nx.topological_generations(onward))
        return {node: depth for depth, nodes in levels for node in nodes}


def _cell(depth: int, rows: int, square: bool) -> tuple[int, int]:
    """A lone path takes a square bend. Several would collide on it, so theirs is a V."""
    column, row = divmod(depth, rows if square else rows - 1)
    return column, rows - 1 - row if column % 2 else row
