"""Templates, addresses and pictures: what turns records into HTML."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup

from mulligan.experiments.analysis import formatting
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.viewer import captions
from mulligan.experiments.viewer.graphs.drawing import Drawing
from mulligan.experiments.viewer.graphs.labels import COLOURS
from mulligan.experiments.viewer.web import plot
from mulligan.memory.records import Episode, Key

_HERE = Path(__file__).parent
_UNUSED = re.compile(r'<title>.*?</title>|<!--.*?-->|</?a\b.*?>| id="(?:node|graph)\d+"')


def address(part: str, key: Key, **more: object) -> str:
    """What follows `#` in the URL of a view, and names a part of the viewer."""
    fields = key._asdict()
    if part in ("task", "overlay"):
        del fields["trial"]
    return f"{part}?{urlencode(fields | more)}"


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(**values)


def shell(run: RunReader, parts: Mapping[str, str] | None = None) -> str:
    """The page around every view. A served one has no parts and asks for them."""
    script = "\n".join(_asset(name) for name in ("figure.js", "episode.js", "grid.js", "app.js"))
    return render(
        "shell.html",
        name=run.folder.resolve().name,
        revision=run.revision(),
        style=Markup(_asset("base.css") + _asset("views.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        parts=parts and {name: Markup(part) for name, part in parts.items()},
    )


def picture(episodes: Sequence[Episode]) -> dict[str, Any]:
    """A graph for a page. Each arrow carries the steps of the latest trial that took it."""
    drawing = Drawing(episodes, caption=False)

    def tag(match: re.Match[str]) -> str:
        arrow = drawing.arrangement.arrows[int(match[1])]
        trial = max(episode.trial for episode in episodes if arrow.steps(episode.trial))
        return f'<g data-trial="{trial}" data-steps="{" ".join(map(str, arrow.steps(trial)))}"'

    svg = _UNUSED.sub("", drawing.render("svg").decode())
    svg = re.sub(r'<g id="(?:a_)?arrow(\d+)"', tag, svg[svg.index("<svg") :])
    return {"svg": Markup(svg), "note": drawing.arrangement.note}


def _asset(name: str) -> str:
    return (_HERE / "assets" / name).read_text(encoding="utf-8")


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: captions.plain(value) if type(value) is str else value,
)
_templates.globals.update(
    address=address, captions=captions, formatting=formatting, colours=COLOURS, plot=plot
)
