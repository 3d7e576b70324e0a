"""The model behind each role of an arm. Arms that name the same one share its connections."""

import json
import threading
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from mulligan.agents.models.access import Access
from mulligan.agents.models.attempt import InProcess, Server
from mulligan.agents.models.context import Context, recall_limit
from mulligan.agents.models.faults import StopSignal
from mulligan.agents.models.local_embeddings import LocalEmbeddings
from mulligan.agents.models.retries import Address, Limits, Retrier
from mulligan.agents.models.roles import Role
from mulligan.agents.protocols import Model
from mulligan.agents.reflectors.person import Keyboard
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.config.endpoints import LOCAL, EndpointSpec, endpoint_of
from mulligan.experiments.config.parts import Part
from mulligan.experiments.running.calls.cache import Cache, addresses_of
from mulligan.experiments.running.calls.ledger import Ledger
from mulligan.experiments.running.calls.source import Source

if TYPE_CHECKING:
    from mulligan.agents.models.embeddings import EmbeddingEndpoint
    from mulligan.agents.models.endpoint import Endpoint


class Models:
    def __init__(self, stop: StopSignal, ledger: Ledger) -> None:
        self._stop, self._ledger = stop, ledger
        self._lock = threading.Lock()
        self._sources: dict[tuple[str, Role], Source] = {}
        self._retriers: dict[object, Retrier] = {}
        self._endpoints: dict[object, Endpoint | EmbeddingEndpoint] = {}
        self._own: dict[object, Model] = {}  # These are the user's to close.
        self._local: dict[str, LocalEmbeddings] = {}
        self._caches: dict[str, Cache] = {}
        self._contexts: dict[object, Context] = {}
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
        return Source(Role.PERSON, InProcess(Keyboard()), retrier)

    def small_context(self, arm: Arm) -> int | None:
        """That of a model that reads what its memory recalls, if it is known to hold that back."""
        sources = (self._sources.get((arm.name, role)) for role in (Role.ACTOR, Role.MEMORY))
        known = (source.context.tokens for source in sources if source)
        limit = arm.most_recalled
        small = [size for size in known if size and recall_limit(limit, size) < limit]
        return min(small, default=None)

    def prefixes(self, arm: Arm) -> tuple[str, str]:
        """What the arm's embedding model wants before a query, and before a text."""
        name = arm.settings.embedding_model or ""
        return self._local_embeddings(name).prefixes if name.startswith(LOCAL) else ("", "")

    def close(self) -> None:
        for opened in (*self._endpoints.values(), *self._caches.values()):
            opened.close()

    def _source(self, arm: Arm, role: Role, model: Part | str) -> Source:
        settings, name = arm.settings, str(arm.model_name(role))
        spec = endpoint_of(settings, role)
        spec = spec._replace(chosen=tuple(sorted({*spec.chosen} - {*arm.dropped})))
        access = None
        place: object = name
        server: Server
        if self._ledger.is_offline:
            server = InProcess(Keyboard())  # It is never asked.
        elif isinstance(model, Part):
            place, server = id(model.found), InProcess(self._own_model(model, arm))
        elif role == Role.EMBEDDING and name.startswith(LOCAL):
            server = InProcess(self._local_embeddings(name))
        else:
            place = name, spec.url, (access := arm.access(role)).key
            server = self._endpoint(name, spec, access, settings.timeout)
        answered, address = self._ledger.has_answered(name), self.addresses[access and spec.url]
        retrier = Retrier(self._stop, self._ledger.say, address, settings.wait, answered)
        forgiving = role == Role.JUDGE or (role == Role.MEMORY and arm.has_entries)
        context = Context(spec.context, spec.cap)
        return Source(
            name,
            server,
            self._retriers.setdefault(place, retrier),
            spec.fields,
            Limits(settings.retries, spec.cap, bool(spec.context), forgiving),
            self._contexts.setdefault((place, spec.context, spec.cap), context),
            settings.prices.get(name),
            self._cache(settings.cache) if access and settings.cache else None,
            addresses_of(access, spec, settings) if access else (),
            spec.chosen,
            0 if role == Role.EMBEDDING else None,
        )

    def _endpoint(self, name: str, spec: EndpointSpec, access: Access, timeout: float) -> Server:
        known = json.dumps([name, access, spec[1:], timeout])
        if known in self._endpoints:
            return self._endpoints[known]
        # A run with no model needs no HTTP.
        if spec.api == "embeddings":
            from mulligan.agents.models.embeddings import EmbeddingEndpoint

            self._endpoints[known] = EmbeddingEndpoint(name, access, timeout)
        else:
            from mulligan.agents.models.endpoint import Endpoint

            how: dict[str, Any] = {"api": spec.api, "fields": spec.fields, "output_cap": spec.cap}
            self._endpoints[known] = Endpoint(
                name, access, **how, chosen=spec.chosen, timeout=timeout, note=self._ledger.note
            )
        return self._endpoints[known]

    def _local_embeddings(self, name: str) -> LocalEmbeddings:
        if name not in self._local:
            self._local[name] = LocalEmbeddings(name.removeprefix(LOCAL))
        return self._local[name]

    def _cache(self, file: str) -> Cache:
        if file not in self._caches:
            self._caches[file] = Cache(file, self._stop)
        return self._caches[file]

    def _own_model(self, part: Part, arm: Arm) -> Model:
        variant = id(part.found), repr([part.table, *map(arm.offered.get, part.asks)])
        if variant not in self._own:
            self._own[variant] = part.build(arm.offered)
        return self._own[variant]
