"""Env instances, reused from episode to episode and never shared between two at once."""

import contextlib
import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any

import gymnasium

from mulligan.envs import EngineError
from mulligan.envs.catalog import is_ours
from mulligan.experiments.config.settings import Settings
from mulligan.experiments.planning.envs import EnvSpec

Env = gymnasium.Env[str, str]
Kind = tuple[str, bool]  # Its stage and world, and whether it is strict.
MOST_IDLE = 16  # Of one env, before those of other kinds are closed.


class EnvPool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: dict[str, list[tuple[Kind, Env]]] = defaultdict(list)
        self._places: dict[str, threading.Semaphore] = {}
        self._closed = False

    @contextlib.contextmanager
    def borrow(self, spec: EnvSpec, settings: Settings) -> Iterator[Env]:
        kind = spec.variant, settings.strict
        with self._lock:
            places = self._places.setdefault(spec.label, threading.Semaphore(spec.max_open or 9999))
        with places:
            env = self._take(spec, kind) or _open(spec, settings)
            try:
                yield env
            except BaseException:
                _close(env)  # It may be in any state.
                raise
            with self._lock:
                self._idle[spec.label].append((kind, env))
            if self._closed:
                self.close()

    def _take(self, spec: EnvSpec, kind: Kind) -> Env | None:
        with self._lock:
            idle = self._idle[spec.label]
            if fitting := [place for place, (other, _) in enumerate(idle) if other == kind]:
                return idle.pop(fitting[-1])[1]
            if len(idle) < (1 if spec.max_open else MOST_IDLE):
                return None
            _, oldest = idle.pop(0)
        _close(oldest)  # Its place goes to one of the kind that is wanted.
        return None

    def close(self) -> None:
        with self._lock:
            self._closed = True
            envs = [env for idle in self._idle.values() for _, env in idle]
            self._idle.clear()
        for env in envs:
            _close(env)


def _open(spec: EnvSpec, settings: Settings) -> Env:
    make = partial(spec.make, settings)
    has_deadline = is_ours(spec.name) or settings.isolate
    return make() if has_deadline else _Deadline(make, settings.engine_timeout)


def _close(env: Env) -> None:
    with contextlib.suppress(Exception):  # A broken engine must not hide what broke it.
        env.close()


class _Deadline(gymnasium.Wrapper[str, str, str, str]):
    """Keeps a user's env on a thread of its own, which is left behind if it hangs."""

    def __init__(self, make: Callable[[], Env], timeout: float) -> None:
        self._timeout, self._hung = timeout, False
        self._work: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]
        self._work = queue.SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()
        try:
            super().__init__(self._within(10 * timeout, make))
        except BaseException:
            self._work.put(None)
            raise

    def reset(self, **arguments: Any) -> Any:
        return self._within(10 * self._timeout, partial(self.env.reset, **arguments))

    def step(self, action: str) -> Any:
        return self._within(self._timeout, partial(self.env.step, action))

    def unmet(self) -> Any:
        return self._within(self._timeout, lambda: list(self.env.get_wrapper_attr("unmet")()))

    def walkthrough(self) -> Any:
        return self._within(10 * self._timeout, self.env.get_wrapper_attr("walkthrough"))

    def close(self) -> None:
        try:
            if not self._hung:
                self._within(self._timeout, self.env.close)
        finally:
            self._work.put(None)

    def _within(self, seconds: float, call: Callable[[], Any]) -> Any:
        result: Future[Any] = Future()
        self._work.put((result, call))
        try:
            result.exception(seconds)
        except TimeoutError:
            self._hung = True
            raise EngineError(
                f"The env gave no answer in {seconds:g} s (engine_timeout)."
            ) from None
        return result.result()

    def _serve(self) -> None:
        while work := self._work.get():
            result, call = work
            try:
                result.set_result(call())
            except SystemExit:
                result.set_exception(EngineError("The env called exit()."))
            except BaseException as error:
                result.set_exception(error)
