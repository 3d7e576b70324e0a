"""Every outside answer passes through here: seeded, stored as it arrives, replayed on resume."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

from mulligan.agents.models.faults import (
    BadReply,
    Broken,
    ContextFull,
    Fault,
    Filtered,
    Passing,
)
from mulligan.agents.models.retries import Retrier
from mulligan.agents.models.roles import PLAYING_ROLES, Role
from mulligan.agents.protocols import Message, Model, Reply, Request, Usage
from mulligan.agents.seeds import seed_for
from mulligan.experiments.store.calls import Call
from mulligan.memory.records import Episode
from mulligan.memory.tokens import estimate_tokens

MOST_USELESS = 3


class Ledger(Protocol):
    """Where a worker reports to."""

    def admit(self, role: Role) -> AbstractContextManager[None]:
        """Hold a place in the budget for one call, or stop the run."""

    def record(self, call: Call) -> None: ...

    def has_answered(self, model: str) -> bool:
        """Whether the model answered before the run was last stopped."""

    def note(self, text: str) -> None:
        """Keep a warning with the run."""

    def say(self, text: str) -> None: ...

    def watch(self, episode: Episode) -> None:
        """Told after every step."""


@dataclass(frozen=True)
class Source:
    """Something that answers."""

    name: str
    model: Model
    retrier: Retrier
    fields: dict[str, Any]  # What shapes an answer, beside the request.
    retries: int = 0
    cap: int = 0
    room: int | None = None  # The tokens that a prompt may have, where the user has said.
    price: Sequence[float] | None = None
    forgiving: bool = False  # Replies that stay empty or cut short are bad replies, and no error.


class Journal:
    """The calls of one episode."""

    def __init__(
        self, episode: Episode, seed: int, earlier: Sequence[Call], ledger: Ledger
    ) -> None:
        self._episode, self._seed, self._ledger = episode, seed, ledger
        self._answers = _replayable(earlier)
        self._spoilt = Counter(
            c.digest for c in earlier if c.reply.fault in (Fault.CUT_SHORT, Fault.FILTERED)
        )
        self._useless = Counter(call.digest for call in earlier if _is_useless(call.reply))
        self._count: Counter[str] = Counter()
        self._previous: dict[str, tuple[str, str]] = {}  # Each role's last digest and request.
        self._peak: dict[str, tuple[int, int]] = {}  # Its most prompt tokens, and the characters.

    def seed(self, role: Role, *number: int) -> int:
        """The same in every arm, so that arms differ only by what they are told."""
        env, task, _, repeat, trial, position = self._episode.key.row
        place = [position] if position else []
        return seed_for(self._seed, env, task, repeat, trial, *place, role.value, *number)

    def ask(
        self,
        role: Role,
        source: Source,
        prompt: str | Sequence[Message],
        *,
        stop: Sequence[str] = (),
        schema: dict[str, Any] | None = None,
    ) -> str:
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else [*prompt]
        self._count[role] += 1
        number = self._count[role]
        request = Request(messages, self.seed(role, number), stop, schema)
        asked = {"messages": messages, "model": source.name, "seed": request.seed, **source.fields}
        text = json.dumps(asked | {k: v for k, v in (("stop", stop), ("schema", schema)) if v})
        digest = hashlib.sha256(text.encode()).hexdigest()[:32]
        record = partial(self._record, role, number, source, digest, text)
        reply = self._answers.get((role, number, digest))
        reply = reply or self._fetch(role, source, request, record, digest)
        self._previous[role] = digest, text
        if reply.fault == Fault.CONTEXT_FULL:
            raise ContextFull(f"The {role}'s prompt does not fit the context. {reply.text}")
        if reply.fault:
            raise BadReply(f"The model gave no whole reply in {MOST_USELESS} tries.")
        if role != Role.EMBEDDING:
            self._notice_truncation(role, source, request, reply.usage)
        return reply.text

    def _fetch(
        self,
        role: Role,
        source: Source,
        request: Request,
        record: Callable[[Reply], None],
        digest: str,
    ) -> Reply:
        faults, spoilt = Counter[str](), self._spoilt[digest]

        def given_up() -> bool:
            return source.forgiving and self._useless[digest] >= MOST_USELESS

        def send() -> Reply:
            # A seed that ran on, or keeps giving nothing, would only be paid for again.
            futile = (
                spoilt
                + faults[Fault.CUT_SHORT]
                + faults[Fault.FILTERED]
                + max(faults[Fault.NO_ANSWER] - 3, 0)
            )
            seed = request.seed ^ futile
            with self._ledger.admit(role):
                said = source.model.complete(replace(request, seed=seed))
                reply = _priced(Reply(said) if isinstance(said, str) else said, source.price)
                record(reply)
            self._useless[digest] += _is_useless(reply)
            if reply.fault and not given_up():
                faults[reply.fault] += 1
                raise _fault_of(reply, faults[reply.fault], source)
            return reply

        if given_up():
            return Reply("", fault=Fault.NO_ANSWER)
        try:
            if source.room and _tokens(request) > source.room:
                raise ContextFull(f"The setting context leaves it {source.room} tokens.")
            return source.retrier.call(send, source.retries)
        except ContextFull as full:
            reply = Reply(str(full), fault=Fault.CONTEXT_FULL)
            record(reply)
            self._ledger.note(f"The {role}'s context was full at times, so old steps were cut.")
            return reply

    def _record(
        self, role: Role, number: int, source: Source, digest: str, text: str, reply: Reply
    ) -> None:
        base, before = self._previous.get(role, ("", ""))
        kept = _common_length(before, text)
        step = len(self._episode.steps) + (role != Role.EVALUATOR) if role in PLAYING_ROLES else 0
        about = (self._episode.key, role, number, step, source.name)
        self._ledger.record(Call(*about, digest, base, kept, text[kept:], reply))

    def _notice_truncation(
        self, role: Role, source: Source, request: Request, usage: Usage
    ) -> None:
        size = sum(len(message["content"] or "") for message in request.messages)
        tokens, size_then = self._peak.get(role, (0, 0))
        if usage.input and usage.input > tokens:
            self._peak[role] = usage.input, size
        elif usage.input and size > size_then + 400:
            self._ledger.note(
                f"Prompts to {source.name} grew while its count of prompt tokens did not: the "
                "server may be cutting them silently. Raise its context, or give --context N."
            )


def _replayable(calls: Sequence[Call]) -> dict[tuple[str, int, str], Reply]:
    """Real answers, and each "context full" that a later answer rests on."""
    answers: dict[tuple[str, int, str], Reply] = {}
    answered = set()
    for call in reversed(calls):
        if call.reply.fault is None:
            answered.add(call.role)
        if call.reply.fault in (None, Fault.CONTEXT_FULL) and call.role in answered:
            answers.setdefault((call.role, call.number, call.digest), call.reply)
    return answers


def _is_useless(reply: Reply) -> bool:
    """The model's own doing, and not a server's."""
    is_blank = reply.fault == Fault.NO_ANSWER and not reply.text.strip()
    return is_blank or reply.fault in (Fault.CUT_SHORT, Fault.FILTERED)


def _tokens(request: Request) -> int:
    return sum(estimate_tokens(message["content"] or "") + 4 for message in request.messages)


def _common_length(a: str, b: str, block: int = 512) -> int:
    length = 0
    while length + block <= len(a) and b.startswith(a[length : length + block], length):
        length += block
    ends = [a[length : length + block], b[length : length + block]]
    return length + len(os.path.commonprefix(ends))  # noqa: RUF071 - these are not paths.


def _priced(reply: Reply, price: Sequence[float] | None) -> Reply:
    usage = reply.usage
    if not price or usage.input is None or usage.output is None:
        return reply
    cached = usage.cached or 0
    cost = ((usage.input - cached) * price[0] + usage.output * price[1] + cached * price[2]) / 1e6
    return replace(reply, usage=replace(usage, cost=cost))


def _fault_of(reply: Reply, times: int, source: Source) -> Exception:
    """These replies are paid for, so one that may well recur gets few further tries."""
    if reply.fault == Fault.CUT_SHORT and times > 1:
        read, written = reply.usage.input, reply.usage.output
        # llama.cpp ends a reply this way when the prompt has left it little of the context.
        if read and written and written < min(read, source.cap) / 2:
            return ContextFull(f"It left room for a reply of only {written} tokens.")
        if times > 2:
            limit = "--context, of which a reply gets a quarter" if source.room else "--output-cap"
            return Broken(f"The reply was cut short three times. Resume with a larger {limit}.")
    if reply.fault == Fault.FILTERED and times > 2:
        return Filtered("A content filter withheld the reply.")
    return Passing(f"The endpoint sent a broken reply ({reply.fault}). {reply.text[:200]}".strip())
