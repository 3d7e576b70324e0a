"""A graph for a page: its drawing, with the steps behind each line and what they were."""

import re
from collections.abc import Sequence

from markupsafe import Markup

from mulligan.experiments.viewer.captions import command, told_apart
from mulligan.experiments.viewer.forks import Round
from mulligan.experiments.viewer.graphs.drawing import ROOMS, draw
from mulligan.experiments.viewer.graphs.tracks import Track
from mulligan.experiments.viewer.web.rendering import render
from mulligan.inputs import unknown
from mulligan.tokens import shorten

_UNUSED = re.compile(
    r'<title>.*?</title>|<!--.*?-->|</?a\b.*?>| id="(?:node|edge|graph)\d+"| font-family=".*?"'
    r'| xml:space="preserve"| text-anchor="start"'
)
_OUTLINE = re.compile(r' (?:d|points)="[^"]{200,}"')  # Long ones are saved in whole pixels.
_PICKED = re.compile(r'<g id="(?:a_)?(action|fold|number|arrow|folded|forks) ([\d: ]+)[^"]*"')
_ATTRIBUTES = {
    "action": 'data-steps="{}" tabindex="0" role="button"',
    "fold": 'data-steps="{}" data-opens tabindex="0" role="button"',
    "number": 'data-steps="{}"',
    "arrow": 'data-steps="{}"',
    "folded": 'data-steps="{}" data-opens',
    "forks": 'data-forks="{}" tabindex="0" role="button"',
}


def picture(tracks: Sequence[Track], room: str, forks: Sequence[Round] = ()) -> str:
    if room not in ROOMS:
        raise unknown("room", room, ROOMS)
    drawing = draw(tracks, ROOMS[room], forks)
    svg = _UNUSED.sub("", drawing.render("svg").decode())
    svg = _OUTLINE.sub(lambda outline: re.sub(r"\.\d+", "", outline[0]), svg)
    svg = _PICKED.sub(lambda g: f"<g {_ATTRIBUTES[g[1]].format(g[2])}", svg[svg.index("<svg") :])
    short = told_apart((command(s) for track in tracks for s in track.episode.steps), 120)
    listed = []
    for track in tracks:
        episode = track.episode
        steps = [[short[command(s)], shorten(s.observation, 70)] for s in episode.steps]
        which = {"name": track.name, "trial": episode.trial, "fork": episode.fork or ""}
        listed.append(which | {"colour": track.colour, "steps": steps})
    return render("picture.html", svg=Markup(svg), note=drawing.note, tracks=tracks, listed=listed)
