"""What tells one call through the proxy from the others of its episode.

A client may call in any order, and its prompts may tell the time. So a call is seeded and replayed
by what it asks, less all that could differ on another day, and by how often that has been asked.
"""

import hashlib
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from mulligan.agents.protocols import Request
from mulligan.experiments.running.calls.source import Source
from mulligan.experiments.store.calls import Call, requests_of

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_WEEKDAY = re.compile(r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?\b")
_OF_THE_MOMENT = [
    re.compile(r"[0-9a-f][0-9a-f:./T_+-]{7,}"),  # Dates, long numbers and random ids.
    re.compile(rf"[0-9](?:\d?:\d\d(?: ?[AP]M)?|\d? {_MONTH},? \d{{4}})"),
    re.compile(rf"{_MONTH} +\d\d?(?:[a-z]{{2}})?(?:,? \d{{4}})?"),
]
# Tools report their own timings and ids. The call before a result says well enough which it is.
_FIGURES = str.maketrans("", "", "0123456789abcdef. ")
_AT_ONCE = 64  # More calls than one client can have in flight.


class Swapped(Exception):
    """The call `misled` was given a like call's stored reply, and now that call has come too."""

    def __init__(self, misled: Request) -> None:
        self.misled = misled


class Gists:
    """Names each call of an episode. A call is stored under the digest of its name."""

    def __init__(self, earlier: Sequence[Call]) -> None:
        self._earlier, self._taken = earlier, set[str]()
        self._guessed: dict[str, Request] = {}  # Who was given each digest by gist alone.

    def name(self, request: Request, source: Source) -> str:
        """Of stored calls with its gist, one that asked the very same goes first."""
        gist = digest_of(_gist_of(request, source))

        def free() -> Iterator[str]:
            names = (f"{gist} {times}" for times in itertools.count(1))
            return (name for name in names if name not in self._taken)

        def free_among(digests: Container[str]) -> Iterator[str]:
            return (n for n in itertools.islice(free(), _AT_ONCE) if digest_of(n) in digests)

        same = self._stored.get(_unseeded(source.describe(request))) if self._earlier else None
        exact = next(free_among(same), None) if same else None
        if same and not exact and (given := same & self._guessed.keys()):
            # Asked again, the misled call must find no stored reply left to take.
            self._taken |= {*free_among({call.digest for call in self._earlier})}
            raise Swapped(self._guessed.pop(given.pop()))
        self._taken.add(name := exact or next(free()))
        if self._earlier and not exact:
            self._guessed[digest_of(name)] = request
        return name

    @cached_property
    def _stored(self) -> dict[str, set[str]]:
        digests = defaultdict(set)
        for call, asked in requests_of(self._earlier):
            digests[_unseeded(asked)].add(call.digest)
        return digests


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _unseeded(asked: str) -> str:
    return digest_of(json.dumps(json.loads(asked) | {"seed": None}))


def _gist_of(request: Request, source: Source) -> str:
    messages = [
        each | {"content": _timeless(str(each["content"])).translate(_FIGURES)}
        if each["role"] == "tool"
        else each
        for each in request.messages
    ]
    return _timeless(source.describe(replace(request, messages=messages)))


def _timeless(text: str) -> str:
    text = _WEEKDAY.sub(_unless_in_a_date, text)
    for pattern in _OF_THE_MOMENT:
        text = pattern.sub("", text)
    return text


def _unless_in_a_date(day: re.Match[str]) -> str:
    around = day.string[max(day.start() - 4, 0) : day.end() + 14]
    return "" if any(map(str.isdigit, around)) else day[0]
