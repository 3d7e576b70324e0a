"""The lines of an arrow's label. Each cell is named after its steps, for a page to pick it by."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from mulligan.experiments.reports.formatting import plural
from mulligan.experiments.viewer.captions import command, spans, told_apart
from mulligan.experiments.viewer.graphs.folding import MOST_LINES, Trip
from mulligan.experiments.viewer.graphs.labels import COLOURS, INK, MUTED, cell, table, text, wrap
from mulligan.experiments.viewer.graphs.tracks import Track

_GAP = cell(width=3)


class ArrowLabels:
    def __init__(self, tracks: Sequence[Track], letters: int) -> None:
        self._tracks, self._letters = tracks, letters
        self._commands = [[command(step) for step in track.episode.steps] for track in tracks]
        self._short = told_apart((c for each in self._commands for c in each), 2 * letters - 4)
        self._evidence = frozenset() if len(tracks) > 1 else tracks[0].evidence
        self.accent = COLOURS[tracks[0].accent]

    def __contains__(self, words: str) -> bool:
        return words in self._short

    def is_blamed(self, trips: Iterable[Trip]) -> bool:
        return any(self._evidence.intersection(trip.steps) for trip in trips)

    def rows(self, trips: Sequence[Trip], ground: str) -> list[str]:
        """Of many actions, those with a note, the blamed and the most repeated are listed."""
        alike: dict[object, list[Trip]] = defaultdict(list)
        for trip in trips:
            commands, notes = self._commands[trip.track], self._tracks[trip.track].notes
            said = [(commands[n - 1], *notes.get(n, [])) for n in trip.steps[:3]]
            alike[(said[0], None) if len(said) > 2 else tuple(said)].append(trip)
        ranked = sorted(alike.values(), key=self._worth, reverse=True)
        listed = ranked if len(ranked) <= MOST_LINES else ranked[: MOST_LINES - 1]
        rows = [r for line in alike.values() if line in listed for r in self._lines(line, ground)]
        if rest := [trip for line in ranked[len(listed) :] for trip in line]:
            others = plural(sum(len(trip.steps) for trip in rest), "other step")
            rows.append(self._fold(f"and {others}", rest, ground))
        return rows

    def _worth(self, trips: list[Trip]) -> tuple[bool, bool, int]:
        noted = any(n in self._tracks[trip.track].notes for trip in trips for n in trip.steps)
        return noted, self.is_blamed(trips), len(trips)

    def _lines(self, trips: list[Trip], ground: str) -> Iterator[str]:
        """A fold shows its first action. A second that is its last takes no more room than that."""
        fewest, most = (pick(len(trip.steps) for trip in trips) - 1 for pick in (min, max))
        for n in range(2 if most == 1 else 1):
            yield self._action([Trip(trip.track, trip.steps[n : n + 1]) for trip in trips], ground)
        if most > 1:
            count = f"{fewest} to {most}" if fewest < most else most
            yield self._fold(f"+ {count} more steps", trips, ground)

    def _action(self, trips: list[Trip], ground: str) -> str:
        blamed, (track, [step]) = self.is_blamed(trips), trips[0]
        words = self._short[self._commands[track][step - 1]]
        if len(trips) > 2 and len(self._tracks) == 1:
            words += f" \N{MULTIPLICATION SIGN}{len(trips)}"
        ink = self.accent if blamed else INK
        lines = [text(line, ink, blamed) for line in wrap(words, self._letters)]
        lines += [text(x, COLOURS["lost"], True) for x in self._tracks[track].notes.get(step, [])]
        broken = "".join(f'{line}<br align="left"/>' for line in lines)
        said = _picked(broken if len(lines) > 1 else lines[0], "action", trips, ground)
        return self._numbers(trips, self.accent if blamed else MUTED, ground) + _GAP + said

    def _fold(self, words: str, trips: list[Trip], ground: str) -> str:
        colour = self.accent if self.is_blamed(trips) else COLOURS["link"]
        return cell() + _GAP + _picked(text(words, colour), "fold", trips, ground)

    def _numbers(self, trips: list[Trip], colour: str, ground: str) -> str:
        """Each track's in its own colour, unless they all have the same or are too many."""
        own: dict[int, list[Trip]] = defaultdict(list)
        for trip in trips:
            own[trip.track].append(trip)
        written = {track: _spans(taken, 10 // len(own)) for track, taken in own.items()}
        if len(own) > 3 or len(set(written.values())) == 1:
            alone = len(own) == 1 and len(self._tracks) > 1
            colour = COLOURS[self._tracks[trips[0].track].colour] if alone else colour
            return _picked(text(_spans(trips, 10), colour, True), "number", trips, ground)
        each = ((text(written[n], COLOURS[self._tracks[n].colour], True), own[n]) for n in own)
        cells = _GAP.join(_picked(numbers, "number", taken, ground) for numbers, taken in each)
        return cell(table([cells]), valign="top")


def name_for(kind: str, trips: Iterable[Trip]) -> str:
    """As in `action 0:3 1:3`, which is step 3 of the first two tracks."""
    steps = sorted((trip.track, step) for trip in trips for step in trip.steps)
    return " ".join([kind, *(f"{track}:{step}" for track, step in steps)])


def _spans(trips: Iterable[Trip], letters: int) -> str:
    steps = sorted({step for trip in trips for step in trip.steps})
    whole = spans(steps)
    return whole if len(whole) <= letters or "," not in whole else f"{steps[0]}…{steps[-1]}"


def _picked(content: str, kind: str, trips: Iterable[Trip], ground: str) -> str:
    # Graphviz writes a cell's id only if it has a tooltip, and its outline only if it is filled.
    look = {"id": name_for(kind, trips), "tooltip": kind, "bgcolor": ground, "cellpadding": 1}
    return cell(content, **look, align="right" if kind == "number" else "left", valign="top")
