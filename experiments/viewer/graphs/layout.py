"""Running Graphviz, and measuring what it made.

`dot` keeps labels off boxes, but lets a line run through a label, so crossings are counted.
"""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import pygraphviz

_graphviz = threading.Lock()  # The library keeps global state.
_T = np.linspace(0, 1, 24)[:, None]
_BEZIER = np.hstack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])
_GRAZE = 2  # Pixels at a label's edge, which hold no ink.


class Measures(NamedTuple):
    width: float
    height: float
    collisions: int  # The labels that an arrow or another label crosses.


@lru_cache(maxsize=256)  # Arms share first trials, and retries often repeat them.
def render(source: str, format: str) -> bytes:
    with _graphviz, _hushed():
        dot = pygraphviz.AGraph(string=source)
        if format == "png":
            dot.graph_attr.update(dpi=192, size="40,40")  # In inches: bounds the memory needed.
        try:
            return bytes(dot.draw(format=format, prog="dot"))
        finally:
            dot.close()


@lru_cache(maxsize=256)
def measure(source: str) -> Measures:
    svg = ElementTree.fromstring(render(source, "svg"))
    width, height = map(float, svg.attrib["viewBox"].split()[2:])
    edges = svg.findall(".//{*}g[@class='edge']")
    cells = [(n, c) for n, edge in enumerate(edges) for c in edge.iterfind(".//{*}a/{*}polygon")]
    if not cells:
        return Measures(width, height, 0)
    owner = np.array([number for number, _ in cells])
    corners = np.array([_points(cell.attrib["points"]) for _, cell in cells])
    low, high = corners.min(axis=1) + _GRAZE, corners.max(axis=1) - _GRAZE
    (left, top), (right, bottom) = low.T, high.T
    x, y = np.concatenate([_line(edge) for edge in edges]).T[:, :, None]
    crossed = ((left < x) & (x < right) & (top < y) & (y < bottom)).any(axis=0)
    overlaps = ((low < high[:, None]) & (low[:, None] < high)).all(axis=2)
    covered = (overlaps & (owner != owner[:, None])).any(axis=0)
    return Measures(width, height, len(set(owner[crossed | covered])))


def _points(written: str) -> Any:
    return np.array(re.findall(r"-?[\d.]+", written), dtype=float).reshape(-1, 2)


def _line(edge: ElementTree.Element) -> Any:
    curves = [_points(path.attrib["d"]) for path in edge.iterfind("{*}path")]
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
