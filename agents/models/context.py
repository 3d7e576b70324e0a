"""How long a prompt one model takes, and whether a server has cut one without a word."""

from typing import NamedTuple

from mulligan.agents.models.faults import ContextFull
from mulligan.agents.protocols import Usage
from mulligan.tokens import BYTES_A_TOKEN

_PLAUSIBLE = 6.5  # Bytes to a token. English has about four, so with more, some were not read.
_SMALLEST = 256  # Tokens. No server cuts a prompt to fewer.
_SLACK, _SPARSEST = 300, 10  # Any so many bytes more, and then so many to a token, add tokens.


def recall_limit(tokens: int, context: int | None) -> int:
    """What is recalled must leave room for the rules, the steps and a reply."""
    return min(tokens, context // 4) if context else tokens


class Seen(NamedTuple):
    size: int  # Of a prompt, in bytes.
    tokens: int  # That the server counted in it.


class Context:
    """Shared by all the calls to a model."""

    def __init__(self, stated: int | None = None, cap: int = 0) -> None:
        self._room = stated and stated - cap  # For a prompt, by the user's word.
        self.tokens = stated  # By the user's word or the server's.
        self._cuts_at: int | None = None  # Its context, where it is known to cut longer prompts.
        self._longest = 0  # In bytes. Where the context is not known, none longer is safe.
        self._whole: list[Seen] = []  # The shortest and the longest that were read whole.

    def require_room(self, size: int) -> None:
        if self._room and size / BYTES_A_TOKEN > self._room:
            raise ContextFull(f"The setting context leaves it {self._room} tokens.")
        if self._cuts_at and size / self._bytes_a_token() > self._cuts_at * 3 / 4:
            raise ContextFull(f"The server's is {self._cuts_at:,} tokens, with the reply.")
        if self._longest and size > self._longest:
            raise ContextFull("The server cuts a prompt of this length.")

    def learn(self, tokens: int, cuts: bool) -> None:
        self.tokens = min(tokens, self.tokens or tokens)
        self._cuts_at = tokens if cuts else self._cuts_at

    def was_cut(self, size: int, usage: Usage, before: Seen | None) -> bool:
        """`before` is the longest whole prompt of the same conversation."""
        if not (read := usage.input):
            return False
        if self._cuts_at:  # Its reply, too, pushes the prompt's start out.
            is_cut = read + (usage.output or 0) > self._cuts_at or (
                size / read > _PLAUSIBLE and size / BYTES_A_TOKEN > self._cuts_at
            )
        elif is_cut := self._looks_cut(Seen(size, read), before):
            longest = max((seen.size for seen in self._whole), default=0)
            self._longest = min(max(longest, round(read * 4)), size - 1)
            self.learn(max([read, *(seen.tokens for seen in self._whole)]), cuts=False)
        if not is_cut and size / read < _PLAUSIBLE:
            ordered = sorted([*self._whole, Seen(size, read)])
            self._whole = [ordered[0], ordered[-1]]
        return is_cut

    def _looks_cut(self, seen: Seen, before: Seen | None) -> bool:
        """A count says something only once it is known to follow the prompt's length."""
        if seen.tokens < _SMALLEST:
            return False
        if len({whole.tokens for whole in self._whole}) < 2:
            is_a_window = any(abs(seen.tokens - (512 << n)) <= 8 for n in range(9))
            return is_a_window and seen.size / seen.tokens > _PLAUSIBLE
        more = seen.size - before.size - _SLACK if before else 0
        if before and more > 0 and seen.tokens < before.tokens + more / _SPARSEST:
            return True
        return (
            seen.size > self._whole[-1].size
            and seen.size / seen.tokens > 1.6 * self._bytes_a_token()
        )

    def _bytes_a_token(self) -> float:
        return self._whole[-1].size / self._whole[-1].tokens if self._whole else BYTES_A_TOKEN
