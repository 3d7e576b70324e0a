"""Episodes as networkx graphs: situations joined by the actions that led between them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from itertools import pairwise
from typing import Any

import networkx as nx

from mulligan.experiments.viewer.captions import command, outcome_of
from mulligan.experiments.viewer.graphs.situations import (
    Situation,
    departure,
    refused,
    situations,
    stock_replies,
)
from mulligan.inputs import InputError
from mulligan.records import Episode, Step
from mulligan.tokens import shorten


def action_graph(episode: Episode | Mapping[str, Any]) -> nx.MultiDiGraph:
    """An episode's situations and actions. A dict in the export format serves as an episode.

    Nodes have `label`, `start`, `end`, and at the end `outcome`. Edges have `action`, `steps`
    (from 1), `count`, `rejected`, and `evidence` (the evaluator pointed at one of the steps).
    """
    episode = as_episode(episode)
    graph = overlay_graph([episode])
    graph.graph.update(trial=episode.trial, outcome=outcome_of(episode))
    for *_, edge in graph.edges(data=True):
        edge["steps"] = edge.pop("trials")[episode.trial]
    for _, node in graph.nodes(data=True):
        del node["left_by"]
        if node["end"]:
            node["outcome"] = outcome_of(episode)
    return graph


def overlay_graph(episodes: Sequence[Episode]) -> nx.MultiDiGraph:
    """Trials of one task over one another.

    An edge's `trials` maps each trial that took it to its steps. A node's `left_by` lists the
    trials that left the path of the one before them there.
    """
    graph = nx.MultiDiGraph(env=episodes[0].env, task=episodes[0].task, arm=episodes[0].arm)
    names: dict[object, str] = {}
    paths = {}
    for episode in episodes:
        path = situations(episode)
        names.setdefault(path[0].identity, "s0")  # Trials start alike, whatever was recorded.
        paths[episode.trial] = nodes = [_node(graph, names, situation) for situation in path]
        graph.nodes[nodes[-1]]["end"] = True
        _add_steps(graph, episode, nodes)
    for earlier, later in pairwise(episodes):
        if turn := departure(earlier, later):
            graph.nodes[paths[later.trial][turn.step - 1]]["left_by"].append(later.trial)
    graph.graph["paths"] = paths
    return graph


def as_episode(record: Episode | Mapping[str, Any]) -> Episode:
    if isinstance(record, Episode):
        return record
    try:
        steps = [_known(Step, step) for step in record["steps"]]
        return Episode.from_dict(_known(Episode, record) | {"steps": steps})
    except (KeyError, TypeError, AttributeError):
        raise InputError(
            "Expected an episode, or a dict whose `steps` each have an `action` and an "
            "`observation`."
        ) from None


def _known(kind: type[Episode | Step], record: Mapping[str, Any]) -> dict[str, Any]:
    return {f.name: record[f.name] for f in fields(kind) if record.get(f.name) is not None}


def _node(graph: nx.MultiDiGraph, names: dict[object, str], situation: Situation) -> str:
    name = names.setdefault(situation.identity, f"s{len(graph)}")
    if name not in graph:
        place = situation.place or situation.name
        lines = [_clipped(line) for line in (place, situation.seen) if line.strip()]
        label = "\n".join(lines) or ("(no text)" if graph else "Start")
        graph.add_node(name, label=label, place=place, start=not graph, end=False, left_by=[])
    return name


def _clipped(line: str) -> str:
    """A list is cut after a whole item."""
    return re.sub(r",[^,]*…$", ", …", shorten(line, 28))


def _add_steps(graph: nx.MultiDiGraph, episode: Episode, nodes: Iterable[str]) -> None:
    refusals, evidence = stock_replies(episode), set(episode.evidence)
    for number, (step, ends) in enumerate(zip(episode.steps, pairwise(nodes), strict=True), 1):
        action = command(step)
        if not graph.has_edge(*ends, action):
            untaken = {"trials": {}, "count": 0, "rejected": True, "evidence": False}
            graph.add_edge(*ends, action, action=action, **untaken)
        edge = graph.edges[*ends, action]
        edge["trials"].setdefault(episode.trial, []).append(number)
        edge["count"] += 1
        edge["rejected"] &= ends[0] == ends[1] and refused(step, refusals)
        edge["evidence"] |= number in evidence
