"""Graphs as files."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import networkx as nx

from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.selection import first_trials
from mulligan.experiments.viewer.graphs.action_graph import action_graph, overlay_graph
from mulligan.experiments.viewer.graphs.drawing import SHEET, draw
from mulligan.experiments.viewer.graphs.tracks import tracks_of
from mulligan.inputs import printable
from mulligan.records import Episode, Key

FORMATS = ("svg", "png", "pdf", "dot", "graphml")


def graph_bytes(episodes: Sequence[Episode], format: str) -> bytes:
    """One episode's graph, or the overlay of several."""
    if format == "graphml":
        return _graphml(overlay_graph(episodes) if len(episodes) > 1 else action_graph(episodes[0]))
    drawing = draw(tracks_of(episodes), SHEET, caption=True)
    return drawing.source.encode() if format == "dot" else drawing.render(format)


def named_graphs(
    run: RunReader, keys: Sequence[Key], trials: Sequence[int]
) -> Iterator[tuple[str, list[Episode]]]:
    """Each episode and each overlay, with a relative path that no other has."""
    taken: set[str] = set()
    for key in first_trials(keys):
        arm = key.arm if key.repeat == 1 else f"{key.arm}-repeat-{key.repeat}"
        arm += f"-position-{key.position}" if key.position else ""
        stem = "/".join(map(_file_name, (key.env, key.task, arm)))
        if stem.casefold() in taken:
            stem += f"~{len(taken)}"
        taken.add(stem.casefold())
        episodes = [e for e in run.trials(key) if e.trial in trials or not trials]
        yield from ((f"{stem}-trial-{episode.trial}", [episode]) for episode in episodes)
        if len(episodes) > 1:
            yield f"{stem}-overlay", episodes


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.-]+|^\.+|^$", "_", name).encode()[:160].decode(errors="ignore")


def _graphml(graph: nx.MultiDiGraph) -> bytes:
    flat = nx.MultiDiGraph(**_scalars(graph.graph))
    flat.add_nodes_from((name, _scalars(node)) for name, node in graph.nodes(data=True))
    for number, (tail, head, edge) in enumerate(graph.edges(data=True)):
        flat.add_edge(tail, head, f"e{number}", **_scalars(edge | {"label": edge["action"]}))
    buffer = io.BytesIO()
    nx.write_graphml_xml(flat, buffer, named_key_ids=False)
    return buffer.getvalue()


def _scalars(attributes: dict[str, Any]) -> dict[str, Any]:
    """GraphML has no lists, so they are written as JSON."""
    flat = {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in attributes.items()}
    return {k: printable(v) if isinstance(v, str) else v for k, v in flat.items()}
