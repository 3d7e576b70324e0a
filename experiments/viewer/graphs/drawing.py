"""An arrangement in Graphviz's terms: the shape, colour and label of each node and arrow."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle, islice

from mulligan.experiments.analysis.formatting import plural
from mulligan.experiments.viewer.captions import outcome_of, shorten, spans, verdict
from mulligan.experiments.viewer.graphs import layout
from mulligan.experiments.viewer.graphs.arrangement import Arrangement, Arrow, Cells
from mulligan.experiments.viewer.graphs.labels import (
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
from mulligan.memory.records import Episode

Look = dict[str, object]

_MOST_ACTIONS = 4  # Listed on one arrow.
_EFFORT = 260  # Arrows laid out in search of a clear picture, summed over the attempts.
_DEFAULTS: dict[str, Look] = {
    "graph": {"fontname": FONT, "bgcolor": PAPER, "pad": 0.2, "labelloc": "t", "labeljust": "l"}
    | {"ranksep": 0.25, "nodesep": 0.3, "nslimit": 20},
    "node": {"fontname": FONT, "shape": "box", "width": 0.9, "height": 0.3, "margin": "0.1,0.05"},
    "edge": {"fontname": FONT, "arrowsize": 0.6},
}


class Drawing:
    """One episode, or several trials of a task over one another."""

    def __init__(self, episodes: Sequence[Episode], caption: bool = True) -> None:
        self.arrangement, self.episodes, self.caption = Arrangement(episodes), episodes, caption
        self.overlay = len(episodes) > 1
        self.colours = {trial: COLOURS[role] for trial, role in trial_roles(episodes).items()}
        self.evidence = set() if self.overlay else set(episodes[0].evidence)
        self.accent = COLOURS[outcome_of(episodes[0])]
        attempts = max(2, min(16, _EFFORT // (len(self.arrangement.arrows) + 1)))
        self.source = layout.clearest(islice(self.candidates(), attempts))

    def render(self, format: str) -> bytes:
        return layout.render(self.source, format)

    def candidates(self) -> Iterator[tuple[str, float]]:
        """DOT sources, the likeliest first, each with its handicap."""
        for cells in self.arrangement.foldings():
            yield self._source(cells, tucked=False), 0
            if any(arrow.tail == arrow.head for arrow in self.arrangement.arrows):
                yield self._source(cells, tucked=True), 0.5

    def _source(self, cells: Cells, tucked: bool) -> str:
        """`tucked` moves the labels of self-loops into their nodes, where no line can cross."""
        arrows, spine, edges = self.arrangement.arrows, self.arrangement.spine(), []
        inside: dict[str, list[str]] = {name: [] for name in cells}
        routes = layout.routes([(arrow.tail, arrow.head) for arrow in arrows], cells)
        for number, (arrow, (ends, route)) in enumerate(zip(arrows, routes, strict=True)):
            look = self._arrow(arrow) | route | {"id": f"arrow{number}"}
            look["weight"] = 12 if (arrow.tail, arrow.head) in spine else 1
            if arrow.two_way:
                look["dir"] = "both"
            if tucked and arrow.tail == arrow.head:
                label = str(look.pop("label"))[1:-1]
                # Graphviz writes a cell's id only if it has a tooltip.
                inside[arrow.tail] += [cell(label, id=look["id"], tooltip="no effect")]
            edges.append(statement(ends, look))
        lines = [statement(kind, look) for kind, look in _DEFAULTS.items()]
        lines += [statement("graph", {"label": self._caption()})] if self.caption else []
        groups = {name: {"group": cells[name][0]} for pair in spine for name in pair}
        lines += [statement(n, self._node(n, inside[n]) | groups.get(n, {})) for n in cells]
        return "\n".join(["digraph episode {", *lines, *edges, "}\n"])

    def _node(self, name: str, loops: list[str]) -> Look:
        node = self.arrangement.graph.nodes[name]
        first, *rest = node["label"].split("\n")
        rows = [cell(text(first, size=11 if node["place"] else 10, bold=bool(node["place"])))]
        rows += [cell(text(line, MUTED, 9)) for line in rest]
        look: Look = {"style": "rounded,filled", "fillcolor": COLOURS["node"]}
        look |= {"color": COLOURS["node-line"], "penwidth": 0.9}
        if node["start"]:
            rows = [_banner("START", INK), *(rows if node["place"] else [])]
            look |= {"style": "filled", "color": INK, "penwidth": 1.4}
            if not (rows[1:] or loops or node["end"] or node["left_by"]):
                look["fillcolor"] = INK
        rows += [cell(height=3), *loops] if loops else []
        for trial in node["left_by"]:
            rows.append(cell(text(f"trial {trial} turns off here", self.colours[trial], 9, True)))
            if not node["start"]:
                look |= {
                    "style": "rounded,dashed,filled",
                    "color": self.colours[trial],
                    "penwidth": 1.4,
                }
        for episode in self.episodes:
            if self.arrangement.paths[episode.trial][-1] == name:
                outcome = outcome_of(episode)
                words = verdict(episode)[: len(outcome)].upper() + verdict(episode)[len(outcome) :]
                colour = self._colour(episode.trial, COLOURS[outcome])
                rows += [cell(), _banner(f"Trial {episode.trial}: " * self.overlay + words, colour)]
                look |= {"peripheries": 2, "color": colour, "penwidth": 1.2}
        return look | {"label": table(rows, padding=1)}

    def _arrow(self, arrow: Arrow) -> Look:
        if arrow.skipped:
            colour = ":".join(self._colour(trial, MUTED) for trial in arrow.skipped)
            rows = [
                cell(text(f"   steps {spans(steps, 3)} not drawn", self._colour(trial, MUTED)))
                for trial, steps in arrow.skipped.items()
            ]
            return {"label": table(rows), "style": "dotted", "color": colour, "penwidth": 1.6}
        steps = {trial: taken for trial in self.colours if (taken := arrow.steps(trial))}
        repeats = 1 if arrow.two_way else max(map(len, steps.values()))
        shared = len(steps) == len(self.colours)
        strands = [COLOURS["arrow"]] if shared else [self.colours[trial] for trial in steps]
        look: Look = {
            "label": self._actions(arrow),
            "color": ":".join(strands),
            "penwidth": round(1.1 + min(2.4, 0.7 * math.log2(repeats)) / len(strands), 1),
        }
        if self._blamed(steps):
            look |= {"color": self.accent, "arrowhead": "normalnormal", "arrowtail": "normalnormal"}
        edges = self.arrangement.graph[arrow.tail][arrow.head]
        if arrow.tail == arrow.head and all(edges[a]["rejected"] for a in arrow.actions):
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
                cell() * 2 + cell(text(f"and {plural(others, 'other')}", MUTED), align="left")
            )
        return table(rows)

    def _action(self, action: str, trials: dict[int, list[int]]) -> Iterator[str]:
        blamed = self._blamed(trials)
        alone = self.accent if blamed else MUTED
        written = {trial: spans(steps, most=3) for trial, steps in trials.items()}
        if len(trials) > 1 and len(set(written.values())) == 1:
            numbers = text(written[min(trials)], MUTED, bold=True)
        else:
            parts = (text(n, self._colour(trial, alone), bold=True) for trial, n in written.items())
            numbers = text("/", MUTED, bold=True).join(parts)
        repeats = max(map(len, trials.values()))
        times = f" \N{MULTIPLICATION SIGN}{repeats}" if repeats > 2 and not self.overlay else ""
        for line in wrap(shorten(action, 48) + times, 27):
            words = text(f"  {line}   ", self.accent if blamed else INK, bold=blamed)
            yield cell(width=7) + cell(numbers, align="right") + cell(words, align="left")
            numbers = ""

    def _caption(self) -> str:
        first = self.episodes[0]
        known = first.env, first.task, first.arm, first.model
        facts = [shorten(fact, 90) for fact in known if fact and fact != "imported"]
        facts += [] if self.overlay else [f"trial {first.trial}"]
        notes = [*wrap(" · ".join(facts), 120), *wrap(self.arrangement.note, 120)]
        lines = [text(line, size=13, bold=True) for line in wrap(shorten(first.objective, 150), 80)]
        lines += [text(line, MUTED, 9) for line in notes]
        if self.overlay:
            key = {f"trial {n}": colour for n, colour in self.colours.items()}
            key["every trial"] = MUTED
            lines.append("".join(text(f"— {n}    ", colour, 9, True) for n, colour in key.items()))
        return table([*(cell(line, align="left") for line in lines), cell(height=10)], padding=1)

    def _colour(self, trial: int, alone: str) -> str:
        return self.colours[trial] if self.overlay else alone

    def _blamed(self, trials: dict[int, list[int]]) -> bool:
        return any(self.evidence.intersection(steps) for steps in trials.values())


def trial_roles(episodes: Sequence[Episode]) -> dict[int, str]:
    """Each trial's colour in an overlay. Green is kept for a win."""
    others = cycle(f"series-{number}" for number in (0, 1, 3, 4, 5))
    winner = next((episode for episode in episodes if episode.won), None)
    return {e.trial: "won" if e is winner else next(others) for e in episodes}


def _banner(words: str, colour: str) -> str:
    label = text(f"  {words}   ", PAPER, 9, bold=True)
    return cell(label, bgcolor=colour, cellpadding=2, style="rounded")


def _times(trials: dict[int, list[int]]) -> int:
    return sum(map(len, trials.values()))
