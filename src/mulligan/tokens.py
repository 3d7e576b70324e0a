"""Keeping text within a size: in tokens for a model, and in characters for a reader."""

import itertools
import math
import re
from collections.abc import Iterable

from mulligan.inputs import printable

BYTES_A_TOKEN = 3  # On the safe side for game text, which is full of numbers and odd names.


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / BYTES_A_TOKEN)


def likely_tokens(text: str) -> int:
    """For a forecast of cost, which needs no margin: words, marks and digits, or 4 bytes each."""
    pieces = re.findall(r"[A-Za-z]+|\d{1,3}|\n|\S", text)
    return max(len(pieces), math.ceil(len(text.encode(errors="replace")) / 4))


def tokens_in(texts: Iterable[str]) -> int:
    return sum(map(estimate_tokens, texts))


def fit_tokens(text: str, tokens: int) -> str:
    """Cut the middle of an overlong text: a lesson's mistake comes first and its plan last."""
    if estimate_tokens(text) <= tokens:
        return text
    data, half = text.encode(errors="replace"), max(tokens * BYTES_A_TOKEN - 7, 2) // 2
    return (data[:half] + b" [...] " + data[-half:]).decode(errors="ignore")


def how_many_fit(texts: Iterable[str], tokens: int) -> int:
    """From the start. The first always counts, since it can be shortened."""
    totals = itertools.accumulate(map(estimate_tokens, texts))
    fitting = itertools.takewhile(lambda pair: not pair[0] or pair[1] <= tokens, enumerate(totals))
    return sum(1 for _ in fitting)


def shorten(text: str, width: int, mark: str = "…") -> str:
    """One printable line of at most `width` characters, with a mark where it is cut."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= width else line[: width - len(mark)].rstrip(" ,") + mark
