"""Running Graphviz, and choosing the clearest of several layouts.

`dot` keeps labels off nodes, but lets a line run through a label, so its results are measured.
"""

import json
import math
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
import pygraphviz

from mulligan.experiments.viewer.graphs.arrangement import Cells

_graphviz = threading.Lock()  # The library keeps global state.
_T = np.linspace(0, 1, 24)[:, None]
_BEZIER = np.hstack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])
_GOOD_ENOUGH = 0.25


@lru_cache(maxsize=64)  # The overlay of a lone trial is its episode's graph again.
def render(source: str, format: str) -> bytes:
    with _graphviz, _hushed():
        dot = pygraphviz.AGraph(string=source)
        if format == "png":
            dot.graph_attr.update(dpi=192, size="40,40")  # In inches: bounds the memory needed.
        try:
            return bytes(dot.draw(format=format, prog="dot"))
        finally:
            dot.close()


def routes(pairs: list[tuple[str, str]], cells: Cells) -> Iterator[tuple[str, dict[str, object]]]:
    """Each edge as DOT, with the attributes that hold its nodes in their rows."""
    level = [(a, b) for a, b in pairs if a != b and cells[a][1] == cells[b][1]]
    turning = {min(pair, key=cells.__getitem__) for pair in level}
    for tail, head in pairs:
        # Given pointing down or right, and at its full length, an edge pins its rows.
        upper, lower = sorted([tail, head], key=lambda node: cells[node][::-1])
        drop = cells[lower][1] - cells[upper][1]
        route: dict[str, object] = {"minlen": drop, "dir": "forward" if upper == tail else "back"}
        if tail == head and tail in turning:
            route |= {"tailport": "w", "headport": "w"}  # The right side is taken.
        yield f"{upper} -> {lower}", route


def clearest(sources: Iterable[tuple[str, float]]) -> str:
    """The DOT source whose layout has the fewest collisions and fits a page at the largest size.

    Each comes with a handicap.
    """
    best = (math.inf, "")
    for attempt, (source, handicap) in enumerate(sources):
        laid_out = json.loads(render(source, "json"), strict=False)
        width, height = map(float, laid_out["bb"].split(",")[2:])
        snug = max(420, 95 * math.sqrt(len(laid_out.get("edges", []))))
        sprawl = max(0, math.log(max(width / 1.25, height) / snug))
        best = min(best, (2 * collisions(laid_out) + sprawl + handicap, source))
        if best[0] < _GOOD_ENOUGH + 0.05 * attempt:  # Less fussy as the reader waits.
            break
    return best[1]


def collisions(laid_out: dict[str, Any]) -> int:
    """How many times a label is crossed by an arrow or by another label, in Graphviz's JSON."""
    edges = laid_out.get("edges", [])
    boxes = [_text_boxes(part) for part in (*edges, *laid_out["objects"])]
    owner = np.repeat(np.arange(len(boxes)), [len(own) for own in boxes])
    left, low, right, high = np.concatenate(boxes).T
    found = 0
    for number, edge in enumerate(edges):
        x, y = _line_points(edge).T[:, :, None]
        crossed = ((left < x) & (x < right) & (low < y) & (y < high)).any(axis=0)
        a, b, c, d = boxes[number].T[:, :, None]
        covered = ((left < c) & (a < right) & (low < d) & (b < high)).any(axis=0)
        found += len(set(owner[crossed | covered & (owner > number)]))
    return found


def _text_boxes(part: dict[str, Any]) -> Any:
    texts = [op for op in part.get("_ldraw_", []) if op["op"] == "T" and op["text"].strip()]
    baselines = [(*op["pt"], op["width"]) for op in texts]
    corners = [(x, y - 1.5, x + width, y + 7.5) for x, y, width in baselines]
    return np.array(corners).reshape(-1, 4)


def _line_points(edge: dict[str, Any]) -> Any:
    curves = [op["points"] for op in edge.get("_draw_", []) if op["op"] == "b"]
    pieces = [_BEZIER @ curve[n : n + 4] for curve in curves for n in range(0, len(curve) - 3, 3)]
    return np.array(pieces).reshape(-1, 2)


@contextmanager
def _hushed() -> Iterator[None]:
    """Graphviz's C code warns of layouts that we discard, and of the system's font settings."""
    kept, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        os.close(nowhere)
