"""Ways to find, among numbered texts, those that bear on a query. Of equals, the latest wins.

A score is about 1 for the query's own text, and 0 where a ranker does not measure likeness.
"""

import functools
import math
import random
import re
import sqlite3
import threading
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, Protocol

import numpy

Embed = Callable[[Sequence[str]], list[list[float]]]
Ranking = list[tuple[int, float]]  # Numbers and scores, the best first.

MOST_CHARACTERS = 1500  # Of a text that is embedded. Small models read no further, or refuse.
_COMMON = frozenset(
    "a an and are as at be by for from in is it its of on or so some that the then this to was "
    "were with you your".split()
)
_HAN = "\u3400-\u9fff\U00020000-\U0003ffff"
# With Thai, Lao, Burmese, Khmer, kana and Hangul. In these, spaces do not mark off a word's stem.
_UNSPACED = f"{_HAN}\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\uac00-\ud7af"
_TERM = re.compile(rf"[^\W_{_UNSPACED}]+|[{_HAN}]|(?<![{_UNSPACED}])[\uac00-\ud7af]")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")
_K1, _B = 1.2, 0.75


class Ranker(Protocol):
    def add(self, number: int, text: str) -> None: ...

    def remove(self, number: int) -> None: ...

    def top(self, query: str, count: int) -> Ranking: ...


class Recency:
    def __init__(self) -> None:
        self._numbers: dict[int, None] = {}

    def add(self, number: int, text: str) -> None:
        self._numbers[number] = None

    def remove(self, number: int) -> None:
        del self._numbers[number]

    def top(self, query: str, count: int) -> Ranking:
        return [(number, 0.0) for number in islice(reversed(self._numbers), count)]


class Chance(Recency):
    def __init__(self, seed: int) -> None:
        super().__init__()
        self._rng = random.Random(seed)

    def top(self, query: str, count: int) -> Ranking:
        drawn = self._rng.sample(list(self._numbers), min(count, len(self._numbers)))
        return [(number, 0.0) for number in drawn]


class _Rows:
    """Each text has a row, which it keeps when others go."""

    def __init__(self) -> None:
        self._rows: dict[int, int] = {}
        self._numbers, self._alive = array("q"), array("b")

    def add(self, number: int, text: str) -> None:
        self._rows[number] = len(self._numbers)
        self._numbers.append(number)
        self._alive.append(True)

    def remove(self, number: int) -> None:
        self._alive[self._rows.pop(number)] = False

    def _best(self, scores: Any, found: Any, count: int) -> Ranking:
        rows = numpy.flatnonzero(found & numpy.array(self._alive, bool))
        best = rows[numpy.lexsort((rows, scores[rows]))[::-1][:count]]
        return [(self._numbers[row], float(scores[row])) for row in best]


class FullText(_Rows):
    """BM25 on word stems. The libraries for it build their index again for each new text."""

    def __init__(self) -> None:
        super().__init__()
        self._lengths = array("q")
        self._postings: dict[str, array[int]] = defaultdict(lambda: array("q"))  # Row, count, ...

    def add(self, number: int, text: str) -> None:
        stems = Counter(_stemmed(text))
        for stem, times in stems.items():
            self._postings[stem].extend([len(self._lengths), times])
        self._lengths.append(stems.total())
        super().add(number, text)

    def top(self, query: str, count: int) -> Ranking:
        alive, lengths = numpy.array(self._alive, bool), numpy.array(self._lengths)
        scores, size = numpy.zeros(len(alive)), len(self._rows)
        mean_length = lengths[alive].sum() / max(size, 1) or 1
        length, own = len(_terms(query)), 0.0

        def weight(times: Any, length: Any) -> Any:
            return times / (times + _K1 * (1 - _B + _B * length / mean_length))

        for stem, asked in sorted(Counter(_stemmed(query, but=_COMMON)).items()):
            rows, times = numpy.array(self._postings.get(stem, ()), int).reshape(-1, 2).T
            holders = alive[rows].sum()
            rarity = math.log1p((size - holders + 0.5) / (holders + 0.5))
            scores[rows] += rarity * weight(times, lengths[rows])
            own += rarity * weight(asked, length)
        return self._best(scores / (own or 1), scores > 0, count)


class Embeddings(_Rows):
    """Cosine similarity. New texts are embedded with the next query, in one call."""

    def __init__(self, embed: Embed, prefixes: tuple[str, str] = ("", "")) -> None:
        super().__init__()
        self._embed, (self._before_query, self._before_text) = embed, prefixes
        self._waiting: list[str] = []
        self._vectors = numpy.zeros((0, 0), numpy.float32)

    def add(self, number: int, text: str) -> None:
        self._waiting.append(self._before_text + text[:MOST_CHARACTERS])
        super().add(number, text)

    def top(self, query: str, count: int) -> Ranking:
        if not self._rows:
            return []
        query = self._before_query + query[:MOST_CHARACTERS]
        vectors = numpy.array(self._embed([*self._waiting, query]), numpy.float32)
        vectors /= numpy.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
        size, first_new = len(self._numbers), len(self._numbers) - len(self._waiting)
        if size > len(self._vectors):
            self._vectors = numpy.resize(self._vectors, (2 * size, vectors.shape[1]))
        self._vectors[first_new:size], self._waiting = vectors[:-1], []
        # Not BLAS, whose sums depend on the row and the machine: equal texts must tie.
        scores = numpy.einsum("ij,j->i", self._vectors[:size], vectors[-1])
        return self._best(scores, True, count)


def words(text: str) -> frozenset[str]:
    """Those that say something."""
    return frozenset(_terms(text)) - _COMMON


def _terms(text: str) -> list[str]:
    """Its words or, in a script without spaces, each two neighbouring characters."""
    text = unicodedata.normalize("NFKC", text).lower()
    return _TERM.findall(text) + _PAIR.findall(text)


def _stemmed(text: str, but: frozenset[str] = frozenset()) -> Iterator[str]:
    return (stem for term in _terms(text) if term not in but for stem in _stems(term))


_stemmer_lock = threading.Lock()


@functools.cache
def _stemmer() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.execute("CREATE VIRTUAL TABLE word USING fts5(text, tokenize = porter)")
    db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(word, instance)")
    return db


@functools.lru_cache(maxsize=100_000)
def _stems(word: str) -> tuple[str, ...]:
    if _PAIR.match(word):
        return (word,)
    with _stemmer_lock:
        db = _stemmer()
        db.execute("INSERT INTO word VALUES (?)", [word])
        found = db.execute("SELECT CAST(term AS BLOB) FROM stems").fetchall()
        db.rollback()
    return tuple(stem.decode("latin-1") for [stem] in found)  # A stem may end in mid-character.
