"""Every outside answer passes through here: seeded, stored as it arrives, replayed on resume."""

import contextlib
import hashlib
import json
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from mulligan.agents.models.attempt import Attempt
from mulligan.agents.models.faults import FREE, BadReply, ContextFull, Fault
from mulligan.agents.models.retries import MOST_USELESS
from mulligan.agents.models.roles import PLAYING_ROLES, Role
from mulligan.agents.protocols import Answer, Ask, Message, Reply, Request, Tool
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.running.calls.cache import Kept, key_of
from mulligan.experiments.running.calls.ledger import Ledger
from mulligan.experiments.running.calls.models import Models, Source
from mulligan.experiments.store.calls import Call, Wire, common_length
from mulligan.experiments.store.upgrade import dropped_parameters
from mulligan.records import Episode
from mulligan.seeds import seed_for

Record = Callable[..., None]  # Stores an attempt.


class NotOnRecord(BaseException):
    """A part asked for more, during a copied step, than was asked when that step was played."""


class Journal:
    """The calls of one episode. Each `draw` of it, from 1, has seeds of its own."""

    def __init__(
        self, episode: Episode, seed: int, earlier: Sequence[Call], ledger: Ledger, draw: int = 1
    ) -> None:
        self._episode, self._seed, self._ledger, self._draw = episode, seed, ledger, draw
        self._answers = {(c.role, c.number, c.digest): c.reply for c in replayable(earlier)}
        self._broken = [call for call in earlier if call.reply.fault]
        self._count: Counter[str] = Counter()
        self._copied: list[Call] | None = None
        self._recording = threading.Lock()  # Each record rests on its role's last one.
        self._last_asked: dict[str, tuple[str, str]] = {}  # Its digest and its JSON.
        self._last_sent: dict[str, str] = {}
        self._peak: dict[str, tuple[int, int]] = {}  # Its most prompt tokens, and the characters.

    def seed(self, role: Role, *number: int) -> int:
        """The same in every arm, so that arms differ only by what they are told."""
        env, task, _, repeat, trial, position, _ = self._episode.key
        place = filter(None, [position, self._draw > 1 and f"draw {self._draw}"])
        return seed_for(self._seed, env, task, repeat, trial, *place, role.value, *number)

    @contextlib.contextmanager
    def copying(self, calls: Sequence[Call]) -> Iterator[None]:
        """Meanwhile parts get the answers of these calls, in turn, and nobody is asked."""
        self._copied = list(calls)
        try:
            with contextlib.suppress(NotOnRecord):
                yield
        finally:
            self._copied = None
        self._count |= Counter({c.role: c.number for c in calls})  # Seeds go on from there.

    def has_asked(self, role: Role) -> bool:
        return role in self._count

    def asker(self, models: Models, arm: Arm, role: Role) -> Ask | None:
        """The role's model, as a part is handed it."""
        source = models.source(arm, role)
        return partial(self.ask, role, source) if source else None

    def ask(
        self,
        role: Role,
        source: Source,
        prompt: str | Sequence[Message],
        *,
        stop: Sequence[str] = (),
        schema: dict[str, Any] | None = None,
        temperature: float | None = None,
        tools: Sequence[Tool] | None = (),
        tool_choice: str | dict[str, Any] | None = None,
    ) -> str:
        if temperature is not None and not 0 <= temperature <= 2:
            raise ValueError(f"A temperature is from 0 to 2, and not {temperature}.")
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else [*prompt]
        typed = [t if "type" in t else {"type": "function", "function": t} for t in tools or ()]
        request = Request(messages, 0, stop, schema, temperature, typed, tool_choice)
        reply = self._reply(role, source, request) if self._copied is None else self._copy(role)
        if reply.fault == Fault.CONTEXT_FULL:
            raise ContextFull(f"The {role}'s prompt does not fit the context. {reply.text}")
        if reply.fault:
            raise BadReply(f"The model gave no whole reply in {MOST_USELESS} tries.")
        if tools:
            return Answer.of(reply)
        return str(reply.message.get("content") or "") if reply.message else reply.text

    def _copy(self, role: Role) -> Reply:
        assert self._copied is not None
        for place, call in enumerate(self._copied):
            if call.role == role:
                return self._copied.pop(place).reply
        raise NotOnRecord

    def _reply(self, role: Role, source: Source, request: Request) -> Reply:
        self._count[role] += 1
        number = self._count[role]
        request = replace(request, seed=self.seed(role, number))
        asked = source.describe(request)
        digest = hashlib.sha256(asked.encode()).hexdigest()[:32]
        if reply := self._answers.get((role, number, digest)):
            self._last_asked[role] = digest, asked
        else:
            record = partial(self._record, role, number, source, request, digest, asked)
            fetch = partial(self._fetch, role, source, request, digest)
            reply = self._through_cache(source, asked, fetch, record)
        if role != Role.EMBEDDING and not reply.fault:
            self._notice_quiet_faults(role, source, request, reply)
        return reply

    def _through_cache(
        self, source: Source, asked: str, fetch: Callable[[Record], Attempt], record: Record
    ) -> Reply:
        if not source.cache:
            return fetch(record).reply
        tries: list[Reply] = []

        def record_and_count(attempt: Attempt, **how: bool) -> None:
            record(attempt, **how)
            if (reply := attempt.reply).fault not in FREE:
                tries.append(Reply("", reply.usage, fault=reply.fault) if reply.fault else reply)

        with source.cache.claim(key := key_of(source.address, asked)) as kept:
            if not kept or dropped_parameters(kept.notes) & {*source.chosen}:
                if not (attempt := fetch(record_and_count)).reply.fault:
                    source.cache.keep(key, Kept(tries, attempt.changes))
                return attempt.reply
        for note in kept.notes:
            self._ledger.note(note)
        for reply in kept.tries:
            record(Attempt(reply), from_cache=True)
        return kept.tries[-1]

    def _fetch(
        self, role: Role, source: Source, request: Request, digest: str, record: Record
    ) -> Attempt:
        last = Attempt(Reply(""))

        def send(seeds_spent: int) -> Attempt:
            nonlocal last
            with self._ledger.admit(role):
                last = source.server.attempt(replace(request, seed=request.seed ^ seeds_spent))
                record(last)
            return last

        try:
            source.require_room(request)
            earlier = [call.reply for call in self._broken if call.digest == digest]
            return source.retrier.call(send, source.limits, earlier)
        except ContextFull as full:
            attempt = Attempt(Reply(str(full), fault=Fault.CONTEXT_FULL))
            if full is not last.error:  # A server's refusal is on record already.
                record(attempt, was_made=False)
            self._ledger.note(f"The {role}'s context was full at times, so old steps were cut.")
            return attempt

    def _record(
        self,
        role: Role,
        number: int,
        source: Source,
        request: Request,
        digest: str,
        asked: str,
        attempt: Attempt,
        from_cache: bool = False,
        was_made: bool = True,
    ) -> None:
        step = len(self._episode.steps) + (role != Role.EVALUATOR) if role in PLAYING_ROLES else 0
        about, reply = (self._episode.key, role, number, step, source.name, digest), attempt.reply
        with self._recording:
            base, before = self._last_asked.get(role, ("", ""))
            kept, wire = common_length(before, asked), self._wire(role, request, attempt)
            said = asked[kept:], source.priced(reply), wire
            self._ledger.record(Call(*about, base, kept, *said, from_cache, was_made))
            self._last_asked[role] = digest, asked
        if reply.fault == Fault.TIMED_OUT:
            self._ledger.note(
                f"Some calls to {source.name} took longer than --timeout. They may have been "
                "billed, so each counts as a call of unknown size."
            )

    def _wire(self, role: Role, request: Request, attempt: Attempt) -> Wire | None:
        if (body := attempt.sent) is None:
            return None
        as_asked = body.get("messages") == request.messages
        sent = json.dumps(body | {"messages": None} if as_asked else body)
        kept = common_length(self._last_sent.get(role, ""), sent)
        self._last_sent[role] = sent
        return Wire(kept, sent[kept:], attempt.status, attempt.received)

    def _notice_quiet_faults(
        self, role: Role, source: Source, request: Request, reply: Reply
    ) -> None:
        size = sum(len(message.get("content") or "") for message in request.messages)
        (tokens, size_then), read = self._peak.get(role, (0, 0)), reply.usage.input
        if read and read > tokens:
            self._peak[role] = read, size
        elif read and size > size_then + 400:
            self._ledger.note(
                f"Prompts to {source.name} grew while its count of prompt tokens did not: the "
                "server may be cutting them silently. Raise its context, or give --context N."
            )
        if request.tool_choice == "required" and not reply.message:
            self._ledger.note(
                f"{source.name} at times answered in text where a tool call was required, and the "
                "text was read in its place. Check that the server has tool calls switched on."
            )


def replayable(calls: Sequence[Call]) -> list[Call]:
    """Real answers, and each "context full" that a later answer rests on, in order."""
    kept, answered = [], set()
    for call in reversed(calls):
        if call.reply.fault is None:
            answered.add(call.role)
        if call.reply.fault in (None, Fault.CONTEXT_FULL) and call.role in answered:
            kept.append(call)
    return kept[::-1]
