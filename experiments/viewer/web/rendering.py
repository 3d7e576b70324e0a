"""Templates and assets: what turns records into HTML."""

import base64
import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from mulligan.experiments.reports import exam, formatting, losses, memory_tables, sweep_tables
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.viewer import captions
from mulligan.experiments.viewer.graphs.dot import FONT
from mulligan.experiments.viewer.graphs.labels import COLOURS
from mulligan.experiments.viewer.web import plot
from mulligan.experiments.viewer.web.addresses import address
from mulligan.inputs import printable
from mulligan.tokens import shorten

_HERE = Path(__file__).parent
_SCRIPTS = "dom patch place search figure prompts episode grid diff memory parts app".split()
_STYLES = "base", "episode", "overview"


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(**values)


def shell(
    run: RunReader, revision: int, status: str, parts: Mapping[str, str] = {}, pictures: str = ""
) -> str:
    """The page around every view. A served one has no parts or pictures, and asks for them."""
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    return render(
        "shell.html",
        name=run.folder.resolve().name,
        revision=revision,
        status=Markup(status),
        style=Markup("\n".join(_asset(f"{name}.css") for name in _STYLES)),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        parts={name: Markup(part) for name, part in parts.items()},
        pictures=pictures,
    )


def _asset(name: str) -> str:
    return (_HERE / "assets" / name).read_text(encoding="utf-8")


def _unindented(template: str) -> str:
    """A saved file would repeat the indents for every step."""
    source = (_HERE / "templates" / template).read_text(encoding="utf-8")
    return re.sub(r"^ +", "", source, flags=re.M)


_templates = jinja2.Environment(
    loader=jinja2.FunctionLoader(_unindented),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
_templates.globals.update(address=address, captions=captions, formatting=formatting, plot=plot)
_templates.globals.update(shorten=shorten, colours=COLOURS, font=Markup(FONT), losses=losses)
_templates.globals.update(exam=exam, memory_tables=memory_tables, sweep_tables=sweep_tables)
