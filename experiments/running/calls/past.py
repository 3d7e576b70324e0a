"""What a run has on record, which is never asked for or paid for again."""

import contextlib
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence

from mulligan.agents.models.roles import PLAYING_ROLES, Role
from mulligan.agents.protocols import Reply
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.config.endpoints import endpoint_of
from mulligan.experiments.store.writer import Store
from mulligan.records import Key


class Past:
    """Left as it is made, it knows of nothing."""

    def __init__(self) -> None:
        self.played: set[Key] = set()
        self.remembered: set[Key] = set()  # Their memory is done with them.
        # For a run that is played again: what servers had stated, and the lessons of other tasks.
        self.contexts: dict[Key, int] = {}
        self.donated: dict[Key, list[str]] = {}
        self._store: Store | None = None
        self._twins: dict[tuple[str, Role], list[str]] = {}
        self._asking: weakref.WeakValueDictionary[str, threading.Condition]
        self._asking, self._lock = weakref.WeakValueDictionary(), threading.Lock()

    def read(self, store: Store, arms: Sequence[Arm]) -> None:
        self._store, self.played = store, store.finished_keys()
        apart = {arm.name for arm in arms if arm.per_task and not arm.in_stream}
        lanes, stream_of = defaultdict(list), store.manifest.stream_of
        for key, place in store.places().items():
            own = key.env_task if key.arm in apart else stream_of(key.env)
            lanes[key.arm, key.repeat, own].append((place.batch, key))
        for lane in lanes.values():
            last, _ = max(lane)
            self.remembered |= {key for batch, key in lane if batch < last}
        self.remembered = (self.remembered | store.keys_with_changes()) & self.played
        for role in Role:
            servers: dict[object, list[str]] = defaultdict(list)
            for arm in (arm for arm in arms if isinstance(arm.model_for(role), str)):
                spec = endpoint_of(arm.settings, role)
                (twins := servers[spec.url, spec.api, spec.cap, spec.key_variable]).append(arm.name)
                self._twins[arm.name, role] = twins

    def goes_by_number(self, key: Key, role: Role) -> bool:
        """Whether the answers on record stand, whatever is now asked. A vector is of one text."""
        return key in self.played and role not in (*PLAYING_ROLES, Role.EMBEDDING)

    def is_closed(self, key: Key, role: Role) -> bool:
        return key in self.remembered and role in (Role.MEMORY, Role.JUDGE)

    @contextlib.contextmanager
    def twin(self, key: Key, role: Role, digest: str) -> Iterator[Reply | None]:
        """Another arm's answer to the same request and seed. Meanwhile no other arm asks it."""
        others = [arm for arm in self._twins.get((key.arm, role), ()) if arm != key.arm]
        if key.fork or not (self._store and others):
            yield None
            return
        with self._lock:
            asking = self._asking.setdefault(digest, threading.Condition())
        with asking:
            yield self._store.answer_to(key, others, role, digest)
