"""The model behind each role of an arm. Arms that name the same one share its connections."""

import json
import threading
from collections import defaultdict
from functools import partial
from typing import Any

from mulligan.agents.models.attempt import InProcess, Server
from mulligan.agents.models.retries import Address, Retrier
from mulligan.agents.models.roles import PLAYING_ROLES, Role
from mulligan.agents.models.stop_signal import StopSignal
from mulligan.agents.protocols import Ask, Model
from mulligan.agents.reflectors.person import Keyboard
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.config.parts import Part
from mulligan.experiments.config.settings import Settings
from mulligan.experiments.planning.addresses import LOCAL, address
from mulligan.experiments.running.calls.cache import Cache
from mulligan.experiments.running.calls.journal import Journal, Ledger
from mulligan.experiments.running.calls.source import Source


class Models:
    def __init__(self, stop: StopSignal, ledger: Ledger) -> None:
        self._stop, self._ledger = stop, ledger
        self._lock = threading.Lock()
        self._sources: dict[tuple[str, Role], Source] = {}
        self._retriers: dict[object, Retrier] = {}
        self._endpoints: dict[object, Any] = {}
        self._own: dict[object, Model] = {}  # These are the user's to close.
        self._caches: dict[str, Cache] = {}
        self.addresses: dict[str | None, Address] = defaultdict(Address)

    def asker(self, arm: Arm, role: Role, journal: Journal) -> Ask | None:
        """The model as a part is handed it."""
        source = self.source(arm, role)
        return partial(journal.ask, role, source) if source else None

    def source(self, arm: Arm, role: Role) -> Source | None:
        if (model := arm.model_for(role)) is None:
            return None
        with self._lock:
            if (arm.name, role) not in self._sources:
                self._sources[arm.name, role] = self._source(arm, role, model)
        return self._sources[arm.name, role]

    def person(self, journal: Journal) -> Ask:
        retrier = Retrier(self._stop, False, self._ledger.say)
        source = Source(Role.PERSON, InProcess(Keyboard()), retrier, {})
        return partial(journal.ask, Role.PERSON, source)

    def close(self) -> None:
        for opened in (*self._endpoints.values(), *self._caches.values()):
            opened.close()

    def _source(self, arm: Arm, role: Role, model: Part | str) -> Source:
        settings, name = arm.settings, str(arm.model_name(role))
        fields, cap = _fields(settings, role), settings.output_cap
        if settings.context:
            cap = min(cap, settings.context // 4)
        url = None
        place: object
        server: Server
        if isinstance(model, Part):
            place, server = id(model.found), InProcess(self._own_model(model, arm))
        elif role == Role.EMBEDDING and name.startswith(LOCAL):
            place, server = name, InProcess(self._local_embeddings(name))
        else:
            url, key = address(settings, role)
            place = name, url, key
            server = self._endpoint(name, url, key, role, settings, cap)
        answered = self._ledger.has_answered(name)
        retrier = Retrier(
            self._stop, settings.wait, self._ledger.say, answered, self.addresses[url]
        )
        retrier = self._retriers.setdefault(place, retrier)
        room = settings.context and settings.context - cap
        price = settings.prices.get(name)
        cache = self._cache(settings.cache) if url and settings.cache else None
        source = partial(Source, name, server, retrier, price=price, cache=cache)
        if role == Role.EMBEDDING:
            return source({}, settings.retries, address=[url, "embeddings"])
        forgiving = role == Role.JUDGE or (role == Role.MEMORY and arm.has_entries)
        where = [url, _api(settings, role), cap]
        return source(fields, settings.retries, cap, room, forgiving=forgiving, address=where)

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

    def _endpoint(
        self, name: str, url: str, key: str | None, role: Role, settings: Settings, cap: int
    ) -> Any:
        # A run with no model needs no HTTP.
        if role == Role.EMBEDDING:
            from mulligan.agents.models.embeddings import EmbeddingEndpoint

            embedder = name, url, key, settings.timeout
            return self._endpoints.setdefault(embedder, EmbeddingEndpoint(*embedder))
        from mulligan.agents.models.endpoint import Endpoint

        how: dict[str, Any] = {"api": _api(settings, role), "fields": _fields(settings, role)}
        how |= {"output_cap": cap, "timeout": settings.timeout}
        endpoint = Endpoint(name, url, key, **how, note=self._ledger.note)
        return self._endpoints.setdefault((name, url, key, json.dumps(how)), endpoint)


def _api(settings: Settings, role: Role) -> str:
    return (role not in PLAYING_ROLES and settings.reflector_api) or settings.api


def _fields(settings: Settings, role: Role) -> dict[str, Any]:
    extra = settings.extra
    if role not in PLAYING_ROLES:
        extra = extra if settings.reflector_model is None else {}  # They go with the model.
        extra = extra if settings.reflector_extra is None else settings.reflector_extra
    return {"temperature": settings.temperature, **extra}
