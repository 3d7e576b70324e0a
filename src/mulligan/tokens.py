"""Keeping what is recalled within a budget of tokens."""

import itertools
import math
from collections.abc import Iterable

BYTES_A_TOKEN = 3  # On the safe side for game text, which is full of numbers and odd names.


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / BYTES_A_TOKEN)


def shortened(text: str, tokens: int) -> str:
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
