"""Where the boxes of a sketch go. A long path snakes down and up, so that it fills its room."""

import math
from collections.abc import Iterator
from itertools import pairwise

import networkx as nx

from mulligan.experiments.viewer.graphs.folding import START, Sketch

Cells = dict[str, tuple[int, int]]  # Each box's column and row.

ROW, COLUMN = 76, 200  # The pixels that a box of a plain path takes, with its arrow.


class Arrangement:
    def __init__(self, sketch: Sketch) -> None:
        self._sketch = sketch
        onward = nx.DiGraph()  # Without the arrows that lead back.
        onward.add_nodes_from(sketch.boxes)
        for arrow in sketch.arrows:
            if not nx.has_path(onward, arrow.head, arrow.tail):
                onward.add_edge(arrow.tail, arrow.head)
        levels = enumerate(nx.topological_generations(onward))
        self._depths: dict[str, int] = {box: depth for depth, boxes in levels for box in boxes}
        self.length = max(self._depths.values()) + 1

    def likeliest_rows(self, width: int, height: int) -> int:
        """The number of rows that gives the drawing the shape of its room."""
        breadth = len(self._depths) / self.length
        columns = math.sqrt(self.length * ROW * width / (breadth * COLUMN * height))
        rows = math.ceil(self.length / max(1, math.floor(columns)))
        return min(max(rows, 6), self.length, height // ROW)

    def cells(self, rows: int) -> Cells:
        """A lone path takes a square bend. Several would collide on it, so theirs is a V."""
        depths = self._depths
        reaches = [sorted((depths[a.tail], depths[a.head])) for a in self._sketch.arrows]
        bends = range(rows, self.length, rows)
        square = all(sum(a < bend <= b for a, b in reaches) < 2 for bend in bends)
        cells = {}
        for box, depth in depths.items():
            column, row = divmod(depth, rows if square else rows - 1)
            cells[box] = column, rows - 1 - row if column % 2 else row
        return cells

    def spine(self) -> set[tuple[str, str]]:
        """The shortest way to each track's end, which is drawn straight."""
        arrows = self._sketch.arrows
        graph = nx.DiGraph([(arrow.tail, arrow.head) for arrow in arrows])
        graph.add_edges_from((arrow.head, arrow.tail) for arrow in arrows if arrow.two_way)
        ends = (path[-1] for path in self._sketch.atlas.paths if len(path) > 1)
        return {pair for end in ends for pair in pairwise(nx.shortest_path(graph, START, end))}


def routes(pairs: list[tuple[str, str]], cells: Cells) -> Iterator[tuple[str, dict[str, object]]]:
    """Each arrow as an edge of DOT, with the attributes that hold its boxes in their rows."""
    level = [(a, b) for a, b in pairs if a != b and cells[a][1] == cells[b][1]]
    turning = {min(pair, key=cells.__getitem__) for pair in level}
    for tail, head in pairs:
        # Given pointing down or right, and at its full length, an edge pins its rows.
        upper, lower = sorted([tail, head], key=lambda box: cells[box][::-1])
        drop = cells[lower][1] - cells[upper][1]
        route: dict[str, object] = {"minlen": drop, "dir": "forward" if upper == tail else "back"}
        if tail == head and tail in turning:
            route |= {"tailport": "w", "headport": "w"}  # The right side is taken.
        yield f"{upper} -> {lower}", route
