"""Reports in the terminal. Outside text is never read as markup."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import rich.box
import rich.console
import rich.table
from rich.text import Text

from mulligan.experiments.reports.blocks import BARS, Block, Heading, Table
from mulligan.inputs import printable
from mulligan.tokens import shorten

_PIPE_WIDTH = 200  # A file has no edge, and a row is easier to search when it is whole.
_PLAIN = str.maketrans(BARS, "_.-:=+*#")
_SHORTEST_HEAD = 6


def print_blocks(parts: Iterable[Block]) -> None:
    console = rich.console.Console(highlight=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    for number, part in enumerate(parts):
        if number:
            console.print()
        if isinstance(part, Heading):
            console.print(_text(f"== {part.text} ==", "bold"))
        elif isinstance(part, Table):
            if console.options.ascii_only:
                part = replace(part, rows=[[c.translate(_PLAIN) for c in row] for row in part.rows])
            console.print(_text(part.title, "bold"), *_grids(part, console), sep="\n")
        else:
            console.print(_text(part), soft_wrap=not console.is_terminal)


def _grids(table: Table, console: rich.console.Console) -> list[rich.table.Table]:
    """In the fewest parts that fit, each with the labels. To save a part, it is set tightly."""
    labels, figures = range(table.labels), range(table.labels, len(table.header))
    unlimited = console.options.update(width=10_000)
    heads = [head if "\n" in head else shorten(head, _SHORTEST_HEAD, ".") for head in table.header]
    for parts in range(1, len(figures) + 1) if table.splits else ():
        size = math.ceil(len(figures) / parts)
        kept = [[*labels, *figures[n : n + size]] for n in range(0, len(figures), size)]
        for each, gap in ((table, 1), (replace(table, header=heads), 0)):
            grids = [_grid(each, columns, gap) for columns in kept]
            if all(console.measure(g, options=unlimited).maximum <= console.width for g in grids):
                return grids
    return [_grid(table, range(len(table.header)))]


def _grid(table: Table, columns: Sequence[int], gap: int = 1) -> rich.table.Table:
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    grid.collapse_padding, grid.header_style, grid.padding = True, "", (0, gap, 0, gap)
    for number in columns:
        name = table.header[number]
        is_label = number < table.labels
        # Folded, never cut: an ellipsis in a figure would make it another figure.
        grid.add_column(_text(name), justify="left" if is_label else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*(_text(row[number]) for number in columns if number < len(row)))
    return grid


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
