"""A sketch in Graphviz's terms: the shape, colour and label of each node and arrow."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

from mulligan.experiments.viewer import layout
from mulligan.experiments.viewer.labels import (
    COLOURS,
    FONT,
    INK,
    MUTED,
    PAPER,
    cell,
    statement,
    table,
    text,
    wrap,
)
from mulligan.experiments.viewer.sketch import Arrow, Cells, Sketch
from mulligan.experiments.viewer.words import count, outcome_of, shorten, spans
from mulligan.memory.records import Episode

Look = dict[str, object]

_MOST_ACTIONS = 4  # Listed on one arrow.
_EFFORT = 260  # Arrows laid out in search of a clear picture, summed over the attempts.
_DEFAULTS: dict[str, Look] = {
    "graph": {
        "fontname": FONT,
        "bgcolor": PAPER,
        "pad": 0.2,
        "nodesep": 0.3,
        "nslimit": 20,
        "labelloc": "t",
    },
    "node": {"fontname": FONT, "shape": "box", "width": 0.9, "height": 0.3, "margin": "0.1,0.05"},
    "edge": {"fontname": FONT, "arrowsize": 0.6},
}


class Drawing:
    """One episode, or several trials of a task over one another."""

    def __init__(self, episodes: Sequence[Episode], caption: bool = True) -> None:
        self.sketch, self.episodes, self.caption = Sketch(episodes), episodes, caption
        self.overlay = len(episodes) > 1
        self.colours = {e.trial: COLOURS[f"series-{n % 6}"] for n, e in enumerate(episodes)}
        self.evidence = set() if self.overlay else set(episodes[0].evidence)
        self.accent = COLOURS[outcome_of(episodes[0])]
        attempts = max(2, min(16, _EFFORT // (len(self.sketch.arrows) + 1)))
        self.source = layout.clearest(islice(self._sources(), attempts))

    def render(self, format: str) -> bytes:
        return layout.render(self.source, format)

    def _sources(self) -> Iterator[tuple[str, float]]:
        for cells in self.sketch.foldings():
            yield self._source(cells, roomy=False), 0
            yield self._source(cells, roomy=True), 0.6  # Its arrowheads crowd together.

    def _source(self, cells: Cells, roomy: bool) -> str:
        lines = [statement(kind, look) for kind, look in _DEFAULTS.items()]
        caption = {"label": self._caption(), "labeljust": "l"} if self.caption else {}
        lines.append(statement("graph", {"ranksep": 0.45 if roomy else 0.2, **caption}))
        for name, (column, _) in cells.items():
            lines.append(statement(name, self._node(name) | {"group": column}))
        routes = layout.routes([(a.tail, a.head) for a in self.sketch.arrows], cells, roomy)
        for number, (arrow, (ends, route)) in enumerate(
            zip(self.sketch.arrows, routes, strict=True)
        ):
            lines.append(statement(ends, self._arrow(arrow) | route | {"id": f"arrow{number}"}))
        return "\n".join(["digraph episode {", *lines, "}\n"])

    def _node(self, name: str) -> Look:
        node = self.sketch.graph.nodes[name]
        first, *rest = node["label"].split("\n")
        rows = [cell(text(first, size=11 if node["place"] else 10, bold=bool(node["place"])))]
        rows += [cell(text(line, MUTED, 9)) for line in rest]
        look: Look = {"style": "rounded,filled", "fillcolor": COLOURS["node"]}
        look |= {"color": COLOURS["node-line"], "penwidth": 0.9}
        if node["start"]:
            rows = [_banner("START", INK), *(rows if node["place"] else [])]
            look |= {"style": "filled", "color": INK, "penwidth": 1.4}
            if len(rows) == 1 and not node["end"] and not node["left_by"]:
                look["fillcolor"] = INK
        for trial in node["left_by"]:
            rows.append(cell(text(f"trial {trial} turns off here", self.colours[trial], 9, True)))
            if not node["start"]:
                look |= {"style": "diagonals,filled", "color": self.colours[trial], "penwidth": 1.4}
        for episode in self.episodes:
            if self.sketch.paths[episode.trial][-1] == name:
                outcome = outcome_of(episode)
                words = outcome.replace("_", " ").upper() + " (opinion)" * episode.opinion
                colour = self._colour(episode.trial, COLOURS[outcome])
                rows.append(_banner(f"Trial {episode.trial}: " * self.overlay + words, colour))
                look |= {"peripheries": 2, "color": colour, "penwidth": 1.2}
        return look | {"label": table(rows, padding=1)}

    def _arrow(self, arrow: Arrow) -> Look:
        if arrow.skipped:
            rows = [
                cell(text(f"  steps {spans(steps)} not drawn", self._colour(trial, MUTED)))
                for trial, steps in arrow.skipped.items()
            ]
            return {"label": table(rows), "style": "dotted", "color": MUTED, "penwidth": 1.6}
        steps = {trial: taken for trial in self.colours if (taken := arrow.steps(trial))}
        repeats = max(map(len, steps.values()))
        look: Look = {
            "label": self._actions(arrow),
            "color": ":".join(self._colour(trial, COLOURS["arrow"]) for trial in steps),
            "penwidth": round(1.1 + min(2.4, 0.7 * math.log2(repeats)) / len(steps), 1),
        }
        if self._blamed(steps):
            look |= {"color": self.accent, "arrowhead": "normalnormal", "arrowtail": "normalnormal"}
        edges = self.sketch.graph[arrow.tail][arrow.head]
        if all(edges[action]["rejected"] for action in arrow.actions):
            look["style"] = "dashed"
        return look

    def _actions(self, arrow: Arrow) -> str:
        """The label of an arrow. Of many actions, the blamed and the most repeated are listed."""
        actions = arrow.actions
        ranked = sorted(actions, key=lambda a: (not self._blamed(actions[a]), -_times(actions[a])))
        listed = ranked if len(ranked) <= _MOST_ACTIONS else ranked[: _MOST_ACTIONS - 1]
        rows = [row for a in actions if a in listed for row in self._action(a, actions[a])]
        if others := len(actions) - len(listed):
            rows.append(
                cell() * 2 + cell(text(f"and {count(others, 'other')}", MUTED), align="left")
            )
        return table(rows)

    def _action(self, action: str, trials: dict[int, list[int]]) -> Iterator[str]:
        blamed = self._blamed(trials)
        alone = self.accent if blamed else MUTED
        numbers = text("/", MUTED).join(
            text(spans(steps, most=3), self._colour(trial, alone), bold=True)
            for trial, steps in trials.items()
        )
        repeats = max(map(len, trials.values()))
        times = f" \N{MULTIPLICATION SIGN}{repeats}" if repeats > 2 and not self.overlay else ""
        for line in wrap(shorten(action, 48) + times, 27):
            words = text(f"  {line}   ", self.accent if blamed else INK, bold=blamed)
            yield cell(width=7) + cell(numbers, align="right") + cell(words, align="left")
            numbers = ""

    def _caption(self) -> str:
        first = self.episodes[0]
        trials = f"trial{'s' * self.overlay} {spans(self.colours)}"
        facts = [shorten(fact or "", 90) for fact in (first.task, first.arm, first.model, trials)]
        notes = [*wrap(" · ".join(filter(None, facts)), 120), *wrap(self.sketch.note, 120)]
        lines = [text(line, size=13, bold=True) for line in wrap(shorten(first.objective, 150), 80)]
        lines += [text(line, MUTED, 9) for line in notes]
        return table([*(cell(line, align="left") for line in lines), cell(height=10)], padding=1)

    def _colour(self, trial: int, alone: str) -> str:
        return self.colours[trial] if self.overlay else alone

    def _blamed(self, trials: dict[int, list[int]]) -> bool:
        return any(self.evidence.intersection(steps) for steps in trials.values())


def _banner(words: str, colour: str) -> str:
    return cell(
        text(f"  {words}  ", PAPER, 9, bold=True), bgcolor=colour, cellpadding=2, style="rounded"
    )


def _times(trials: dict[int, list[int]]) -> int:
    return sum(map(len, trials.values()))
