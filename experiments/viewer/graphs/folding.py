"""Drawing less, so that nothing need be drawn small.

Some boxes are kept, and each track is cut where it passes one. What lies between two cuts is a
trip: one step, or several folded together. So every step is on exactly one arrow.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from mulligan.experiments.viewer.graphs.situations import Situation, situations
from mulligan.experiments.viewer.graphs.tracks import Track

Walk = list[Situation]  # A track's situations, from its start.

START = "s0"
MOST_LINES = 3  # Of actions, on one arrow or in one box.
_LESS = 0.78  # Of the budget, from one sketch to the next.


class Trip(NamedTuple):
    track: int
    steps: range  # From 1.


@dataclass(slots=True)
class Arrow:
    tail: str
    head: str
    trips: list[Trip] = field(default_factory=list)
    two_way: bool = False


@dataclass(frozen=True, slots=True)
class Sketch:
    """All that one drawing holds."""

    atlas: "Atlas"
    boxes: list[str]
    arrows: list[Arrow]

    @property
    def cost(self) -> float:
        """Roughly in boxes of a plain path. An arrow that closes a circuit needs the most room."""
        between = sum(arrow.tail != arrow.head for arrow in self.arrows)
        lines = sum(min(len(a.trips), MOST_LINES) - (a.tail != a.head) for a in self.arrows)
        folds = sum(any(len(trip.steps) > 1 for trip in arrow.trips) for arrow in self.arrows)
        return len(self.boxes) + 1.5 * (between + 1 - len(self.boxes)) + 0.2 * (lines + folds)

    @property
    def note(self) -> str:
        folded = sum(len(t.steps) for a in self.arrows for t in a.trips if len(t.steps) > 2)
        how = ["boxes merged by place"] if self.atlas.merges else []
        if hidden := len(self.atlas.inside) - len(self.boxes):
            how += [f"{folded:,} steps folded" if folded else f"{hidden} of the boxes left out"]
        return f"Simplified: {', and '.join(how)}." if how else ""


class Atlas:
    """The tracks as paths through boxes: one for each situation, or for each place."""

    def __init__(
        self, tracks: Sequence[Track], walks: Sequence[Walk], forked: Iterable[int], by_place: bool
    ) -> None:
        self.tracks, self.walks = tracks, walks
        names: dict[object, str] = {}
        self.paths: list[list[str]] = []
        self.inside: dict[str, dict[object, Situation]] = defaultdict(dict)
        for walk in walks:
            kinds = list(_places(walk, len(walks) == 1)) if by_place else [s.identity for s in walk]
            names.setdefault(kinds[0], START)  # Trials start alike, whatever was recorded.
            self.paths.append([names.setdefault(kind, f"s{len(names)}") for kind in kinds])
            for box, situation in zip(self.paths[-1], walk, strict=True):
                self.inside[box].setdefault(situation.identity, situation)
        self.merges = by_place and any(len(found) > 1 for found in self.inside.values())
        self._moments = [{0, len(path) - 1} for path in self.paths]  # Where a track is always cut.
        self._moments[0].update(forked)
        for number, track in enumerate(tracks):
            if track.turn:
                self._moments[number].add(track.turn.step - 1)
                self._moments[number - 1].add((track.turn.instead_of or 1) - 1)
            for step in list(track.notes)[: 3 // len(tracks)]:
                self._moments[number] |= {step - 1, step}
        each = zip(self.paths, self._moments, strict=True)
        self._landmarks = {path[moment] for path, moments in each for moment in moments}

    def whole(self) -> Sketch:
        return self._sketch(set(self.inside), every_visit=True)

    def within(self, budget: float, every_visit: bool) -> Sketch:
        """With as many boxes as the budget allows, and never without the landmarks."""

        def keeping(count: int) -> Sketch:
            return self._sketch({*self._landmarks, *self._ranked[:count]}, every_visit)

        counts = range(1, min(len(self._ranked), int(budget)) + 1)
        return keeping(bisect_right(counts, budget, key=lambda count: keeping(count).cost))

    @cached_property
    def _ranked(self) -> list[str]:
        """The other boxes, the most telling first: loops, events, junctions, and then the rest."""
        stays, blamed, events = Counter[str](), set[str](), set[str]()
        neighbours: dict[str, set[str]] = defaultdict(set)
        distance: dict[str, int] = {}
        each = zip(self.tracks, self.walks, self.paths, self._moments, strict=True)
        for track, walk, path, moments in each:
            stays |= Counter(path)
            for n, step in enumerate(track.episode.steps, 1):
                ends = path[n - 1], path[n]
                neighbours[ends[0]].add(ends[1])
                neighbours[ends[1]].add(ends[0])
                if n in track.notes or step.reward or walk[n - 1].carried != walk[n].carried:
                    events.update(ends)
                near = min(abs(n - moment) for moment in moments)
                distance[path[n]] = min(near, distance.get(path[n], near))
            if len(self.tracks) == 1:
                shown = (n for n in track.evidence if 0 < n < len(path))
                blamed.update(box for n in shown for box in path[n - 1 : n + 1])

        def worth(box: str) -> tuple[int, ...]:
            junction = len(neighbours[box] - {box}) > 2
            often = stays[box] if stays[box] > 3 else 0
            return box in blamed, often, box in events, junction, -distance.get(box, 0)

        others = (box for box in self.inside if box not in self._landmarks)
        return sorted(others, key=worth, reverse=True)

    def _sketch(self, kept: set[str], every_visit: bool) -> Sketch:
        """Without `every_visit`, a track that comes back to a box passes it by."""
        arrows: dict[tuple[str, str], Arrow] = {}
        for track, path in enumerate(self.paths):
            visits = [n for n, box in enumerate(path) if box in kept]
            if not every_visit:
                visits = list({path[n]: n for n in reversed(visits)}.values())
            for before, after in pairwise(sorted({*visits, *self._moments[track]})):
                ends, trip = (path[before], path[after]), Trip(track, range(before + 1, after + 1))
                arrows.setdefault(ends, Arrow(*ends)).trips.append(trip)
        for (tail, head), there in list(arrows.items()):
            back = tail != head and (tail, head) in arrows and arrows.get((head, tail))
            if back and self._is_detour(there, back):
                there.trips += arrows.pop((head, tail)).trips
                there.two_way = True
        return Sketch(self, [box for box in self.inside if box in kept], list(arrows.values()))

    def _is_detour(self, there: Arrow, back: Arrow) -> bool:
        """Once there and once back needs only one line. A loop keeps both, so that it shows."""
        out, home = ([trip.track for trip in arrow.trips] for arrow in (there, back))
        trips = there.trips + back.trips
        blamed = any(self.tracks[t.track].evidence.intersection(t.steps) for t in trips)
        return out == home and len(set(out)) == len(out) and not blamed


def _places(walk: Walk, alone: bool) -> Iterator[object]:
    """Trials share a place only if they reach it alike. Otherwise their paths would be a tangle."""
    arrival = walk[0]
    for now in walk:
        arrival = arrival if now.place and now.place == arrival.place else now
        yield ("at", now.place) if alone and now.place else arrival.identity


def sketches(tracks: Sequence[Track], forked: Sequence[int], budget: float) -> Iterator[Sketch]:
    """The most that fits the budget, and then less and less."""
    walks = [situations(track.episode) for track in tracks]
    exact = Atlas(tracks, walks, forked, by_place=False)
    if (last := exact.whole()).cost <= budget:
        yield last
        budget = last.cost * _LESS
        if len(tracks) > 1:  # Trials that part within one place would not show it if merged.
            yield exact.within(budget, every_visit=True)
    merged = Atlas(tracks, walks, forked, by_place=True)
    while True:
        sketch = merged.within(budget, every_visit=True)
        if sketch.cost > budget:
            sketch = merged.within(budget, every_visit=False)
        yield sketch
        if sketch.cost > budget:
            return
        budget = sketch.cost * _LESS
