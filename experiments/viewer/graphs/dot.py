"""A sketch in Graphviz's terms: the shape, colour and label of each box and arrow."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from mulligan.experiments.reports.formatting import plural
from mulligan.experiments.viewer.captions import outcome_of, spans, standing, verdict
from mulligan.experiments.viewer.forks import Round
from mulligan.experiments.viewer.graphs.arrangement import Arrangement, routes
from mulligan.experiments.viewer.graphs.arrow_labels import ArrowLabels, name_for
from mulligan.experiments.viewer.graphs.folding import MOST_LINES, START, Arrow, Sketch
from mulligan.experiments.viewer.graphs.labels import COLOURS, INK, MUTED, cell, table, text, wrap
from mulligan.experiments.viewer.graphs.situations import refused, stock_replies
from mulligan.experiments.viewer.graphs.tracks import Track
from mulligan.tokens import shorten

Look = dict[str, object]

FONT = "Arial,Liberation Sans,Helvetica,sans-serif"  # The first three have the same widths.
PAPER = COLOURS["paper"]
_DEFAULTS: dict[str, Look] = {
    "graph": {"fontname": FONT, "bgcolor": PAPER, "pad": 0.1, "labelloc": "t", "labeljust": "l"}
    | {"ranksep": 0.2, "nodesep": 0.2, "nslimit": 20},
    "node": {"fontname": FONT, "shape": "box", "width": 0.8, "height": 0.3, "margin": "0.08,0.04"},
    "edge": {"fontname": FONT, "arrowsize": 0.6},
}


class Dot:
    """`letters` is the length at which actions are wrapped."""

    def __init__(self, sketch: Sketch, forks: Sequence[Round], letters: int) -> None:
        self._sketch, self._tracks, self._letters = sketch, sketch.atlas.tracks, letters
        self._labels, self._rounds = ArrowLabels(self._tracks, letters), forks
        self._is_overlay = len(self._tracks) > 1
        self._refusals = [stock_replies(track.episode) for track in self._tracks]
        self.arrangement = Arrangement(sketch)
        self._boxes = {box: self._box(box) for box in sketch.boxes}
        drawn = (a for a in sketch.arrows if a.tail != a.head or self._goes_nowhere(a))
        self._arrows = [(arrow, self._arrow(arrow)) for arrow in drawn]

    def source(self, rows: int, caption: bool) -> str:
        cells, spine = self.arrangement.cells(rows), self.arrangement.spine()
        lines = [_statement(kind, look) for kind, look in _DEFAULTS.items()]
        groups = {box: {"group": cells[box][0]} for pair in spine for box in pair}
        lines += [_statement(box, self._boxes[box] | groups.get(box, {})) for box in cells]
        routed = routes([(arrow.tail, arrow.head) for arrow, _ in self._arrows], cells)
        headroom = 0  # Graphviz leaves none for the label of an arrow along the top.
        for (arrow, own), (ends, route) in zip(self._arrows, routed, strict=True):
            look = route | own | {"weight": 12 if (arrow.tail, arrow.head) in spine else 1}
            lines.append(_statement(ends, look))
            if cells[arrow.tail][1] == cells[arrow.head][1] == 0:
                label = str(look.get("label"))
                headroom = max(headroom, 15 * (label.count("<br") + label.count("<tr>") - 1))
        above = self._caption() if caption else []
        if headroom > 0:
            above.append(cell(height=headroom))
        if above:
            lines.append(_statement("graph", {"label": table(above, padding=1)}))
        return "\n".join(["digraph episode {", *lines, *self._forks(), "}\n"])

    def _goes_nowhere(self, arrow: Arrow) -> bool:
        """Work that is done at a place is listed in its box, but is no loop."""
        walks = self._sketch.atlas.walks
        ends = ((walks[t.track][t.steps[0] - 1], walks[t.track][t.steps[-1]]) for t in arrow.trips)
        return any(before.identity == after.identity for before, after in ends)

    def _box(self, box: str) -> Look:
        look: Look = {"style": "rounded,filled", "fillcolor": COLOURS["node"]}
        look |= {"color": COLOURS["node-line"], "penwidth": 0.9}
        rows = [_banner("START", INK), *self._title(box)] if box == START else self._title(box)
        for arrow in self._sketch.arrows:
            if arrow.tail == arrow.head == box:
                rows.append(cell(table(self._labels.rows(arrow.trips, COLOURS["node"]))))
        each = list(zip(self._tracks, self._sketch.atlas.paths, strict=True))
        if turning := [t for t, path in each if t.turn and path[t.turn.step - 1] == box]:
            who, colour = self._together(turning, MUTED)
            verb = "turn" if len(turning) > 1 else "turns"
            rows.append(cell(text(f"{who} {verb} off", colour, bold=True)))
            look |= {"style": "rounded,dashed,filled", "color": colour, "penwidth": 1.4}
        if box == START:
            look |= {"id": "start", "style": "filled", "color": INK, "penwidth": 1.4}
        endings = defaultdict(list)
        for track in (track for track, path in each if path[-1] == box):
            words, length = verdict(track.episode), len(outcome_of(track.episode))
            endings[standing(track.episode), words[:length].upper() + words[length:]].append(track)
        for (outcome, words), tracks in endings.items():
            who, colour = self._together(tracks, COLOURS[outcome])
            lead = f"{who.capitalize()}: " if self._is_overlay else ""
            rows.append(_banner(lead + words, colour))
            look |= {"peripheries": 2, "color": colour, "penwidth": 1.2}
        return look | {"label": table(rows, padding=1)}

    def _title(self, box: str) -> list[str]:
        first, *others = self._sketch.atlas.inside[box].values()
        place, seen = first.place or first.name, "" if others else first.seen.strip()
        seen = "" if place and seen in self._labels else seen  # Its arrow says as much.
        rows = [text(shorten(place, 24), bold=True, size=12)] if place.strip() else []
        if seen or not (rows or box == START):
            rows.append(text(shorten(seen or "(no text)", 24), MUTED if rows else INK))
        return list(map(cell, rows))

    def _together(self, tracks: list[Track], shared: str) -> tuple[str, str]:
        """A name and a colour for them."""
        if len(tracks) > 1 and not tracks[-1].episode.fork:
            return f"trials {spans(track.episode.trial for track in tracks)}", shared
        alone = self._is_overlay and len(tracks) == 1
        return " and ".join(t.name for t in tracks), COLOURS[tracks[0].colour] if alone else shared

    def _arrow(self, arrow: Arrow) -> Look:
        taken = Counter(trip.track for trip in arrow.trips)
        repeats = 1 if arrow.two_way else max(taken.values())
        strands = [self._tracks[n].colour for n in taken if len(taken) < len(self._tracks)]
        if not strands or (len(strands) > 1 and arrow.tail == arrow.head):
            strands = ["arrow"]
        folded = any(len(trip.steps) > 1 for trip in arrow.trips)
        look: Look = {
            "id": name_for("folded" if folded else "arrow", arrow.trips),
            "color": ":".join(COLOURS[name] for name in strands),
            "penwidth": round(1.1 + min(2.4, 0.7 * math.log2(repeats)) / len(strands), 1),
        }
        if arrow.tail != arrow.head:
            rows = self._labels.rows(arrow.trips, PAPER)
            look["label"] = table(cell(width=5) + row + cell(width=3) for row in rows)
        if all(len(trip.steps) > 1 for trip in arrow.trips):
            look |= {"style": "dotted", "penwidth": 1.2 if len(strands) > 1 else 2}
        elif arrow.tail == arrow.head and self._was_refused(arrow):
            look["style"] = "dashed"
        if self._labels.is_blamed(arrow.trips):
            look["color"] = self._labels.accent
            if arrow.tail != arrow.head:  # Two heads would leave nothing of a small loop.
                look |= dict.fromkeys(["arrowhead", "arrowtail"], "normalnormal")
        return look | ({"dir": "both"} if arrow.two_way else {})

    def _was_refused(self, arrow: Arrow) -> bool:
        return all(
            refused(self._tracks[trip.track].episode.steps[n - 1], self._refusals[trip.track])
            for trip in arrow.trips
            for n in trip.steps
        )

    def _forks(self) -> Iterator[str]:
        """A box for those that leave after each step."""
        for after in sorted({each.after for each in self._rounds}):
            here = [each for each in self._rounds if each.after == after]
            wins = {each.wins for each in here}
            colour = COLOURS["won" if any(wins) else "muted" if None in wins else "lost"]
            said = [each.words for each in here[:MOST_LINES]]
            if len(here) > MOST_LINES:
                said.append(f"and {plural(len(here) - MOST_LINES, 'other')}")
            title = f"forks after step {after}" if after else "forks from the start"
            rows = [text(title, colour, bold=True)]
            rows += [text(line) for words in said for line in wrap(words, self._letters)]
            look: Look = {"id": f"forks {after}", "color": colour, "style": "rounded,dashed"}
            yield _statement(f"f{after}", look | {"label": table(map(cell, rows), padding=1)})
            origin = self._sketch.atlas.paths[0][after]
            yield _statement(f"{origin} -> f{after}", {"color": colour})

    def _caption(self) -> list[str]:
        first = self._tracks[0].episode
        known = first.env, first.task, first.arm, first.model
        facts = [shorten(fact, 90) for fact in known if fact and fact != "imported"]
        facts += [] if self._is_overlay else [f"trial {first.trial}"]
        notes = [*wrap(" · ".join(facts), 110), *wrap(self._sketch.note, 110)]
        lines = [text(line, size=14, bold=True) for line in wrap(shorten(first.objective, 150), 80)]
        lines += [text(line, MUTED) for line in notes]
        if self._is_overlay:
            key = {t.name: COLOURS[t.colour] for t in self._tracks} | {"shared": MUTED}
            lines.append("".join(text(f"— {n}    ", colour, True) for n, colour in key.items()))
        return [*(cell(line, align="left") for line in lines), cell(height=10)]


def _statement(subject: str, look: Look) -> str:
    """One line of DOT. Values are our own words and numbers, or a `table`."""
    pairs = (f"{n}=<{v}>" if str(v).startswith("<") else f'{n}="{v}"' for n, v in look.items())
    return f"  {subject} [{', '.join(pairs)}];"


def _banner(words: str, colour: str) -> str:
    lines = (text(f" {line}  ", PAPER, bold=True) for line in wrap(words, 26))
    return cell("<br/>".join(lines), bgcolor=colour, cellpadding=2, style="rounded")
