"""The model behind each role of an arm. Arms that name the same one share its connections."""

import json
import threading
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from mulligan.agents.models.attempt import InProcess, Server
from mulligan.agents.models.faults import ContextFull, StopSignal
from mulligan.agents.models.retries import Address, Limits, Retrier
from mulligan.agents.models.roles import Role
from mulligan.agents.protocols import Model, Reply, Request
from mulligan.agents.reflectors.person import Keyboard
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.config.endpoints import LOCAL, EndpointSpec, endpoint_of
from mulligan.experiments.config.parts import Part
from mulligan.experiments.running.calls.cache import Cache
from mulligan.experiments.running.calls.ledger import Ledger
from mulligan.tokens import estimate_tokens

if TYPE_CHECKING:
    from mulligan.agents.models.embeddings import EmbeddingEndpoint
    from mulligan.agents.models.endpoint import Endpoint


@dataclass(frozen=True)
class Source:
    name: str
    server: Server
    retrier: Retrier
    fields: dict[str, Any]  # What shapes an answer, beside the request.
    limits: Limits = field(default_factory=Limits)
    price: Sequence[float] | None = None
    cache: Cache | None = None
    address: Sequence[object] = ()  # With what else shapes a body, and is not in `describe`.
    chosen: Collection[str] = ()  # The parameters that the user has set.

    def describe(self, request: Request) -> str:
        """All that was asked for, as JSON. A stored reply is replayed only if this is unchanged."""
        asked = {"messages": request.messages, "model": self.name, "seed": request.seed}
        asked |= self.fields
        asked |= {} if request.temperature is None else {"temperature": request.temperature}
        more = {name: getattr(request, name) for name in ("stop", "schema", "tools", "tool_choice")}
        return json.dumps(asked | {name: value for name, value in more.items() if value})

    def require_room(self, request: Request) -> None:
        if (room := self.limits.room) and _tokens(request) > room:
            raise ContextFull(f"The setting context leaves it {room} tokens.")

    def priced(self, reply: Reply) -> Reply:
        usage, price = reply.usage, self.price
        if not price or usage.input is None or usage.output is None:
            return reply
        cached = usage.cached or 0
        cost = (usage.input - cached) * price[0] + usage.output * price[1] + cached * price[2]
        return replace(reply, usage=replace(usage, cost=cost / 1e6))


class Models:
    def __init__(self, stop: StopSignal, ledger: Ledger) -> None:
        self._stop, self._ledger = stop, ledger
        self._lock = threading.Lock()
        self._sources: dict[tuple[str, Role], Source] = {}
        self._retriers: dict[object, Retrier] = {}
        self._endpoints: dict[object, Endpoint | EmbeddingEndpoint] = {}
        self._own: dict[object, Model] = {}  # These are the user's to close.
        self._caches: dict[str, Cache] = {}
        self.addresses: dict[str | None, Address] = defaultdict(Address)

    def source(self, arm: Arm, role: Role) -> Source | None:
        if (model := arm.model_for(role)) is None:
            return None
        with self._lock:
            if (arm.name, role) not in self._sources:
                self._sources[arm.name, role] = self._source(arm, role, model)
        return self._sources[arm.name, role]

    @property
    def person(self) -> Source:
        retrier = Retrier(self._stop, self._ledger.say, Address())
        return Source(Role.PERSON, InProcess(Keyboard()), retrier, {})

    def close(self) -> None:
        for opened in (*self._endpoints.values(), *self._caches.values()):
            opened.close()

    def _source(self, arm: Arm, role: Role, model: Part | str) -> Source:
        settings, name = arm.settings, str(arm.model_name(role))
        spec = endpoint_of(settings, role)
        spec = spec._replace(chosen=tuple(sorted({*spec.chosen} - {*arm.dropped})))
        url = None
        place: object
        server: Server
        if isinstance(model, Part):
            place, server = id(model.found), InProcess(self._own_model(model, arm))
        elif role == Role.EMBEDDING and name.startswith(LOCAL):
            place, server = name, InProcess(self._local_embeddings(name))
        else:
            url, place = spec.url, (name, spec.url, spec.key())
            server = self._endpoint(name, spec, settings.timeout)
        answered, address = self._ledger.has_answered(name), self.addresses[url]
        retrier = Retrier(self._stop, self._ledger.say, address, settings.wait, answered)
        forgiving = role == Role.JUDGE or (role == Role.MEMORY and arm.has_entries)
        return Source(
            name,
            server,
            self._retriers.setdefault(place, retrier),
            spec.fields,
            Limits(settings.retries, spec.cap, spec.room, forgiving),
            settings.prices.get(name),
            self._cache(settings.cache) if url and settings.cache else None,
            [url, spec.api] if role == Role.EMBEDDING else [url, spec.api, spec.cap],
            spec.chosen,
        )

    def _endpoint(self, name: str, spec: EndpointSpec, timeout: float) -> Server:
        known = (
            name,
            spec.url,
            spec.key(),
            spec.api,
            json.dumps([spec.fields, spec.chosen]),
            spec.cap,
            timeout,
        )
        if known in self._endpoints:
            return self._endpoints[known]
        # A run with no model needs no HTTP.
        if spec.api == "embeddings":
            from mulligan.agents.models.embeddings import EmbeddingEndpoint

            self._endpoints[known] = EmbeddingEndpoint(name, spec.url, spec.key(), timeout)
        else:
            from mulligan.agents.models.endpoint import Endpoint

            how: dict[str, Any] = {"api": spec.api, "fields": spec.fields, "output_cap": spec.cap}
            how["chosen"] = spec.chosen
            self._endpoints[known] = Endpoint(
                name, spec.url, spec.key(), **how, timeout=timeout, note=self._ledger.note
            )
        return self._endpoints[known]

    def _cache(self, file: str) -> Cache:
        if file not in self._caches:
            self._caches[file] = Cache(file, self._stop)
        return self._caches[file]

    def _local_embeddings(self, name: str) -> Model:
        from mulligan.agents.models.embeddings import LocalEmbeddings

        if name not in self._own:
            self._own[name] = LocalEmbeddings(name.removeprefix(LOCAL))
        return self._own[name]

    def _own_model(self, part: Part, arm: Arm) -> Model:
        variant = id(part.found), repr([part.table, *map(arm.offered.get, part.asks)])
        if variant not in self._own:
            self._own[variant] = part.build(arm.offered)
        return self._own[variant]


def _tokens(request: Request) -> int:
    texts = [message.get("content") or "" for message in request.messages]
    calls = [*request.tools, *(c for m in request.messages for c in m.get("tool_calls") or ())]
    return sum(estimate_tokens(text) + 4 for text in [*texts, *map(json.dumps, calls)])
