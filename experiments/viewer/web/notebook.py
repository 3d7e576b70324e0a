"""How runs and episodes display themselves in a notebook."""

import base64
import shlex

from mulligan.experiments.reports.report import Report
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.viewer.graphs.drawing import ROOMS, draw
from mulligan.experiments.viewer.graphs.tracks import tracks_of
from mulligan.experiments.viewer.web.rendering import render
from mulligan.records import Episode


def run_html(run: RunReader) -> str:
    folder = shlex.quote(str(run.folder))
    return render("notebook.html", report=Report([run]), folder=folder)


def episode_html(episode: Episode) -> str:
    svg = draw(tracks_of([episode]), ROOMS["wide"]).render("svg") if episode.steps else b""
    return render("notebook.html", episode=episode, picture=base64.b64encode(svg).decode())
