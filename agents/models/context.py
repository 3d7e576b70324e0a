"""How long a prompt one model takes, and whether a server has cut one without a word."""

from typing import NamedTuple

from mulligan.agents.models.faults import ContextFull, Fault
from mulligan.agents.protocols import Usage
from mulligan.tokens import BYTES_A_TOKEN

_PLAUSIBLE = 6.5  # Bytes to a token. English has about four, so with more, some may be unread.
_SMALLEST = 256  # Tokens. No server cuts a prompt to fewer.
_SLACK, _SPARSEST = 300, 10  # Any so many bytes more, and then so many to a token, add tokens.
_A_REPLY = 8192  # Tokens, at the usual output cap.
_A_STEP = 40  # So many bytes more add at least one.


def recall_limit(tokens: int, context: int | None) -> int:
    """What is recalled must leave room for the rules, the steps and a reply."""
    return min(tokens, max(context // 4, context * 3 // 4 - _A_REPLY)) if context else tokens


def context_for(tokens: int) -> int:
    """The largest whose limit on recall is that."""
    return min(4 * tokens, (tokens + _A_REPLY) * 4 // 3)


class Seen(NamedTuple):
    size: int  # Of a prompt, in bytes.
    tokens: int  # That the server counted in it.


class Context:
    """Shared by all the calls to a model."""

    def __init__(self, stated: int | None = None, cap: int = 0) -> None:
        self._room = stated and stated - cap  # For a prompt, by the user's word.
        self.tokens = stated  # By the user's word or the server's.
        self._cuts_at: int | None = None  # Its context, where it is known to cut longer prompts.
        self._cuts_to: int | None = None  # Else what it counts in a prompt that it has cut.
        self._longest = 0  # In bytes. None longer is safe.
        self._whole: list[Seen] = []  # The shortest and the longest that were read whole.
        self.trusted = 0.0  # Up to so many bytes, no count is doubted.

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

    def learn_from_cut(self, cut: Seen) -> None:
        self._whole = [seen for seen in self._whole if seen.tokens != cut.tokens]
        most = max([cut.tokens, *(seen.tokens for seen in self._whole)])
        self._cuts_to = cut.tokens if cut.tokens == most else None
        self._longest = round(0.9 * min(most * self._bytes_a_token(usual=4), cut.size))
        self.learn(most, cuts=False)

    def fault_of(self, size: int, usage: Usage, before: Seen | None) -> Fault | None:
        """`before` is the longest whole prompt of the same conversation."""
        if not (read := usage.input):
            return None
        if self._cuts_at:  # Its reply, too, pushes the prompt's start out.
            is_sparse = size / read > _PLAUSIBLE and size / BYTES_A_TOKEN > self._cuts_at
            if is_sparse or read + (usage.output or 0) > self._cuts_at:
                return Fault.PROMPT_CUT
        elif read == self._cuts_to:
            self.learn_from_cut(Seen(size, read))
            return Fault.PROMPT_CUT
        elif size > self.trusted and self._looks_cut(Seen(size, read), before):
            return Fault.DOUBTED
        if size / read < _PLAUSIBLE:
            ordered = sorted([*self._whole, Seen(size, read)])
            self._whole = [ordered[0], ordered[-1]]
        return None

    def _looks_cut(self, seen: Seen, before: Seen | None) -> bool:
        counts = {whole.tokens for whole in self._whole}
        if seen.tokens < _SMALLEST or counts == {seen.tokens}:  # Some counts never change.
            return False
        if len(counts) < 2:
            return seen.size / seen.tokens > _PLAUSIBLE
        if before and (more := seen.size - before.size) > _A_STEP:
            least = before.tokens + (more - _SLACK) / _SPARSEST
            if seen.tokens == before.tokens or (more > _SLACK and seen.tokens < least):
                return True
        is_long = seen.size > self._whole[-1].size / 2
        return is_long and seen.size / seen.tokens > 1.6 * self._bytes_a_token()

    def _bytes_a_token(self, usual: float = BYTES_A_TOKEN) -> float:
        return self._whole[-1].size / self._whole[-1].tokens if self._whole else usual
