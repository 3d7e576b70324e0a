"""What a report is laid out in, for the terminal and for Markdown."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Heading:
    text: str


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1  # The leading columns that hold words; the rest hold figures.


Block = Heading | Table | str
