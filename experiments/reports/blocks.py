"""What a report is laid out in, for the terminal and for Markdown, and figures as plain data."""

from dataclasses import dataclass, replace
from typing import Any

from mulligan.records import Episode

BARS = "▁▂▃▄▅▆▇█"  # A small curve, from none to all.


@dataclass(frozen=True, slots=True)
class Heading:
    text: str


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1  # The leading columns that hold words; the rest hold figures.
    splits: bool = False  # A narrow terminal prints its columns in several tables.

    def filled(self) -> "Table":
        """Without the columns that say nothing."""
        columns = enumerate(zip(*self.rows, strict=True))
        kept = [n for n, cells in columns if not n or set(cells) - {"", "-", "unknown"}]
        header, *rows = ([row[n] for n in kept] for row in [self.header, *self.rows])
        return replace(self, header=header, rows=rows, labels=sum(n < self.labels for n in kept))


Block = Heading | Table | str


def as_data(value: Any) -> Any:
    """Figures as JSON holds them. A name that ends in `_` only avoids one of Python's."""
    if isinstance(value, Episode):
        return value.to_dict()
    if isinstance(value, dict):
        return {key: as_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    return {k.removesuffix("_"): as_data(v) for k, v in vars(value).items() if k[0] != "_"}
