"""Every outside answer passes through here: seeded, stored as it arrives, replayed on resume."""

import contextlib
import json
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from mulligan.agents.models import probes
from mulligan.agents.models.attempt import Attempt
from mulligan.agents.models.context import Seen
from mulligan.agents.models.faults import FREE, BadReply, BadRequest, Broken, ContextFull, Fault
from mulligan.agents.models.retries import MOST_USELESS
from mulligan.agents.models.roles import PLAYING_ROLES, Role
from mulligan.agents.protocols import Answer, Ask, Message, Reply, Request, Tool, as_messages
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.running.calls.cache import Kept, key_of
from mulligan.experiments.running.calls.gist import Gists, Swapped, digest_of
from mulligan.experiments.running.calls.ledger import Ledger
from mulligan.experiments.running.calls.models import Models
from mulligan.experiments.running.calls.source import Source, size_of
from mulligan.experiments.store.calls import Call, Wire, common_length
from mulligan.experiments.store.upgrade import dropped_parameters
from mulligan.records import Episode
from mulligan.seeds import seed_for

Record = Callable[..., None]  # Stores an attempt.
Fetch = Callable[[Record], Attempt]


class NotOnRecord(BaseException):
    """A part asked for more, during a copied step, than was asked when that step was played."""


class Journal:
    """The calls of one episode. Each `draw` of it, from 1, has seeds of its own."""

    def __init__(
        self, episode: Episode, seed: int, earlier: Sequence[Call], ledger: Ledger, draw: int = 1
    ) -> None:
        self._episode, self._seed, self._ledger, self._draw = episode, seed, ledger, draw
        self._answers = {(c.role, c.number, c.digest): c.reply for c in replayable(earlier)}
        self._by_digest = {(role, digest): r for (role, _, digest), r in self._answers.items()}
        self._by_number = {(role, n): reply for (role, n, _), reply in self._answers.items()}
        self._broken = [call for call in earlier if call.reply.fault]
        self._count: Counter[str] = Counter()
        self._gists = Gists(earlier)
        self._copied: list[Call] | None = None
        self._recording = threading.Lock()  # Each record rests on its role's last one.
        self._last_asked: dict[str, tuple[str, str]] = {}  # Its digest and its JSON.
        self._last_sent: dict[str, str] = {}
        self._peak: dict[str, Seen] = {}  # Its longest prompt that was read whole.

    def seed(self, role: Role, *number: object) -> int:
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
        messages = as_messages(prompt)
        typed = [t if "type" in t else {"type": "function", "function": t} for t in tools or ()]
        request = Request(messages, 0, stop, schema, temperature, typed, tool_choice)
        reply = self.reply(role, source, request)
        if tools:
            return Answer.of(reply)
        return str(reply.message.get("content") or "") if reply.message else reply.text

    def reply(self, role: Role, source: Source, request: Request) -> Reply:
        """A whole one. Several threads may ask at once."""
        try:
            reply = self._reply(role, source, request) if self._copied is None else self._copy(role)
        except Swapped as swap:
            self._reply(role, source, swap.misled)  # With both stored, a resume tells them apart.
            raise Broken(
                "Two calls to the proxy differ only in dates or ids, and came in another order "
                "than before, so one got the other's reply. A resume gives each its own."
            ) from None
        if reply.fault == Fault.CONTEXT_FULL:
            raise ContextFull(f"The {role}'s prompt does not fit the context. {reply.text}")
        if reply.fault:
            raise BadReply(f"The model gave no whole reply in {MOST_USELESS} tries.")
        return reply

    def _copy(self, role: Role) -> Reply:
        assert self._copied is not None
        for place, call in enumerate(self._copied):
            if call.role == role:
                return self._copied.pop(place).reply
        raise NotOnRecord

    def _reply(self, role: Role, source: Source, request: Request) -> Reply:
        is_relayed = request.relayed is not None
        with self._recording:
            self._count[role] += 1
            number, gist = self._count[role], is_relayed and self._gists.name(request, source)
        request = replace(request, seed=self.seed(role, gist or number))
        asked = source.describe(request)
        digest = digest_of(gist or asked)
        key, past, size = self._episode.key, self._ledger.past, size_of(request)
        by_number = past.goes_by_number(key, role)
        by_number &= not is_relayed or past.is_closed(key, role) or self._ledger.is_offline
        if is_relayed and (reply := self._by_digest.get((role, digest))) and source.is_sound(reply):
            return reply
        if (reply := self._answers.get((role, number, digest))) and source.is_sound(reply):
            self._last_asked[role] = digest, asked
        elif by_number and (role, number) in self._by_number:
            return self._by_number[role, number]
        elif self._ledger.is_offline or past.is_closed(key, role):
            raise BadRequest(f"The {role}'s request {number} has no reply on record.")
        else:
            record = partial(self._record, role, number, source, request, digest, asked)
            with contextlib.nullcontext() if is_relayed else past.twin(key, role, digest) as reply:
                if reply and source.is_sound(reply):
                    record(Attempt(reply), from_cache=True)
                else:
                    fetch = partial(self._fetch, role, source, request, digest, size)
                    reply = self._through_cache(source, request, asked, fetch, record)
        if not reply.fault and (read := reply.usage.input or 0) > self._peak.get(role, (0, 0))[1]:
            self._peak[role] = Seen(size, read)
        if request.tool_choice == "required" and not (reply.message or reply.fault):
            self._ledger.note(
                f"{source.name} at times answered in text where a tool call was required, and the "
                "text was read in its place. Check that the server has tool calls switched on."
            )
        return reply

    def _through_cache(
        self, source: Source, request: Request, asked: str, fetch: Fetch, record: Record
    ) -> Reply:
        if not source.cache:
            return fetch(record).reply
        tries: list[Reply] = []

        def record_and_count(attempt: Attempt, **how: bool) -> None:
            record(attempt, **how)
            if (reply := attempt.reply).fault not in FREE:
                tries.append(Reply("", reply.usage, fault=reply.fault) if reply.fault else reply)

        seed = [request.seed] if "seed" in source.fields else []  # Else `asked` has it.
        keys = [key_of([*address, *seed], asked) for address in source.addresses]
        with source.cache.claim(*keys) as kept:
            is_unfit = kept and dropped_parameters(kept.notes) & {*source.chosen}
            if not kept or is_unfit or not source.is_sound(kept.tries[-1]):
                if not (attempt := fetch(record_and_count)).reply.fault:
                    source.cache.keep(keys[0], Kept(tries, attempt.changes))
                return attempt.reply
        for note in kept.notes:
            self._ledger.note(note)
        for reply in kept.tries:
            record(Attempt(reply), from_cache=True)
        return kept.tries[-1]

    def _fetch(
        self, role: Role, source: Source, request: Request, digest: str, size: int, record: Record
    ) -> Attempt:
        last = Attempt(Reply(""))
        # Only a conversation that grows shows by its counts that it has been cut.
        grows = len(request.messages) > 2 and request.relayed is None
        before = self._peak.get(role) if grows else None

        def send(seeds_spent: int) -> Attempt:
            nonlocal last
            with self._ledger.admit(role):
                last = source.server.attempt(replace(request, seed=request.seed ^ seeds_spent))
                record(last := source.checked(last, request, size, before))
            if last.reply.fault == Fault.DOUBTED:
                seen = Seen(size, last.reply.usage.input or 0)
                return replace(last, error=probes.settle(seen, request, source.context, probe))
            # A model's first refusal is of a setting, unless it takes another prompt.
            is_first = isinstance(last.error, BadRequest) and not source.retrier.is_known
            if is_first and role not in (*PLAYING_ROLES, Role.EMBEDDING):
                source.retrier.is_known = not probe(probes.tiny(request)).error
            return last

        def probe(other: Request) -> Attempt:
            with self._ledger.admit(role):
                made = source.server.attempt(other)
                fault = Fault.ERROR if made.reply.fault in FREE else Fault.PROBE
                record(replace(made, reply=replace(made.reply, fault=fault)))
            return made

        try:
            source.context.require_room(size)
            earlier = [call.reply for call in self._broken if call.digest == digest]
            return source.retrier.call(send, source.limits, earlier)
        except ContextFull as full:
            attempt = Attempt(Reply(str(full), fault=Fault.CONTEXT_FULL))
            if last.reply.fault != Fault.CONTEXT_FULL:  # A server's refusal is on record already.
                record(attempt, was_made=False)
            self._peak.pop(role, None)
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


def replayable(calls: Sequence[Call]) -> list[Call]:
    """Real answers, and each "context full" that a later answer rests on, in order."""
    kept, answered = [], set()
    for call in reversed(calls):
        if call.reply.fault is None:
            answered.add(call.role)
        if call.reply.fault in (None, Fault.CONTEXT_FULL) and call.role in answered:
            kept.append(call)
    return kept[::-1]
