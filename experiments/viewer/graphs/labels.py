"""Graphviz's colours and label markup. Outside text enters a drawing only through `text`."""

import html
import re
import textwrap
from collections.abc import Iterable

# Pages swap each colour for the style variable of its name, so no two may be equal.
COLOURS = {
    "ink": "#1c2430",
    "muted": "#5f6b7e",
    "arrow": "#8591a3",
    "node": "#f4f6f9",
    "node-line": "#c3cad6",
    "paper": "#ffffff",
    "link": "#1a62bd",
    "won": "#16794c",
    "lost": "#b42318",
    "loop": "#c2410c",
    "stall": "#966007",
    "out_of_steps": "#56657e",
    "error": "#7e3ac2",
    "series-0": "#1f6fd0",
    "series-1": "#c76400",
    "series-2": "#0b8572",
    "series-3": "#b5489c",
    "series-4": "#6f5bd6",
    "series-5": "#77771b",
}
INK, MUTED = COLOURS["ink"], COLOURS["muted"]
SMALLEST = 11  # Pixels of text. A page shows a drawing at its own size or larger.


def text(words: str, colour: str = INK, bold: bool = False, size: int = SMALLEST) -> str:
    # Graphviz reads \N and the like as names, even in a label that is markup.
    words = html.escape(words).replace("\\", "\\\\") or " "
    styled = f"<b>{words}</b>" if bold else words
    return f'<font color="{colour}" point-size="{size}">{styled}</font>'


def wrap(words: str, width: int) -> list[str]:
    """Lines that keep a number with its noun, as in `drawer 2`."""
    if len(words) <= width:
        return [words] if words else []
    glued = re.sub(r" (?=\W?\d+\b)", "\N{NO-BREAK SPACE}", words)
    lines = textwrap.wrap(glued, width, break_on_hyphens=False)
    return [line.replace("\N{NO-BREAK SPACE}", " ") for line in lines]


def cell(content: str = "", **attributes: object) -> str:
    written = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f"<td{written}>{content}</td>"


def table(rows: Iterable[str], padding: int = 0) -> str:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table border="0" cellspacing="0" cellpadding="{padding}">{body}</table>'
