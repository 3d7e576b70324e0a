"""The most detailed drawing that fits a room with its text at full size."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mulligan.experiments.viewer.forks import Round
from mulligan.experiments.viewer.graphs import layout
from mulligan.experiments.viewer.graphs.arrangement import COLUMN, ROW
from mulligan.experiments.viewer.graphs.dot import Dot
from mulligan.experiments.viewer.graphs.folding import sketches
from mulligan.experiments.viewer.graphs.tracks import Track


class Room(NamedTuple):
    width: int  # In pixels.
    height: int
    letters: int = 24  # In a line of a label.


# A laptop, a smaller window or a tablet, and a phone.
ROOMS = {"wide": Room(870, 525), "medium": Room(680, 800), "narrow": Room(360, 1100, letters=18)}
SHEET = Room(3600, 2000)  # For a file, whose folds cannot be opened.
_FEWEST_ROWS = 3
_SECOND_TRIES = 3  # For a clear drawing, once one with a crossed label fits.


class Drawing(NamedTuple):
    source: str  # DOT.
    note: str
    measures: layout.Measures

    def render(self, format: str) -> bytes:
        return layout.render(self.source, format)

    def overflow(self, room: Room) -> float:
        """By what share of the room. A page scrolls down more readily than sideways."""
        wider, taller = self.measures.width / room.width, self.measures.height / room.height
        return max(0, wider - 1) + max(0, taller - 1) / 2


def draw(
    tracks: Sequence[Track], room: Room, forks: Sequence[Round] = (), caption: bool = False
) -> Drawing:
    """If not even the start, the turnings and the ends fit, it is larger than the room."""
    tried: list[Drawing] = []
    for drawing in _attempts(tracks, room, forks, caption):
        tried.append(drawing)
        fitting = [each for each in tried if not each.overflow(room)]
        if fitting and (len(fitting) > _SECOND_TRIES or not fitting[-1].measures.collisions):
            break
    # Of those that need about as much scrolling, the first shows the most.
    return min(tried, key=lambda d: (math.ceil(5 * d.overflow(room)), d.measures.collisions))


def _attempts(
    tracks: Sequence[Track], room: Room, forks: Sequence[Round], caption: bool
) -> Iterator[Drawing]:
    forked = sorted({each.after for each in forks})
    budget = min(max(1, room.width // COLUMN) * (room.height // ROW), 120) - 1.5 * len(forked)
    for sketch in sketches(tracks, forked, budget):
        dot = Dot(sketch, forks, room.letters)
        rows = dot.arrangement.likeliest_rows(room.width, room.height)
        while True:
            source = dot.source(rows, caption)
            measures = layout.measure(source)
            yield Drawing(source, sketch.note, measures)
            rows = min(rows - 1, math.floor(rows * room.height / measures.height))
            # Fewer rows make it wider, which is of no use unless there is width to spare.
            if rows < _FEWEST_ROWS or measures.width + COLUMN / 2 > room.width:
                break
