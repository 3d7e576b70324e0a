"""Long texts that recur with small changes, such as a memory in prompts, are stored once.

A text is cut where its own content says, so an edit changes only the chunks that it touches. The
list of their names is a text too, and is cut in its turn until it is short.
"""

import hashlib
import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

TABLE = "CREATE TABLE IF NOT EXISTS chunks (name TEXT PRIMARY KEY, text TEXT)"
LONG = 8000  # Characters from which a text is packed.
_LEAST, _USUAL = 200, 400  # In a chunk, and about how many more follow.
_SELECT = "SELECT name, text FROM chunks WHERE name IN (SELECT value FROM json_each(?))"


def pack(text: str, chunks: dict[str, str]) -> str | bytes:
    """A short text itself. For a long one, bytes that name the chunks, which it adds."""
    depth = 0
    while len(text) > (_USUAL if depth else LONG):
        named = [(hashlib.sha256(chunk.encode()).hexdigest()[:24], chunk) for chunk in _cut(text)]
        chunks.update(named)
        text, depth = ", ".join(name for name, _ in named), depth + 1
    return f"{depth}:{text}".encode() if depth else text


def unpack(stored: str | bytes, query: Callable[[str, Sequence[Any]], list[Any]]) -> str:
    if isinstance(stored, str):
        return stored
    depth, _, text = stored.decode().partition(":")
    for _ in range(int(depth)):
        names = text.split(", ")
        text = "".join(map(dict(query(_SELECT, [json.dumps(names)])).__getitem__, names))
    return text


def _cut(text: str) -> Iterator[str]:
    start = end = 0
    # It is JSON, which holds no NUL. A piece is a line of a string, or an item of a list.
    for piece in text.replace("\\n", "\\n\0").replace(", ", ", \0").split("\0"):
        end += len(piece)
        is_a_place = zlib.crc32(piece.encode()) % _USUAL < len(piece) or end - start > LONG
        if is_a_place and end - start >= _LEAST:
            yield text[start:end]
            start = end
    yield text[start:]
