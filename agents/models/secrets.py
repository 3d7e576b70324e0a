"""Keeping a key, and a gateway's headers, out of what a server sends back."""

import re
from collections.abc import Iterable

SHORTEST = 8  # A shorter one is a local server's placeholder, such as "EMPTY".


class Secrets:
    def __init__(self, key: str | None, headers: Iterable[str]) -> None:
        """`headers` are their values. In "Bearer abc", abc may come back alone."""
        words = {word for value in headers for word in (value, *value.split())}
        # What a model might well write is no secret, and its replies must stay as they are.
        unguessable = {word for word in words if re.search(r"\d", word) or len(word) > 19}
        self._all = _pattern([key or "", *words])
        self._in_replies = _pattern(["" if not key or key.isalpha() else key, *unguessable])

    def hidden(self, text: str) -> str:
        return self._all.sub("[key]", text)

    def hidden_in_reply(self, text: str) -> str:
        return self._in_replies.sub("[key]", text)


def _pattern(secrets: Iterable[str]) -> re.Pattern[str]:
    """It finds them as they are, and as JSON or a URL may spell them."""

    def spelt(sign: str) -> str:
        escapes = rf"\\{{1,4}}u(?i:{ord(sign):04x})|%(?i:{ord(sign):02x})"
        return sign if sign.isalnum() else rf"(?:\\{{0,7}}{re.escape(sign)}|{escapes})"

    long = sorted((secret for secret in secrets if len(secret) >= SHORTEST), key=len, reverse=True)
    return re.compile("|".join("".join(map(spelt, secret)) for secret in long) or "(?!)")
