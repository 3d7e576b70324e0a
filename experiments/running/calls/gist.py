"""What tells one call through the proxy from the others of its episode.

A client may call in any order, and its prompts may tell the time. So a call is seeded and replayed
by what it asks, less all that could differ on another day, and by how often that has been asked.
"""

import re
from dataclasses import replace

from mulligan.agents.protocols import Request
from mulligan.experiments.running.calls.source import Source

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_OF_THE_MOMENT = [
    re.compile(r"[0-9a-f][0-9a-f:./T_+-]{7,}"),  # Dates, long numbers and random ids.
    re.compile(rf"\d(?:\d?:\d\d(?: ?[AP]M)?|\d? {_MONTH},? \d{{4}})"),
    re.compile(rf"{_MONTH} +\d\d?(?:[a-z]{{2}})?(?:,? \d{{4}})?"),
    re.compile(r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?\b"),
]
# Tools report their own timings and ids. The call before a result says well enough which it is.
_FIGURES = str.maketrans("", "", "0123456789abcdef. ")


def gist_of(request: Request, source: Source) -> str:
    messages = [
        each | {"content": _timeless(str(each["content"])).translate(_FIGURES)}
        if each["role"] == "tool"
        else each
        for each in request.messages
    ]
    return _timeless(source.describe(replace(request, messages=messages)))


def _timeless(text: str) -> str:
    for pattern in _OF_THE_MOMENT:
        text = pattern.sub("", text)
    return text
